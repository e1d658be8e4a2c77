//! Filters that look into and reshape nested data.

use value::{Tree, Value, json, lookup};

use super::numbers::to_number;
use super::{Table, plain};
use crate::call::{Arg, Call};
use crate::eval::Vm;
use crate::fault::{self, Res, fail};
use crate::obj::{Dict, Obj};
use crate::{functions, limits};

pub const FILTERS: Table = &[
    ("default", default),
    ("d", default),
    ("traverse", traverse),
    ("to_bool", plain!(|value| to_bool(&value))),
    ("set_dict_key_value", set_key),
    ("update_dict_key_value", |vm, value, call| change_key(vm, value, call, "update")),
    ("append_dict_key_value", |vm, value, call| change_key(vm, value, call, "append")),
    ("extend_dict_key_value", |vm, value, call| change_key(vm, value, call, "extend")),
    ("compare_dicts", compare_dicts),
    ("to_entries", plain!(|value| to_entries(&value))),
    ("from_entries", plain!(|value| from_entries(&value))),
    ("json_query", json_query),
    ("mysql_to_dict", mysql_to_dict),
    ("json_encode_dict", plain!(|value| value.to_value().map(|it| encoded(&it)))),
    ("json_decode_dict", plain!(|value| value.to_value().map(|it| encoded(&it)))),
    ("json_encode_list", plain!(|value| value.to_value().map(|it| encoded(&it)))),
    ("json_decode_list", plain!(|value| value.to_value().map(|it| encoded(&it)))),
];

fn default(_: &Vm, value: Obj, call: Call<'_>) -> Res<Obj> {
    let [default, when_false] = call.bind(["default_value", "boolean"])?;
    let is_missing = value.is_undefined() || (when_false.flag()? && !value.is_true()?);
    Ok(if is_missing { default.or("") } else { value })
}

fn traverse(_: &Vm, value: Obj, call: Call<'_>) -> Res<Obj> {
    let [key, default, delimiter] = call.bind(["key", "default", "delimiter"])?;
    let found =
        functions::follow(value.defined()?, key.required()?, delimiter.str_or(lookup::DELIMITER)?)?;
    Ok(found.unwrap_or_else(|| default.or(())))
}

fn to_bool(value: &Obj) -> Res<bool> {
    Ok(match value {
        Obj::Str(text) | Obj::Markup(text) => matches!(&*text.to_lowercase(), "yes" | "1" | "true"),
        Obj::List(_) | Obj::Dict(_) | Obj::Set(_) => value.len()? > 0,
        _ => value.as_int().is_some_and(|number| number > 0),
    })
}

/// Where a path such as `a:b:c` ends, with the dicts on the way made as needed.
struct Slot {
    dict: Dict,
    key: Value,
    ordered: bool,
}

impl Slot {
    fn bind<'a>(root: &Obj, call: Call<'a>) -> Res<(Self, Arg<'a>)> {
        let [path, value, delimiter, ordered] =
            call.bind(["keys", "value", "delimiter", "ordered_dict"])?;
        let mut keys = Vec::from_iter(path.str()?.split(delimiter.str_or(lookup::DELIMITER)?));
        let (key, ordered) = (keys.pop().into(), ordered.flag()?);
        let dict = keys.into_iter().fold(root.expect_dict()?.clone(), |dict, key| {
            let inner =
                dict.get(key).and_then(|it| it.as_dict().cloned()).unwrap_or(Dict::empty(ordered));
            dict.insert(key, inner.clone());
            inner
        });
        Ok((Self { dict, key, ordered }, value))
    }
}

fn set_key(_: &Vm, root: Obj, call: Call<'_>) -> Res<Obj> {
    let (slot, value) = Slot::bind(&root, call)?;
    slot.dict.insert(slot.key, value.required()?.clone());
    Ok(root)
}

fn change_key(vm: &Vm, root: Obj, call: Call<'_>, method: &str) -> Res<Obj> {
    let (Slot { dict, key, ordered }, value) = Slot::bind(&root, call)?;
    let fresh =
        || if method == "update" { Dict::empty(ordered).into() } else { Obj::list(Vec::new()) };
    let target = dict.get(&key).filter(|found| !found.is_none()).unwrap_or_else(fresh);
    dict.insert(key, target.clone());
    let Some(change) = target.attribute(vm, method)? else {
        fail!("The last key contains a {}, which cannot {method}.", target.type_name());
    };
    vm.call(&change, Call::new(method, vec![value.required()?.clone()])).map(|_| root)
}

fn compare_dicts(_: &Vm, old: Obj, call: Call<'_>) -> Res<Obj> {
    let new = call.one("new")?;
    let (old, new, changes) = (old.expect_dict()?, new.expect_dict()?, Dict::default());
    for key in [new.keys(), old.keys()].concat() {
        let sides = match (old.get(&key), new.get(&key)) {
            (Some(before), Some(after)) if before.is_equal(&after)? => continue,
            (before, None) => [("new", "".into()), ("old", before.into())],
            (before, after) => [("old", before.unwrap_or("".into())), ("new", after.into())],
        };
        changes.insert(key, Dict::from_iter(sides));
    }
    Ok(changes.into())
}

fn to_entries(value: &Obj) -> Res<Obj> {
    let numbered = |items: Vec<Obj>| (0u64..).map(Value::from).zip(items).collect();
    let Some(entries) = value.defined()?.entries().or_else(|| value.sequence().map(numbered))
    else {
        fail!("Input data must be a dict or list");
    };
    let entry =
        |(key, value): (Value, Obj)| Dict::from_iter([("key", key.into()), ("value", value)]);
    Ok(entries.into_iter().map(entry).collect())
}

fn from_entries(value: &Obj) -> Res<Dict> {
    let dict = Dict::default();
    for entry in value.to_vec()? {
        let fields = entry.expect_dict()?.entries();
        let field = |wanted: &str| {
            let found =
                fields.iter().rfind(|(name, _)| name.to_string().eq_ignore_ascii_case(wanted));
            found.map(|(_, value)| value.clone()).unwrap_or_default()
        };
        let key = if field("key").is_true()? { field("key") } else { field("name") };
        if key.is_true()? {
            dict.insert(key.key()?, field("value"));
        }
    }
    Ok(dict)
}

fn json_query(_: &Vm, value: Obj, call: Call<'_>) -> Res<Obj> {
    let query = call.one("expr")?;
    // Its parser recurses without a limit of its own.
    if query.len()? > limits::CHAIN / 2 {
        fail!("a json_query may have at most {} characters", limits::CHAIN / 2);
    }
    let data = jmespath::Variable::from_json(&json::dump(&value.to_json_value()?))
        .map_err(fault::plain)?;
    let search = |query| jmespath::compile(query)?.search(data);
    let found = search(query.expect_str()?).map_err(fault::plain)?;
    json::load(&found.to_string()).map(Obj::from).map_err(fault::plain)
}

/// The lines of a table that the `mysql` command has drawn, as rows by one column.
fn mysql_to_dict(_: &Vm, value: Obj, call: Call<'_>) -> Res<Obj> {
    let (column, lines, rows) = (call.one("key")?.key()?, value.to_vec()?, Dict::default());
    let lines = lines.iter().filter_map(Obj::as_str).filter_map(|line| line.strip_prefix('|'));
    let mut lines = lines.map(|line| line.trim_end().split_terminator('|').map(str::trim));
    let headers = Vec::from_iter(lines.next().into_iter().flatten());
    for cells in lines {
        let row =
            headers.iter().zip(cells).map(|(header, cell)| Ok((*header, to_number(cell.into())?)));
        let row = row.collect::<Res<Dict>>()?;
        let Some(key) = row.get(&column) else { fail!("KeyError: {column:?}") };
        rows.insert(key.key()?, row);
    }
    Ok(rows.into())
}

/// With all text as bytes.
fn encoded(value: &Value) -> Value {
    match value {
        Value::Str(text) => Value::bytes(text.as_bytes()),
        Value::List(items) | Value::Tuple(items) => items.iter().map(encoded).collect(),
        Value::Map(map) => {
            Value::Map(map.iter().map(|(key, value)| (encoded(key), encoded(value))).collect())
        }
        _ => value.clone(),
    }
}
