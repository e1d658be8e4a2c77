//! `pillar.*`: a minion's pillar, as the master sees it.

use std::sync::Arc;

use api::{Ctx, Module, PillarRequest, Probe, Result, function};
use fileserver::LocalRoots;
use store::{Bank, Change};
use value::{Map, Value, map};

use crate::minions::{Selection, cached, store};

pub const MODULE: Module =
    Module::new("pillar", &[CLEAR_PILLAR_CACHE, SHOW_PILLAR, SHOW_PILLAR_CACHE, SHOW_TOP]);

/// A context with a minion's id and cached grains in place of the master's.
fn as_minion(cx: &Ctx, minion: &str, more_grains: Map) -> Result<Ctx> {
    let mut grains = cached(cx, minion, Bank::Grains)?
        .unwrap_or_else(|| map! { "fqdn" => minion, "id" => minion });
    grains.extend(more_grains);
    let config = Arc::new(cx.config().with(&map! { "id" => minion })?);
    Ok(cx.with_config(config).with_services(|services| services.grains = Arc::new(grains)))
}

/// Compiles the pillar that a minion would get now. Further keyword arguments replace its grains.
/// With `unmask`, `salt-run` prints its secrets.
#[function("pillar.show_pillar")]
fn show_pillar(
    cx: &Ctx,
    #[default("*")] minion: String,
    saltenv: Option<String>,
    pillarenv: Option<String>,
    #[name("unmask")] _unmask: bool,
    #[keywords] grains: Map,
) -> Result<Map> {
    let request = PillarRequest { saltenv, pillarenv, ..PillarRequest::default() };
    let pillar = as_minion(cx, &minion, grains)?.compile_pillar(&request)?;
    if pillar.contains_key("_errors") {
        cx.job().set_retcode(1);
    }
    Ok(pillar)
}

/// Returns the pillar's top files as one map, rendered for a minion if one is named.
#[function("pillar.show_top")]
fn show_top(cx: &Ctx, minion: Option<String>, saltenv: Option<String>) -> Result<Value> {
    let cx = minion.map_or_else(|| Ok(cx.clone()), |minion| as_minion(cx, &minion, Map::new()))?;
    let compiler = ::pillar::Compiler::new(Arc::new(LocalRoots::pillar(cx.config())?));
    let top = compiler.top(&cx, &PillarRequest { saltenv, ..PillarRequest::default() })?;
    // A list is of mistakes.
    cx.job().set_retcode(top.as_list().is_some().into());
    Ok(top)
}

/// Returns the pillar that the minions which match a glob were last given.
#[function("pillar.show_pillar_cache", open)]
fn show_pillar_cache(cx: &Probe, #[default("*")] minion: String) -> Result<Map> {
    let mut pillars = crate::cache::read(cx, &Selection::new(minion, "glob"), Bank::Pillar)?;
    pillars.retain(|_, pillar| pillar.is_truthy());
    Ok(pillars)
}

/// Forgets the pillar that the minions which match a glob were last given.
#[function("pillar.clear_pillar_cache", open)]
fn clear_pillar_cache(cx: &Ctx, #[default("*")] minion: String) -> Result<bool> {
    let minions = Selection::new(minion, "glob").minions(cx)?.into_iter();
    let changes: Vec<_> =
        minions.map(|minion| Change::ForgetMinionData { minion, bank: Bank::Pillar }).collect();
    store(cx)?.apply(&changes)?;
    Ok(true)
}
