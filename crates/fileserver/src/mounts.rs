//! Trees from git, each with a `root` that is served at a `mountpoint`.

use std::fs::Metadata;
use std::path::PathBuf;
use std::sync::Arc;

use api::{Fetched, Files, Listing, Result};
use git::Tree;
use value::Map;

use crate::roots::{Rules, really_under};
use crate::walk::{Walk, tidy};
use crate::{Found, RelativePath};

pub struct Mount {
    tree: Tree,
    root: PathBuf,
    /// Empty, or with a slash at its end.
    point: String,
}

impl Mount {
    /// `None` if the tree has no such root.
    pub fn new(tree: Tree, root: Option<String>, mountpoint: Option<String>) -> Option<Self> {
        let tidied = |path: Option<String>| {
            RelativePath::new(path?.trim_start_matches("salt://").trim_start_matches('/'))
        };
        let root = tidied(root).map_or(tree.folder.clone(), |root| root.under(&tree.folder));
        let point = tidied(mountpoint).map(|it| format!("{}/", it.as_str())).unwrap_or_default();
        really_under(&tree.folder, &root).then_some(Self { tree, root, point })
    }

    pub fn is_at_the_top(&self) -> bool {
        self.point.is_empty()
    }

    pub fn origin(&self, saltenv: &str) -> Map {
        let mut origin = self.tree.origin.clone();
        origin.insert("saltenv", saltenv);
        origin
    }

    /// A link may lead anywhere in its commit, but whoever can push must not read the host's files.
    pub(crate) fn find(&self, rules: &Rules, relative: &RelativePath) -> Option<Found> {
        let path = self.root.join(relative.as_str().strip_prefix(&self.point)?);
        let metadata = path.metadata().ok().filter(Metadata::is_file)?;
        let is_served = really_under(&self.tree.folder, &path) && !rules.ignores(relative.as_str());
        is_served.then(|| Found { path, relative: relative.clone(), metadata, backend: "gitfs" })
    }

    pub(crate) fn list(&self, rules: &Rules, prefix: &str, into: &mut Listing) {
        let within = prefix.strip_prefix(&self.point);
        let Some(within) = within.or(self.point.starts_with(prefix).then_some("")) else { return };
        let mut own = Listing::default();
        Walk::run(rules, &self.root, within, &mut own);
        let mounted = |path: String| format!("{}{path}", self.point);
        let above = self.point.match_indices('/').map(|(end, _)| &self.point[..end]);
        into.dirs.extend(above.filter(|it| it.starts_with(prefix)).map(String::from));
        into.dirs.extend(own.dirs.into_iter().map(mounted));
        into.files.extend(own.files.into_iter().map(mounted));
        into.symlinks.extend(own.symlinks.into_iter().map(|(link, to)| (mounted(link), to)));
    }
}

/// One environment whose trees are known beforehand, as those of pillar are.
pub struct Mounted {
    saltenv: String,
    mounts: Vec<Arc<Mount>>,
    rules: Rules,
}

impl Mounted {
    pub fn new(config: &config::Config, saltenv: &str, mounts: Vec<Arc<Mount>>) -> Result<Self> {
        Ok(Self { saltenv: saltenv.into(), mounts, rules: Rules::of(config)?.for_git() })
    }

    fn mounts(&self, saltenv: &str) -> &[Arc<Mount>] {
        if saltenv == self.saltenv { &self.mounts } else { &[] }
    }

    fn find(&self, saltenv: &str, path: &str) -> Option<Found> {
        let relative = RelativePath::new(path)?;
        self.mounts(saltenv).iter().find_map(|mount| mount.find(&self.rules, &relative))
    }
}

impl Files for Mounted {
    fn envs(&self) -> Result<Vec<String>> {
        Ok(vec![self.saltenv.clone()])
    }

    fn list(&self, saltenv: &str, prefix: &str) -> Result<Listing> {
        let mut listing = Listing::default();
        self.mounts(saltenv).iter().for_each(|it| it.list(&self.rules, prefix, &mut listing));
        Ok(tidy(listing))
    }

    fn fetch(&self, saltenv: &str, path: &str) -> Result<Option<Fetched>> {
        Ok(self.find(saltenv, path).map(Fetched::from))
    }

    fn mode(&self, saltenv: &str, path: &str) -> Result<Option<u32>> {
        Ok(self.find(saltenv, path).map(|found| found.mode()))
    }
}
