//! Reads the JSON of programs written in Go, for which absent, null and empty are all one.

use api::{Context, Result};
use host::process::Output;
use value::{Map, Value, json, map};

static NOTHING: Value = Value::Null;

pub trait Fields {
    /// The value at a path with slashes, or null.
    fn at(&self, path: &str) -> &Value;

    fn text(&self, path: &str) -> &str {
        self.at(path).as_str().unwrap_or_default()
    }

    fn items(&self, path: &str) -> &[Value] {
        self.at(path).as_list().unwrap_or_default()
    }

    fn entries(&self, path: &str) -> Map {
        self.at(path).as_map().cloned().unwrap_or_default()
    }
}

impl Fields for Value {
    fn at(&self, path: &str) -> &Value {
        path.split('/').try_fold(self, |value, key| value.get(key)).unwrap_or(&NOTHING)
    }
}

/// What a program that succeeded has printed. No output is null.
pub fn printed(output: Output) -> Result<Value> {
    let output = output.check()?;
    match output.text().as_str() {
        "" => Ok(Value::Null),
        text => json::load(text).context(|| format!("The output of '{}'", output.program)),
    }
}

pub fn change(old: impl Into<Value>, new: impl Into<Value>) -> Map {
    map! { "old" => old.into(), "new" => new.into() }
}

/// Adds an item to the list under `key`.
pub fn append(map: &mut Map, key: &str, item: impl Into<Value>) {
    if let Some(list) = map.get_or_insert(key, value::list![]).as_list_mut() {
        list.push(item.into());
    }
}

/// Adds an entry to the map under `section`.
pub fn insert_under(map: &mut Map, section: &str, key: &str, value: impl Into<Value>) {
    if let Some(section) = map.get_or_insert(section, Map::new()).as_map_mut() {
        section.insert(key, value);
    }
}

/// Equality in which a missing field equals an empty one, and lists have no order.
pub fn alike(one: &Value, other: &Value) -> bool {
    let within =
        |few: &[Value], all: &[Value]| few.iter().all(|one| all.iter().any(|it| alike(one, it)));
    match (one, other) {
        (Value::List(one), Value::List(other)) => within(one, other) && within(other, one),
        (Value::Map(first), Value::Map(second)) => (first.keys().chain(second.keys())).all(|key| {
            alike(first.get(key).unwrap_or(&NOTHING), second.get(key).unwrap_or(&NOTHING))
        }),
        _ => one == other || !(one.is_truthy() || other.is_truthy()),
    }
}

/// Equality in which only null and empty are alike.
pub fn same(one: &Value, other: &Value) -> bool {
    one == other || !(one.is_truthy() || other.is_truthy())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn empty_fields_and_order_make_no_difference() {
        let alike = |one, other| alike(&json::load(one).unwrap(), &json::load(other).unwrap());
        assert!(alike(r#"[{"a": 1, "b": ""}, 2]"#, r#"[2, {"a": 1, "c": null}]"#));
        assert!(alike("[]", "null"));
        assert!(!alike("[1, 2]", "[1]"));
        assert!(!alike(r#"{"a": 1}"#, r#"{"a": 1, "b": 2}"#));
    }
}
