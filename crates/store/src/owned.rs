//! What root writes goes to the folder's owner, so that a master running as that user can use it.

use std::fs::{self, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::Path;

use sys::atomic::{Attributes, Staged};

use crate::{Error, Result};

/// Replaces a file in one step.
pub fn write_as_folder_owner(path: &Path, contents: &[u8], mode: u32) -> Result<()> {
    let write = || {
        let mut staged = Staged::new(path, 0o600)?;
        staged.write_all(contents)?;
        attributes(path, mode)?.apply(staged.file())?;
        staged.commit_synced()
    };
    write().map_err(|error| Error::at(path, error))
}

/// Makes an empty file that only its owner can read, unless there is one.
pub(crate) fn create_private(path: &Path) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    match OpenOptions::new().write(true).create_new(true).mode(0o600).open(path) {
        Ok(file) => attributes(path, 0o600)?.apply(&file),
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(()),
        Err(error) => Err(error),
    }
}

/// The same for a folder.
pub(crate) fn create_private_folder(path: &Path) -> io::Result<()> {
    if path.is_dir() {
        return Ok(());
    }
    fs::create_dir_all(path)?;
    attributes(path, 0o700)?.apply(&fs::File::open(path)?)
}

fn attributes(path: &Path, mode: u32) -> io::Result<Attributes> {
    let folder = path.parent().filter(|it| *it != Path::new("")).unwrap_or(Path::new("."));
    let owner = sys::account::is_root().then(|| folder.metadata()).transpose()?;
    let (uid, gid) = owner.map(|owner| (owner.uid(), owner.gid())).unzip();
    Ok(Attributes { mode: Some(mode), uid, gid, ..Attributes::default() })
}
