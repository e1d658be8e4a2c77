//! The master's folders, with their modes and owner.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::net::UnixListener;
use std::path::Path;

use api::{Context, Result};
use config::Config;
use store::KeyState;
use sys::account::{self, User};

use crate::access;

pub fn prepare(config: &Config, user: &User) -> Result<()> {
    let common = &config.common;
    let about = |folder: &Path| format!("Cannot prepare {}", folder.display());
    if config.master.verify_env {
        let states = KeyState::ALL.map(KeyState::folder).into_iter().chain(["minions_autosign"]);
        let key_folders = states.map(|name| common.pki_dir.join(name));
        let tops = [&common.pki_dir, &common.cachedir, &common.sock_dir].map(Clone::clone);
        for folder in tops.into_iter().chain(key_folders) {
            make(&folder, user).context(|| about(&folder))?;
        }
        let private = |mode| if matches!(mode, 0o700 | 0o750) { mode } else { 0o700 };
        change_mode(&common.pki_dir, private).context(|| about(&common.pki_dir))?;
    }
    // Guests must reach their key and the event socket. All else in there has a mode of its own.
    for folder in [&common.cachedir, &common.sock_dir].iter().filter(|_| access::has_guests(config))
    {
        change_mode(folder, |mode| mode | 0o011).context(|| about(folder))?;
    }
    Ok(())
}

fn make(folder: &Path, user: &User) -> io::Result<()> {
    match user.uid == account::effective_uid() {
        true => fs::create_dir_all(folder),
        false => sys::service::hand_over(folder, user),
    }
}

fn change_mode(folder: &Path, change: impl Fn(u32) -> u32) -> io::Result<()> {
    let mode = folder.metadata()?.mode() & 0o7777;
    match change(mode) {
        same if same == mode => Ok(()),
        other => fs::set_permissions(folder, Permissions::from_mode(other)),
    }
}

/// Salt's commands refuse to publish unless this exists, though they never use it. It is a socket,
/// or Salt's own master could not replace it.
pub fn mark_as_running(config: &Config) -> Result<()> {
    let path = config.common.sock_dir.join("publish_pull.ipc");
    if path.symlink_metadata().is_err() {
        UnixListener::bind(&path).context(|| path.display())?;
    }
    Ok(())
}
