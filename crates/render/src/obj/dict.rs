//! Dictionaries. One that comes from outside is converted only as far as the template looks.

use std::cell::{RefCell, RefMut};
use std::rc::Rc;

use api::Probe;
use indexmap::IndexMap;
use value::{Key, Map, Value};

use super::Obj;
use crate::fault::{Res, fail};
use crate::limits;

type Entries = IndexMap<Value, Obj, foldhash::fast::RandomState>;

#[derive(Clone, Default)]
pub struct Dict(Rc<RefCell<Contents>>);

#[derive(Default)]
struct Contents {
    entries: Entries,
    pending: Option<Pending>,
    ordered: bool,
}

enum Pending {
    Map(Map),
    /// Fetched one at a time, since some are slow to collect.
    Grains(Box<Probe>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum View {
    Keys,
    Values,
    Items,
}

impl View {
    fn member(self, (key, value): (&Value, &Obj)) -> Obj {
        match self {
            Self::Keys => key.into(),
            Self::Values => value.clone(),
            Self::Items => Obj::tuple(vec![key.into(), value.clone()]),
        }
    }

    pub fn type_name(self, ordered: bool) -> &'static str {
        let name = match self {
            Self::Keys => "odict_keys",
            Self::Values => "odict_values",
            Self::Items => "odict_items",
        };
        &name[usize::from(!ordered)..]
    }
}

impl Dict {
    pub fn empty(ordered: bool) -> Self {
        Self::holding(Entries::default(), None, ordered)
    }

    pub fn lazy(map: Map) -> Self {
        let ordered = map.is_ordered();
        Self::holding(Entries::default(), Some(Pending::Map(map)), ordered)
    }

    /// The host's grains, with `changed` on top.
    pub fn grains(cx: &Probe, changed: &Map) -> Self {
        let entries = changed.iter().map(|(name, grain)| (name.clone(), grain.into())).collect();
        Self::holding(entries, Some(Pending::Grains(Box::new(cx.clone()))), false)
    }

    /// The entries that have been converted so far.
    pub fn held(&self) -> Vec<(Value, Obj)> {
        self.0.borrow().entries.iter().map(|(key, value)| (key.clone(), value.clone())).collect()
    }

    pub fn reload_grains(&self, cx: &Probe) {
        self.clear();
        self.0.borrow_mut().pending = Some(Pending::Grains(Box::new(cx.clone())));
    }

    fn holding(entries: Entries, pending: Option<Pending>, ordered: bool) -> Self {
        Self(Rc::new(RefCell::new(Contents { entries, pending, ordered })))
    }

    pub fn is_ordered(&self) -> bool {
        self.0.borrow().ordered
    }

    pub fn address(&self) -> usize {
        Rc::as_ptr(&self.0).addr()
    }

    /// The map that it was made from, if nothing has looked inside since.
    pub fn untouched(&self) -> Option<Map> {
        self.unopened().filter(|_| self.0.borrow().entries.is_empty())
    }

    /// The map that it was made from, if only the [`held`](Self::held) entries may differ from it.
    pub fn unopened(&self) -> Option<Map> {
        match &self.0.borrow().pending {
            Some(Pending::Map(map)) => Some(map.clone()),
            _ => None,
        }
    }

    fn open(&self) -> RefMut<'_, Entries> {
        let mut contents = self.0.borrow_mut();
        let map = match contents.pending.take() {
            Some(Pending::Map(map)) => Some(map),
            Some(Pending::Grains(cx)) => Some(cx.grains()),
            None => None,
        };
        if let Some(map) = map {
            let fetched = std::mem::take(&mut contents.entries);
            contents.entries = map.iter().map(|(key, value)| (key.clone(), value.into())).collect();
            contents.entries.extend(fetched);
        }
        RefMut::map(contents, |contents| &mut contents.entries)
    }

    pub fn get(&self, key: &(impl Key + ToString + ?Sized)) -> Option<Obj> {
        let Contents { entries, pending, .. } = &mut *self.0.borrow_mut();
        entries.get(key).cloned().or_else(|| {
            let (key, found) = match pending.as_ref()? {
                Pending::Map(map) => match map.get_key_value(key)? {
                    (key, it @ (Value::List(_) | Value::Tuple(_) | Value::Map(_))) => {
                        (key.clone(), it.into())
                    }
                    // It cannot change, so it need not be held.
                    (_, scalar) => return Some(scalar.into()),
                },
                Pending::Grains(cx) => (key.to_string().into(), cx.grain(&key.to_string())?.into()),
            };
            Some(entries.entry(key).or_insert(found).clone())
        })
    }

    pub fn insert(&self, key: impl Into<Value>, value: impl Into<Obj>) {
        self.open().insert(key.into(), value.into());
    }

    pub fn remove(&self, key: &Value) -> Option<Obj> {
        self.open().shift_remove(key)
    }

    pub fn pop_last(&self) -> Option<(Value, Obj)> {
        self.open().pop()
    }

    pub fn clear(&self) {
        let mut contents = self.0.borrow_mut();
        contents.pending = None;
        contents.entries.clear();
    }

    pub fn len(&self) -> usize {
        self.unopened().map_or_else(|| self.open().len(), |map| map.len())
    }

    pub fn keys(&self) -> Vec<Value> {
        self.open().keys().cloned().collect()
    }

    pub fn entries(&self) -> Vec<(Value, Obj)> {
        drop(self.open());
        self.held()
    }

    pub fn view(&self, view: View) -> Vec<Obj> {
        self.open().iter().map(|entry| view.member(entry)).collect()
    }

    pub fn member(&self, view: View, index: usize) -> Option<Obj> {
        self.open().get_index(index).map(|entry| view.member(entry))
    }

    /// A new dict with the same values.
    pub fn copy(&self) -> Self {
        let entries = self.open().clone();
        Self::holding(entries, None, self.is_ordered())
    }

    /// Python's `update`: from a dict, or from pairs.
    pub fn update(&self, source: &Obj) -> Res<()> {
        if let Obj::Dict(source) = source {
            let entries = source.entries();
            self.open().extend(entries);
            return limits::items(self.len());
        }
        for (index, pair) in source.to_vec()?.iter().enumerate() {
            match pair.to_vec()?.as_slice() {
                [key, value] => self.insert(key.key()?, value.clone()),
                other => fail!(
                    "dictionary update sequence element #{index} has length {}; 2 is required",
                    other.len()
                ),
            }
        }
        Ok(())
    }

    /// A set. Python keeps small integers in order of size, and anything else in no known order.
    pub fn set_of(members: &[Obj]) -> Res<Obj> {
        let mut keys = members.iter().map(Obj::key).collect::<Res<Vec<_>>>()?;
        if keys.iter().all(|key| key.as_int().is_some()) {
            keys.sort_by_key(Value::as_int);
        }
        Ok(Obj::Set(keys.into_iter().map(|key| (key, Obj::None)).collect()))
    }
}

impl<K: Into<Value>> FromIterator<(K, Obj)> for Dict {
    fn from_iter<I: IntoIterator<Item = (K, Obj)>>(entries: I) -> Self {
        let entries = entries.into_iter().map(|(key, value)| (key.into(), value));
        Self::holding(entries.collect(), None, false)
    }
}

impl Drop for Contents {
    fn drop(&mut self) {
        if !self.entries.is_empty() {
            limits::dispose(std::mem::take(&mut self.entries));
        }
    }
}
