//! Replaces a file in one step: a full disk or a kill leaves the old file or the new one.
//!
//! The new content is written to a file without a name (`O_TMPFILE`), so there is nothing to clean
//! up when the writer dies. File systems that lack it get a hidden file that is removed on error.

use std::ffi::OsString;
use std::fs::{File, OpenOptions, Permissions};
use std::io::{self, ErrorKind, Read, Seek, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use nix::fcntl::{AT_FDCWD, AtFlags};
use tempfile::TempPath;
use xattr::FileExt;

/// Replaces `path` with `bytes` and exactly this `mode`. A symlink at `path` is replaced too.
pub fn write(path: &Path, bytes: &[u8], mode: u32) -> io::Result<()> {
    Staged::holding(path, &mut &*bytes, mode)?.commit()
}

/// Like [`write()`], and the new file survives a power cut once this returns.
pub fn write_synced(path: &Path, bytes: &[u8], mode: u32) -> io::Result<()> {
    Staged::holding(path, &mut &*bytes, mode)?.commit_synced()
}

/// Like [`write()`], from a stream.
pub fn write_from(path: &Path, stream: &mut impl Read, mode: u32) -> io::Result<()> {
    Staged::holding(path, stream, mode)?.commit()
}

/// What a file has besides its content. `None` leaves what a new file gets.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Attributes {
    pub mode: Option<u32>,
    pub uid: Option<u32>,
    pub gid: Option<u32>,
    /// Access control lists and security labels are among these.
    pub xattrs: Vec<(OsString, Vec<u8>)>,
}

impl Attributes {
    /// Those of an existing file, to give to its replacement.
    pub fn of(path: &Path) -> io::Result<Self> {
        let status = path.metadata()?;
        let mut xattrs = Vec::new();
        // A file system without extended attributes refuses to list them.
        for name in xattr::list_deref(path).into_iter().flatten() {
            xattrs.extend(xattr::get_deref(path, &name)?.map(|value| (name, value)));
        }
        let mode = Some(status.mode() & 0o7777);
        Ok(Self { mode, uid: Some(status.uid()), gid: Some(status.gid()), xattrs })
    }

    /// The order matters: a new owner clears setuid bits and capabilities, and an access control
    /// list sets the mode.
    pub fn apply(&self, file: &File) -> io::Result<()> {
        if self.uid.is_some() || self.gid.is_some() {
            std::os::unix::fs::fchown(file, self.uid, self.gid)?;
        }
        for (name, value) in &self.xattrs {
            match file.set_xattr(name, value) {
                // Only root may copy some of these, and others must still be able to write.
                Err(error) if error.kind() == ErrorKind::PermissionDenied => {}
                Err(error) if error.kind() == ErrorKind::Unsupported => {}
                result => result?,
            }
        }
        self.mode.map_or(Ok(()), |mode| file.set_permissions(Permissions::from_mode(mode)))
    }
}

/// The next version of a file. Dropping it leaves no trace.
pub struct Staged {
    file: File,
    destination: PathBuf,
    name: Option<TempPath>,
}

impl Staged {
    /// Starts an empty one. The umask applies to `mode`, as it does when a file is created.
    pub fn new(destination: &Path, mode: u32) -> io::Result<Self> {
        let mut options = OpenOptions::new();
        options.read(true).write(true).mode(mode).custom_flags(libc::O_TMPFILE);
        match options.open(folder_of(destination)) {
            Ok(file) => Ok(Self { file, destination: destination.into(), name: None }),
            Err(e) if matches!(e.kind(), ErrorKind::Unsupported | ErrorKind::IsADirectory) => {
                Self::named(destination, mode)
            }
            Err(error) => Err(error),
        }
    }

    /// To write to, read back, or give [`Attributes`].
    pub fn file(&mut self) -> &mut File {
        &mut self.file
    }

    /// Puts it in place.
    pub fn commit(&mut self) -> io::Result<()> {
        let name = match self.name.take() {
            Some(name) => name,
            None => match link(&self.file, &self.destination) {
                // A link cannot replace a file, so the new one has another name for an instant.
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                    let folder = folder_of(&self.destination);
                    hidden().make_in(folder, |name| link(&self.file, name))?.into_temp_path()
                }
                Err(error) if error.kind() == ErrorKind::NotFound => return self.commit_a_copy(),
                result => return result,
            },
        };
        name.persist(&self.destination).map_err(|failure| failure.error)
    }

    /// Puts it in place so that it survives a power cut.
    pub fn commit_synced(&mut self) -> io::Result<()> {
        self.file.sync_all()?;
        self.commit()?;
        File::open(folder_of(&self.destination))?.sync_all()
    }

    fn holding(path: &Path, stream: &mut impl Read, mode: u32) -> io::Result<Self> {
        let mut staged = Self::new(path, 0o600)?;
        io::copy(stream, &mut staged.file)?;
        staged.file.set_permissions(Permissions::from_mode(mode))?;
        Ok(staged)
    }

    fn named(destination: &Path, mode: u32) -> io::Result<Self> {
        let permissions = Permissions::from_mode(mode);
        let named = hidden().permissions(permissions).tempfile_in(folder_of(destination))?;
        let (file, name) = named.into_parts();
        Ok(Self { file, destination: destination.into(), name: Some(name) })
    }

    /// Without `/proc`, as in a bare chroot, only root can give a name to a file that has none.
    fn commit_a_copy(&mut self) -> io::Result<()> {
        let status = self.file.metadata()?;
        let mut copy = Self::named(&self.destination, 0o600)?;
        self.file.rewind()?;
        io::copy(&mut self.file, &mut copy.file)?;
        let attributes =
            Attributes { mode: Some(status.mode()), gid: Some(status.gid()), ..Default::default() };
        attributes.apply(&copy.file)?;
        copy.commit()
    }
}

impl Write for Staged {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn link(file: &File, name: &Path) -> io::Result<()> {
    use nix::{errno::Errno, unistd::linkat};
    let linked = match linkat(file, "", AT_FDCWD, name, AtFlags::AT_EMPTY_PATH) {
        // Older kernels keep the direct way for root.
        Err(Errno::ENOENT) => {
            let through_proc = format!("/proc/self/fd/{}", file.as_raw_fd());
            linkat(AT_FDCWD, &*through_proc, AT_FDCWD, name, AtFlags::AT_SYMLINK_FOLLOW)
        }
        result => result,
    };
    Ok(linked?)
}

fn hidden() -> tempfile::Builder<'static, 'static> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(".sylvite-");
    builder
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Waits until everything that was written to the file system of `path` is on the disk.
pub fn sync_file_system(path: &Path) -> io::Result<()> {
    Ok(nix::unistd::syncfs(File::open(path)?)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Broken;

    impl Read for Broken {
        fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
            Err(ErrorKind::StorageFull.into())
        }
    }

    fn entries(folder: &Path) -> usize {
        folder.read_dir().unwrap().count()
    }

    #[test]
    fn creates_then_replaces_with_the_exact_mode() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("file");
        write(&path, b"one", 0o600).unwrap();
        write_synced(&path, b"two", 0o666).unwrap();
        assert_eq!(std::fs::read(&path).unwrap(), b"two");
        assert_eq!(Attributes::of(&path).unwrap().mode, Some(0o666));
        assert_eq!(entries(folder.path()), 1);
    }

    #[test]
    fn a_failed_write_leaves_the_old_file_and_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("file");
        write(&path, b"old", 0o600).unwrap();
        assert!(write_from(&path, &mut b"half".chain(Broken), 0o600).is_err());
        drop(Staged::named(&path, 0o600).unwrap());
        assert_eq!(std::fs::read(&path).unwrap(), b"old");
        assert_eq!(entries(folder.path()), 1);
    }

    #[test]
    fn a_replacement_can_keep_the_attributes() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("file");
        write(&path, b"old", 0o4750).unwrap();
        // Not every file system that holds temporary files has extended attributes.
        let _ = xattr::set(&path, "user.origin", b"here");
        let before = Attributes::of(&path).unwrap();
        let mut staged = Staged::new(&path, 0o600).unwrap();
        staged.write_all(b"new").unwrap();
        before.apply(staged.file()).unwrap();
        staged.commit().unwrap();
        assert_eq!(Attributes::of(&path).unwrap(), before);
    }
}
