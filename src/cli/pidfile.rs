//! Pid files, which Sylvite shares with a Salt that is installed beside it.

use std::path::Path;
use std::{fs, io};

use sys::service::PidFile;

/// The living daemon that a pid file names.
pub struct Holder {
    pub pid: u32,
    pub is_salt: bool,
}

/// Salt does not lock its pid file, so its daemon is known by its command line.
pub fn holder(path: &Path) -> Option<Holder> {
    let pid: u32 = fs::read_to_string(path).ok()?.trim().parse().ok()?;
    let words = fs::read(format!("/proc/{pid}/cmdline")).ok()?;
    let words = String::from_utf8_lossy(&words);
    let program = words.split(['\0', ' ']).next()?.rsplit('/').next()?;
    let is_daemon = ["master", "minion", "syndic", "api"].iter().any(|role| words.contains(role));
    let is_salt = program.contains("python") && words.contains("salt");
    let is_ours = program.starts_with("sylvite") || program.starts_with("salt-");
    (is_daemon && (is_salt || is_ours)).then_some(Holder { pid, is_salt })
}

/// Two minions on one key would each run every job, and a second master would spoil the sockets
/// of the first.
pub fn claim(path: &Path) -> io::Result<PidFile> {
    match holder(path) {
        Some(Holder { pid, is_salt: true }) => Err(io::Error::other(format!(
            "Salt's own daemon is running, as process {pid}. Stop it first"
        ))),
        _ => PidFile::claim(path).map_err(|error| match error.kind() {
            io::ErrorKind::PermissionDenied => io::Error::other(format!(
                "{error}. Start it as root, or set 'root_dir' to a folder that you can write"
            )),
            _ => error,
        }),
    }
}
