//! Filters that go through a sequence by attribute, test or filter.

use std::rc::Rc;

use super::Table;
use crate::call::{Arg, Call};
use crate::eval::Vm;
use crate::fault::Res;
use crate::obj::{Generator, Obj, Tuple, TupleKind, Undefined, sort_by_keys};
use crate::predicates;

pub const FILTERS: Table = &[
    ("select", |vm, value, call| select(vm, &value, Selector::default(), call, true)),
    ("reject", |vm, value, call| select(vm, &value, Selector::default(), call, false)),
    ("selectattr", |vm, value, call| select_by_attribute(vm, &value, call, true)),
    ("rejectattr", |vm, value, call| select_by_attribute(vm, &value, call, false)),
    ("map", map),
    ("groupby", group_by),
    ("attr", attribute),
    ("method_call", call_method),
];

/// A path such as `owner.name` or `0`, followed from each item.
#[derive(Default)]
pub struct Selector {
    steps: Vec<Obj>,
    default: Option<Obj>,
}

impl Selector {
    pub fn new(path: &Arg<'_>) -> Self {
        path.some().map(Self::of).unwrap_or_default()
    }

    pub fn of(path: &Obj) -> Self {
        let step =
            |name: &str| name.parse().map_or_else(|_| name.into(), |index: usize| index.into());
        let steps = path
            .as_str()
            .map_or_else(|| vec![path.clone()], |it| it.split('.').map(step).collect());
        Self { steps, default: None }
    }

    fn with_default(self, default: &Arg<'_>) -> Self {
        Self { default: default.some().cloned(), ..self }
    }

    pub fn pick(&self, vm: &Vm, item: &Obj) -> Res<Obj> {
        self.steps.iter().try_fold(item.clone(), |item, step| {
            let found = item.subscript(vm, step)?;
            Ok(self.default.clone().filter(|_| found.is_undefined()).unwrap_or(found))
        })
    }
}

/// A sort key, in which case counts only if that is asked for.
pub fn folded(key: Obj, case_sensitive: bool) -> Obj {
    match key.as_str() {
        Some(text) if !case_sensitive => text.to_lowercase().into(),
        _ => key,
    }
}

/// Jinja lets anything false, such as `None`, stand for an empty sequence here.
fn members(value: &Obj) -> Res<impl Iterator<Item = Res<Obj>> + use<>> {
    Ok(value.is_true()?.then(|| value.iter()).transpose()?.into_iter().flatten())
}

fn select_by_attribute(vm: &Vm, value: &Obj, mut call: Call<'_>, wanted: bool) -> Res<Obj> {
    let selector = Selector::of(&call.take_first("attribute")?);
    select(vm, value, selector, call, wanted)
}

fn select(vm: &Vm, value: &Obj, selector: Selector, mut call: Call<'_>, wanted: bool) -> Res<Obj> {
    let name = (!call.positional.is_empty()).then(|| call.positional.remove(0));
    let test = name.map(|name| predicates::find(name.expect_str()?));
    let kept = |item: Res<Obj>| {
        let (item, test) = (item?, test.clone().transpose()?);
        let picked = selector.pick(vm, &item)?;
        let passes =
            test.map_or_else(|| picked.is_true(), |test| test(vm, &picked, call.clone()))?;
        Ok((passes == wanted).then_some(item))
    };
    Ok(Generator::of(members(value)?.map(kept).filter_map(Res::transpose)))
}

fn map(vm: &Vm, value: Obj, mut call: Call<'_>) -> Res<Obj> {
    if call.positional.is_empty() {
        let [attribute, default] = call.bind(["attribute", "default"])?;
        let selector = Selector::of(attribute.required()?).with_default(&default);
        return Ok(Generator::of(members(&value)?.map(|item| selector.pick(vm, &item?))));
    }
    let filter = super::find(call.positional.remove(0).expect_str()?);
    // `map('map', 'map', …)` recurses as deep as it has arguments.
    vm.nested(|| {
        Ok(Generator::of(members(&value)?.map(|item| filter.clone()?(vm, item?, call.clone()))))
    })
}

fn group_by(vm: &Vm, value: Obj, call: Call<'_>) -> Res<Obj> {
    let [attribute, default, case] = call.bind(["attribute", "default", "case_sensitive"])?;
    let (selector, case) =
        (Selector::of(attribute.required()?).with_default(&default), case.flag()?);
    let key_of = |item: &Obj| Ok(folded(selector.pick(vm, item)?, case));
    let mut groups: Vec<(Obj, Vec<Obj>)> = Vec::new();
    for item in sort_by_keys(value.to_vec()?, false, key_of)? {
        let key = key_of(&item)?;
        match groups.last_mut() {
            Some((last, items)) if last.is_equal(&key)? => items.push(item),
            _ => groups.push((key, vec![item])),
        }
    }
    let group = |(_, items): (Obj, Vec<Obj>)| {
        let items = vec![selector.pick(vm, &items[0])?, Obj::list(items)];
        Ok(Obj::Tuple(Rc::new(Tuple { items, kind: TupleKind::Group })))
    };
    groups.into_iter().map(group).collect()
}

fn attribute(vm: &Vm, value: Obj, call: Call<'_>) -> Res<Obj> {
    let name = call.one("name")?;
    let found = value.attribute(vm, name.expect_str()?)?;
    Ok(found.unwrap_or_else(|| Undefined::member(&value, name, vm.is_strict())))
}

/// A method that the value lacks gives `None`.
fn call_method(vm: &Vm, value: Obj, mut call: Call<'_>) -> Res<Obj> {
    let method = value.attribute(vm, call.take_first("f_name")?.expect_str()?)?;
    method.map_or(Ok(Obj::None), |method| vm.call(&method, call))
}
