//! State functions.

mod alias;
mod alternatives;
mod archive;
mod cmd;
mod cron;
mod debconf;
mod environ;
mod event;
mod file;
mod forward;
mod git;
mod grains;
mod group;
mod hosts;
mod http;
mod ini;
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
mod ssh_auth;
mod ssh_known_hosts;
mod stateconf;
mod test;
mod user;

use api::Module;

/// Every module of states.
#[rustfmt::skip]
pub static MODULES: &[Module] = &[
    alternatives::MODULE,
    cron::MODULE,
    alias::MODULE,
    archive::MODULE,
    file::MODULE,
    debconf::MODULE,
    environ::MODULE,
    git::MODULE,
    grains::MODULE,
    group::MODULE,
    kernel::KMOD,
    kernel::SYSCTL,
    mount::MODULE,
    hosts::MODULE,
    http::MODULE,
    ini::MODULE,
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
    ssh_auth::MODULE,
    ssh_known_hosts::MODULE,
    test::MODULE,
    user::MODULE,
];
