//! Execution functions and their operating system providers.

mod account;
mod cmd;
mod cp;
mod debconf;
mod environ;
mod file;
mod grains;
mod introspect;
mod keys;
mod pillar;
mod pkg;
mod service;
mod settings;
mod test;

use api::Module;

/// Every module of execution functions.
#[rustfmt::skip]
pub static MODULES: &[Module] = &[
    account::GROUP,
    account::SHADOW,
    account::USER,
    cp::MODULE,
    file::MODULE,
    debconf::MODULE,
    environ::MODULE,
    grains::MODULE,
    introspect::MODULE,
    pillar::MODULE,
    pkg::APT,
    pkg::APT_KEYS,
    pkg::DNF,
    pkg::LOW_LEVEL,
    pkg::MODULE,
    pkg::REPOSITORIES,
    pkg::ZYPPER,
    service::MODULE,
    service::SYSTEMD,
    settings::MODULE,
    test::MODULE,
    cmd::MODULE,
];
