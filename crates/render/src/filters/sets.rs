//! Salt's filters that treat sequences as sets. Lists give lists; text and tuples give real sets.

use std::collections::HashSet;

use value::{Tree, Value};

use super::{Table, plain};
use crate::fault::Res;
use crate::obj::{Dict, Obj};
use crate::syntax::Operator;

pub const FILTERS: Table = &[
    ("unique", plain!(|value| distinct(value.to_vec()?, is_hashable(&value)))),
    ("union", |_, value, call| union(&value, &call.one("lst2")?)),
    ("intersect", |_, value, call| intersection(&value, &call.one("lst2")?)),
    ("difference", |_, value, call| difference(&value, &call.one("lst2")?)),
    ("symmetric_difference", |_, value, call| symmetric_difference(&value, &call.one("lst2")?)),
    ("compare_lists", |_, value, call| compare_lists(&value, &call.one("new")?)),
];

fn is_hashable(value: &Obj) -> bool {
    !matches!(value, Obj::List(_) | Obj::Dict(_)) && !value.is_set_like()
}

fn gives_set(left: &Obj, right: &Obj) -> bool {
    matches!(left, Obj::Set(_)) || (is_hashable(left) && is_hashable(right))
}

/// Answers `in` without a search for the scalars, which is nearly everything.
#[derive(Default)]
struct Members {
    scalars: HashSet<Value>,
    others: Vec<Obj>,
}

impl Members {
    fn has(&self, item: &Obj) -> Res<bool> {
        match item.usable()?.scalar() {
            Some(scalar) => Ok(self.scalars.contains(&scalar)),
            None => Obj::list(self.others.clone()).contains(item),
        }
    }

    fn add(&mut self, item: &Obj) {
        match item.scalar() {
            Some(scalar) => drop(self.scalars.insert(scalar)),
            None => self.others.push(item.clone()),
        }
    }
}

fn distinct(items: Vec<Obj>, as_set: bool) -> Res<Obj> {
    if as_set {
        return Dict::set_of(&items);
    }
    let (mut seen, mut kept) = (Members::default(), Vec::new());
    for item in items {
        if !seen.has(&item)? {
            seen.add(&item);
            kept.push(item);
        }
    }
    Ok(Obj::list(kept))
}

/// The items of `left` that are in `right`, or those that are not.
fn sifted(left: &Obj, right: &Obj, is_in: bool) -> Res<Vec<Obj>> {
    let mut members = Members::default();
    right.to_vec()?.iter().for_each(|item| members.add(item));
    let has = |item: &Obj| {
        if right.as_str().is_some() { right.contains(item) } else { members.has(item) }
    };
    let kept =
        left.iter()?.map(|item| item.and_then(|item| Ok((has(&item)? == is_in).then_some(item))));
    kept.filter_map(Res::transpose).collect()
}

pub fn union(left: &Obj, right: &Obj) -> Res<Obj> {
    match gives_set(left, right) {
        true => distinct([left.to_vec()?, right.to_vec()?].concat(), true),
        false => distinct(left.operate(Operator::Add, right)?.to_vec()?, false),
    }
}

pub fn intersection(left: &Obj, right: &Obj) -> Res<Obj> {
    distinct(sifted(left, right, true)?, gives_set(left, right))
}

pub fn difference(left: &Obj, right: &Obj) -> Res<Obj> {
    distinct(sifted(left, right, false)?, gives_set(left, right))
}

pub fn symmetric_difference(left: &Obj, right: &Obj) -> Res<Obj> {
    let items = [sifted(left, right, false)?, sifted(right, left, false)?].concat();
    distinct(items, gives_set(left, right))
}

fn compare_lists(old: &Obj, new: &Obj) -> Res<Obj> {
    let sides = [("new", sifted(new, old, false)?), ("old", sifted(old, new, false)?)];
    let sides = sides.into_iter().filter(|(_, items)| !items.is_empty());
    Ok(Dict::from_iter(sides.map(|(side, items)| (side, Obj::list(items)))).into())
}
