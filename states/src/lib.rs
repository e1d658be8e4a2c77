//! State functions.

mod cmd;
mod file;
mod forward;
mod grains;
mod module;
mod pkg;
mod salt;
mod service;
mod test;

use api::Module;

/// Every module of states.
#[rustfmt::skip]
pub static MODULES: &[Module] = &[
    file::MODULE,
    grains::MODULE,
    pkg::MODULE,
    salt::MODULE,
    cmd::MODULE,
    service::MODULE,
    module::MODULE,
    test::MODULE,
];
