//! State functions.

mod alternatives;
mod cmd;
mod cron;
mod debconf;
mod environ;
mod event;
mod file;
mod forward;
mod grains;
mod group;
mod kernel;
mod module;
mod mount;
mod pkg;
mod pkgrepo;
mod region;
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
    alternatives::MODULE,
    cron::MODULE,
    file::MODULE,
    debconf::MODULE,
    environ::MODULE,
    grains::MODULE,
    group::MODULE,
    kernel::KMOD,
    kernel::SYSCTL,
    mount::MODULE,
    pkg::MODULE,
    pkgrepo::MODULE,
    event::MODULE,
    routine::BEACON,
    routine::SCHEDULE,
    saltutil::MODULE,
    region::LOCALE,
    region::TIMEZONE,
    salt::MODULE,
    cmd::MODULE,
    service::MODULE,
    module::MODULE,
    stateconf::MODULE,
    test::MODULE,
    user::MODULE,
];
