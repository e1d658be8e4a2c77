//! Execution functions and their operating system providers.

mod cmd;
mod cp;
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
    cp::MODULE,
    file::MODULE,
    grains::MODULE,
    introspect::MODULE,
    pillar::MODULE,
    pkg::APT,
    pkg::DNF,
    pkg::LOW_LEVEL,
    pkg::MODULE,
    pkg::ZYPPER,
    service::MODULE,
    service::SYSTEMD,
    settings::MODULE,
    test::MODULE,
    cmd::MODULE,
];
