//! `cache.*`: the grains, pillar and mine that the master keeps for each minion.

use api::{Ctx, Module, Probe, Result, bail, function};
use store::{Bank, Change};
use value::{Map, Value};

use crate::minions::{Selection, accepted, cached, store};

#[rustfmt::skip]
pub const MODULE: Module = Module::new("cache", &[
    CLEAR_ALL, CLEAR_GRAINS, CLEAR_MINE, CLEAR_MINE_FUNC, CLEAR_PILLAR, FETCH, FLUSH, GRAINS, LIST,
    MINE, PILLAR,
]);

/// A target that may be left out.
#[derive(api::Args)]
struct Optional {
    /// The minions that are meant.
    #[default]
    tgt: Value,
    /// How `tgt` is read.
    #[default("glob")]
    tgt_type: String,
}

impl Optional {
    fn or_all(self) -> Selection {
        match self.tgt {
            Value::Null => Selection::new("*", "glob"),
            tgt => Selection::new(tgt, &self.tgt_type),
        }
    }

    /// Without a target it clears nothing, and says so with `False`.
    fn clear<C: IntoIterator<Item = Change>>(
        self,
        cx: &Ctx,
        of: impl Fn(String) -> C,
    ) -> Result<bool> {
        if self.tgt.is_null() {
            return Ok(false);
        }
        let changes: Vec<_> = self.or_all().minions(cx)?.into_iter().flat_map(of).collect();
        store(cx)?.apply(&changes)?;
        Ok(true)
    }
}

pub(crate) fn read(cx: &Probe, selection: &Selection, bank: Bank) -> Result<Map> {
    let of = |minion: String| Ok((minion.clone(), cached(cx, &minion, bank)?.unwrap_or_default()));
    selection.minions(cx)?.into_iter().map(of).collect()
}

/// Returns the grains that minions last reported.
#[function("cache.grains", open)]
fn grains(cx: &Probe, #[flatten] selection: Selection) -> Result<Map> {
    read(cx, &selection, Bank::Grains)
}

/// Returns the pillar that minions were last given.
#[function("cache.pillar", open)]
fn pillar(cx: &Probe, #[flatten] target: Optional) -> Result<Map> {
    read(cx, &target.or_all(), Bank::Pillar)
}

/// Returns all that minions have put in the mine.
#[function("cache.mine", open)]
fn mine(cx: &Probe, #[flatten] target: Optional) -> Result<Map> {
    let of = |minion: String| Ok((minion.clone(), fetch(cx, "mine".into(), minion)?));
    target.or_all().minions(cx)?.into_iter().map(of).collect()
}

/// Forgets minions' grains until they report again.
#[function("cache.clear_grains")]
fn clear_grains(cx: &Ctx, #[flatten] target: Optional) -> Result<bool> {
    target.clear(cx, |minion| [Change::ForgetMinionData { minion, bank: Bank::Grains }])
}

/// Forgets minions' pillar until they ask for it again.
#[function("cache.clear_pillar")]
fn clear_pillar(cx: &Ctx, #[flatten] target: Optional) -> Result<bool> {
    target.clear(cx, |minion| [Change::ForgetMinionData { minion, bank: Bank::Pillar }])
}

/// Empties minions' part of the mine.
#[function("cache.clear_mine")]
fn clear_mine(cx: &Ctx, #[flatten] target: Optional) -> Result<bool> {
    target.clear(cx, |minion| [Change::ForgetMine { minion, function: None }])
}

/// Takes the entry that `clear_mine_func_flag` names out of minions' part of the mine.
#[function("cache.clear_mine_func")]
fn clear_mine_func(
    cx: &Ctx,
    #[flatten] target: Optional,
    clear_mine_func_flag: Option<String>,
) -> Result<bool> {
    let Some(function) = clear_mine_func_flag else { return Ok(false) };
    target.clear(cx, |minion| [Change::ForgetMine { minion, function: Some(function.clone()) }])
}

/// Forgets minions' grains, pillar and mine.
#[function("cache.clear_all")]
fn clear_all(cx: &Ctx, #[flatten] target: Optional) -> Result<bool> {
    target.clear(cx, |minion| Change::forget_minion(&minion))
}

/// `None` stands for the mine.
fn bank_named(name: &str) -> Result<Option<Bank>> {
    Ok(match name {
        "grains" => Some(Bank::Grains),
        "pillar" => Some(Bank::Pillar),
        "mine" => None,
        _ => bail!("Sylvite has no cache bank '{name}', only grains, pillar and mine"),
    })
}

/// Returns one minion's data in the bank `grains`, `pillar` or `mine`.
#[function("cache.fetch", unsupported("cachedir"))]
fn fetch(cx: &Probe, bank: String, key: String) -> Result<Map> {
    Ok(match bank_named(&bank)? {
        Some(bank) => cached(cx, &key, bank)?.unwrap_or_default(),
        None => store(cx)?.mine_of(&key)?.into_iter().map(|it| (it.function, it.data)).collect(),
    })
}

/// Lists the accepted minions that have data in a bank.
#[function("cache.list", unsupported("cachedir"))]
fn list(cx: &Probe, bank: String) -> Result<Vec<String>> {
    let mut holders = Vec::new();
    for minion in accepted(cx)? {
        if !fetch(cx, bank.clone(), minion.clone())?.is_empty() {
            holders.push(minion);
        }
    }
    Ok(holders)
}

/// Forgets one minion's data in a bank, or without a `key` every minion's. Tells if there was any.
#[function("cache.flush", unsupported("cachedir"))]
fn flush(cx: &Ctx, bank: String, key: Option<String>) -> Result<bool> {
    let bank = bank_named(&bank)?;
    let forget = |minion| match bank {
        Some(bank) => Change::ForgetMinionData { minion, bank },
        None => Change::ForgetMine { minion, function: None },
    };
    let minions = key.map_or_else(|| accepted(cx), |minion| Ok(vec![minion]))?;
    let changes: Vec<_> = minions.into_iter().map(forget).collect();
    Ok(store(cx)?.apply(&changes)?.contains(&true))
}
