//! `file.directory`.

use std::path::{Path, PathBuf};

use api::{Args, Ctx, Outcome, Plan, Probe, Result, State, bail};
use host::file::{self, FilePath, Mode, Permissions};
use value::{ConvertError, FromValue, Map, OneOrMany, Value, map};

use super::args::Ownership;
use super::clean::{Kept, Strays};

/// Keeps a folder present with its owner and mode, and if asked those of all that it holds.
#[derive(Args)]
#[args(state = "file.directory", open)]
pub struct Directory {
    /// The folder's absolute path.
    name: FilePath,
    #[flatten]
    ownership: Ownership,
    /// What also applies below it: any of `user`, `group` and `mode`, with `ignore_files`,
    /// `ignore_dirs` or `silent`.
    #[default]
    recurse: Recursion,
    /// How many levels down that reaches.
    max_depth: Option<usize>,
    /// The mode of folders.
    dir_mode: Option<Mode>,
    /// Another name for `dir_mode`.
    mode: Option<Mode>,
    /// The mode of the files below it. Without it, `dir_mode`.
    file_mode: Option<Mode>,
    /// Makes missing folders above it.
    makedirs: bool,
    /// Removes all that it holds, except what the file states that it requires manage.
    clean: bool,
    /// What cleaning spares: globs, or regular expressions after `E@`.
    #[default]
    exclude_pat: OneOrMany<String>,
    /// Whether owners and modes apply to what symlinks lead to, and not to the links.
    follow_symlinks: bool,
    /// Removes a file or link that is in the way, or an earlier backup.
    force: bool,
    /// Where to move what is in the way.
    backupname: Option<FilePath>,
    /// Whether a symlink to a folder will do.
    #[default(true)]
    allow_symlink: bool,
    /// Leaves the folder's own owner and mode as they are.
    children_only: bool,
}

impl State for Directory {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        if self.max_depth.is_some() && self.clean {
            bail!("Cannot specify both max_depth and clean");
        }
        let permissions = self.ownership.permissions(cx)?.with_mode(self.dir_mode.or(self.mode));
        let path = self.name.absolute()?.components().as_path();
        match file::lookup(path)? {
            None => Ok(plan_creation(path.into(), permissions, self.makedirs)),
            Some(status) if status.is_dir() => self.plan_upkeep(cx, path, permissions),
            Some(_) if path.is_dir() && self.allow_symlink && !self.force => {
                self.plan_upkeep(cx, path, permissions)
            }
            Some(_) => self.plan_replacement(path, permissions),
        }
    }
}

impl Directory {
    fn plan_replacement<'a>(
        &'a self,
        path: &'a Path,
        permissions: Permissions,
    ) -> Result<Plan<'a>> {
        let kind = if path.is_symlink() && !path.is_file() { "Symlink" } else { "File" };
        let (name, mut changes) = (path.display(), Map::new());
        let preview = match &self.backupname {
            Some(backup) => self.preview_backup(path, backup)?,
            None if self.force => {
                changes.insert("forced", format!("{kind} was forcibly replaced"));
                let mut preview = preview_of(new_folder(path));
                preview.changes.insert("forced", format!("{kind} would be forcibly replaced"));
                preview
            }
            None => bail!("Specified location {name} exists and is a {}", kind.to_lowercase()),
        };
        Ok(Plan::change(preview, move |cx| {
            file::remove(cx, self.backupname.as_deref().unwrap_or(path))?;
            self.backupname.iter().try_for_each(|backup| file::relocate(cx, path, backup))?;
            file::make_folders(cx, path, &permissions)?;
            changes.extend(new_folder(path));
            Ok(Outcome::success("").with_changes(changes))
        }))
    }

    fn preview_backup(&self, path: &Path, backup: &FilePath) -> Result<Outcome> {
        let (name, mut changes) = (path.display(), Map::new());
        if file::occupied(backup) {
            if !self.force {
                bail!("File exists where the backup target {backup} should go");
            }
            changes.insert(
                "forced",
                format!("Existing file at backup path {backup} would be removed"),
            );
        }
        changes.insert("backup", format!("{name} would be renamed to {backup}"));
        changes.extend(new_folder(path));
        let comment = format!("{name} would be backed up and replaced with a new directory");
        Ok(Outcome::pending(comment).with_changes(changes))
    }

    fn plan_upkeep<'a>(
        &'a self,
        cx: &Probe,
        path: &'a Path,
        permissions: Permissions,
    ) -> Result<Plan<'a>> {
        let mut repairs = Repairs { follow: self.follow_symlinks, ..Repairs::default() };
        if self.recurse.reaches_down() {
            self.check_below(path, &permissions, &mut repairs)?;
        }
        if !self.children_only {
            repairs.check(
                path,
                &file::lookup(path)?.map_or_else(|| file::status(path), Ok)?,
                &permissions,
            );
            // Reported last but repaired first, as in Salt.
            if repairs.needed.last().is_some_and(|(last, _)| last == path) {
                repairs.needed.rotate_right(1);
            }
        }
        let strays = match self.clean {
            true => Strays::find(path, &Kept::by_required_states(cx, path)?, &self.exclude_pat)?,
            false => Strays::default(),
        };
        for stray in &strays.all {
            repairs.changes.insert(stray, map! { "removed" => "Removed due to clean" });
        }
        if repairs.changes.is_empty() {
            return Ok(Plan::satisfied(in_order(path)));
        }
        Ok(Plan::change(preview_of(repairs.changes.clone()), move |cx| {
            self.repair(cx, path, repairs, &strays)
        }))
    }

    fn check_below(
        &self,
        path: &Path,
        permissions: &Permissions,
        repairs: &mut Repairs,
    ) -> Result<()> {
        let Recursion { user, group, mode, ignore_files, ignore_dirs, .. } = self.recurse;
        for (kind, asked, owner) in
            [("user", user, &permissions.user), ("group", group, &permissions.group)]
        {
            if asked && owner.is_none() {
                tracing::warn!(
                    "{kind} not specified, but configured as a target for recursive ownership management"
                );
            }
        }
        let folders = Permissions {
            user: permissions.user.clone().filter(|_| user),
            group: permissions.group.clone().filter(|_| group),
            mode: permissions.mode.filter(|_| mode),
            ..Permissions::default()
        };
        let files = folders.with_mode(self.file_mode.or(permissions.mode).filter(|_| mode));
        let entries = file::walk(path, self.max_depth)?;
        for siblings in entries.chunk_by(|left, right| left.path.parent() == right.path.parent()) {
            for (of_folders, ignored, wanted) in
                [(false, ignore_files, &files), (true, ignore_dirs, &folders)]
            {
                let chosen =
                    siblings.iter().filter(|it| !ignored && it.leads_to_folder() == of_folders);
                chosen.for_each(|entry| repairs.check(&entry.path, &entry.status, wanted));
            }
        }
        Ok(())
    }

    fn repair(&self, cx: &Ctx, path: &Path, repairs: Repairs, strays: &Strays) -> Result<Outcome> {
        let (name, mut changes) = (path.display(), repairs.apply(cx)?);
        if self.recurse.silent {
            changes = map! { "recursion" => "Changes silenced" };
        }
        let comment = if !strays.tops.is_empty() {
            changes.insert("removed", strays.remove(cx)?);
            format!("Files cleaned from directory {name}")
        } else if self.children_only {
            format!("Directory {name}/* updated")
        } else {
            format!("Directory {name} updated")
        };
        Ok(Outcome::success(comment).with_changes(changes))
    }
}

/// Owners and modes that are not as wanted.
#[derive(Default)]
struct Repairs {
    follow: bool,
    needed: Vec<(PathBuf, Permissions)>,
    /// By path.
    changes: Map,
}

impl Repairs {
    fn check(&mut self, path: &Path, status: &std::fs::Metadata, wanted: &Permissions) {
        let drift = match self.follow && status.is_symlink() {
            true => path.metadata().map(|status| wanted.basic_drift(&status)).unwrap_or_default(),
            false => wanted.basic_drift(status),
        };
        if !drift.is_empty() {
            self.changes.insert(path, drift);
            self.needed.push((path.into(), wanted.clone()));
        }
    }

    /// As in Salt, the last change of each kind is also listed on its own.
    fn apply(mut self, cx: &Ctx) -> Result<Map> {
        for (path, wanted) in &self.needed {
            match wanted.apply(cx, path, self.follow) {
                Err(_) if !file::occupied(path) => {}
                result => self.changes.extend(result?),
            }
        }
        Ok(self.changes)
    }
}

/// For one folder of a tree, with nothing but its own owner and mode.
pub fn plan_plain<'a>(path: PathBuf, permissions: Permissions) -> Result<Plan<'a>> {
    let Some(status) = file::lookup(&path)? else {
        return Ok(plan_creation(path, permissions, true));
    };
    if !path.is_dir() {
        bail!("Specified location {} exists and is a file", path.display());
    }
    let mut repairs = Repairs::default();
    repairs.check(&path, &status, &permissions);
    if repairs.changes.is_empty() {
        return Ok(Plan::satisfied(in_order(&path)));
    }
    Ok(Plan::change(preview_of(repairs.changes.clone()), move |cx| {
        Ok(Outcome::success(format!("Directory {} updated", path.display()))
            .with_changes(repairs.apply(cx)?))
    }))
}

pub fn plan_creation<'a>(path: PathBuf, permissions: Permissions, makedirs: bool) -> Plan<'a> {
    Plan::change(preview_of(new_folder(&path)), move |cx| {
        if !makedirs && !file::parent(&path).is_dir() {
            bail!("No directory to create {} in", path.display());
        }
        file::make_folders(cx, &path, &permissions)?;
        Ok(Outcome::success("").with_changes(new_folder(&path)))
    })
}

fn new_folder(path: &Path) -> Map {
    map! { path => map! { "directory" => "new" } }
}

fn in_order(path: &Path) -> String {
    format!("The directory {} is in the correct state", path.display())
}

fn preview_of(changes: Map) -> Outcome {
    let mut comment = String::from("The following files will be changed:\n");
    for (path, change) in &changes {
        let pieces = change.as_map().into_iter().flatten();
        comment.extend(pieces.map(|(piece, value)| format!("{path}: {piece} - {value}\n")));
    }
    Outcome::pending(comment).with_changes(changes)
}

#[derive(Clone, Copy, Default)]
struct Recursion {
    user: bool,
    group: bool,
    mode: bool,
    ignore_files: bool,
    ignore_dirs: bool,
    silent: bool,
}

impl Recursion {
    fn reaches_down(self) -> bool {
        self.user || self.group || self.mode
    }
}

impl FromValue for Recursion {
    fn from_value(value: Value) -> Result<Self, ConvertError> {
        let expected = "a list of user, group, mode, silent, and ignore_files or ignore_dirs";
        let misfit = || ConvertError::new(expected, &value);
        let words: Vec<String> =
            if value.is_truthy() { value.to().map_err(|_| misfit())? } else { Vec::new() };
        let mut recursion = Self::default();
        for word in words {
            *match &*word {
                "user" => &mut recursion.user,
                "group" => &mut recursion.group,
                "mode" => &mut recursion.mode,
                "ignore_files" if !recursion.ignore_dirs => &mut recursion.ignore_files,
                "ignore_dirs" if !recursion.ignore_files => &mut recursion.ignore_dirs,
                "silent" => &mut recursion.silent,
                _ => return Err(misfit()),
            } = true;
        }
        Ok(recursion)
    }
}
