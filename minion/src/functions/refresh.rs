//! `saltutil`: having the daemon look at its grains and pillar again.

use std::time::Duration;

use api::{Ctx, Module, Result, function};
use value::{Map, map};

use crate::local;

pub const MODULE: Module = Module::new(
    "saltutil",
    &[
        REFRESH_PILLAR,
        REFRESH_PILLAR.alias("saltutil.pillar_refresh"),
        REFRESH_GRAINS,
        REFRESH_MODULES,
        REFRESH_BEACONS,
        REFRESH_MATCHERS,
    ],
);

/// Has the daemon fetch its pillar again. It has done so by the time this job returns; `wait` is
/// for a caller within the same job. `clean_cache` bypasses the master's `pillar_cache`.
#[function("saltutil.refresh_pillar")]
fn refresh_pillar(
    cx: &Ctx,
    wait: bool,
    #[default(30)] timeout: Duration,
    #[default(true)] clean_cache: bool,
) -> Result<bool> {
    let heard = local::request_refresh(cx, "pillar_refresh", map! { "clean_cache" => clean_cache });
    if wait && let Err(error) = local::ask_within(cx.config(), local::SETTLED, Map::new(), timeout)
    {
        tracing::warn!("{error}");
    }
    Ok(heard)
}

/// Collects the grains again, here and in the daemon, which then fetches its pillar too.
#[function("saltutil.refresh_grains", inert("refresh_pillar"))]
fn refresh_grains(cx: &Ctx, clean_pillar_cache: bool) -> Result<bool> {
    cx.services().grains.reload();
    local::request_refresh(cx, "grains_refresh", map! { "clean_cache" => clean_pillar_cache });
    Ok(true)
}

/// Imports custom modules anew in this job, and has the daemon collect its grains again.
#[function("saltutil.refresh_modules", inert("async"))]
fn refresh_modules(cx: &Ctx) -> Result<bool> {
    cx.registry().reload(cx);
    Ok(local::request_refresh(cx, "module_refresh", Map::new()))
}

/// Has the daemon read its beacons again.
#[function("saltutil.refresh_beacons")]
fn refresh_beacons(cx: &Ctx) -> Result<bool> {
    Ok(local::fire(cx.config(), "beacons_refresh", Map::new()))
}

/// Fires Salt's event of this name. Matchers are built in, so there is nothing to reload.
#[function("saltutil.refresh_matchers")]
fn refresh_matchers(cx: &Ctx) -> Result<bool> {
    Ok(local::fire(cx.config(), "matchers_refresh", Map::new()))
}
