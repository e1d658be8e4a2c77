//! What only the running daemon knows about minions.

use api::{Context, Module, Probe, Result, function};
use value::{Value, map};

use crate::clear;

pub const MODULE: Module = Module::new("minions", &[CONNECTED, SYNDICS]);

/// Lists the minions that are connected; with `show_ip`, each with its address.
#[function("minions.connected")]
fn connected(cx: &Probe, show_ip: bool) -> Result<Value> {
    let asked = cx.fleet()?.wheel(clear::CONNECTED, map! { "show_ip" => show_ip }.into());
    asked.context(|| "Cannot ask the master who is connected")
}

/// Lists the syndics: whether each is connected, its minions, and ids that are in use elsewhere too.
#[function("minions.syndics")]
fn syndics(cx: &Probe) -> Result<Value> {
    let asked = cx.fleet()?.wheel(clear::SYNDICS, api::Args::new());
    asked.context(|| "Cannot ask the master about its syndics")
}
