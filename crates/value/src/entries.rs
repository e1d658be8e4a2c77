//! The storage of a [`Map`](crate::Map).
//!
//! A state tree is mostly maps of one entry, which need no allocation besides their own. Nearly all
//! others are small. Those are a plain list, which is searched faster than a key is hashed and takes
//! a quarter of a table's memory.

use std::hash::BuildHasher;
use std::slice;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use crate::{Key, Value};

/// The most entries that are searched one by one.
const FEW: usize = 16;
/// The room that a map gains with its second entry.
const SECOND_STEP: usize = 3;

pub type Pair = (Value, Value);

#[derive(Clone)]
pub enum Entries {
    One(Pair),
    /// Any number, be that none.
    Listed(List),
}

#[derive(Clone, Default)]
pub struct List {
    pairs: Vec<Pair>,
    index: Option<Box<Index>>,
}

/// Positions in the list, by the hash of their key.
#[derive(Clone)]
struct Index {
    positions: HashTable<usize>,
    hasher: RandomState,
}

impl Index {
    fn of(pairs: &[Pair], capacity: usize) -> Box<Self> {
        let positions = HashTable::with_capacity(capacity);
        let mut index = Self { positions, hasher: RandomState::default() };
        (0..pairs.len()).for_each(|position| index.add(pairs, position));
        Box::new(index)
    }

    fn add(&mut self, pairs: &[Pair], position: usize) {
        let hash = |position: &usize| self.hasher.hash_one(&pairs[*position].0);
        self.positions.insert_unique(hash(&position), position, hash);
    }
}

impl Default for Entries {
    fn default() -> Self {
        Self::Listed(List::default())
    }
}

impl Entries {
    pub fn with_capacity(capacity: usize) -> Self {
        let mut entries = Self::default();
        entries.reserve(capacity);
        entries
    }

    #[inline]
    pub fn pairs(&self) -> &[Pair] {
        match self {
            Self::One(pair) => slice::from_ref(pair),
            Self::Listed(list) => &list.pairs,
        }
    }

    /// The keys must stay as they are.
    pub fn pairs_mut(&mut self) -> &mut [Pair] {
        match self {
            Self::One(pair) => slice::from_mut(pair),
            Self::Listed(list) => &mut list.pairs,
        }
    }

    pub fn into_pairs(mut self) -> Vec<Pair> {
        std::mem::take(&mut self.list(0).pairs)
    }

    #[inline]
    pub fn position(&self, key: &(impl Key + ?Sized)) -> Option<usize> {
        let Self::Listed(List { pairs, index: Some(index) }) = self else {
            return self.pairs().iter().position(|(known, _)| key.equivalent(known));
        };
        let is_it = |position: &usize| key.equivalent(&pairs[*position].0);
        index.positions.find(index.hasher.hash_one(key), is_it).copied()
    }

    pub fn reserve(&mut self, more: usize) {
        if self.pairs().len().saturating_add(more) > 1 {
            self.list(more);
        }
    }

    /// Gives the value that the key had.
    pub fn insert(&mut self, key: Value, value: Value) -> Option<Value> {
        let Some(position) = self.position(&key) else {
            self.push(key, value);
            return None;
        };
        Some(std::mem::replace(&mut self.pairs_mut()[position].1, value))
    }

    /// Adds a key that is not there yet, and gives its position.
    pub fn push(&mut self, key: Value, value: Value) -> usize {
        let position = self.pairs().len();
        match self {
            Self::Listed(list) if list.pairs.capacity() == 0 => *self = Self::One((key, value)),
            Self::Listed(list) => list.push((key, value)),
            Self::One(_) => self.list(SECOND_STEP).push((key, value)),
        }
        position
    }

    pub fn remove(&mut self, position: usize) -> Value {
        self.list(0).remove(position)
    }

    /// Reorders or drops entries.
    pub fn rearrange(&mut self, change: impl FnOnce(&mut Vec<Pair>)) {
        let list = self.list(0);
        list.index = None;
        change(&mut list.pairs);
        list.reindex();
    }

    /// The entries as a list, with room for `more`.
    fn list(&mut self, more: usize) -> &mut List {
        if let Self::One(pair) = self {
            let mut pairs = Vec::with_capacity(more.saturating_add(1));
            pairs.push(std::mem::take(pair));
            *self = Self::Listed(List { pairs, index: None });
        }
        let Self::Listed(list) = self else { unreachable!("it has just been made a list") };
        match list.pairs.capacity() {
            0 => list.pairs.reserve_exact(more),
            _ => list.pairs.reserve(more),
        }
        list
    }
}

impl List {
    fn push(&mut self, pair: Pair) {
        self.pairs.push(pair);
        match &mut self.index {
            Some(index) => index.add(&self.pairs, self.pairs.len() - 1),
            None => self.reindex(),
        }
    }

    fn remove(&mut self, position: usize) -> Value {
        if let Some(index) = &mut self.index {
            index.positions.retain(|known| {
                let stays = *known != position;
                *known -= usize::from(*known > position);
                stays
            });
        }
        self.pairs.remove(position).1
    }

    fn reindex(&mut self) {
        if self.pairs.len() > FEW {
            self.index = Some(Index::of(&self.pairs, self.pairs.capacity()));
        }
    }
}
