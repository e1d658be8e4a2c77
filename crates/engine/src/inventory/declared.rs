//! What a highstate still speaks of. Any mention counts, such as a link's target or a file's owner.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use value::Value;

use super::{Kind, Resource};
use crate::Chunk;

/// The states that speak of all that is under their path.
const WHOLE_TREES: [&str; 5] =
    ["file.recurse", "file.copy", "archive.extracted", "git.latest", "git.cloned"];

#[derive(Default)]
pub struct Declared {
    names: HashSet<(Kind, String)>,
    trees: Vec<PathBuf>,
}

impl Declared {
    pub fn by(chunks: &[Chunk]) -> Self {
        let mut declared = Self::default();
        chunks.iter().for_each(|chunk| declared.add(chunk));
        declared
    }

    pub fn has(&self, resource: &Resource) -> bool {
        let is_in_a_tree =
            || self.trees.iter().any(|tree| Path::new(&resource.name).starts_with(tree));
        self.names.contains(&(resource.kind, resource.name.clone())) || is_in_a_tree()
    }

    fn add(&mut self, chunk: &Chunk) {
        let mut note = |kind, name: &str| _ = self.names.insert((kind, tidy_name(kind, name)));
        let paths = chunk.low.values().filter_map(Value::as_str).filter(|it| it.starts_with('/'));
        for path in paths.flat_map(|path| Path::new(path).ancestors()).filter_map(Path::to_str) {
            note(Kind::File, path);
        }
        match Kind::named(&chunk.module) {
            Some(Kind::Package) => {
                packages(chunk).iter().for_each(|name| note(Kind::Package, name))
            }
            Some(kind) => note(kind, &chunk.name().to_string()),
            None => {}
        }
        let users = ["user", "runas", "owner"].map(|key| (Kind::User, key));
        let groups = ["group", "gid", "groups", "optional_groups"].map(|key| (Kind::Group, key));
        for (kind, key) in users.into_iter().chain(groups) {
            let names = chunk.low.get(key).into_iter().chain(chunk.list(key));
            names.filter_map(Value::as_str).for_each(|name| note(kind, name));
        }
        if WHOLE_TREES.contains(&&*chunk.full_function()) {
            let roots = ["name", "target"].into_iter().filter_map(|key| chunk.low.get_str(key));
            self.trees.extend(roots.filter(|root| root.starts_with('/')).map(PathBuf::from));
        }
    }
}

/// The packages that a `pkg` state names.
pub fn packages(chunk: &Chunk) -> Vec<String> {
    let listed = chunk.list("pkgs").iter().chain(chunk.list("sources")).chain([chunk.name()]);
    let names = |entry: &Value| match entry.as_map() {
        Some(versioned) => versioned.keys().map(Value::to_string).collect(),
        None => vec![entry.to_string()],
    };
    listed.flat_map(names).collect()
}

/// One spelling for each thing.
pub fn tidy_name(kind: Kind, name: &str) -> String {
    match kind {
        Kind::File => PathBuf::from_iter(Path::new(name).components()).to_string_lossy().into(),
        Kind::Service => name.trim_end_matches(".service").into(),
        _ => name.into(),
    }
}
