//! Watches a highstate for what its states create and change. An idle run costs one `lstat` for
//! each file.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use api::{Args, Ctx, Outcome, Result};
use indexmap::IndexMap;
use parking_lot::Mutex;
use value::Value;

use super::declared::{packages, tidy_name};
use super::resource::stamp;
use super::{Inventory, Kind, Resource};
use crate::Chunk;

/// The file states whose path holds nothing of anybody else's if it was not there before.
const CREATORS: [&str; 7] =
    ["managed", "directory", "symlink", "serialize", "recurse", "touch", "copy"];

#[derive(Default)]
pub struct Witness(Mutex<Vec<Deed>>);

/// A file's place just before its state. A package may have put it there earlier in the same run.
pub enum Before {
    NoFile,
    There(Value),
    /// It and the folders above it that were missing too, outermost first.
    Missing(Vec<String>),
}

struct Deed {
    resource: Resource,
    effect: Effect,
}

enum Effect {
    Created,
    /// Nothing is left of what anybody else had done to it.
    Replaced,
    /// It was changed from how it was, which for a file had this stamp.
    Edited(Value),
}

impl Witness {
    pub fn before(&self, chunk: &Chunk) -> Before {
        let is_about_a_file = ["file", "ini"].contains(&&*chunk.module);
        let name = chunk.name().as_str().filter(|name| is_about_a_file && name.starts_with('/'));
        let Some(path) = name.map(Path::new) else { return Before::NoFile };
        let is_missing = |path: &&Path| {
            fs::symlink_metadata(path).is_err_and(|it| it.kind() == std::io::ErrorKind::NotFound)
        };
        fs::symlink_metadata(path).map(|it| Before::There(stamp(&it))).unwrap_or_else(|_| {
            let missing = path.ancestors().take_while(is_missing).filter_map(Path::to_str);
            Before::Missing(Vec::from_iter(missing.map(String::from)).into_iter().rev().collect())
        })
    }

    pub fn after(&self, cx: &Ctx, chunk: &Chunk, before: Before, outcome: &Outcome) {
        let effects = match Kind::named(&chunk.module) {
            _ if !outcome.changed() => return,
            Some(Kind::Package) => of_packages(chunk, outcome),
            Some(Kind::Service) => return self.note_service(cx, chunk, outcome),
            Some(kind @ (Kind::User | Kind::Group)) => {
                let is_new = outcome.comment.starts_with(&format!("New {} ", kind.name()));
                vec![(
                    chunk.name().to_string(),
                    if is_new { Effect::Created } else { Effect::Replaced },
                )]
            }
            _ => of_files(chunk, before, outcome),
        };
        let kind = Kind::named(&chunk.module).unwrap_or(Kind::File);
        let deed =
            |(name, effect): (String, _)| Deed { resource: resource(kind, &name, chunk), effect };
        self.0.lock().extend(effects.into_iter().map(deed));
    }

    /// One that somebody else has enabled was meant to run, and starting it created nothing.
    fn note_service(&self, cx: &Ctx, chunk: &Chunk, outcome: &Outcome) {
        let (said, name) = (&outcome.comment, chunk.name().to_string());
        let enabled = said.contains(" has been enabled");
        let started = said.starts_with("Started service ") || said.contains(", and is running");
        let is_at_boot =
            || cx.call("service.enabled", Args::new().arg(&name)).is_ok_and(|it| it.is_truthy());
        let started = started && (enabled || !is_at_boot());
        let undo = [started.then_some("service.stop"), enabled.then_some("service.disable")];
        let undo = Vec::from_iter(undo.into_iter().flatten().map(String::from));
        let effect = if undo.is_empty() { Effect::Replaced } else { Effect::Created };
        self.0.lock().push(Deed {
            resource: Resource { undo, ..resource(Kind::Service, &name, chunk) },
            effect,
        });
    }

    /// Brings the inventory up to date, once the run is over.
    pub fn record(self, cx: &Ctx) -> Result<()> {
        let (deeds, mask) = (self.0.into_inner(), mask::current());
        if deeds.is_empty() {
            return Ok(());
        }
        let key = |it: &Resource| (it.kind, it.name.clone());
        let mut all: IndexMap<_, _> =
            Inventory::read(cx)?.0.into_iter().map(|it| (key(&it), it)).collect();
        let mut ours = HashSet::new();
        for Deed { mut resource, effect } in deeds {
            let key = key(&resource);
            match (effect, all.get_mut(&key)) {
                // The inventory is a cache, and holds no secret.
                (Effect::Created, None) if mask.text(&resource.name) == resource.name => {
                    resource.id = mask.text(&resource.id).into();
                    all.insert(key.clone(), resource);
                }
                (Effect::Created, Some(known)) => {
                    resource.undo.retain(|step| !known.undo.contains(step));
                    known.undo.extend(resource.undo);
                }
                (Effect::Replaced, Some(_)) => {}
                (Effect::Edited(stamp), Some(known)) if stamp == known.stamp => {}
                _ => continue,
            }
            ours.insert(key);
        }
        all.retain(|key, resource| !ours.contains(key) || look_again(cx, resource));
        Inventory(all.into_values().collect()).write(cx)
    }
}

/// Tells whether it is still there.
fn look_again(cx: &Ctx, resource: &mut Resource) -> bool {
    let Ok(Some(condition)) = resource.kind.condition(cx, &resource.name) else { return false };
    let status = (resource.kind == Kind::File).then(|| fs::symlink_metadata(&resource.name).ok());
    (resource.condition, resource.stamp) = (condition, status.flatten().as_ref().map(stamp).into());
    true
}

fn resource(kind: Kind, name: &str, chunk: &Chunk) -> Resource {
    let (id, sls) = (chunk.id.to_string(), chunk.sls().clone());
    let (condition, stamp, undo) = Default::default();
    Resource { kind, name: tidy_name(kind, name), id, sls, condition, stamp, undo }
}

/// Those that came as dependencies are the package manager's to clear away.
fn of_packages(chunk: &Chunk, outcome: &Outcome) -> Vec<(String, Effect)> {
    let effect = |name: String| {
        let was_there = outcome.changes.get(name.as_str())?.get("old")?.is_truthy();
        Some((name, if was_there { Effect::Replaced } else { Effect::Created }))
    };
    packages(chunk).into_iter().filter_map(effect).collect()
}

fn of_files(chunk: &Chunk, before: Before, outcome: &Outcome) -> Vec<(String, Effect)> {
    let (name, function) = (chunk.name().to_string(), &*chunk.function);
    let is_all_new = matches!(before, Before::Missing(_));
    let has_new_content =
        ["managed", "serialize"].contains(&function) && outcome.changes.contains_key("diff");
    let mut effects = match before {
        Before::Missing(paths) if CREATORS.contains(&function) => {
            paths.into_iter().map(|path| (path, Effect::Created)).collect()
        }
        Before::There(_) if has_new_content || function == "absent" => {
            vec![(name, Effect::Replaced)]
        }
        Before::There(stamp) => vec![(name, Effect::Edited(stamp))],
        Before::Missing(_) | Before::NoFile => Vec::new(),
    };
    let mut inside = Vec::from_iter(outcome.changes.iter().filter(|_| function == "recurse"));
    inside.sort_by_key(|(path, _)| path.as_str());
    for (path, change) in
        inside.into_iter().filter(|it| it.0.as_str().is_some_and(|it| it.starts_with('/')))
    {
        let made = change.get(path).and_then(|it| it.get("directory")).or(change.get("diff"));
        match made.and_then(Value::as_str) {
            made if is_all_new || matches!(made, Some("New file" | "new")) => {
                effects.push((path.to_string(), Effect::Created));
            }
            Some(_) => effects.push((path.to_string(), Effect::Replaced)),
            None => {}
        }
    }
    effects
}
