//! The storage of a [`Map`](crate::Map).
//!
//! A state tree is mostly maps of one entry, and nearly all others are small. Those are a plain
//! list, which is searched faster than a key is hashed and takes a quarter of a table's memory.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use crate::{Key, Value};

/// The most entries that are searched one by one.
const FEW: usize = 16;

pub type Pair = (Value, Value);

#[derive(Clone, Default)]
pub struct Entries {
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

impl Entries {
    pub fn with_capacity(capacity: usize) -> Self {
        Self { pairs: Vec::with_capacity(capacity), index: None }
    }

    pub fn pairs(&self) -> &[Pair] {
        &self.pairs
    }

    /// The keys must stay as they are.
    pub fn pairs_mut(&mut self) -> &mut [Pair] {
        &mut self.pairs
    }

    pub fn into_pairs(self) -> Vec<Pair> {
        self.pairs
    }

    pub fn position(&self, key: &(impl Key + ?Sized)) -> Option<usize> {
        let Some(index) = &self.index else {
            return self.pairs.iter().position(|(known, _)| key.equivalent(known));
        };
        let is_it = |position: &usize| key.equivalent(&self.pairs[*position].0);
        index.positions.find(index.hasher.hash_one(key), is_it).copied()
    }

    pub fn reserve(&mut self, more: usize) {
        match self.pairs.capacity() {
            0 => self.pairs.reserve_exact(more),
            _ => self.pairs.reserve(more),
        }
    }

    /// Gives the value that the key had.
    pub fn insert(&mut self, key: Value, value: Value) -> Option<Value> {
        let Some(position) = self.position(&key) else {
            self.push(key, value);
            return None;
        };
        Some(std::mem::replace(&mut self.pairs[position].1, value))
    }

    /// Adds a key that is not there yet, and gives its position.
    pub fn push(&mut self, key: Value, value: Value) -> usize {
        let position = self.pairs.len();
        self.reserve(1);
        self.pairs.push((key, value));
        match &mut self.index {
            Some(index) => index.add(&self.pairs, position),
            None => self.reindex(),
        }
        position
    }

    pub fn remove(&mut self, position: usize) -> Value {
        if let Some(index) = &mut self.index {
            index.positions.retain(|known| {
                let stays = *known != position;
                *known -= usize::from(*known > position);
                stays
            });
        }
        self.pairs.remove(position).1
    }

    /// Reorders or drops entries.
    pub fn rearrange(&mut self, change: impl FnOnce(&mut Vec<Pair>)) {
        self.index = None;
        change(&mut self.pairs);
        self.reindex();
    }

    fn reindex(&mut self) {
        if self.pairs.len() > FEW {
            self.index = Some(Index::of(&self.pairs, self.pairs.capacity()));
        }
    }
}
