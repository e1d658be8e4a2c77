//! `cache.*`: the grains, pillar and mine that the master keeps for each minion.

use api::{Ctx, Module, Probe, Result, function};
use store::{Bank, Change};
use value::{Map, Value};

use crate::minions::{Selection, cached, store};

#[rustfmt::skip]
pub const MODULE: Module = Module::new("cache", &[
    CLEAR_ALL, CLEAR_GRAINS, CLEAR_MINE, CLEAR_MINE_FUNC, CLEAR_PILLAR, GRAINS, MINE, PILLAR,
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
    let of = |minion: String| {
        let entries = store(cx)?.mine_of(&minion)?.into_iter();
        Ok((minion, entries.map(|entry| (entry.function, entry.data)).collect::<Map>()))
    };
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
