//! The execution functions that deal with the daemon, its jobs or its master.

mod event;
mod jobs;
mod keys;
mod mine;
mod publish;
mod push;
mod refresh;
mod sync;

use api::{Context, Module, Probe, Result, Uplink};

#[rustfmt::skip]
pub static MODULES: &[Module] = &[
    event::MODULE,
    jobs::MODULE,
    keys::KEY,
    keys::SALTUTIL,
    mine::MODULE,
    publish::MODULE,
    push::MODULE,
    refresh::MODULE,
    sync::MODULE,
];

fn master(cx: &Probe) -> Result<&dyn Uplink> {
    cx.uplink().context(|| "This needs a master, and this host runs without one")
}
