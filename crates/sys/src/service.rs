//! What a daemon owes its service manager: a pid file and word of its state.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, chown, fchown, lchown};
use std::os::unix::net::{SocketAddr, UnixDatagram};
use std::path::{Path, PathBuf};

use crate::account::User;

/// A pid file that is locked while its daemon lives, so a stale one never blocks a start.
pub struct PidFile {
    path: PathBuf,
    file: File,
}

impl PidFile {
    /// Fails if another daemon holds it.
    pub fn claim(path: &Path) -> io::Result<Self> {
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        let file =
            File::options().write(true).create(true).truncate(false).mode(0o644).open(path)?;
        match file.try_lock() {
            Ok(()) => {}
            Err(TryLockError::Error(error)) => return Err(error),
            Err(TryLockError::WouldBlock) => {
                let holder = fs::read_to_string(path).unwrap_or_default();
                let message = format!("it is already running, as process {}", holder.trim());
                return Err(io::Error::new(io::ErrorKind::AlreadyExists, message));
            }
        }
        let claimed = Self { path: path.into(), file };
        claimed.update()?;
        Ok(claimed)
    }

    /// Writes the process id again. The lock survives a fork into the background; the id does not.
    pub fn update(&self) -> io::Result<()> {
        self.file.set_len(0)?;
        io::Seek::rewind(&mut &self.file)?;
        write!(&self.file, "{}", std::process::id())
    }
}

impl Drop for PidFile {
    fn drop(&mut self) {
        // A daemon that has given up root may not be able to, and the lock goes in any case.
        let _ = fs::remove_file(&self.path);
    }
}

/// Makes a folder, and gives it and all in it to `user`, for a daemon that is about to drop root.
pub fn hand_over(folder: &Path, user: &User) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    // What the user already owns, the user may have filled with links to other people's files.
    if fs::metadata(folder)?.uid() == user.uid {
        return Ok(());
    }
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        match entry.file_type()?.is_dir() {
            true => hand_over(&entry.path(), user)?,
            false => lchown(entry.path(), Some(user.uid), Some(user.gid))?,
        }
    }
    chown(folder, Some(user.uid), Some(user.gid))
}

/// Makes a log file if there is none, and gives it to `user`, who may not be able to make it.
pub fn hand_over_log(path: &Path, user: &User) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    let flags = libc::O_NOFOLLOW | libc::O_NONBLOCK;
    let file =
        File::options().append(true).create(true).mode(0o640).custom_flags(flags).open(path)?;
    // A device, or a second name for some other file, is not the daemon's to own.
    match file.metadata()? {
        found if found.is_file() && found.nlink() == 1 => {
            fchown(&file, Some(user.uid), Some(user.gid))
        }
        _ => Ok(()),
    }
}

/// Tells systemd a state such as `READY=1`, if it has asked to be told.
pub fn notify(state: &str) -> io::Result<()> {
    let Some(socket) = std::env::var_os("NOTIFY_SOCKET") else { return Ok(()) };
    let address = match socket.as_bytes().strip_prefix(b"@") {
        Some(name) => SocketAddr::from_abstract_name(name)?,
        None => SocketAddr::from_pathname(&socket)?,
    };
    UnixDatagram::unbound()?.send_to_addr(state.as_bytes(), &address).map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pid_file_has_one_holder_and_a_stale_one_has_none() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("daemon.pid");
        fs::write(&path, "99999999999").unwrap();
        let held = PidFile::claim(&path).unwrap();
        let expected = format!("it is already running, as process {}", std::process::id());
        assert_eq!(PidFile::claim(&path).err().unwrap().to_string(), expected);
        drop(held);
        assert!(!path.exists());
    }
}
