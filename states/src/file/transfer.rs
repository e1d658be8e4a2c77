//! `file.copy`, `file.rename` and `file.hardlink`: a path made from another on the same host.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use api::{Args, Context, Ctx, Outcome, Plan, Probe, Result, State, bail};
use host::file::{self, Content, FilePath, Mode, Permissions};
use value::{Map, map};

use super::args::Ownership;

fn left_alone<'a>(path: &Path) -> Plan<'a> {
    Plan::satisfied(format!(
        "The target file \"{}\" exists and will not be overwritten",
        path.display()
    ))
}

fn need_parent(cx: &Ctx, path: &Path, make: bool, permissions: &Permissions) -> Result<()> {
    if !make && !file::parent(path).is_dir() {
        bail!("The target directory {} is not present", file::parent(path).display());
    }
    file::make_parents(cx, path, permissions)
}

/// Clearing the target must not take the source with it.
fn check_apart(source: &Path, target: &Path) -> Result<()> {
    let place = |path: &Path| {
        file::real_path(file::parent(path)).join(path.file_name().unwrap_or_default())
    };
    let (from, to) = (place(source), place(target));
    if from.starts_with(&to) || to.starts_with(&from) || file::real_path(source).starts_with(&to) {
        bail!(
            "\"{}\" and \"{}\" are one path, or one holds the other",
            source.display(),
            target.display()
        );
    }
    Ok(())
}

/// Copies a file or folder of this host, unless the target exists.
#[derive(Args)]
#[args(state = "file.copy", open)]
pub struct Copy {
    /// The copy's absolute path.
    name: FilePath,
    /// What to copy.
    source: FilePath,
    /// Replaces the target on every run.
    force: bool,
    /// Makes missing folders above the target.
    makedirs: bool,
    /// Keeps the source's owner and mode.
    preserve: bool,
    #[flatten]
    ownership: Ownership,
    /// The copy's mode. Without it, the source's.
    mode: Option<Mode>,
    /// The mode of the folders that are made.
    dir_mode: Option<Mode>,
    /// Where `name` is a folder, copies into it.
    subdir: bool,
}

impl State for Copy {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let (name, source) = (self.name.absolute()?, &self.source);
        let status = source
            .metadata()
            .ok()
            .context(|| format!("Source file \"{source}\" is not present"))?;
        let permissions = match self.preserve {
            true => Permissions::of(&status),
            false => self
                .ownership
                .permissions_or_ours(cx)?
                .with_mode(self.mode.or(Some(Mode::of(&status)))),
        };
        let inside = source.file_name().filter(|_| self.subdir && name.is_dir());
        let target = inside.map_or(name.into(), |base| name.join(base));
        if file::occupied(&target) && !self.force {
            return Ok(left_alone(&target));
        }
        check_apart(source, &target)?;
        let mut comment = format!("Copied \"{source}\" to \"{}\"", self.name);
        if status.is_file()
            && target.is_file()
            && Content::File(source.to_path_buf()).is_in(&target, &file::status(&target)?)?
        {
            comment += " - files are identical but force flag is set";
        }
        let preview = Outcome::pending(format!(
            "File \"{source}\" is set to be copied to \"{}\"",
            target.display()
        ));
        Ok(Plan::change(preview, move |cx| {
            let mut changes = map! { &target => source };
            changes.extend(
                self.copy(cx, &target, &permissions)?.into_iter().filter(|_| !self.preserve),
            );
            Ok(Outcome::success(comment).with_changes(changes))
        }))
    }
}

impl Copy {
    /// Returns how the copy's owner and mode differ from those of a plain copy.
    fn copy(&self, cx: &Ctx, target: &Path, permissions: &Permissions) -> Result<Map> {
        let dir_mode = self.dir_mode.or(permissions.mode.map(Mode::for_folders));
        need_parent(cx, target, self.makedirs, &permissions.with_mode(dir_mode))?;
        let (source, status) = (file::real_path(&self.source), file::status(&self.source)?);
        if status.is_dir() || target.is_dir() {
            file::remove(cx, target)?;
        }
        let mut changes = if status.is_dir() {
            file::copy_tree(cx, &source, target)?;
            let owner = permissions.with_mode(None);
            for entry in file::walk(target, None)? {
                owner.apply(cx, &entry.path, false)?;
            }
            permissions.apply(cx, target, false)?
        } else {
            permissions.basic_drift(&file::create(cx, target, &Content::File(source), permissions)?)
        };
        changes.remove("mode");
        changes.extend(
            permissions.mode.filter(|mode| *mode != Mode::of(&status)).map(|mode| ("mode", mode)),
        );
        Ok(changes)
    }
}

/// Moves a file or folder, if it is still at its old path.
#[derive(Args)]
#[args(state = "file.rename", open)]
pub struct Rename {
    /// The new absolute path.
    name: FilePath,
    /// The old path.
    source: FilePath,
    /// Replaces what is at the new path.
    force: bool,
    /// Makes missing folders above the new path.
    makedirs: bool,
}

impl State for Rename {
    fn plan(&self, _: &Probe) -> Result<Plan<'_>> {
        let Self { name, source, .. } = self;
        let target = name.absolute()?;
        if !file::occupied(source) {
            return Ok(Plan::satisfied(format!(
                "Source file \"{source}\" has already been moved out of place"
            )));
        }
        if file::occupied(target) && !self.force {
            return Ok(left_alone(target));
        }
        check_apart(source, target)?;
        let preview =
            Outcome::pending(format!("File \"{source}\" is set to be moved to \"{name}\""));
        Ok(Plan::change(preview, move |cx| {
            need_parent(cx, target, self.makedirs, &Permissions::default())?;
            if target.is_dir() || source.is_dir() {
                file::remove(cx, target)?;
            }
            file::relocate(cx, source, target)?;
            Ok(Outcome::success(format!("Moved \"{source}\" to \"{name}\""))
                .with_changes(map! { name => source }))
        }))
    }
}

/// Keeps a path as another name of a file.
#[derive(Args)]
#[args(state = "file.hardlink", open)]
pub struct Hardlink {
    /// The link's absolute path.
    name: FilePath,
    /// The file's absolute path.
    target: FilePath,
    /// Replaces a file that has no other name.
    force: bool,
    /// Makes missing folders above the link. The user and group are theirs.
    makedirs: bool,
    #[flatten]
    ownership: Ownership,
    /// The mode of those folders.
    dir_mode: Option<Mode>,
}

impl State for Hardlink {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let Self { name, target, .. } = self;
        let parents = self.ownership.permissions_or_ours(cx)?.with_mode(self.dir_mode);
        let file = file::lookup(target.absolute()?)?
            .context(|| format!("Target {target} for hard link does not exist"))?;
        let (mut done, mut changes) =
            (format!("Created new hard link {name} -> {target}"), Map::new());
        let preview = match file::lookup(name.absolute()?)? {
            _ if target.is_dir() => bail!("Unable to hard link from directory {target}"),
            _ if name.is_dir() => bail!("Unable to hard link to directory {name}"),
            None => Outcome::pending(format!("Hard link {name} to {target} is set for creation"))
                .with_changes(map! { "new" => name }),
            Some(link) if (link.dev(), link.ino()) == (file.dev(), file.ino()) => {
                return Ok(self.in_order(cx));
            }
            Some(link) if link.nlink() > 1 => {
                done = format!("Set target of hard link {name} -> {target}");
                Outcome::pending(format!("Link {name} target is set to be changed to {target}"))
                    .with_changes(map! { "change" => name })
            }
            Some(_) if self.force => {
                changes.insert("forced", "File for hard link was forcibly replaced");
                let aim = format!("to make way for a new hard link targeting {target}");
                Outcome::pending(format!("The file or directory {name} is set for removal {aim}"))
            }
            Some(_) => bail!(
                "File exists where the hard link {name} should be. Did you mean to use force?"
            ),
        };
        changes.insert("new", name);
        Ok(Plan::change(preview, move |cx| {
            need_parent(cx, name, self.makedirs, &parents)?;
            file::hard_link_over(cx, target, name)
                .map(|()| Outcome::success(done).with_changes(changes))
        }))
    }
}

impl Hardlink {
    fn in_order<'a>(&self, cx: &Probe) -> Plan<'a> {
        let Self { name, target, .. } = self;
        Plan::satisfied(match cx.scope.test {
            true => format!("The hard link {name} is presently targetting {target}"),
            false => format!("Target of hard link {name} is already pointing to {target}"),
        })
    }
}
