//! High data: every ID of a run with its declarations, as `state.show_sls` prints them.

mod exclude;
mod extend;
mod inverse;
mod parse;
mod verify;

use std::sync::Arc;

use indexmap::IndexMap;
use indexmap::map::Entry;
use value::{Map, Value, map, shared};

use crate::Problems;
use crate::origin::{Origin, Place};
pub(crate) use parse::Sls;

#[derive(Clone, Default)]
pub struct High {
    pub(crate) declarations: IndexMap<Arc<str>, Declaration, foldhash::fast::RandomState>,
    /// What `extend` asks for, until it is applied.
    extensions: Vec<(Arc<str>, Declaration)>,
    /// What `exclude` asks for, until it is applied.
    exclusions: Vec<Value>,
}

/// What is written under one ID.
#[derive(Clone, Default)]
pub(crate) struct Declaration {
    pub blocks: Vec<Block>,
    pub sls: Option<Arc<str>>,
    pub saltenv: Option<Arc<str>>,
    /// The chain of SLS names that included this one, nearest first.
    pub included_from: Option<Value>,
    pub place: Place,
}

/// One state module's part of a declaration.
#[derive(Clone)]
pub(crate) struct Block {
    pub module: Arc<str>,
    /// The function's name, and one map for each argument.
    pub arguments: Vec<Value>,
    pub origin: Origin,
}

impl High {
    /// Reads high data that comes from no file.
    pub fn from_value(data: &Map, problems: &mut Problems) -> Self {
        let mut high = Self::default();
        high.absorb(Sls::from_high_data(data, problems), problems);
        high
    }

    pub fn is_empty(&self) -> bool {
        self.declarations.is_empty() && self.extensions.is_empty() && self.exclusions.is_empty()
    }

    /// Leaves out the SLS files that match these globs.
    pub fn exclude(&mut self, exclusions: impl IntoIterator<Item = Value>) {
        self.exclusions.extend(exclusions);
    }

    /// Applies `extend`, `use`, the `_in` requisites and `exclude`, and checks the result.
    /// Requisites whose keyword is in `disabled` count for nothing.
    pub fn resolve(&mut self, disabled: &[String], problems: &mut Problems) {
        let excluded = exclude::Excluded::new(&std::mem::take(&mut self.exclusions));
        extend::apply(self, &excluded, problems);
        self.verify(problems);
        inverse::apply(self, &excluded, disabled, problems);
        self.declarations.retain(|id, declaration| !excluded.covers(id, declaration));
    }

    /// Checks the shape of every list of arguments.
    pub fn verify(&self, problems: &mut Problems) {
        for (id, declaration) in &self.declarations {
            for block in &declaration.blocks {
                verify::block(id, declaration.sls_name(), block, problems);
            }
        }
    }

    pub fn to_map(&self) -> Map {
        let entry = |(id, body): (&Arc<str>, &Declaration)| (id.clone(), body.to_map());
        let mut high: Map = self.declarations.iter().map(entry).collect();
        if !self.extensions.is_empty() {
            let extension = |(id, body): &(Arc<str>, Declaration)| {
                map! { id.clone() => body.to_map() }
            };
            high.insert("__extend__", self.extensions.iter().map(extension).collect::<Value>());
        }
        if !self.exclusions.is_empty() {
            high.insert("__exclude__", self.exclusions.clone());
        }
        high.with_ordered(true)
    }

    /// Takes in one file's own content, and returns the positions of its declarations.
    pub(crate) fn absorb(&mut self, sls: Sls, problems: &mut Problems) -> std::ops::Range<usize> {
        let start = self.declarations.len();
        for (id, declaration) in sls.declarations {
            match self.declarations.entry(id) {
                Entry::Occupied(first) => {
                    conflict(first.key(), first.get(), &declaration, problems)
                }
                Entry::Vacant(free) => drop(free.insert(declaration)),
            }
        }
        self.extensions.extend(sls.extensions);
        self.exclusions.extend(sls.exclusions);
        start..self.declarations.len()
    }
}

fn conflict(id: &str, first: &Declaration, second: &Declaration, problems: &mut Problems) {
    let message = format!(
        "Detected conflicting IDs, SLS IDs need to be globally unique.\n    The conflicting ID is \
         '{id}' and is found in SLS '{}' and SLS '{}'",
        first.qualified_sls(),
        second.qualified_sls(),
    );
    problems.error(message, |error| {
        match (error.at(second.place.locate()), first.place.locate()) {
            (error, Some(at)) => {
                error.with_hint(format!("the first is at {}:{}", at.file, at.line))
            }
            (error, None) => error,
        }
    });
}

impl Declaration {
    pub fn sls_name(&self) -> &str {
        self.sls.as_deref().unwrap_or("None")
    }

    pub fn saltenv_name(&self) -> &str {
        self.saltenv.as_deref().unwrap_or("base")
    }

    fn qualified_sls(&self) -> String {
        format!("{}:{}", self.saltenv_name(), self.sls_name())
    }

    fn position(&self, module: &str) -> Option<usize> {
        self.blocks.iter().position(|block| *block.module == *module)
    }

    /// The keys that say where it came from.
    pub fn provenance(&self) -> impl Iterator<Item = (Value, Value)> + use<> {
        let entries = [
            self.sls.clone().map(|sls| (shared!("__sls__"), sls.into())),
            self.saltenv.clone().map(|saltenv| (shared!("__env__"), saltenv.into())),
            self.included_from.clone().map(|chain| (shared!("__sls_included_from__"), chain)),
        ];
        entries.into_iter().flatten()
    }

    fn to_map(&self) -> Map {
        let blocks = self.blocks.iter().map(|it| (it.module.clone(), it.arguments.clone()));
        let mut body: Map = blocks.collect();
        body.extend(self.provenance());
        body.with_ordered(true)
    }
}

impl Block {
    /// Each argument's name with its value.
    pub fn entries(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.arguments.iter().filter_map(entry)
    }

    pub fn has(&self, name: &str) -> bool {
        self.entries().any(|(key, _)| key == name)
    }
}

/// The first entry of a map, which is how arguments and requisite targets are written.
pub(crate) fn entry(value: &Value) -> Option<(&str, &Value)> {
    let (key, value) = value.as_map()?.get_index(0)?;
    Some((key.as_str()?, value))
}
