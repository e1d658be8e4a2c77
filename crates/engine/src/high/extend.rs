//! `extend`: one SLS changes the arguments of a state that another declares.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::sync::Arc;

use api::Diagnostic;
use value::Value;

use super::exclude::Excluded;
use super::{Block, Declaration, High, entry};
use crate::{Problems, keywords};

pub fn apply(high: &mut High, excluded: &Excluded, problems: &mut Problems) {
    let by_argument = ByArgument::default();
    for (id, extension) in std::mem::take(&mut high.extensions) {
        let Some(first) = extension.blocks.first() else { continue };
        if excluded.covers_sls(&extension) {
            continue;
        }
        let by_id = high.declarations.get_index_of(&id);
        let Some(target) = by_id.or_else(|| by_argument.only(high, &first.module, &id)) else {
            cannot_extend(high, &id, &extension, problems, |it| it.at(extension.place.locate()));
            continue;
        };
        let declaration = &mut high.declarations[target];
        for block in extension.blocks {
            match declaration.position(&block.module) {
                Some(index) => declaration.blocks[index].extend(block),
                None => declaration.blocks.push(block),
            }
        }
    }
}

/// Reports that `from` wants to change a state `id` that is not there.
pub fn cannot_extend(
    high: &High,
    id: &str,
    from: &Declaration,
    problems: &mut Problems,
    detail: impl FnOnce(Diagnostic) -> Diagnostic,
) {
    let (saltenv, sls) = (from.saltenv_name(), from.sls_name());
    let message = format!(
        "Cannot extend ID '{id}' in '{saltenv}:{sls}'. It is not part of the high state.\nThis is \
         likely due to a missing include statement or an incorrectly typed ID.\nEnsure that a \
         state with an ID of '{id}' is available\nin environment '{saltenv}' and to SLS '{sls}'"
    );
    problems.dangling(id, message, |error| detail(error.suggesting(id, high.declarations.keys())));
}

/// Finds states by their `name`, or as Salt also does, by the text of any other argument.
#[derive(Default)]
pub struct ByArgument(OnceCell<HashMap<Arc<str>, Vec<Holder>>>);

struct Holder {
    declaration: usize,
    module: Arc<str>,
    is_name: bool,
}

impl ByArgument {
    /// The positions of the declarations whose `module` block has an argument with this text.
    pub fn all(&self, high: &High, module: &str, text: &str) -> Vec<usize> {
        let holders = || self.holders(high, text).iter().filter(|it| *it.module == *module);
        let any_name = holders().any(|it| it.is_name);
        let best = holders().filter(|it| it.is_name == any_name);
        let mut found: Vec<_> = best.map(|it| it.declaration).collect();
        found.dedup();
        found
    }

    pub fn only(&self, high: &High, module: &str, text: &str) -> Option<usize> {
        <[usize; 1]>::try_from(self.all(high, module, text)).ok().map(|[only]| only)
    }

    /// The first state of any module with this `name`.
    pub fn named(&self, high: &High, name: &str) -> Option<(usize, Arc<str>)> {
        let holder = self.holders(high, name).iter().find(|it| it.is_name)?;
        Some((holder.declaration, holder.module.clone()))
    }

    fn holders(&self, high: &High, text: &str) -> &[Holder] {
        self.0.get_or_init(|| index(high)).get(text).map_or(&[], Vec::as_slice)
    }
}

fn index(high: &High) -> HashMap<Arc<str>, Vec<Holder>> {
    let mut index = HashMap::<_, Vec<_>>::new();
    for (declaration, body) in high.declarations.values().enumerate() {
        for block in &body.blocks {
            for (name, value) in block.entries() {
                let Value::Str(text) = value else { continue };
                let (module, is_name) = (block.module.clone(), name == "name");
                index.entry(text.clone()).or_default().push(Holder {
                    declaration,
                    module,
                    is_name,
                });
            }
        }
    }
    index
}

impl Block {
    fn extend(&mut self, extension: Self) {
        self.origin.extend(&extension.origin);
        extension.arguments.iter().for_each(|argument| self.merge(argument));
    }

    /// Requisites add up; a function or any other argument replaces the old one.
    pub(super) fn merge(&mut self, new: &Value) {
        let mut merged = false;
        for old in &mut self.arguments {
            match (entry(new), entry(old).map(|(name, _)| name)) {
                (Some((name, more)), Some(old_name))
                    if name == old_name && keywords::is_requisite_list(name) =>
                {
                    let list = old.as_map_mut().and_then(|it| it.get_mut(name)?.as_list_mut());
                    match (list, more.as_list()) {
                        (Some(list), Some(more)) => list.extend_from_slice(more),
                        // Kept as it is written, for the check of shapes to refuse.
                        (Some(_), None) => *old = new.clone(),
                        (None, _) => {}
                    }
                }
                (Some((name, _)), Some(old_name)) if name == old_name => *old = new.clone(),
                (Some(("name", _)), Some("names")) => *old = new.clone(),
                _ if new.as_str().is_some() && old.as_str().is_some() => *old = new.clone(),
                _ => continue,
            }
            merged = true;
        }
        if !merged {
            self.arguments.push(new.clone());
        }
    }
}
