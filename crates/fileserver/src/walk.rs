//! Lists what is under one root.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use api::Listing;

use crate::roots::Rules;

pub struct Walk<'a> {
    rules: &'a Rules,
    root: &'a Path,
    prefix: &'a str,
    /// The folders that the walk is inside, by device and inode, so that a link cannot loop it.
    inside: Vec<(u64, u64)>,
    listing: &'a mut Listing,
}

impl<'a> Walk<'a> {
    /// Adds the paths that start with `prefix` to `listing`. What cannot be read is left out.
    pub fn run(rules: &'a Rules, root: &'a Path, prefix: &'a str, listing: &'a mut Listing) {
        Self { rules, root, prefix, inside: Vec::new(), listing }.folder("");
    }

    fn folder(&mut self, relative: &str) {
        let folder = self.root.join(relative);
        let Ok(identity) = fs::metadata(&folder).map(|it| (it.dev(), it.ino())) else { return };
        if self.inside.contains(&identity) {
            return;
        }
        self.inside.push(identity);
        for entry in fs::read_dir(&folder).into_iter().flatten().flatten() {
            if let (Ok(name), Ok(kind)) = (entry.file_name().into_string(), entry.file_type()) {
                let path = if relative.is_empty() { name } else { format!("{relative}/{name}") };
                self.entry(path, kind);
            }
        }
        self.inside.pop();
    }

    fn entry(&mut self, path: String, kind: fs::FileType) {
        let wanted = path.starts_with(self.prefix);
        if !(wanted || self.prefix.starts_with(&path)) {
            return;
        }
        let (full, is_link) = (self.root.join(&path), kind.is_symlink());
        let is_dir = if is_link { full.is_dir() } else { kind.is_dir() };
        if is_dir && (self.rules.follow_links || !is_link) {
            self.folder(&path);
        }
        if !wanted || (is_link && self.rules.ignore_links) || self.rules.ignores(&path) {
            return;
        }
        if is_link && let Some(target) = self.link_target(&full) {
            self.listing.symlinks.push((path.clone(), target));
        }
        if is_dir && fs::read_dir(&full).is_ok_and(|mut entries| entries.next().is_none()) {
            self.listing.empty_dirs.push(path.clone());
        }
        if is_dir { &mut self.listing.dirs } else { &mut self.listing.files }.push(path);
    }

    /// A followed link that leads out of the root is served as the file it leads to: as a link it
    /// would mean nothing on a minion.
    fn link_target(&self, link: &Path) -> Option<String> {
        let target = fs::read_link(link).ok()?;
        let leaves = match (link.canonicalize(), self.root.canonicalize()) {
            (Ok(real), Ok(root)) => !real.starts_with(root),
            _ => target.is_absolute(),
        };
        (!(leaves && self.rules.follow_links)).then(|| target.to_string_lossy().into())
    }
}

/// Sorts a listing that several walks have added to. Of two links with one name, the first stays.
pub fn tidy(mut listing: Listing) -> Listing {
    for paths in [&mut listing.files, &mut listing.dirs, &mut listing.empty_dirs] {
        paths.sort_unstable();
        paths.dedup();
    }
    listing.symlinks.sort_by(|left, right| left.0.cmp(&right.0));
    listing.symlinks.dedup_by(|later, earlier| later.0 == earlier.0);
    listing
}
