//! `file.symlink`.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use api::{Args, Ctx, Outcome, Plan, Probe, Result, State, bail};
use host::file::{self, FilePath, Mode, Permissions, group_name, user_name};
use value::{Map, Value, map};

use super::args::Ownership;

/// Keeps a symbolic link pointing at a target.
#[derive(Args)]
#[args(state = "file.symlink", open, inert("follow_symlinks"))]
pub struct Symlink {
    /// The link's absolute path.
    name: FilePath,
    /// What it points at.
    target: PathBuf,
    /// Removes a file or folder that is in the way, or an earlier backup.
    force: bool,
    /// Where to move what is in the way: an absolute path, or a name in the same folder.
    backupname: Option<String>,
    /// Makes missing folders above the link.
    makedirs: bool,
    #[flatten]
    ownership: Ownership,
    /// The mode of those folders.
    mode: Option<Mode>,
    /// Replaces a file that is in the way. A link is always replaced in one step.
    atomic: bool,
    /// Fails when the backup would have to be copied to another file system.
    disallow_copy_and_unlink: bool,
    /// Without a user or a group, keeps the existing link's.
    inherit_user_and_group: bool,
}

impl State for Symlink {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let name = self.name.absolute()?;
        let (mut user, mut group) = (self.ownership.user().clone(), self.ownership.group.clone());
        if self.inherit_user_and_group
            && let Some(link) = file::lookup(name)?.filter(Metadata::is_symlink)
        {
            user = if user.is_null() { user_name(link.uid()) } else { user };
            group = if group.is_null() { group_name(link.gid()) } else { group };
        }
        let owner = Permissions::owned_by_or_ours(cx, &user, &group)?;
        let parents = self.makedirs.then(|| owner.with_mode(self.mode));
        let obstacle = match &self.backupname {
            Some(backup) => Obstacle::Move {
                to: self.backup_path(backup)?,
                force: self.force,
                copy: !self.disallow_copy_and_unlink,
            },
            None if self.force || self.atomic && !name.is_dir() => Obstacle::Remove,
            None => Obstacle::Refuse,
        };
        Link { name: name.into(), target: self.target.clone(), owner, parents, obstacle }.plan(cx)
    }
}

impl Symlink {
    fn backup_path(&self, backup: &str) -> Result<PathBuf> {
        if !backup.starts_with('/') && backup.contains('/') {
            bail!("Backupname must be an absolute path or a file name: {backup}");
        }
        Ok(file::parent(&self.name).join(backup))
    }
}

/// What becomes of a file or folder where the link should be.
pub enum Obstacle {
    Refuse,
    Remove,
    Move { to: PathBuf, force: bool, copy: bool },
}

pub struct Link {
    pub name: PathBuf,
    pub target: PathBuf,
    pub owner: Permissions,
    /// What missing folders above the link get, if they are to be made.
    pub parents: Option<Permissions>,
    pub obstacle: Obstacle,
}

impl Link {
    pub fn plan<'a>(self, cx: &Probe) -> Result<Plan<'a>> {
        let (name, target) = (self.name.display(), self.target.display());
        let status = file::lookup(&self.name)?;
        let (mut comment, changes) = match &status {
            None => (format!("Symlink {name} to {target} is set for creation"), self.change("new")),
            Some(status) if !status.is_symlink() => {
                self.check_obstacle(status)?;
                let aim = format!("to make way for a new symlink targeting {target}");
                (format!("The file or directory {name} is set for removal {aim}"), Map::new())
            }
            Some(status)
                if file::normalize(&self.name.read_link()?) == file::normalize(&self.target) =>
            {
                return Ok(self.plan_ownership(cx, status));
            }
            Some(_) => (
                format!("Link {name} target is set to be changed to {target}"),
                self.change("change"),
            ),
        };
        let folder = file::parent(&self.name);
        match (folder.is_dir(), &self.parents) {
            (true, _) => {}
            (false, Some(_)) => comment += &format!("\n{} will be created", folder.display()),
            (false, None) => comment += &format!("\n{}", missing_folder(folder)),
        }
        let preview = Outcome::pending(comment).with_changes(changes);
        Ok(Plan::change(preview, move |cx| self.create(cx, status)))
    }

    fn check_obstacle(&self, status: &Metadata) -> Result<()> {
        let name = self.name.display();
        match &self.obstacle {
            Obstacle::Refuse => {
                let kind = if status.is_dir() { "Directory" } else { "File" };
                bail!(
                    "{kind} exists where the symlink {name} should be. Did you mean to use force?"
                )
            }
            Obstacle::Move { to, force: false, .. } if file::occupied(to) => bail!(
                "Symlink & backup dest exists and Force not set. {name} -> {} - backup: {}",
                self.target.display(),
                to.display()
            ),
            _ => Ok(()),
        }
    }

    fn plan_ownership<'a>(self, cx: &Probe, status: &Metadata) -> Plan<'a> {
        let given = |owner: &Option<file::Owner>| Value::from(owner.as_ref().map(|it| &it.given));
        let new = format!("{}:{}", given(&self.owner.user), given(&self.owner.group));
        let name = self.name.display().to_string();
        if self.owner.basic_drift(status).is_empty() {
            return Plan::satisfied(match cx.scope.test {
                true => format!("The symlink {name} is present"),
                false => format!("Symlink {name} is present and owned by {new}"),
            });
        }
        let old = format!("{}:{}", user_name(status.uid()), group_name(status.gid()));
        let preview = Outcome::pending(format!(
            "The symlink {name} is present, but the ownership of the symlink would be changed from \
             {old} to {new}"
        ));
        Plan::change(preview.with_changes(map! { "ownership" => old }), move |cx| {
            self.owner.apply(cx, &self.name, false)?;
            let outcome = Outcome::success(format!("Set ownership of symlink {name} to {new}"));
            Ok(outcome.with_changes(map! { "ownership" => new }))
        })
    }

    fn create(&self, cx: &Ctx, present: Option<Metadata>) -> Result<Outcome> {
        let folder = file::parent(&self.name);
        match &self.parents {
            _ if folder.is_dir() => {}
            Some(parents) => file::make_folders(cx, folder, parents)?,
            None => bail!("{}", missing_folder(folder)),
        }
        match (present.filter(|status| !status.is_symlink()), &self.obstacle) {
            (Some(_), Obstacle::Move { to, copy, .. }) => {
                file::remove(cx, to)?;
                if *copy {
                    file::relocate(cx, &self.name, to)?
                } else {
                    file::rename(cx, &self.name, to)?
                }
            }
            (Some(status), _) if status.is_dir() => _ = file::remove(cx, &self.name)?,
            _ => {}
        }
        file::symlink_over(cx, &self.target, &self.name)?;
        self.owner.apply(cx, &self.name, false)?;
        let comment =
            format!("Created new symlink {} -> {}", self.name.display(), self.target.display());
        Ok(Outcome::success(comment).with_changes(self.change("new")))
    }

    fn change(&self, key: &str) -> Map {
        map! { key => &self.name }
    }
}

fn missing_folder(folder: &Path) -> String {
    format!("Directory {} for symlink is not present", folder.display())
}
