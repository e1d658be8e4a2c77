//! The merging functions of `defaults` and `slsutil`, on live objects.

use value::Tree;
use value::merge::{self, Strategy};

use crate::call::{Arg, Call};
use crate::fault::{Res, fail};
use crate::obj::{Dict, Obj};

fn mergeable(value: &Obj) -> Res<&Obj> {
    match value {
        Obj::Dict(_) => value.bounded(),
        _ => Err(value.misfit(|kind| {
            format!("Cannot update using non-dict types in dictupdate.update(): one is a {kind}")
        })),
    }
}

pub fn update_in_place(dest: &mut Obj, source: &Obj, merge_lists: bool) -> Res<()> {
    mergeable(dest)?;
    merge::update(dest, mergeable(source)?, merge_lists);
    Ok(())
}

fn empty_for_none(value: &Obj, converts: bool) -> Obj {
    if converts && value.is_none() { Dict::default().into() } else { value.clone() }
}

/// What a function with `in_place` writes into.
fn destination(dest: &Arg<'_>, in_place: &Arg<'_>, converts: bool) -> Res<Obj> {
    match (dest.required()?, in_place.flag_or(true)?) {
        (Obj::None, true) => fail!("Can't perform in-place merge into NoneType"),
        (dest, true) => Ok(dest.clone()),
        (dest, false) => Ok(empty_for_none(dest, converts).bounded()?.deep_copy()),
    }
}

pub fn merge_defaults(call: Call<'_>) -> Res<Obj> {
    let [dest, source, merge_lists, in_place, converts] =
        call.bind(["dest", "src", "merge_lists", "in_place", "convert_none"])?;
    let converts = converts.flag_or(true)?;
    let mut merged = destination(&dest, &in_place, converts)?;
    update_in_place(
        &mut merged,
        &empty_for_none(source.required()?, converts),
        merge_lists.flag()?,
    )?;
    Ok(merged)
}

pub fn update_defaults(call: Call<'_>) -> Res<Obj> {
    let [dest, defaults, merge_lists, in_place, converts] =
        call.bind(["dest", "defaults", "merge_lists", "in_place", "convert_none"])?;
    let (converts, merge_lists) = (converts.flag_or(true)?, merge_lists.flag_or(true)?);
    let (nodes, defaults) =
        (destination(&dest, &in_place, converts)?, empty_for_none(defaults.required()?, converts));
    for (name, node) in nodes.expect_dict()?.entries() {
        let mut filled = defaults.bounded()?.deep_copy();
        update_in_place(&mut filled, &empty_for_none(&node, converts), merge_lists)?;
        nodes.expect_dict()?.insert(name, filled);
    }
    Ok(nodes)
}

pub fn deep_copy(call: Call<'_>) -> Res<Obj> {
    Ok(call.one("source")?.bounded()?.deep_copy())
}

pub fn update(call: Call<'_>) -> Res<Obj> {
    let [dest, source, recursive, merge_lists] =
        call.bind(["dest", "upd", "recursive_update", "merge_lists"])?;
    let (mut dest, source) = (dest.required()?.clone(), source.required()?);
    match recursive.flag_or(true)? {
        true => update_in_place(&mut dest, source, merge_lists.flag()?)?,
        false => mergeable(&dest)?.expect_dict()?.update(mergeable(source)?)?,
    }
    Ok(dest)
}

fn merged(base: &Obj, over: &Obj, [strategy, renderer, merge_lists]: &[Arg<'_>; 3]) -> Res<Obj> {
    let name = strategy.given.as_ref().map_or(Ok("smart".into()), Obj::text)?;
    let strategy = Strategy::named(&name, renderer.str_or("yaml")?).unwrap_or_else(|| {
        tracing::warn!("Unknown merging strategy '{name}', fallback to recurse");
        Strategy::None
    });
    Ok(merge::merge(mergeable(base)?, mergeable(over)?, strategy, merge_lists.flag()?))
}

pub fn merge(call: Call<'_>) -> Res<Obj> {
    let [base, over, how @ ..] =
        call.bind(["obj_a", "obj_b", "strategy", "renderer", "merge_lists"])?;
    merged(base.required()?, over.required()?, &how)
}

pub fn merge_all(call: Call<'_>) -> Res<Obj> {
    let [all, how @ ..] = call.bind(["lst", "strategy", "renderer", "merge_lists"])?;
    all.required()?
        .iter()?
        .try_fold(Dict::default().into(), |base, over| merged(&base, &over?, &how))
}
