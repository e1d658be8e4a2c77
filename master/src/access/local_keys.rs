//! The secrets in `<cachedir>/.<user>_key`, by which local users show who they are.

use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use api::{Context, Result};
use config::Config;
use proto::crypto::{SealKey, same_secret};
use sys::account::{self, User};
use sys::atomic::{Attributes, Staged};

use super::name_matches;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Holder<'a> {
    /// The master's own user, or root.
    Master,
    Guest(&'a User),
}

pub struct LocalKeys {
    /// The account that the daemon runs as.
    pub owner: User,
    master: String,
    guests: Vec<(String, User)>,
}

impl LocalKeys {
    /// Only root can give a file away, so call it before the daemon becomes `owner`.
    pub fn issue(config: &Config, owner: User) -> Result<Self> {
        let path = |user: &User| config.common.cachedir.join(format!(".{}_key", user.name));
        let failed = |user| format!("Cannot write {}", path(user).display());
        let master = key_for(&path(&owner), &owner, &[]).context(|| failed(&owner))?;
        let (mut taken, mut guests) = (vec![master.clone()], Vec::new());
        let listed = listed_users(config);
        for user in listed.iter().filter(|user| user.uid != owner.uid && user.uid != 0) {
            match key_for(&path(user), user, &taken) {
                Ok(key) => {
                    taken.push(key.clone());
                    guests.push((key, user.clone()));
                }
                Err(error) if !account::is_root() => tracing::warn!(
                    "{}: {error}. For publisher_acl, start the master as root and set 'user'",
                    failed(user)
                ),
                Err(error) => return Err(error).context(|| failed(user)),
            }
        }
        Ok(Self { owner, master, guests })
    }

    pub fn holder(&self, key: &str) -> Option<Holder<'_>> {
        let fits = |known: &str| same_secret(known.as_bytes(), key.trim().as_bytes());
        let guest = || self.guests.iter().find(|(known, _)| fits(known));
        fits(&self.master).then_some(Holder::Master).or_else(|| Some(Holder::Guest(&guest()?.1)))
    }
}

/// Directory services often refuse to list their users, so plain names are looked up.
fn listed_users(config: &Config) -> Vec<User> {
    let mut users = Vec::new();
    for entry in config.access.publisher_acl.keys().map(ToString::to_string) {
        let matching =
            || User::all().into_iter().filter(|it| name_matches(&entry, &it.name)).collect();
        let found: Vec<_> = User::by_name(&entry).map_or_else(matching, |user| vec![user]);
        if found.is_empty() {
            tracing::warn!("setting 'publisher_acl': no user of this host matches '{entry}'");
        }
        users.extend(found);
    }
    users.sort_by(|left, right| left.name.cmp(&right.name));
    users.dedup();
    users
}

/// A key that is there stays, since long-running clients have read it, unless another may know it.
fn key_for(path: &Path, user: &User, taken: &[String]) -> io::Result<String> {
    let private = |it: fs::Metadata| it.is_file() && it.uid() == user.uid && it.mode() & 0o077 == 0;
    let kept = path.symlink_metadata().is_ok_and(private).then(|| fs::read_to_string(path).ok());
    let sound = |key: &String| SealKey::from_text(key).is_ok() && !taken.contains(key);
    if let Some(key) = kept.flatten().filter(sound) {
        return Ok(key);
    }
    let (key, mut staged) = (SealKey::generate().text(), Staged::new(path, 0o600)?);
    staged.write_all(key.as_bytes())?;
    let attributes = Attributes { mode: Some(0o600), uid: Some(user.uid), ..Attributes::default() };
    attributes.apply(staged.file())?;
    staged.commit().map(|()| key)
}
