//! The arguments of one call.

use value::{Map, Value};

/// Marks the map of keyword arguments in an argument list on the wire.
const KEYWORD_MARK: &str = "__kwarg__";

#[derive(Clone, Default, PartialEq)]
pub struct Args {
    pub positional: Vec<Value>,
    pub named: Map,
}

impl Args {
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a positional argument.
    #[must_use]
    pub fn arg(mut self, value: impl Into<Value>) -> Self {
        self.positional.push(value.into());
        self
    }

    /// Adds a keyword argument.
    #[must_use]
    pub fn with(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.named.insert(name, value);
        self
    }

    /// Reads a job's `arg` list.
    pub fn from_wire(items: &[Value]) -> Self {
        let mut args = Self::new();
        for item in items {
            match item {
                Value::Map(map) if map.get(KEYWORD_MARK) == Some(&Value::Bool(true)) => {
                    args.named.extend(map.iter().filter(|(name, _)| **name != KEYWORD_MARK));
                }
                _ => args.positional.push(item.clone()),
            }
        }
        args
    }

    /// Writes a job's `arg` list.
    pub fn to_wire(&self) -> Vec<Value> {
        let mut items = self.positional.clone();
        if !self.named.is_empty() {
            let mut named = value::map! { KEYWORD_MARK => true };
            named.extend(&self.named);
            items.push(named.into());
        }
        items
    }
}

impl From<Map> for Args {
    fn from(named: Map) -> Self {
        Self { positional: Vec::new(), named }
    }
}

/// Names only: the values may be secrets.
impl std::fmt::Debug for Args {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Args({} positional, {:?})", self.positional.len(), self.named.keys())
    }
}
