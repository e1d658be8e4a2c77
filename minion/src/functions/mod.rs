//! The execution functions that deal with the daemon, its jobs or its master.

mod beacons;
mod event;
mod jobs;
mod keys;
pub mod mine;
mod publish;
mod push;
mod refresh;
mod report;
mod schedule;
mod sync;
mod synced;

use api::{Context, Module, Probe, Result, Uplink};
pub use sync::RUNNERS;

#[rustfmt::skip]
pub static MODULES: &[Module] = &[
    beacons::MODULE,
    event::MODULE,
    jobs::MODULE,
    keys::KEY,
    keys::SALTUTIL,
    mine::MODULE,
    publish::MODULE,
    push::MODULE,
    refresh::MODULE,
    schedule::MODULE,
    sync::MODULE,
];

fn master(cx: &Probe) -> Result<&dyn Uplink> {
    cx.uplink().context(|| "This needs a master, and this host runs without one")
}
