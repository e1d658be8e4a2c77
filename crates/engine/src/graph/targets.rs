//! Finds the chunks that a requisite names.

use std::cell::OnceCell;

use api::Diagnostic;
use foldhash::{HashMap, HashMapExt};
use pattern::glob;
use smallvec::SmallVec;
use value::Value;

use super::ChunkId;
use crate::Chunk;

/// In ascending order. Most names are those of one state.
pub type Found = SmallVec<[ChunkId; 2]>;

/// In its methods, `module` is what stands before the colon of a requisite: a module, `id` or `sls`.
pub struct Targets<'a> {
    chunks: &'a [Chunk],
    /// By ID and by name.
    states: Index<'a>,
    /// By SLS, be that their own or one that includes it. Few trees ask for it.
    files: OnceCell<Index<'a>>,
    globs: HashMap<(String, String), Found>,
}

struct Index<'a> {
    exact: HashMap<&'a str, Found>,
    /// The keys of `exact`, so that a glob tries only names that start as it does.
    sorted: OnceCell<Vec<&'a str>>,
}

impl<'a> Index<'a> {
    fn new<Names: Iterator<Item = &'a str>>(
        chunks: &'a [Chunk],
        capacity: usize,
        names: impl Fn(&'a Chunk) -> Names,
    ) -> Self {
        let mut exact = HashMap::<_, Found>::with_capacity(capacity);
        for (id, chunk) in chunks.iter().enumerate() {
            for name in names(chunk) {
                let found = exact.entry(name).or_default();
                if found.last() != Some(&id) {
                    found.push(id);
                }
            }
        }
        Self { exact, sorted: OnceCell::new() }
    }

    /// In order.
    fn starting_with(&self, prefix: &str) -> impl Iterator<Item = &'a str> {
        let sorted = self.sorted.get_or_init(|| {
            let mut names = Vec::from_iter(self.exact.keys().copied());
            names.sort_unstable();
            names
        });
        let start = sorted.partition_point(|name| *name < prefix);
        sorted[start..].iter().copied().take_while(move |name| name.starts_with(prefix))
    }
}

impl<'a> Targets<'a> {
    pub fn new(chunks: &'a [Chunk]) -> Self {
        let names = |chunk: &'a Chunk| [&*chunk.id].into_iter().chain(chunk.name().as_str());
        let states = Index::new(chunks, chunks.len() * 2, names);
        Self { chunks, states, files: OnceCell::new(), globs: HashMap::new() }
    }

    fn index(&self, module: &str) -> &Index<'a> {
        let files = |chunk: &'a Chunk| {
            let files = [chunk.sls()].into_iter().chain(chunk.list("__sls_included_from__"));
            files.filter_map(Value::as_str)
        };
        match module {
            "sls" => self.files.get_or_init(|| Index::new(self.chunks, 0, files)),
            _ => &self.states,
        }
    }

    /// Without globs.
    pub fn exact(&self, module: &str, name: &str) -> Option<Found> {
        let fits =
            |id: &ChunkId| matches!(module, "id" | "sls") || *self.chunks[*id].module == *module;
        let found: Found =
            self.index(module).exact.get(name)?.iter().copied().filter(fits).collect();
        (!found.is_empty()).then_some(found)
    }

    /// `None` when nothing matches and that is a mistake: a glob of SLS names may match nothing.
    pub fn find(&mut self, module: &str, name: &str) -> Option<Found> {
        let Some(first_wildcard) = name.bytes().position(|it| matches!(it, b'*' | b'?' | b'['))
        else {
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

    fn matching(&self, module: &str, prefix: &str, pattern: &str) -> Found {
        let names =
            self.index(module).starting_with(prefix).filter(|it| glob::matches(pattern, it));
        let mut found: Found =
            names.filter_map(|name| self.exact(module, name)).flatten().collect();
        found.sort_unstable();
        found.dedup();
        found
    }

    /// Adds a hint about a target that was not found.
    pub fn advise(&self, error: Diagnostic, module: &str, name: &str) -> Diagnostic {
        if let Some(&other) = self.states.exact.get(name).and_then(|found| found.first()) {
            return error
                .with_hint(format!("did you mean '{}: {name}'?", self.chunks[other].module));
        }
        if module == "remote" {
            return error.with_hint("a state on another minion is 'remote: {tgt: ..., id: ...}'");
        }
        if module == "id" && name.contains(':') {
            return error.with_hint("the colon after a module needs an ordinary space after it");
        }
        let names =
            self.index(module).starting_with("").filter(|it| self.exact(module, it).is_some());
        match error.suggesting(name, names) {
            error if error.hint.is_none() && module == "sls" => {
                error.with_hint("an SLS must be included, and hold a state, to be a requisite")
            }
            error => error,
        }
    }
}
