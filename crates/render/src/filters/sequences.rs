//! Filters that measure, order and cut up sequences.

use super::select::{Selector, folded};
use super::{Table, plain};
use crate::call::Call;
use crate::eval::Vm;
use crate::fault::{Fault, Res, fail};
use crate::limits;
use crate::methods::text::joined;
use crate::obj::{Generator, Obj, View, sort_by_keys};
use crate::syntax::Comparison;

pub const FILTERS: Table = &[
    ("join", join),
    ("length", plain!(|value| value.len())),
    ("count", plain!(|value| value.len())),
    ("list", plain!(|value| value.to_vec().map(Obj::list))),
    ("dictsort", dict_sort),
    ("sort", sort),
    ("reverse", plain!(|value| reverse(&value))),
    ("first", first),
    ("last", last),
    ("items", plain!(|value| items(&value))),
    ("min", plain!(|value| extreme(&value, Comparison::Less))),
    ("max", plain!(|value| extreme(&value, Comparison::Greater))),
    ("batch", batch),
    ("slice", slice),
    ("flatten", flatten),
    ("sorted_ignorecase", plain!(|value| sorted_ignoring_case(&value))),
    ("sequence", plain!(|value| Ok(as_sequence(value)))),
    ("is_list", plain!(|value| Ok(matches!(value, Obj::List(_))))),
    ("is_iter", plain!(|value| value.usable().map(is_collection))),
    ("exactly_one_true", exactly),
    ("exactly_n_true", exactly),
    ("substring_in_list", substring_in_list),
];

fn join(vm: &Vm, value: Obj, call: Call<'_>) -> Res<Obj> {
    let [separator, attribute] = call.bind(["d", "attribute"])?;
    let selector = Selector::new(&attribute);
    let parts = value.iter()?.map(|item| Ok(selector.pick(vm, &item?)?.text()?.into_owned()));
    joined(parts, &separator.or("").text()?).map(Obj::from)
}

fn dict_sort(_: &Vm, value: Obj, call: Call<'_>) -> Res<Obj> {
    let [case, by, reverse] = call.bind(["case_sensitive", "by", "reverse"])?;
    let position = match by.str_or("key")? {
        "key" => Obj::Int(0),
        "value" => Obj::Int(1),
        _ => fail!("You can only sort by either \"key\" or \"value\""),
    };
    let key_of = |pair: &Obj| Ok(folded(pair.item(&position)?.unwrap_or_default(), case.flag()?));
    sort_by_keys(value.expect_dict()?.view(View::Items), reverse.flag()?, key_of).map(Obj::list)
}

fn sort(vm: &Vm, value: Obj, call: Call<'_>) -> Res<Obj> {
    let [reverse, case, attribute] = call.bind(["reverse", "case_sensitive", "attribute"])?;
    let selectors = match attribute.some().and_then(Obj::as_str) {
        Some(paths) => paths.split(',').map(|path| Selector::of(&path.into())).collect(),
        None => vec![Selector::new(&attribute)],
    };
    let key_of = |item: &Obj| {
        selectors.iter().map(|it| Ok(folded(it.pick(vm, item)?, case.flag()?))).collect()
    };
    sort_by_keys(value.to_vec()?, reverse.flag()?, key_of).map(Obj::list)
}

fn sorted_ignoring_case(value: &Obj) -> Res<Obj> {
    let key_of = |item: &Obj| Ok(item.expect_str()?.to_lowercase().into());
    sort_by_keys(value.to_vec()?, false, key_of).map(Obj::list)
}

fn reverse(value: &Obj) -> Res<Obj> {
    Ok(match value {
        Obj::Str(text) | Obj::Markup(text) => value.like(String::from_iter(text.chars().rev())),
        Obj::Generator(_) | Obj::Set(_) => value.to_vec()?.into_iter().rev().collect(),
        _ => Generator::of(value.to_vec()?.into_iter().rev().map(Ok)),
    })
}

fn first(vm: &Vm, value: Obj, call: Call<'_>) -> Res<Obj> {
    call.none()?;
    value.iter()?.next().unwrap_or_else(|| Ok(vm.undefined("No first item, sequence was empty.")))
}

fn last(vm: &Vm, value: Obj, call: Call<'_>) -> Res<Obj> {
    call.none()?;
    if matches!(value, Obj::Generator(_) | Obj::Set(_)) {
        let fault = Fault::new(format!("'{}' object is not reversible", value.type_name()));
        return Err(fault.with_hint("put '| list' before '| last'"));
    }
    Ok(value.to_vec()?.pop().unwrap_or_else(|| vm.undefined("No last item, sequence was empty.")))
}

fn items(value: &Obj) -> Res<Obj> {
    match value {
        Obj::Undefined(_) => Ok(Generator::of([])),
        Obj::Dict(dict) => Ok(Generator::of(dict.view(View::Items).into_iter().map(Ok))),
        _ => fail!("Can only get item pairs from a mapping."),
    }
}

fn extreme(value: &Obj, better: Comparison) -> Res<Obj> {
    let mut items = value.iter()?;
    let Some(first) = items.next() else { fail!("the sequence is empty, so it has no min or max") };
    items.try_fold(first?, |best, item| {
        item.and_then(|item| Ok(if item.compare(better, &best)? { item } else { best }))
    })
}

fn batch(_: &Vm, value: Obj, call: Call<'_>) -> Res<Obj> {
    let [size, filler] = call.bind(["linecount", "fill_with"])?;
    let size = size.size()?.max(1);
    limits::items(size)?;
    let filled = |items: &[Obj]| {
        let fillers = filler.some().into_iter().cycle();
        Ok(items.iter().chain(fillers).take(size).cloned().collect())
    };
    Ok(Generator::of(value.to_vec()?.chunks(size).map(filled)))
}

fn slice(_: &Vm, value: Obj, call: Call<'_>) -> Res<Obj> {
    let [columns, filler] = call.bind(["slices", "fill_with"])?;
    let (columns, items) = (columns.size()?, value.to_vec()?);
    let Some(least) = items.len().checked_div(columns) else {
        fail!("integer division or modulo by zero")
    };
    let (longer, mut items) = (items.len() % columns, items.into_iter());
    Ok(Generator::of((0..columns).map(|column| {
        let filler = filler.some().filter(|_| column >= longer).cloned();
        Ok(items.by_ref().take(least + usize::from(column < longer)).chain(filler).collect())
    })))
}

fn is_collection(value: &Obj) -> bool {
    value.is_iterable() && value.as_str().is_none()
}

fn as_sequence(value: Obj) -> Obj {
    let is_one = matches!(value, Obj::Set(_) | Obj::Dict(_)) || value.sequence().is_some();
    if is_one { value } else { Obj::list(vec![value]) }
}

fn flatten(_: &Vm, value: Obj, call: Call<'_>) -> Res<Obj> {
    fn gather(value: &Obj, levels: usize, keeps_nulls: bool, flat: &mut Vec<Obj>) -> Res<()> {
        for item in value.to_vec()? {
            let is_null =
                item.usable()?.is_none() || matches!(item.as_str(), Some("None" | "null"));
            if levels > 0 && is_collection(&item) {
                gather(&item, levels - 1, keeps_nulls, flat)?;
            } else if keeps_nulls || !is_null {
                flat.push(item);
            }
        }
        limits::items(flat.len())
    }
    let [levels, keeps_nulls] = call.bind(["levels", "preserve_nulls"])?;
    let (levels, mut flat) = (levels.most()?.min(limits::DATA_DEPTH as usize), Vec::new());
    gather(value.bounded()?, levels, keeps_nulls.flag()?, &mut flat)?;
    Ok(Obj::list(flat))
}

fn exactly(_: &Vm, value: Obj, call: Call<'_>) -> Res<Obj> {
    let [amount] = call.bind(["amount"])?;
    let count = value.iter()?.map(|item| item?.is_true().map(i128::from)).sum::<Res<i128>>()?;
    Ok((count == amount.int_or(1)?).into())
}

fn substring_in_list(_: &Vm, value: Obj, call: Call<'_>) -> Res<Obj> {
    let mut found = call.one("list_to_search")?.iter()?.map(|item| item?.contains(&value));
    found.find(|found| !matches!(found, Ok(false))).unwrap_or(Ok(false)).map(Obj::Bool)
}
