//! State functions.

mod cmd;
mod debconf;
mod environ;
mod file;
mod forward;
mod grains;
mod group;
mod module;
mod pkg;
mod pkgrepo;
mod salt;
mod service;
mod stateconf;
mod test;
mod user;

use api::Module;

/// Every module of states.
#[rustfmt::skip]
pub static MODULES: &[Module] = &[
    file::MODULE,
    debconf::MODULE,
    environ::MODULE,
    grains::MODULE,
    group::MODULE,
    pkg::MODULE,
    pkgrepo::MODULE,
    salt::MODULE,
    cmd::MODULE,
    service::MODULE,
    module::MODULE,
    stateconf::MODULE,
    test::MODULE,
    user::MODULE,
];
