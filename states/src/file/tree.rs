//! Which of the file server's files, folders and links `file.recurse` copies.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use api::{Args, Binder, FromArgs, Listing, Probe, Result, SaltUrl, bail};
use value::{Map, OneOrMany};

use super::clean::Kept;
use super::recurse::Recurse;

#[derive(Args)]
pub struct Selection {
    /// A `salt://` folder. From a list, the first that exists.
    source: OneOrMany<String>,
    /// Takes from every folder in that list. Where two have the same path, the first wins.
    merge: bool,
    /// Also makes the folders that hold no files.
    include_empty: bool,
    /// Takes only the paths that match: globs, or regular expressions after `E@`.
    #[default]
    include_pat: OneOrMany<String>,
    /// Leaves out the paths that match, and spares them in cleaning.
    #[default]
    pub exclude_pat: OneOrMany<String>,
    /// How many levels of folders to go down.
    maxdepth: Option<usize>,
    /// Copies symlinks as symlinks, and not as what they lead to.
    keep_symlinks: bool,
}

/// Paths are relative to the top.
#[derive(Default)]
pub struct Tree {
    /// Each with its URL.
    pub files: BTreeMap<PathBuf, String>,
    pub folders: BTreeSet<PathBuf>,
    /// Each with its target.
    pub links: BTreeMap<PathBuf, String>,
    /// Every folder that has something in the tree below it.
    filled: BTreeSet<PathBuf>,
}

impl Selection {
    /// That of another `file.recurse` state in the run.
    pub fn of_state(low: &Map) -> Result<Self> {
        Self::bind(&mut Binder::new(&Recurse::STATE.signature, low.clone().into()))
    }

    pub fn tree(&self, cx: &Probe) -> Result<Tree> {
        let (mut tree, mut found) = (Tree::default(), false);
        for source in self.source.iter() {
            let Some(url) = SaltUrl::parse(source) else {
                bail!("Invalid source '{source}' (must be a salt:// URI)");
            };
            let (top, saltenv) = (url.path.trim_matches('/'), url.saltenv.unwrap_or(cx.saltenv()));
            let listing = cx.files().list(saltenv, top)?;
            if (self.merge || !found) && (top.is_empty() || listing.dirs.iter().any(|it| it == top))
            {
                self.add(&mut tree, &listing, Path::new(top), saltenv)?;
                found = true;
            }
        }
        if !found {
            bail!("none of the specified sources were found: {}", self.source.join(", "));
        }
        Ok(tree)
    }

    fn add(&self, tree: &mut Tree, listing: &Listing, top: &Path, saltenv: &str) -> Result<()> {
        let links = listing.symlinks.iter().filter(|_| self.keep_symlinks);
        let linked: BTreeSet<_> = links.clone().map(|(link, _)| Path::new(link)).collect();
        let unlinked = |path: &&String| !Path::new(path).ancestors().any(|it| linked.contains(it));
        for (link, target) in links {
            if let Some(path) = self.chosen(link, top)?.filter(|path| tree.is_free(path)) {
                tree.fill_above(&path);
                tree.links.insert(path, target.clone());
            }
        }
        for file in listing.files.iter().filter(unlinked) {
            if let Some(path) = self.chosen(file, top)?.filter(|path| tree.is_free(path)) {
                tree.fill_above(&path);
                tree.folders.extend(path.parent().map(Into::into));
                tree.files.insert(path, format!("salt://{file}?saltenv={saltenv}"));
            }
        }
        for folder in listing.dirs.iter().filter(|_| self.include_empty).filter(unlinked) {
            if let Some(path) = self.chosen(folder, top)?.filter(|path| tree.is_free(path)) {
                tree.fill_above(&path);
                tree.folders.insert(path);
            }
        }
        Ok(())
    }

    /// The path below `top`, if it is one to take.
    fn chosen(&self, path: &str, top: &Path) -> Result<Option<PathBuf>> {
        let Ok(below) = Path::new(path).strip_prefix(top) else { return Ok(None) };
        let (text, levels) = (below.to_string_lossy(), below.components().count());
        let chosen = levels > 0
            && below.is_relative()
            && below.iter().all(|part| part != "..")
            && self.maxdepth.is_none_or(|depth| levels - 1 <= depth)
            && pattern::selects(&text, &self.include_pat, &self.exclude_pat)?;
        Ok(chosen.then(|| below.into()))
    }
}

impl Tree {
    pub fn keep(&self, top: &Path, kept: &mut Kept) {
        let paths = self.files.keys().chain(self.links.keys()).chain(&self.folders);
        paths.for_each(|path| kept.add(&host::file::normalize(&top.join(path))));
    }

    /// Whether nothing that was taken earlier is in its way.
    fn is_free(&self, path: &Path) -> bool {
        let taken = |path: &Path| self.files.contains_key(path) || self.links.contains_key(path);
        !self.filled.contains(path) && !path.ancestors().any(taken)
    }

    fn fill_above(&mut self, path: &Path) {
        self.filled.extend(path.ancestors().skip(1).map(Into::into));
    }
}
