//! A dictionary that keeps insertion order.

use std::hash::Hash;
use std::sync::Arc;

use indexmap::{Equivalent, IndexMap};

use crate::Value;

type Entries = IndexMap<Value, Value, foldhash::fast::RandomState>;

/// What a map can be searched with: a `str`, a `String` or a [`Value`].
pub trait Key: Hash + Equivalent<Value> {}

impl<T: Hash + Equivalent<Value> + ?Sized> Key for T {}

impl Equivalent<Value> for str {
    fn equivalent(&self, key: &Value) -> bool {
        key.as_str() == Some(self)
    }
}

impl Equivalent<Value> for String {
    fn equivalent(&self, key: &Value) -> bool {
        key.as_str() == Some(self)
    }
}

/// Python's `dict`: insertion order is kept, and `1`, `1.0` and `True` are one key.
#[derive(Clone, Default)]
pub struct Map {
    entries: Arc<Entries>,
    ordered: bool,
}

impl Map {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn with_capacity(capacity: usize) -> Self {
        let entries = Entries::with_capacity_and_hasher(capacity, Default::default());
        Self { entries: Arc::new(entries), ordered: false }
    }

    /// Whether Salt would hold this as an `OrderedDict`. Every map keeps its order, but the YAML
    /// dumper sorts the others, and the two print differently.
    pub fn is_ordered(&self) -> bool {
        self.ordered
    }

    #[must_use]
    pub fn with_ordered(mut self, ordered: bool) -> Self {
        self.ordered = ordered;
        self
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub fn get(&self, key: &(impl Key + ?Sized)) -> Option<&Value> {
        self.entries.get(key)
    }

    /// The entry under `key`, if it is text.
    pub fn get_str(&self, key: &(impl Key + ?Sized)) -> Option<&str> {
        self.get(key)?.as_str()
    }

    pub fn get_mut(&mut self, key: &(impl Key + ?Sized)) -> Option<&mut Value> {
        let index = self.entries.get_index_of(key)?;
        Some(&mut self.entries_mut()[index])
    }

    pub fn get_index(&self, index: usize) -> Option<(&Value, &Value)> {
        self.entries.get_index(index)
    }

    pub fn contains_key(&self, key: &(impl Key + ?Sized)) -> bool {
        self.entries.contains_key(key)
    }

    /// Sets an entry and returns the old value. A key that is already there keeps its place.
    pub fn insert(&mut self, key: impl Into<Value>, value: impl Into<Value>) -> Option<Value> {
        self.entries_mut().insert(key.into(), value.into())
    }

    /// Python's `setdefault`.
    pub fn get_or_insert(&mut self, key: impl Into<Value>, value: impl Into<Value>) -> &mut Value {
        self.entries_mut().entry(key.into()).or_insert_with(|| value.into())
    }

    /// Removes an entry, keeping the order of the rest.
    pub fn remove(&mut self, key: &(impl Key + ?Sized)) -> Option<Value> {
        let index = self.entries.get_index_of(key)?;
        self.entries_mut().shift_remove_index(index).map(|(_, value)| value)
    }

    pub fn retain(&mut self, keep: impl FnMut(&Value, &mut Value) -> bool) {
        self.entries_mut().retain(keep);
    }

    /// Sorts by key as Python does. Keys that do not all compare leave the order as it is.
    pub fn sort_keys(&mut self) {
        let Some((first, _)) = self.entries.first() else { return };
        if self.keys().all(|key| key.partial_cmp(first).is_some()) {
            self.entries_mut().sort_by(|left, _, right, _| left.total_cmp(right));
        }
    }

    pub fn iter(&self) -> indexmap::map::Iter<'_, Value, Value> {
        self.entries.iter()
    }

    pub fn iter_mut(&mut self) -> indexmap::map::IterMut<'_, Value, Value> {
        self.entries_mut().iter_mut()
    }

    pub fn keys(&self) -> indexmap::map::Keys<'_, Value, Value> {
        self.entries.keys()
    }

    pub fn values(&self) -> indexmap::map::Values<'_, Value, Value> {
        self.entries.values()
    }

    fn entries_mut(&mut self) -> &mut Entries {
        Arc::make_mut(&mut self.entries)
    }
}

/// Order does not count, as in Python.
impl PartialEq for Map {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.entries, &other.entries) || self.entries == other.entries
    }
}

impl Eq for Map {}

impl<K: Into<Value>, V: Into<Value>> Extend<(K, V)> for Map {
    fn extend<I: IntoIterator<Item = (K, V)>>(&mut self, entries: I) {
        let entries = entries.into_iter().map(|(key, value)| (key.into(), value.into()));
        self.entries_mut().extend(entries);
    }
}

impl<K: Into<Value>, V: Into<Value>> FromIterator<(K, V)> for Map {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Self {
        let mut map = Self::new();
        map.extend(entries);
        map
    }
}

impl IntoIterator for Map {
    type Item = (Value, Value);
    type IntoIter = indexmap::map::IntoIter<Value, Value>;

    fn into_iter(self) -> Self::IntoIter {
        Arc::unwrap_or_clone(self.entries).into_iter()
    }
}

impl<'a> IntoIterator for &'a Map {
    type Item = (&'a Value, &'a Value);
    type IntoIter = indexmap::map::Iter<'a, Value, Value>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

#[cfg(test)]
mod tests {
    use crate::{Value, map};

    #[test]
    fn numbers_that_are_equal_are_one_key() {
        let map = map! { 1 => "int", 1.0 => "float", true => "bool" };
        assert_eq!(format!("{map:?}"), "{1: 'bool'}");
        assert_eq!(map.get(&Value::Float(1.0)), Some(&"bool".into()));
    }

    #[test]
    fn a_clone_does_not_see_later_writes() {
        let mut map = map! { "a" => 1, "b" => 2, "c" => 3 };
        let before = map.clone();
        map.remove("a");
        assert_eq!(format!("{before:?} {map:?}"), "{'a': 1, 'b': 2, 'c': 3} {'b': 2, 'c': 3}");
    }

    #[test]
    fn keys_are_sorted_only_when_they_compare() {
        let (mut texts, mut mixed) = (map! { "b" => 1, "a" => 2 }, map! { "b" => 1, 0 => 2 });
        texts.sort_keys();
        mixed.sort_keys();
        assert_eq!(format!("{texts:?} {mixed:?}"), "{'a': 2, 'b': 1} {'b': 1, 0: 2}");
    }
}
