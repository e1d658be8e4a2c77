//! Old versions of managed files, kept in the cache under the names that Salt gives them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use api::{Ctx, Probe, Result};
use jiff::ZonedDateTime;
use jiff::civil::DateTime;

use super::{Permissions, copy_file, entries, make_parents, normalize, parent, with_suffix};

/// What follows a file's name, such as `_Fri_Jan_02_15:04:05_123456_2026`.
const STAMP: &str = "_%a_%b_%d_%H:%M:%S_%6f_%Y";

pub struct Backup {
    pub path: PathBuf,
    pub time: DateTime,
    pub size: u64,
}

/// Keeps a copy of the file if the `backup` argument, or else the `backup_mode` setting, asks to.
pub fn keep_if_asked(cx: &Ctx, path: &Path, backup: Option<&str>) -> Result<()> {
    let mode = backup.filter(|it| !it.is_empty()).unwrap_or(&cx.config().managed_files.backup_mode);
    if matches!(mode, "minion" | "both") { keep(cx, path) } else { Ok(()) }
}

pub fn keep(cx: &Ctx, path: &Path) -> Result<()> {
    let copy = with_suffix(&place(cx, path), &ZonedDateTime::now().strftime(STAMP).to_string());
    make_parents(cx, &copy, &Permissions::default())?;
    copy_file(cx, path, &copy)
}

/// The backups of a file, newest first.
pub fn list(cx: &Probe, path: &Path) -> Result<Vec<Backup>> {
    let place = place(cx, path);
    if !parent(&place).is_dir() {
        return Ok(Vec::new());
    }
    let name = place.to_string_lossy();
    let backup = |entry: super::Entry| {
        let time = DateTime::strptime(STAMP, entry.path.to_str()?.strip_prefix(&*name)?).ok()?;
        Some(Backup { path: entry.path, time, size: entry.status.len() })
    };
    let mut backups: Vec<_> = entries(parent(&place))?.into_iter().filter_map(backup).collect();
    backups.sort_by_key(|backup| std::cmp::Reverse(backup.time));
    Ok(backups)
}

/// The names of the files in a folder that have backups.
pub fn names_in(cx: &Probe, folder: &Path) -> Result<BTreeSet<String>> {
    let place = place(cx, folder);
    let entries = if place.is_dir() { entries(&place)? } else { Vec::new() };
    let name = |entry: &super::Entry| {
        let name = entry.path.file_name()?.to_str()?;
        let (start, _) = name.rmatch_indices('_').nth(STAMP.matches('_').count() - 1)?;
        DateTime::strptime(STAMP, &name[start..]).ok().map(|_| name[..start].into())
    };
    Ok(entries.iter().filter_map(name).collect())
}

/// The counterpart of a path among the backups.
fn place(cx: &Probe, path: &Path) -> PathBuf {
    let path = normalize(&Path::new("/").join(path));
    cx.config().common.cachedir.join("file_backup").join(path.strip_prefix("/").unwrap_or(&path))
}

/// For a copy beside the file, as `file.line` makes it.
pub fn dated_suffix() -> String {
    ZonedDateTime::now().strftime(".%Y-%m-%d-%H-%M-%S").to_string()
}
