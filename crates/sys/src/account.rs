//! The user and group databases, through the C library so that LDAP and the like are seen too.
#![allow(unsafe_code)]

use std::ffi::CString;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use nix::unistd::{self, Gid, Uid};

/// The C library keeps one cursor for each database in the whole process.
static ENUMERATION: Mutex<()> = Mutex::new(());

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct User {
    pub name: String,
    /// Nearly always `x`: the hash is in the shadow file.
    pub password: String,
    pub uid: u32,
    pub gid: u32,
    pub gecos: String,
    pub home: PathBuf,
    pub shell: PathBuf,
}

impl User {
    pub fn by_name(name: &str) -> Option<Self> {
        unistd::User::from_name(name).ok().flatten().map(Self::from)
    }

    pub fn by_uid(uid: u32) -> Option<Self> {
        unistd::User::from_uid(Uid::from_raw(uid)).ok().flatten().map(Self::from)
    }

    /// The effective user of this process, if it has an account.
    pub fn current() -> Option<Self> {
        Self::by_uid(effective_uid())
    }

    /// Every user, in the database's order.
    pub fn all() -> Vec<Self> {
        let _cursor = ENUMERATION.lock().unwrap_or_else(PoisonError::into_inner);
        // SAFETY: the lock keeps other threads off the cursor, and each entry is copied before
        // the next call overwrites it.
        unsafe {
            libc::setpwent();
            let next = || libc::getpwent().as_ref().map(|entry| unistd::User::from(entry).into());
            let users = std::iter::from_fn(next).collect();
            libc::endpwent();
            users
        }
    }

    /// The primary group and every group that lists this user.
    pub fn group_ids(&self) -> Vec<u32> {
        let name = CString::new(self.name.as_str()).unwrap_or_default();
        unistd::getgrouplist(&name, Gid::from_raw(self.gid))
            .map_or_else(|_| vec![self.gid], |ids| ids.into_iter().map(Gid::as_raw).collect())
    }
}

impl From<unistd::User> for User {
    fn from(user: unistd::User) -> Self {
        Self {
            name: user.name,
            password: user.passwd.to_string_lossy().into_owned(),
            uid: user.uid.as_raw(),
            gid: user.gid.as_raw(),
            gecos: user.gecos.to_string_lossy().into_owned(),
            home: user.dir,
            shell: user.shell,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Group {
    pub name: String,
    pub password: String,
    pub gid: u32,
    /// Those who have it as their primary group need not be listed.
    pub members: Vec<String>,
}

impl Group {
    pub fn by_name(name: &str) -> Option<Self> {
        unistd::Group::from_name(name).ok().flatten().map(Self::from)
    }

    pub fn by_gid(gid: u32) -> Option<Self> {
        unistd::Group::from_gid(Gid::from_raw(gid)).ok().flatten().map(Self::from)
    }

    /// Every group, in the database's order.
    pub fn all() -> Vec<Self> {
        let _cursor = ENUMERATION.lock().unwrap_or_else(PoisonError::into_inner);
        // SAFETY: as in `User::all`.
        unsafe {
            libc::setgrent();
            let next = || libc::getgrent().as_ref().map(|entry| unistd::Group::from(entry).into());
            let groups = std::iter::from_fn(next).collect();
            libc::endgrent();
            groups
        }
    }
}

impl From<unistd::Group> for Group {
    fn from(group: unistd::Group) -> Self {
        Self {
            name: group.name,
            password: group.passwd.to_string_lossy().into_owned(),
            gid: group.gid.as_raw(),
            members: group.mem,
        }
    }
}

pub fn effective_uid() -> u32 {
    Uid::effective().as_raw()
}

pub fn effective_gid() -> u32 {
    Gid::effective().as_raw()
}

pub fn is_root() -> bool {
    Uid::effective().is_root()
}
