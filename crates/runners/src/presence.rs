//! `manage.present` and its kin: who is connected, found without sending a job.

use api::{Args, Ctx, Kind, Module, Result, function};
use value::{Map, OneOrMany, Value};

#[rustfmt::skip]
pub const MODULE: Module = Module::new("manage", &[
    PRESENT, PRESENT.alias("manage.alived"), PRESENT.alias("manage.allowed"),
    PRESENT.alias("manage.joined"), PRESENT.alias("manage.list_state"), PRESENT.alias("manage.reaped"),
    ABSENT, ABSENT.alias("manage.not_alived"), ABSENT.alias("manage.not_allowed"),
    ABSENT.alias("manage.not_joined"), ABSENT.alias("manage.list_not_state"), ABSENT.alias("manage.not_reaped"),
    SYNDICS,
]);

/// The address of each, by id.
fn connected(cx: &Ctx) -> Result<Map> {
    Ok(cx.call_kind(Kind::Wheel, "minions.connected", Args::new().with("show_ip", true))?.to()?)
}

fn is_among(subset: &[String], minion: &str) -> bool {
    subset.is_empty() || subset.iter().flat_map(|ids| ids.split(',')).any(|id| id == minion)
}

/// Lists the minions, or those of `subset`, that are connected. `show_ip` adds their addresses.
#[function("manage.present")]
fn present(cx: &Ctx, #[default] subset: OneOrMany<String>, show_ip: bool) -> Result<Value> {
    let mut minions = connected(cx)?;
    minions.retain(|minion, _| is_among(&subset, &minion.to_string()));
    minions.sort_keys();
    Ok(if show_ip { minions.into() } else { minions.keys().collect() })
}

/// Lists the accepted minions, or those of `subset`, that are not connected.
#[function("manage.not_present", inert("show_ip"))]
fn absent(cx: &Ctx, #[default] subset: OneOrMany<String>) -> Result<Vec<String>> {
    let (connected, mut minions) = (connected(cx)?, crate::minions::accepted(cx)?);
    minions.retain(|minion| is_among(&subset, minion) && !connected.contains_key(minion));
    Ok(minions)
}

/// Lists the syndics: whether each is connected, its minions, and ids that are in use elsewhere too.
#[function("manage.syndics")]
fn syndics(cx: &Ctx) -> Result<Value> {
    cx.call_kind(Kind::Wheel, "minions.syndics", Args::new())
}
