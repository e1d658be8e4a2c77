//! Lists what is in a folder and below it.

use std::fs::Metadata;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use api::{Context, Result};

use super::cannot;

pub struct Entry {
    pub path: PathBuf,
    /// Its own: symlinks are not followed.
    pub status: Metadata,
}

impl Entry {
    /// A folder, or a symlink to one.
    pub fn leads_to_folder(&self) -> bool {
        self.status.is_dir() || self.status.is_symlink() && self.path.is_dir()
    }
}

/// What one folder holds, sorted by name.
pub fn entries(folder: &Path) -> Result<Vec<Entry>> {
    let mut entries = Vec::new();
    for entry in folder.read_dir().context(cannot("list", folder))? {
        let entry = entry.context(cannot("list", folder))?;
        let path = entry.path();
        match entry.metadata() {
            // Removed since it was listed.
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            status => {
                entries.push(Entry { status: status.context(cannot("examine", &path))?, path })
            }
        }
    }
    entries.sort_unstable_by(|left, right| left.path.as_os_str().cmp(right.path.as_os_str()));
    Ok(entries)
}

/// Everything down to `levels` below `top`, each folder before what it holds. Symlinks to folders
/// are listed but not entered.
pub fn walk(top: &Path, levels: Option<usize>) -> Result<Vec<Entry>> {
    let (mut found, mut pending) = (Vec::new(), vec![(top.to_owned(), 0)]);
    while let Some((folder, level)) = pending.pop() {
        if levels.is_none_or(|levels| level < levels) {
            let entries = entries(&folder)?;
            let folders = entries.iter().rev().filter(|entry| entry.status.is_dir());
            pending.extend(folders.map(|entry| (entry.path.clone(), level + 1)));
            found.extend(entries);
        }
    }
    Ok(found)
}
