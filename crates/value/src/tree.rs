//! What looking up, merging and dumping need from nested data.

use crate::{Map, Value};

/// Nested maps and lists. [`Value`] is one; the renderer's shared, mutable objects are another, for
/// which `clone` gives a second handle to the same object.
pub trait Tree: Clone {
    fn new_list(items: Vec<Self>) -> Self;

    /// A plain dictionary.
    fn new_map(entries: Vec<(Value, Self)>) -> Self;

    fn is_map(&self) -> bool;

    /// Whether this is a list. A tuple is not.
    fn is_list(&self) -> bool;

    /// The items of a list or a tuple.
    fn items(&self) -> Option<Vec<Self>>;

    /// The entries of a map, in order.
    fn entries(&self) -> Option<Vec<(Value, Self)>>;

    /// The entry of a map under `key`.
    fn entry(&self, key: &Value) -> Option<Self>;

    /// Sets an entry of a map, and does nothing to anything else.
    fn set(&mut self, key: Value, value: Self);

    /// Changes the entry under `key`, if there is one.
    fn modify(&mut self, key: &Value, change: impl FnOnce(&mut Self)) {
        if let Some(mut entry) = self.entry(key) {
            change(&mut entry);
            self.set(key.clone(), entry);
        }
    }

    /// A copy that no later change to either side shows through.
    fn deep_copy(&self) -> Self;

    /// Python's `==`.
    fn equals(&self, other: &Self) -> bool;

    /// This as a scalar; `None` for a container, or for an object that is not data.
    fn scalar(&self) -> Option<Value>;

    /// See [`Map::is_ordered`].
    fn is_ordered(&self) -> bool;

    /// Names a container that can be reached by several ways, such as its address.
    fn identity(&self) -> Option<usize> {
        None
    }
}

impl Tree for Value {
    fn new_list(items: Vec<Self>) -> Self {
        Self::List(items.into())
    }

    fn new_map(entries: Vec<(Value, Self)>) -> Self {
        Self::Map(entries.into_iter().collect())
    }

    fn is_map(&self) -> bool {
        matches!(self, Self::Map(_))
    }

    fn is_list(&self) -> bool {
        matches!(self, Self::List(_))
    }

    fn items(&self) -> Option<Vec<Self>> {
        self.as_list().map(<[_]>::to_vec)
    }

    fn entries(&self) -> Option<Vec<(Value, Self)>> {
        Some(self.as_map()?.iter().map(|(key, value)| (key.clone(), value.clone())).collect())
    }

    fn entry(&self, key: &Value) -> Option<Self> {
        self.get(key).cloned()
    }

    fn set(&mut self, key: Value, value: Self) {
        if let Self::Map(map) = self {
            map.insert(key, value);
        }
    }

    // In place, since a second handle would make every write copy the entry.
    fn modify(&mut self, key: &Value, change: impl FnOnce(&mut Self)) {
        if let Some(entry) = self.as_map_mut().and_then(|map| map.get_mut(key)) {
            change(entry);
        }
    }

    fn deep_copy(&self) -> Self {
        self.clone()
    }

    fn equals(&self, other: &Self) -> bool {
        self == other
    }

    fn scalar(&self) -> Option<Value> {
        (!matches!(self, Self::List(_) | Self::Tuple(_) | Self::Map(_))).then(|| self.clone())
    }

    fn is_ordered(&self) -> bool {
        self.as_map().is_some_and(Map::is_ordered)
    }
}
