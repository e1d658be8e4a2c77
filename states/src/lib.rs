//! State functions.

mod cmd;
mod forward;
mod grains;
mod salt;

use api::Module;

/// Every module of states.
#[rustfmt::skip]
pub static MODULES: &[Module] = &[
    grains::MODULE,
    salt::MODULE,
    cmd::MODULE,
];
