//! `mine.*`: the mine, from the master.

use std::collections::{BTreeSet, HashSet};

use api::{Args, Ctx, Module, Order, Probe, Result, function};
use value::{Map, OneOrMany, Value};

use crate::minions::{Selection, store};

pub const MODULE: Module = Module::new("mine", &[GET, UPDATE]);

/// Returns what minions have put in the mine under one name, or under each of several.
/// An entry with `allow_tgt` is for those minions alone; `cache.mine` shows it.
#[function("mine.get")]
fn get(cx: &Probe, tgt: Value, fun: Value, #[default("glob")] tgt_type: String) -> Result<Map> {
    let minions: HashSet<_> = Selection::new(tgt, &tgt_type).minions(cx)?.into_iter().collect();
    let read = |name: &str| -> Result<Map> {
        let entries = store(cx)?.mine(name)?.into_iter();
        let open =
            entries.filter(|entry| entry.readers.is_none() && minions.contains(&entry.minion));
        Ok(open.map(|entry| (entry.minion, entry.data)).collect())
    };
    let written: OneOrMany<String> = fun.to()?;
    let names: BTreeSet<_> = written.iter().flat_map(|names| names.split(',')).collect();
    if let (Some(name), 1, None) = (names.first(), names.len(), fun.as_list()) {
        return read(name);
    }
    let mut found: Map =
        names.into_iter().map(|name| Ok((name, read(name)?))).collect::<Result<_>>()?;
    found.retain(|_, entries| entries.is_truthy());
    Ok(found)
}

/// Has minions send their mine data again. `clear` drops what they no longer send.
#[function("mine.update")]
fn update(
    cx: &Ctx,
    tgt: Value,
    #[default("glob")] tgt_type: String,
    clear: bool,
    #[default] mine_functions: Value,
) -> Result<Map> {
    let args = Args::new().with("clear", clear).with("mine_functions", mine_functions);
    crate::salt::answers(cx, &Order::new(tgt, &tgt_type, "mine.update", &args))
}
