//! State functions.

mod cmd;
mod debconf;
mod environ;
mod event;
mod file;
mod forward;
mod grains;
mod group;
mod module;
mod pkg;
mod pkgrepo;
mod routine;
mod salt;
mod saltutil;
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
    event::MODULE,
    routine::BEACON,
    routine::SCHEDULE,
    saltutil::MODULE,
    salt::MODULE,
    cmd::MODULE,
    service::MODULE,
    module::MODULE,
    stateconf::MODULE,
    test::MODULE,
    user::MODULE,
];
