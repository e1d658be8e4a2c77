//! State functions.

mod cmd;
mod forward;
mod grains;
mod pkg;
mod salt;
mod service;

use api::Module;

/// Every module of states.
#[rustfmt::skip]
pub static MODULES: &[Module] = &[
    grains::MODULE,
    pkg::MODULE,
    salt::MODULE,
    cmd::MODULE,
    service::MODULE,
];
