//! What a file has besides its content: how that differs from what is wanted, and setting it.

use std::fs::Metadata;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, lchown};
use std::path::Path;

use api::{Context, Ctx, Probe, Result, bail};
use sys::atomic::Attributes;
use value::{Map, Value, map};

use super::label::Label;
use super::owners::{KnownOwners, Owners};
use super::{Mode, cannot, flags};
use crate::account;

/// A user or a group.
#[derive(Debug, Clone, PartialEq)]
pub struct Owner {
    /// The name or number as it was written, which is how changes report it.
    pub given: Value,
    /// `None` in a dry run when there is no such account, since an earlier state may add it.
    pub id: Option<u32>,
}

/// `None` leaves that piece as it is.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Permissions {
    pub user: Option<Owner>,
    pub group: Option<Owner>,
    pub mode: Option<Mode>,
    /// The letters of `chattr`.
    pub flags: Option<String>,
    pub label: Option<Label>,
}

impl Permissions {
    /// Looks up a user and a group, each a name, a number or nothing.
    pub fn owned_by(cx: &Probe, user: &Value, group: &Value) -> Result<Self> {
        Self::of_owners(cx, cx.job().shared::<KnownOwners>().given(user, group))
    }

    /// Without a user, ours; without a group, the user's own.
    pub fn owned_by_or_ours(cx: &Probe, user: &Value, group: &Value) -> Result<Self> {
        Self::of_owners(cx, cx.job().shared::<KnownOwners>().completed(user, group))
    }

    fn of_owners(cx: &Probe, [user, group]: Owners) -> Result<Self> {
        let unknown = |kind, owner: &Option<Owner>| match owner {
            Some(Owner { given, id: None }) => Some(format!("{kind} {given} is not available")),
            _ => None,
        };
        let problems: Vec<_> =
            unknown("User", &user).into_iter().chain(unknown("Group", &group)).collect();
        match (problems.is_empty(), cx.scope.test) {
            (true, _) => {}
            (false, true) => tracing::warn!("{}", problems.join(" ")),
            (false, false) => bail!("{}", problems.join(" ")),
        }
        Ok(Self { user, group, ..Self::default() })
    }

    pub fn mode(mode: Mode) -> Self {
        Self { mode: Some(mode), ..Self::default() }
    }

    /// An existing file's owner and mode.
    pub fn of(status: &Metadata) -> Self {
        let owner = |id: u32| Some(Owner { given: id.into(), id: Some(id) });
        Self {
            user: owner(status.uid()),
            group: owner(status.gid()),
            ..Self::mode(Mode::of(status))
        }
    }

    /// The same user and group, with this mode and nothing else.
    #[must_use]
    pub fn with_mode(&self, mode: Option<Mode>) -> Self {
        Self { user: self.user.clone(), group: self.group.clone(), mode, ..Self::default() }
    }

    /// How the owner and mode of a file of this status would change. A symlink has no mode.
    pub fn basic_drift(&self, status: &Metadata) -> Map {
        let mut drift = Map::new();
        for (key, owner, id) in
            [("user", &self.user, status.uid()), ("group", &self.group, status.gid())]
        {
            if let Some(owner) = owner.as_ref().filter(|owner| owner.id != Some(id)) {
                drift.insert(key, &owner.given);
            }
        }
        if let Some(mode) = self.mode.filter(|it| *it != Mode::of(status) && !status.is_symlink()) {
            drift.insert("mode", mode);
        }
        drift
    }

    /// Everything that [`apply`](Self::apply) would change.
    pub fn drift(&self, path: &Path, status: &Metadata) -> Result<Map> {
        let mut drift = self.basic_drift(status);
        if let Some(new) = self.flags.as_ref().filter(|_| status.is_file()) {
            let old = flags::get(path)?;
            if !flags::same(&old, new)? {
                drift.insert("attrs", map! { "old" => old, "new" => new });
            }
        }
        if let Some(label) = &self.label {
            drift.extend(label.difference(path)?.map(|difference| ("selinux", difference)));
        }
        Ok(drift)
    }

    /// Changes what differs, and returns that. Without `follow`, a symlink itself is meant.
    pub fn apply(&self, cx: &Ctx, path: &Path, follow: bool) -> Result<Map> {
        if *self == Self::default() {
            return Ok(Map::new());
        }
        let status = if follow { path.metadata() } else { path.symlink_metadata() };
        let status = status.context(cannot("examine", path))?;
        let drift = self.drift(path, &status)?;
        if drift.is_empty() {
            return Ok(drift);
        }
        let flags = self.flags.as_ref().filter(|_| status.is_file());
        if flags.is_some() {
            flags::unlock(cx, path)?;
        }
        self.set_owner_and_mode(cx, path, &status, &drift)?;
        if let Some(label) = self.label.as_ref().filter(|_| drift.contains_key("selinux")) {
            label.apply(cx, path)?;
        }
        flags.map_or(Ok(()), |letters| flags::set(cx, path, letters))?;
        Ok(drift)
    }

    fn set_owner_and_mode(
        &self,
        cx: &Ctx,
        path: &Path,
        status: &Metadata,
        drift: &Map,
    ) -> Result<()> {
        let new_owner = drift.contains_key("user") || drift.contains_key("group");
        if new_owner {
            change_owner(cx, path, self, !status.is_symlink())?;
        }
        // A new owner clears the setuid and setgid bits.
        let mode = self.mode.unwrap_or(Mode::of(status));
        if drift.contains_key("mode") || new_owner && mode.0 & 0o6000 != 0 && !status.is_symlink() {
            std::fs::set_permissions(path, std::fs::Permissions::from_mode(mode.0))
                .context(cannot("change the mode of", path))?;
        }
        Ok(())
    }

    pub(super) fn lay_over(&self, attributes: &mut Attributes) {
        attributes.uid = id(&self.user).or(attributes.uid);
        attributes.gid = id(&self.group).or(attributes.gid);
        attributes.mode = self.mode.map(|mode| mode.0).or(attributes.mode);
    }
}

/// As `chown` does: setuid and setgid bits are lost.
pub fn change_owner(_: &Ctx, path: &Path, owner: &Permissions, follow: bool) -> Result<()> {
    let (uid, gid) = (id(&owner.user), id(&owner.group));
    let changed = if follow { chown(path, uid, gid) } else { lchown(path, uid, gid) };
    changed.context(cannot("change the owner of", path))
}

fn id(owner: &Option<Owner>) -> Option<u32> {
    owner.as_ref()?.id
}

/// The user's name, or the number where there is none.
pub fn user_name(uid: u32) -> Value {
    account::user_name(uid).map_or(uid.into(), Value::from)
}

/// The group's name, or the number where there is none.
pub fn group_name(gid: u32) -> Value {
    account::group_name(gid).map_or(gid.into(), Value::from)
}
