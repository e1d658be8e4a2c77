//! A dictionary that keeps insertion order.

use std::hash::Hash;
use std::sync::Arc;
use std::{iter, slice};

use indexmap::Equivalent;

use crate::Value;
use crate::compare::same_text;
use crate::entries::{Entries, Pair};

/// One part of each entry, in order.
type View<'a, Part> = iter::Map<slice::Iter<'a, Pair>, fn(&'a Pair) -> Part>;
type ViewMut<'a, Part> = iter::Map<slice::IterMut<'a, Pair>, fn(&'a mut Pair) -> Part>;

/// What a map can be searched with: a `str`, a `String` or a [`Value`].
pub trait Key: Hash + Equivalent<Value> {}

impl<T: Hash + Equivalent<Value> + ?Sized> Key for T {}

impl Equivalent<Value> for str {
    #[inline]
    fn equivalent(&self, key: &Value) -> bool {
        key.as_str().is_some_and(|key| same_text(key, self))
    }
}

impl Equivalent<Value> for String {
    #[inline]
    fn equivalent(&self, key: &Value) -> bool {
        key.as_str().is_some_and(|key| same_text(key, self))
    }
}

/// Python's `dict`: insertion order is kept, and `1`, `1.0` and `True` are one key.
#[derive(Clone, Default)]
pub struct Map {
    /// `None` until the first write, so that an empty map costs nothing.
    entries: Option<Arc<Entries>>,
    ordered: bool,
}

impl Map {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn with_capacity(capacity: usize) -> Self {
        let entries = (capacity > 0).then(|| Arc::new(Entries::with_capacity(capacity)));
        Self { entries, ordered: false }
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
        self.pairs().len()
    }

    pub fn is_empty(&self) -> bool {
        self.pairs().is_empty()
    }

    pub fn get(&self, key: &(impl Key + ?Sized)) -> Option<&Value> {
        Some(&self.pairs()[self.position(key)?].1)
    }

    pub fn get_key_value(&self, key: &(impl Key + ?Sized)) -> Option<(&Value, &Value)> {
        self.get_index(self.position(key)?)
    }

    /// The entry under `key`, if it is text.
    pub fn get_str(&self, key: &(impl Key + ?Sized)) -> Option<&str> {
        self.get(key)?.as_str()
    }

    pub fn get_mut(&mut self, key: &(impl Key + ?Sized)) -> Option<&mut Value> {
        let position = self.position(key)?;
        Some(&mut self.entries_mut().pairs_mut()[position].1)
    }

    pub fn get_index(&self, index: usize) -> Option<(&Value, &Value)> {
        self.pairs().get(index).map(|(key, value)| (key, value))
    }

    pub fn contains_key(&self, key: &(impl Key + ?Sized)) -> bool {
        self.position(key).is_some()
    }

    /// Sets an entry and returns the old value. A key that is already there keeps its place.
    pub fn insert(&mut self, key: impl Into<Value>, value: impl Into<Value>) -> Option<Value> {
        self.entries_mut().insert(key.into(), value.into())
    }

    /// Python's `setdefault`.
    pub fn get_or_insert(&mut self, key: impl Into<Value>, value: impl Into<Value>) -> &mut Value {
        let (key, entries) = (key.into(), self.entries_mut());
        let position = entries.position(&key).unwrap_or_else(|| entries.push(key, value.into()));
        &mut entries.pairs_mut()[position].1
    }

    /// Removes an entry, keeping the order of the rest.
    pub fn remove(&mut self, key: &(impl Key + ?Sized)) -> Option<Value> {
        let position = self.position(key)?;
        Some(self.entries_mut().remove(position))
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&Value, &mut Value) -> bool) {
        self.entries_mut().rearrange(|pairs| pairs.retain_mut(|(key, value)| keep(key, value)));
    }

    /// Sorts by key as Python does. Keys that do not all compare leave the order as it is.
    pub fn sort_keys(&mut self) {
        let Some((first, _)) = self.pairs().first() else { return };
        if self.keys().all(|key| key.partial_cmp(first).is_some()) {
            self.entries_mut().rearrange(|pairs| pairs.sort_by(|a, b| a.0.total_cmp(&b.0)));
        }
    }

    #[inline]
    pub fn iter(&self) -> View<'_, (&Value, &Value)> {
        self.pairs().iter().map(|(key, value)| (key, value))
    }

    pub fn iter_mut(&mut self) -> ViewMut<'_, (&Value, &mut Value)> {
        self.entries_mut().pairs_mut().iter_mut().map(|(key, value)| (&*key, value))
    }

    #[inline]
    pub fn keys(&self) -> View<'_, &Value> {
        self.pairs().iter().map(|(key, _)| key)
    }

    #[inline]
    pub fn values(&self) -> View<'_, &Value> {
        self.pairs().iter().map(|(_, value)| value)
    }

    /// Whether one is a clone of the other, and neither has been written to since.
    pub(crate) fn is_clone_of(&self, other: &Self) -> bool {
        let storage = |map: &Self| map.entries.as_ref().map(Arc::as_ptr);
        storage(self) == storage(other) && self.ordered == other.ordered
    }

    #[inline]
    fn pairs(&self) -> &[Pair] {
        self.entries.as_deref().map_or(&[], Entries::pairs)
    }

    fn position(&self, key: &(impl Key + ?Sized)) -> Option<usize> {
        self.entries.as_ref()?.position(key)
    }

    fn entries_mut(&mut self) -> &mut Entries {
        Arc::make_mut(self.entries.get_or_insert_default())
    }
}

/// Order does not count, as in Python.
impl PartialEq for Map {
    fn eq(&self, other: &Self) -> bool {
        let has_all = || self.iter().all(|(key, value)| other.get(key) == Some(value));
        std::ptr::eq(self.pairs(), other.pairs()) || (self.len() == other.len() && has_all())
    }
}

impl Eq for Map {}

impl<K: Into<Value>, V: Into<Value>> Extend<(K, V)> for Map {
    fn extend<I: IntoIterator<Item = (K, V)>>(&mut self, entries: I) {
        let mut more = entries.into_iter();
        let Some(first) = more.next() else { return };
        let entries = self.entries_mut();
        entries.reserve(more.size_hint().0.saturating_add(1));
        for (key, value) in iter::once(first).chain(more) {
            entries.insert(key.into(), value.into());
        }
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
    type IntoIter = std::vec::IntoIter<Self::Item>;

    fn into_iter(self) -> Self::IntoIter {
        let pairs = self.entries.map(|entries| match Arc::try_unwrap(entries) {
            Ok(own) => own.into_pairs(),
            Err(shared) => shared.pairs().to_vec(),
        });
        pairs.unwrap_or_default().into_iter()
    }
}

impl<'a> IntoIterator for &'a Map {
    type Item = (&'a Value, &'a Value);
    type IntoIter = View<'a, Self::Item>;

    #[inline]
    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

#[cfg(test)]
mod tests {
    use indexmap::IndexMap;

    use crate::{Map, Value, map};

    #[test]
    fn agrees_with_a_plain_ordered_map_at_every_size() {
        for size in [1, 2, 3, 20, 200] {
            let mut rng = fastrand::Rng::with_seed(size);
            let (mut map, mut model) = (Map::new(), IndexMap::new());
            for step in 0..2000 {
                let (key, value) = (Value::from(rng.u64(..size)), Value::from(step));
                match rng.u8(..40) {
                    0 => {
                        map.retain(|_, value| value.as_int().unwrap() % 7 > 0);
                        model.retain(|_, value: &mut Value| value.as_int().unwrap() % 7 > 0);
                    }
                    1 => {
                        map.sort_keys();
                        model.sort_by(|left: &Value, _, right, _| left.total_cmp(right));
                    }
                    2..12 => assert_eq!(map.remove(&key), model.shift_remove(&key)),
                    _ => assert_eq!(map.insert(&key, &value), model.insert(key, value)),
                }
                assert!(map.iter().eq(&model));
            }
            assert!(model.iter().all(|(key, value)| map.get(key) == Some(value)));
        }
    }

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
