//! Work that depends on a text alone, done once.

use std::collections::HashMap;
use std::hash::Hash;

use parking_lot::Mutex;

/// Text that a cache may stand for before it starts afresh, so that a master's stays bounded.
const CAPACITY_BYTES: usize = 8 << 20;

pub struct Cache<K, V>(Mutex<Entries<K, V>>);

struct Entries<K, V> {
    known: HashMap<K, V, foldhash::fast::RandomState>,
    bytes: usize,
}

impl<K, V> Default for Cache<K, V> {
    fn default() -> Self {
        Self(Mutex::new(Entries { known: HashMap::default(), bytes: 0 }))
    }
}

impl<K: Hash + Eq, V: Clone> Cache<K, V> {
    /// `bytes` is the size of the text in the key. Failures are not kept.
    pub fn get_or_make<E>(
        &self,
        key: K,
        bytes: usize,
        make: impl FnOnce() -> Result<V, E>,
    ) -> Result<V, E> {
        if let Some(found) = self.0.lock().known.get(&key) {
            return Ok(found.clone());
        }
        let made = make()?;
        let mut entries = self.0.lock();
        if entries.bytes + bytes > CAPACITY_BYTES {
            entries.known.clear();
            entries.bytes = 0;
        }
        entries.bytes += bytes;
        entries.known.insert(key, made.clone());
        Ok(made)
    }
}
