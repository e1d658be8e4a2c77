//! What `grains.*`, `pillar.*` and `config.*` share: finding a nested key, and `filter_by`.

use api::{Args, Result, bail};
use value::{Map, Value};

/// The value at `a:b:c`, or at a list of keys.
pub fn find(data: &Map, key: &Value, delimiter: &str) -> Option<Value> {
    match key {
        Value::Str(path) => value::lookup::in_map(data, path, delimiter),
        _ => {
            let keys = key.as_list().unwrap_or(std::slice::from_ref(key));
            value::lookup::traverse_keys(&Value::from(data), keys.iter().cloned())
        }
    }
}

/// How `filter_by` builds its answer.
#[derive(Args)]
pub struct Table {
    /// A dictionary to lay over the answer.
    #[default]
    merge: Value,
    /// The entry to take when none matches.
    #[default("default")]
    default: Value,
    /// The entry to lay the answer over.
    #[default]
    base: Value,
}

impl Table {
    /// `wanted` may be a list, whose first item with a match decides.
    pub fn choose(self, table: &Map, wanted: Option<Value>) -> Result<Value> {
        let wanted = match wanted {
            Some(Value::List(items)) => items.to_vec(),
            other => other.into_iter().collect(),
        };
        let entry_for = |item: &Value| {
            let matches = |key: &Value| pattern::glob::matches(&key.to_string(), &item.to_string());
            table.iter().find(|(key, _)| matches(key)).map(|it| it.1).filter(|it| !it.is_null())
        };
        let chosen = wanted.iter().find_map(entry_for).or(table.get(&self.default));
        let base = table.get(&self.base).filter(|_| self.base.is_truthy());
        let based = match (base, chosen.cloned().unwrap_or_default()) {
            (Some(base), Value::Null) => base.clone(),
            (Some(Value::Map(base)), Value::Map(chosen)) => overlaid(base.clone(), &chosen),
            (Some(Value::Map(_)), _) => {
                bail!("filter_by default and look-up values must both be dictionaries.")
            }
            (_, chosen) => chosen,
        };
        Ok(match (based, self.merge) {
            (based, merge) if !merge.is_truthy() => based,
            (Value::Null, merge @ Value::Map(_)) => merge,
            (Value::Map(based), Value::Map(merge)) => overlaid(based, &merge),
            (_, Value::Map(_)) => {
                bail!("Cannot update using non-dict types in dictupdate.update()")
            }
            _ => bail!("filter_by merge argument must be a dictionary."),
        })
    }
}

fn overlaid(mut under: Map, over: &Map) -> Value {
    value::merge::update_map(&mut under, over, false);
    under.into()
}
