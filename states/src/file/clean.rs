//! `clean: True`: finds what in a folder no state accounts for.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use api::{Ctx, Probe, Result};
use host::file::{self, FilePath};
use value::{Map, Value};

use super::tree::Selection;

/// What must survive a cleaning.
#[derive(Default)]
pub struct Kept {
    /// With the folders above them.
    paths: HashSet<PathBuf>,
    /// Folders that stay with all that they hold.
    trees: HashSet<PathBuf>,
}

impl Kept {
    /// What the file states that the running state requires manage under `top`.
    pub fn by_required_states(cx: &Probe, top: &Path) -> Result<Self> {
        let mut kept = Self::default();
        let Some(state) = &cx.scope.state else { return Ok(kept) };
        for low in state.requires.iter().map(|index| &state.run[*index]) {
            if let (Some("file"), Some(name)) = (low.get_str("state"), low.get_str("name")) {
                kept.add_state(cx, top, &file::normalize(&FilePath::new(name)), low)?;
            }
        }
        Ok(kept)
    }

    pub fn add(&mut self, path: &Path) {
        for path in path.ancestors() {
            if !self.paths.insert(path.into()) {
                break;
            }
        }
    }

    fn add_state(&mut self, cx: &Probe, top: &Path, path: &Path, low: &Map) -> Result<()> {
        if !path.starts_with(top) {
            return Ok(());
        }
        self.add(path);
        if low.get_str("fun") == Some("recurse") {
            let saltenv = low.get_str("__env__").unwrap_or(cx.saltenv());
            let cx = cx.scoped(|scope| scope.saltenv = Some(saltenv.into()));
            Selection::of_state(low)?.tree(&cx)?.keep(path, self);
        } else {
            self.trees.insert(path.into());
        }
        Ok(())
    }

    fn holds(&self, path: &Path) -> bool {
        self.paths.contains(path) || path.ancestors().any(|above| self.trees.contains(above))
    }
}

#[derive(Default)]
pub struct Strays {
    /// Every path that is to go.
    pub all: Vec<PathBuf>,
    /// Those of them that do not go with a folder above them.
    pub tops: Vec<PathBuf>,
}

impl Strays {
    pub fn find(top: &Path, kept: &Kept, excluded: &[String]) -> Result<Self> {
        let mut entries = file::walk(top, None)?;
        // What is spared needs the folders above it.
        let mut spared = Kept::default();
        for entry in &entries {
            if !pattern::selects(&entry.path.strip_prefix(top)?.to_string_lossy(), &[], excluded)? {
                spared.add(&entry.path);
            }
        }
        entries.retain(|it| !kept.holds(&file::normalize(&it.path)) && !spared.holds(&it.path));
        for siblings in
            entries.chunk_by_mut(|left, right| left.path.parent() == right.path.parent())
        {
            siblings.sort_by_key(|entry| entry.status.is_dir());
        }
        let all: Vec<_> = entries.into_iter().map(|entry| entry.path).collect();
        let going: HashSet<&Path> = all.iter().map(PathBuf::as_path).collect();
        let tops = all.iter().filter(|path| !going.contains(file::parent(path))).cloned().collect();
        Ok(Self { all, tops })
    }

    /// Returns the list of what it removed.
    pub fn remove(&self, cx: &Ctx) -> Result<Value> {
        self.tops.iter().map(|path| file::remove(cx, path).map(|_| path)).collect()
    }
}
