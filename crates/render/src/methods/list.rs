//! The methods that change or copy a `list`.

use super::{Method, Table};
use crate::call::Call;
use crate::eval::Vm;
use crate::fault::{Fault, Res, fail};
use crate::limits;
use crate::obj::{List, Obj, sort_by_keys};

pub const METHODS: Table<List> = &[
    ("append", |list, call| list.extend([call.one("object")?]).map(Obj::from)),
    ("extend", |list, call| list.extend(call.one("iterable")?.to_vec()?).map(Obj::from)),
    ("pop", pop),
    ("insert", insert),
    ("remove", remove),
    ("reverse", |list, call| call.none().map(|()| list.items_mut().reverse()).map(Obj::from)),
    ("copy", |list, call| call.none().map(|()| Obj::list(list.items().clone()))),
    ("clear", |list, call| call.none().map(|()| list.items_mut().clear()).map(Obj::from)),
];

/// Apart from the table because its `key` runs template code.
pub fn sort_method(list: &List, name: &str) -> Option<Obj> {
    let list = (name == "sort").then(|| list.clone())?;
    Some(Method::of("sort", move |vm, call| sort(vm, &list, call)))
}

fn sort(vm: &Vm, list: &List, call: Call<'_>) -> Res<Obj> {
    let [key, reverse] = call.bind(["key", "reverse"])?;
    let key_of = |item: &Obj| match key.some() {
        Some(key) => vm.call(key, Call::new("key", vec![item.clone()])),
        None => Ok(item.clone()),
    };
    let items = list.items().clone();
    *list.items_mut() = sort_by_keys(items, reverse.flag()?, key_of)?;
    Ok(Obj::None)
}

fn from_end(index: i128, list: &List) -> i128 {
    if index < 0 { index + list.items().len() as i128 } else { index }
}

fn pop(list: &List, call: Call<'_>) -> Res<Obj> {
    let [index] = call.bind(["index"])?;
    let (index, length) = (from_end(index.int_or(-1)?, list), list.items().len());
    match usize::try_from(index) {
        Ok(index) if index < length => Ok(list.items_mut().remove(index)),
        _ if length == 0 => fail!("pop from empty list"),
        _ => fail!("pop index out of range"),
    }
}

fn insert(list: &List, call: Call<'_>) -> Res<Obj> {
    let [index, item] = call.bind(["index", "object"])?;
    let length = list.items().len();
    let index = from_end(index.int()?, list).clamp(0, length as i128);
    list.items_mut().insert(index as usize, item.required()?.clone());
    limits::items(length).map(Obj::from)
}

fn remove(list: &List, call: Call<'_>) -> Res<Obj> {
    let index = Obj::List(list.clone()).position(&call.one("value")?)?;
    let index = index.ok_or_else(|| Fault::new("list.remove(x): x not in list"))?;
    list.items_mut().remove(index);
    Ok(Obj::None)
}
