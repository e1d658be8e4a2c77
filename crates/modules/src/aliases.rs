//! The `aliases` functions.

use api::{Ctx, Module, Probe, Result, function};
use host::aliases::Aliases;
use value::{Map, OneOrMany};

pub const MODULE: Module =
    Module::new("aliases", &[LIST_ALIASES, GET_TARGET, HAS_TARGET, SET_TARGET, RM_ALIAS]);

/// Returns each mail alias with its target.
#[function("aliases.list_aliases")]
fn list_aliases(cx: &Probe) -> Result<Map> {
    Ok(Aliases::read(cx)?.all().collect())
}

/// Returns an alias's target, or empty text.
#[function("aliases.get_target")]
fn get_target(cx: &Probe, alias: String) -> Result<String> {
    Ok(Aliases::read(cx)?.target(&alias).unwrap_or("").into())
}

/// Says whether an alias has exactly this target.
#[function("aliases.has_target")]
fn has_target(cx: &Probe, alias: String, target: OneOrMany<String>) -> Result<bool> {
    Ok(Aliases::read(cx)?.target(&alias) == Some(&target.join(", ")))
}

/// Sets an alias's target.
#[function("aliases.set_target")]
fn set_target(cx: &Ctx, alias: String, target: OneOrMany<String>) -> Result<bool> {
    Aliases::read(cx)?.set(cx, &alias, Some(&target.join(", "))).map(|()| true)
}

/// Removes an alias.
#[function("aliases.rm_alias")]
fn rm_alias(cx: &Ctx, alias: String) -> Result<bool> {
    let aliases = Aliases::read(cx)?;
    aliases.target(&alias).map_or(Ok(()), |_| aliases.set(cx, &alias, None)).map(|()| true)
}
