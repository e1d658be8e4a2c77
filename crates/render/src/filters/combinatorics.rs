//! The filters that Salt takes from Python's `itertools`.

use super::Table;
use crate::call::Call;
use crate::eval::Vm;
use crate::fault::Res;
use crate::limits;
use crate::obj::{Generator, Obj};

pub const FILTERS: Table = &[
    ("zip", |_, value, call| zip(columns(value, call)?, None)),
    ("zip_longest", zip_longest),
    ("compress", compress),
    ("product", product),
    ("permutations", |_, value, call| choose(&value, call, |chosen, next| !chosen.contains(&next))),
    ("combinations", |_, value, call| {
        choose(&value, call, |chosen, next| chosen.last() < Some(&next))
    }),
    ("combinations_with_replacement", |_, value, call| {
        choose(&value, call, |chosen, next| chosen.last() <= Some(&next))
    }),
];

fn columns(first: Obj, call: Call<'_>) -> Res<Vec<Vec<Obj>>> {
    [first].iter().chain(&call.rest()?).map(Obj::to_vec).collect()
}

fn zip(columns: Vec<Vec<Obj>>, filler: Option<Obj>) -> Res<Obj> {
    let lengths = columns.iter().map(Vec::len);
    let rows = if filler.is_some() { lengths.max() } else { lengths.min() }.unwrap_or(0);
    let row = |index| {
        columns.iter().filter_map(|it| it.get(index).or(filler.as_ref()).cloned()).collect()
    };
    Ok(Generator::of((0..rows).map(|index: usize| Ok(Obj::tuple(row(index))))))
}

fn zip_longest(_: &Vm, value: Obj, mut call: Call<'_>) -> Res<Obj> {
    let filler = call.take_named("fillvalue").unwrap_or_default();
    zip(columns(value, call)?, Some(filler))
}

fn compress(_: &Vm, value: Obj, call: Call<'_>) -> Res<Obj> {
    let pairs = value.to_vec()?.into_iter().zip(call.one("selectors")?.to_vec()?);
    let kept = pairs.map(|(item, selector)| Ok(selector.is_true()?.then_some(item)));
    Ok(Generator::of(kept.filter_map(Res::transpose)))
}

fn product(_: &Vm, value: Obj, mut call: Call<'_>) -> Res<Obj> {
    let repeat = call.take_named("repeat").map_or(Ok(1), |repeat| repeat.expect_int())?;
    let columns = columns(value, call)?;
    let length = columns.len().saturating_mul(usize::try_from(repeat).unwrap_or(usize::MAX));
    rows(length, |position| &columns[position % columns.len()], |_, _| true)
}

fn choose(value: &Obj, call: Call<'_>, may_follow: fn(&[usize], usize) -> bool) -> Res<Obj> {
    let ([length], items) = (call.bind(["r"])?, value.to_vec()?);
    rows(length.size_or(items.len())?, |_| &items, may_follow)
}

/// Every way to pick an index for each position, in order.
fn rows<'a>(
    length: usize,
    choices: impl Fn(usize) -> &'a [Obj],
    may_follow: fn(&[usize], usize) -> bool,
) -> Res<Obj> {
    limits::items(length)?;
    let (mut rows, mut work) = (vec![Vec::new()], 0);
    for position in 0..length {
        for row in std::mem::take(&mut rows) {
            for next in (0..choices(position).len()).filter(|&next| may_follow(&row, next)) {
                work += position + 1;
                limits::items(work)?;
                rows.push([&row[..], &[next]].concat());
            }
        }
    }
    let item = |(position, index): (usize, usize)| choices(position)[index].clone();
    Ok(Generator::of(
        rows.into_iter().map(|row| Ok(Obj::tuple(row.into_iter().enumerate().map(item).collect()))),
    ))
}
