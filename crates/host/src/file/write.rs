//! Gives a file new content in one step, with its owner and mode already right.

use std::fs::{File, Metadata, OpenOptions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;

use api::{Context, Ctx, Probe, Result};
use nix::errno::Errno;
use nix::fcntl::{FallocateFlags, fallocate};
use sys::atomic::{Attributes, Staged};
use tempfile::NamedTempFile;

use super::{Content, Permissions, cannot, real_path, status};

/// Creates or replaces a file, writing through symlinks and keeping what an existing file has.
pub fn write(cx: &Ctx, path: &Path, bytes: impl Into<Vec<u8>>) -> Result<()> {
    let (path, content) = (real_path(path), Content::Bytes(bytes.into()));
    match path.exists() {
        true => rewrite(cx, &path, &content),
        false => create(cx, &path, &content, &Permissions::default()).map(drop),
    }
}

/// Makes a new file, in place of any that is there. Returns the status that it had before it was
/// given `permissions`: mode 0600 if they hold a mode, and otherwise what the umask leaves.
pub fn create(
    cx: &Ctx,
    path: &Path,
    content: &Content,
    permissions: &Permissions,
) -> Result<Metadata> {
    let mut attributes = Attributes::default();
    permissions.lay_over(&mut attributes);
    let first_mode = if attributes.mode.is_some() { 0o600 } else { 0o666 };
    let create = || -> io::Result<_> {
        let mut staged = Staged::new(path, first_mode)?;
        if let (None, Some(umask)) = (attributes.mode, cx.scope.umask) {
            Attributes { mode: Some(0o666 & !umask), ..Default::default() }.apply(staged.file())?;
        }
        let born = staged.file().metadata()?;
        content.copy_to(staged.file())?;
        attributes.apply(staged.file())?;
        staged.commit().map(|()| born)
    };
    create().context(cannot("write", path))
}

/// Replaces an existing file's content. It keeps whatever `permissions` do not name.
pub fn replace(_: &Ctx, path: &Path, content: &Content, permissions: &Permissions) -> Result<()> {
    let mut attributes = Attributes::of(path).context(cannot("examine", path))?;
    permissions.lay_over(&mut attributes);
    let replace = || {
        let mut staged = Staged::new(path, 0o600)?;
        content.copy_to(staged.file())?;
        attributes.apply(staged.file())?;
        staged.commit()
    };
    match replace() {
        Err(error) if cannot_be_swapped(&error) => overwrite(path, content, &attributes),
        result => result.context(cannot("write", path)),
    }
}

/// Like [`replace`], and the file stays one with its hard links. A device is written to.
pub fn rewrite(cx: &Ctx, path: &Path, content: &Content) -> Result<()> {
    let status = status(path)?;
    match status.is_file() && status.nlink() == 1 {
        true => replace(cx, path, content, &Permissions::default()),
        false => overwrite(path, content, &Attributes::default()),
    }
}

/// Cuts or extends a file where it is.
pub fn truncate(_: &Ctx, path: &Path, length: u64) -> Result<()> {
    let file = OpenOptions::new().write(true).open(path);
    file.and_then(|file| file.set_len(length)).context(cannot("write", path))
}

/// Writes over part of a file where it is.
pub fn write_at(_: &Ctx, path: &Path, bytes: &[u8], offset: u64) -> Result<()> {
    let file = OpenOptions::new().write(true).open(path);
    file.and_then(|file| file.write_all_at(bytes, offset)).context(cannot("write", path))
}

/// A file that is mounted on its own, one in /proc or /sys, or one in someone else's folder.
fn cannot_be_swapped(error: &io::Error) -> bool {
    use ErrorKind::*;
    matches!(error.kind(), ResourceBusy | PermissionDenied | ReadOnlyFilesystem | NotFound)
}

/// The last resort. It reserves the space first, so a full disk still leaves the old content.
fn overwrite(path: &Path, content: &Content, attributes: &Attributes) -> Result<()> {
    let size = content.size()?;
    let overwrite = || {
        let mut file = OpenOptions::new().write(true).open(path)?;
        let before = file.metadata()?;
        if let Ok(size @ 1..) = size.try_into()
            && before.is_file()
            && let Err(full @ (Errno::ENOSPC | Errno::EDQUOT)) =
                fallocate(&file, FallocateFlags::FALLOC_FL_KEEP_SIZE, 0, size)
        {
            return Err(full.into());
        }
        let written = content.copy_to(&mut file)?;
        if before.is_file() && written < before.len() {
            file.set_len(written)?;
        }
        differing(attributes, &file)?.apply(&file)
    };
    overwrite().context(cannot("write", path))
}

/// Leaves out what the file has already, which its writer may have no right to set.
fn differing(attributes: &Attributes, file: &File) -> io::Result<Attributes> {
    let status = file.metadata()?;
    let uid = attributes.uid.filter(|uid| *uid != status.uid());
    let gid = attributes.gid.filter(|gid| *gid != status.gid());
    let mode =
        attributes.mode.filter(|mode| uid.or(gid).is_some() || *mode != status.mode() & 0o7777);
    Ok(Attributes { mode, uid, gid, xattrs: Vec::new() })
}

/// A private temporary file for another program to read. Dropping it removes it.
pub struct Scratch(NamedTempFile);

impl Scratch {
    /// It takes only a `Probe`, since it leaves nothing behind.
    pub fn new(_: &Probe, content: &Content, folder: Option<&Path>, suffix: &str) -> Result<Self> {
        let folder = folder.map_or_else(std::env::temp_dir, Into::into);
        let create = || -> io::Result<_> {
            let mut builder = tempfile::Builder::new();
            let mut file = builder.prefix("__salt.tmp.").suffix(suffix).tempfile_in(&folder)?;
            content.copy_to(file.as_file_mut()).map(|_| Self(file))
        };
        create().context(cannot("write a temporary file in", &folder))
    }

    /// For a program that runs as another user.
    pub fn give_to(&self, owner: &Permissions) -> Result<()> {
        let mut attributes = Attributes::default();
        owner.lay_over(&mut attributes);
        attributes.apply(self.0.as_file()).context(cannot("change the owner of", self.path()))
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }
}
