//! An extension as a user wrote it: OpenSSL's `critical, a:b, c`, or a list, or a map.

use api::{Context, Result};
use value::{FromValue, Map, Value, map};

const CRITICAL: &str = "critical";

pub struct Written {
    pub critical: bool,
    /// The rest. A map's entries are one map each.
    pub items: Vec<Value>,
}

impl Written {
    pub fn new(value: &Value) -> Self {
        let mut items: Vec<Value> = match value {
            Value::Str(text) => {
                // The comma after it is optional.
                let text = text
                    .strip_prefix(CRITICAL)
                    .map_or(text.to_string(), |rest| format!("{CRITICAL},{rest}"));
                text.split(',')
                    .map(str::trim)
                    .filter(|item| !item.is_empty())
                    .map(Value::from)
                    .collect()
            }
            Value::List(items) | Value::Tuple(items) => items.to_vec(),
            Value::Map(map) => {
                map.iter().map(|(key, value)| map! { key => value }.into()).collect()
            }
            single => vec![single.clone()],
        };
        let critical = items
            .iter()
            .any(|it| *it == CRITICAL || it.get(CRITICAL).is_some_and(Value::is_truthy));
        items.retain(|item| *item != CRITICAL && item.get(CRITICAL).is_none());
        Self { critical, items }
    }

    pub fn words(&self) -> impl Iterator<Item = String> {
        self.items.iter().map(Value::to_string)
    }

    /// Each `key:value` and each map's entries. A key that stands alone is `True`.
    pub fn pairs(&self, separator: char) -> Vec<(String, Value)> {
        let of = |item: &Value| match (item, item.to_string().split_once(separator)) {
            (Value::Map(map), _) => {
                map.iter().map(|(key, value)| (key.to_string(), value.clone())).collect()
            }
            (_, Some((key, value))) => vec![(key.trim().into(), value.trim().into())],
            (_, None) => vec![(item.to_string(), true.into())],
        };
        self.items.iter().flat_map(of).collect()
    }

    /// The pairs, whose keys must be among `known` but for their case.
    pub fn fields(&self, known: &[&str]) -> Result<Fields> {
        let field = |(key, value): (String, Value)| {
            let name = known.iter().find(|name| name.eq_ignore_ascii_case(&key));
            Ok((*name.context(|| format!("'{key}' is none of {}", known.join(", ")))?, value))
        };
        self.pairs(':').into_iter().map(field).collect::<Result<_>>().map(Fields)
    }
}

pub struct Fields(Map);

impl Fields {
    /// One that is not there is read as `None`.
    pub fn get<T: FromValue>(&self, name: &str) -> Result<T> {
        Value::from(self.0.get(name)).to().context(|| name)
    }
}

/// The position of `word` in a table of names.
pub fn position(names: &[&str], word: &str) -> Result<usize> {
    let valid =
        || names.iter().copied().filter(|name| !name.is_empty()).collect::<Vec<_>>().join(", ");
    names
        .iter()
        .position(|name| *name == word)
        .context(|| format!("'{word}' is none of {}", valid()))
}
