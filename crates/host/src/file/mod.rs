//! Files and folders. Whatever changes them asks for a [`Ctx`](api::Ctx).

pub mod backup;
mod content;
pub mod flags;
mod folder;
pub mod label;
mod mode;
mod ops;
mod owners;
mod path;
mod permissions;
mod text;
mod walk;
mod write;

use std::fs::{File, Metadata};
use std::io::ErrorKind;
use std::path::Path;

use api::{Context, Result};
pub use content::{Content, looks_binary};
pub use folder::*;
pub use mode::Mode;
pub use ops::*;
pub use path::*;
pub use permissions::{Owner, Permissions, change_owner, group_name, user_name};
pub use text::{TextFile, line_end_of, without_line_end};
pub use walk::{Entry, entries, walk};
pub use write::{Scratch, create, replace, rewrite, truncate, write, write_at};

/// For [`Context::context`]: `Cannot read /etc/motd`.
pub fn cannot<'a>(verb: &'a str, path: &'a Path) -> impl FnOnce() -> String + 'a {
    move || format!("Cannot {verb} {}", path.display())
}

pub fn read(path: &Path) -> Result<Vec<u8>> {
    std::fs::read(path).context(cannot("read", path))
}

/// For reading only.
pub fn open(path: &Path) -> Result<File> {
    File::open(path).context(cannot("read", path))
}

/// Follows symlinks.
pub fn status(path: &Path) -> Result<Metadata> {
    path.metadata().context(cannot("examine", path))
}

/// What is at `path` itself, be it a symlink. `None` when nothing is.
pub fn lookup(path: &Path) -> Result<Option<Metadata>> {
    match path.symlink_metadata() {
        Err(e) if matches!(e.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        result => result.map(Some).context(cannot("examine", path)),
    }
}

/// Whether anything is at `path`, even a symlink that leads nowhere.
pub fn occupied(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

/// Removes a file if it is there. It asks for no `Ctx`, as it also serves the cache.
pub(crate) fn unlink(path: &Path) -> Result<bool> {
    match std::fs::remove_file(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
        result => result.map(|()| true).context(cannot("remove", path)),
    }
}
