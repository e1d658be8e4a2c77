//! Finds the chunks that a requisite names.

use api::Diagnostic;
use foldhash::{HashMap, HashMapExt};
use pattern::glob;
use value::Value;

use super::ChunkId;
use crate::Chunk;

/// What stands before the colon of a requisite (a module, `id` or `sls`), and what after.
type Key<'a> = (&'a str, &'a str);

pub struct Targets<'a> {
    chunks: &'a [Chunk],
    exact: HashMap<Key<'a>, Vec<ChunkId>>,
    /// The keys of `exact`, sorted at the first glob, so that each tries only names that start as
    /// it does.
    sorted: Vec<Key<'a>>,
    globs: HashMap<(String, String), Vec<ChunkId>>,
}

impl<'a> Targets<'a> {
    pub fn new(chunks: &'a [Chunk]) -> Self {
        let mut exact = HashMap::<_, Vec<_>>::with_capacity(chunks.len() * 2);
        for (id, chunk) in chunks.iter().enumerate() {
            let names = [Some(&*chunk.id), chunk.name().as_str()].into_iter().flatten();
            let by_name = names.flat_map(|name| [(&*chunk.module, name), ("id", name)]);
            let files = [chunk.sls()].into_iter().chain(chunk.list("__sls_included_from__"));
            for key in by_name.chain(files.filter_map(Value::as_str).map(|sls| ("sls", sls))) {
                let found = exact.entry(key).or_default();
                if found.last() != Some(&id) {
                    found.push(id);
                }
            }
        }
        Self { chunks, exact, sorted: Vec::new(), globs: HashMap::new() }
    }

    /// Without globs.
    pub fn exact(&self, module: &str, name: &str) -> Option<Vec<ChunkId>> {
        self.exact.get(&(module, name)).cloned()
    }

    /// `None` when nothing matches and that is a mistake: a glob of SLS names may match nothing.
    pub fn find(&mut self, module: &str, name: &str) -> Option<Vec<ChunkId>> {
        let Some(first_wildcard) = name.find(['*', '?', '[']) else {
            return self.exact(module, name);
        };
        let key = (module.to_owned(), name.to_owned());
        if !self.globs.contains_key(&key) {
            let found = self.matching(module, &name[..first_wildcard], name);
            self.globs.insert(key.clone(), found);
        }
        match &self.globs[&key] {
            // A name such as `items[0]` is not a glob that matches itself.
            none if none.is_empty() && module != "sls" => self.exact(module, name),
            found => Some(found.clone()),
        }
    }

    fn matching(&mut self, module: &str, prefix: &str, pattern: &str) -> Vec<ChunkId> {
        if self.sorted.is_empty() {
            self.sorted = self.exact.keys().copied().collect();
            self.sorted.sort_unstable();
        }
        let start = self.sorted.partition_point(|key| *key < (module, prefix));
        let candidates = self.sorted[start..].iter();
        let candidates = candidates.take_while(|key| key.0 == module && key.1.starts_with(prefix));
        let keys = candidates.filter(|key| glob::matches(pattern, key.1));
        let mut found: Vec<_> = keys.flat_map(|key| &self.exact[key]).copied().collect();
        found.sort_unstable();
        found.dedup();
        found
    }

    /// Adds a hint about a target that was not found.
    pub fn advise(&self, error: Diagnostic, module: &str, name: &str) -> Diagnostic {
        if let Some(&other) = self.exact.get(&("id", name)).and_then(|found| found.first()) {
            return error
                .with_hint(format!("did you mean '{}: {name}'?", self.chunks[other].module));
        }
        if module == "remote" {
            return error.with_hint("a state on another minion is 'remote: {tgt: ..., id: ...}'");
        }
        if module == "id" && name.contains(':') {
            return error.with_hint("the colon after a module needs an ordinary space after it");
        }
        let keys = self.exact.keys().filter(|key| key.0 == module);
        let mut names: Vec<_> = keys.map(|key| key.1).collect();
        names.sort_unstable();
        match error.suggesting(name, names) {
            error if error.hint.is_none() && module == "sls" => {
                error.with_hint("an SLS must be included, and hold a state, to be a requisite")
            }
            error => error,
        }
    }
}
