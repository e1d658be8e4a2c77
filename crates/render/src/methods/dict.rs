//! The methods of `dict`.

use super::Table;
use crate::call::Call;
use crate::fault::{Fault, Res};
use crate::limits;
use crate::obj::{Dict, Obj, View};

pub const METHODS: Table<Dict> = &[
    ("get", get),
    ("items", |dict, call| call.none().map(|()| Obj::View(View::Items, dict.clone()))),
    ("update", |dict, call| call.fill(dict).map(Obj::from)),
    ("keys", |dict, call| call.none().map(|()| Obj::View(View::Keys, dict.clone()))),
    ("values", |dict, call| call.none().map(|()| Obj::View(View::Values, dict.clone()))),
    ("pop", pop),
    ("setdefault", set_default),
    ("copy", |dict, call| call.none().map(|()| dict.copy().into())),
    ("clear", |dict, call| call.none().map(|()| dict.clear()).map(Obj::from)),
    ("popitem", pop_item),
    ("fromkeys", from_keys),
    ("move_to_end", move_to_end),
];

fn get(dict: &Dict, call: Call<'_>) -> Res<Obj> {
    let [key, default] = call.bind(["key", "default"])?;
    Ok(dict.get(&key.required()?.key()?).unwrap_or_else(|| default.or(())))
}

fn pop(dict: &Dict, call: Call<'_>) -> Res<Obj> {
    let [key, default] = call.bind(["key", "default"])?;
    let key = key.required()?.key()?;
    dict.remove(&key).or(default.given).ok_or_else(|| Fault::new(format!("KeyError: {key:?}")))
}

fn set_default(dict: &Dict, call: Call<'_>) -> Res<Obj> {
    let [key, default] = call.bind(["key", "default"])?;
    let key = key.required()?.key()?;
    let value = dict.get(&key).unwrap_or_else(|| default.or(()));
    dict.insert(key, value.clone());
    limits::items(dict.len()).map(|()| value)
}

fn pop_item(dict: &Dict, call: Call<'_>) -> Res<Obj> {
    let [last] = call.bind(["last"])?;
    let entry = match last.flag_or(true)? {
        true => dict.pop_last(),
        false => {
            dict.keys().into_iter().next().and_then(|key| Some((key.clone(), dict.remove(&key)?)))
        }
    };
    let (key, value) = entry.ok_or_else(|| Fault::new("popitem(): dictionary is empty"))?;
    Ok(Obj::tuple(vec![key.into(), value]))
}

fn from_keys(_: &Dict, call: Call<'_>) -> Res<Obj> {
    let [keys, value] = call.bind(["iterable", "value"])?;
    let entries = keys.required()?.iter()?.map(|key| Ok((key?.key()?, value.or(()))));
    entries.collect::<Res<Dict>>().map(Obj::Dict)
}

fn move_to_end(dict: &Dict, call: Call<'_>) -> Res<Obj> {
    let [key, last] = call.bind(["key", "last"])?;
    let key = key.required()?.key()?;
    let value = dict.remove(&key).ok_or_else(|| Fault::new(format!("KeyError: {key:?}")))?;
    let mut entries = dict.entries();
    entries.insert(if last.flag_or(true)? { entries.len() } else { 0 }, (key, value));
    dict.clear();
    entries.into_iter().for_each(|(key, value)| dict.insert(key, value));
    Ok(Obj::None)
}
