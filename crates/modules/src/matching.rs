//! `match.*`: whether a target means this minion.

use api::{Error, Module, Probe, Result, function};
use sls::ThisMinion;
use target::{Options, Target};
use value::{Map, Value, merge};

#[rustfmt::skip]
pub const MODULE: Module = Module::new("match", &[
    COMPOUND, FILTER_BY, GLOB, GRAIN, GRAIN_PCRE, IFELSE, IPCIDR, LIST, PCRE, PILLAR, PILLAR_PCRE,
    SEARCH_BY,
]);

/// A malformed target is logged and matches nothing, as in Salt.
fn check(
    cx: &Probe,
    kind: &str,
    target: &Value,
    id: Option<&str>,
    delimiter: Option<&str>,
) -> Result<bool> {
    let nodegroups = Some(&cx.config().common.nodegroups);
    let target =
        match Target::parse(target, kind.trim_end_matches('_'), &Options { delimiter, nodegroups })
        {
            Ok(target) => target,
            Err(error @ target::Error::UnknownType(_)) => return Err(error.into()),
            Err(error) => {
                tracing::error!("{error}");
                return Ok(false);
            }
        };
    let pillar = if target.needs_pillar() { cx.pillar()? } else { Map::new() };
    Ok(target.matches(&ThisMinion { cx, id: id.unwrap_or(&cx.config().common.id), pillar }))
}

/// Whether a compound expression matches this minion, or one like it with another id.
#[function("match.compound")]
fn compound(cx: &Probe, tgt: Value, minion_id: Option<String>) -> Result<bool> {
    check(cx, "compound", &tgt, minion_id.as_deref(), None)
}

/// Whether a glob matches this minion's id, or the one given.
#[function("match.glob")]
fn glob(cx: &Probe, tgt: Value, minion_id: Option<String>) -> Result<bool> {
    check(cx, "glob", &tgt, minion_id.as_deref(), None)
}

/// Whether a regular expression matches the start of this minion's id, or of the one given.
#[function("match.pcre")]
fn pcre(cx: &Probe, tgt: Value, minion_id: Option<String>) -> Result<bool> {
    check(cx, "pcre", &tgt, minion_id.as_deref(), None)
}

/// Whether a list, or ids with commas between them, holds this minion's id, or the one given.
#[function("match.list")]
fn list(cx: &Probe, tgt: Value, minion_id: Option<String>) -> Result<bool> {
    check(cx, "list", &tgt, minion_id.as_deref(), None)
}

/// Whether `key:glob` matches this minion's grains.
#[function("match.grain")]
fn grain(cx: &Probe, tgt: Value, #[default(":")] delimiter: String) -> Result<bool> {
    check(cx, "grain", &tgt, None, Some(&delimiter))
}

/// Whether `key:regex` matches this minion's grains.
#[function("match.grain_pcre")]
fn grain_pcre(cx: &Probe, tgt: Value, #[default(":")] delimiter: String) -> Result<bool> {
    check(cx, "grain_pcre", &tgt, None, Some(&delimiter))
}

/// Whether `key:glob` matches this minion's pillar.
#[function("match.pillar")]
fn pillar(cx: &Probe, tgt: Value, #[default(":")] delimiter: String) -> Result<bool> {
    check(cx, "pillar", &tgt, None, Some(&delimiter))
}

/// Whether `key:regex` matches this minion's pillar.
#[function("match.pillar_pcre")]
fn pillar_pcre(cx: &Probe, tgt: Value, #[default(":")] delimiter: String) -> Result<bool> {
    check(cx, "pillar_pcre", &tgt, None, Some(&delimiter))
}

/// Whether this minion has an address, or one in a network.
#[function("match.ipcidr")]
fn ipcidr(cx: &Probe, tgt: Value) -> Result<bool> {
    check(cx, "ipcidr", &tgt, None, None)
}

fn merged(found: &Value, over: Option<Map>, merge_lists: bool) -> Value {
    let Some(over) = over.filter(|over| !over.is_empty()).map(Value::from) else {
        return found.clone();
    };
    if found.is_null() {
        over
    } else {
        merge::merge(found, &over, merge::Strategy::Recurse, merge_lists)
    }
}

/// Returns the value of the first key of `lookup` that matches this minion, with `merge` laid over
/// it, or else the value of the key `default`.
#[function("match.filter_by")]
fn filter_by(
    cx: &Probe,
    lookup: Map,
    #[default("compound")] tgt_type: String,
    minion_id: Option<String>,
    merge: Option<Map>,
    merge_lists: bool,
    #[default("default")] default: Value,
) -> Result<Value> {
    for (target, found) in &lookup {
        if check(cx, &tgt_type, target, minion_id.as_deref(), None)? {
            return Ok(merged(found, merge, merge_lists));
        }
    }
    Ok(lookup.get(&default).cloned().unwrap_or_default())
}

/// Returns each key of `lookup` once for every target in its list that matches this minion, or `None`.
#[function("match.search_by")]
fn search_by(
    cx: &Probe,
    lookup: Map,
    #[default("compound")] tgt_type: String,
    minion_id: Option<String>,
) -> Result<Option<Vec<Value>>> {
    let mut found = Vec::new();
    for (key, targets) in &lookup {
        for target in targets.as_list().unwrap_or(std::slice::from_ref(targets)) {
            found.extend(
                check(cx, &tgt_type, target, minion_id.as_deref(), None)?.then(|| key.clone()),
            );
        }
    }
    Ok((!found.is_empty()).then_some(found))
}

/// Takes pairs of a target (or a boolean) and a value, then a default. Returns the value of the
/// first pair that matches.
#[function("match.ifelse")]
fn ifelse(
    cx: &Probe,
    #[rest] args: Vec<Value>,
    #[default("compound")] tgt_type: String,
    minion_id: Option<String>,
    merge: Option<Map>,
    merge_lists: bool,
) -> Result<Value> {
    let (pairs, [default]) = args.as_chunks::<2>() else {
        return Err(Error::new("The ifelse function must have an odd number of arguments!"));
    };
    for [condition, value] in pairs {
        if condition
            .as_bool()
            .map_or_else(|| check(cx, &tgt_type, condition, minion_id.as_deref(), None), Ok)?
        {
            return Ok(merged(value, merge, merge_lists));
        }
    }
    Ok(default.clone())
}
