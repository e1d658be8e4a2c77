//! Execution functions and their operating system providers.

mod account;
mod aliases;
mod alternatives;
mod archive;
mod assignments;
mod clock;
mod cmd;
mod cp;
mod cron;
mod debconf;
mod disk;
mod dns;
mod environ;
mod file;
mod git;
mod grains;
mod hashutil;
mod hosts;
mod http;
mod ini;
mod introspect;
mod kernel;
mod keys;
mod kmod;
mod locale;
mod matching;
mod minion;
mod mount;
mod network;
mod pillar;
mod pkg;
mod ps;
mod random;
mod service;
mod settings;
mod ssh;
mod status;
mod sysctl;
mod system;
mod test;
mod timezone;

use api::Module;

/// Every module of execution functions.
#[rustfmt::skip]
pub static MODULES: &[Module] = &[
    account::GROUP,
    account::SHADOW,
    account::USER,
    aliases::MODULE,
    archive::MODULE,
    cmd::MODULE,
    alternatives::MODULE,
    cp::MODULE,
    cron::MODULE,
    disk::MODULE,
    dns::DIG,
    dns::DNSUTIL,
    file::MODULE,
    debconf::MODULE,
    environ::MODULE,
    git::MODULE,
    grains::MODULE,
    hashutil::MODULE,
    hosts::MODULE,
    http::MODULE,
    ini::MODULE,
    introspect::MODULE,
    kmod::MODULE,
    locale::MODULE,
    matching::MODULE,
    minion::MODULE,
    mount::MODULE,
    network::MODULE,
    pillar::MODULE,
    pkg::APT,
    pkg::APT_KEYS,
    pkg::DNF,
    pkg::LOW_LEVEL,
    pkg::MODULE,
    pkg::REPOSITORIES,
    pkg::ZYPPER,
    ps::MODULE,
    random::MODULE,
    service::MODULE,
    service::SYSTEMD,
    settings::MODULE,
    ssh::MODULE,
    status::MODULE,
    sysctl::MODULE,
    system::MODULE,
    test::MODULE,
    timezone::MODULE,
];
