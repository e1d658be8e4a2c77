//! Functions on the backups that `backup: minion` keeps.

use api::{Ctx, Probe, Result, function};
use host::file::backup::{self, Backup};
use host::file::{self, Content, FilePath};
use value::{Map, map};

/// Lists a file's backups by number, the newest as 0.
#[function("file.list_backups")]
pub(super) fn list_backups(cx: &Probe, path: FilePath, limit: Option<usize>) -> Result<Map> {
    let describe = |backup: Backup| {
        let time = backup.time.strftime("%a %b %d %Y %H:%M:%S.%6f").to_string();
        map! { "Backup Time" => time, "Size" => backup.size, "Location" => backup.path }
    };
    Ok(backup::list(cx, &path)?
        .into_iter()
        .take(limit.unwrap_or(usize::MAX))
        .map(describe)
        .enumerate()
        .collect())
}

/// Lists the backups of each file in a folder, whose path ends with a slash.
#[function("file.list_backups_dir")]
pub(super) fn list_backups_dir(cx: &Probe, path: FilePath, limit: Option<usize>) -> Result<Map> {
    let folder = if path.as_str().ends_with('/') { &path } else { file::parent(&path) };
    let list = |name: String| {
        let backups = list_backups(cx, FilePath::new(folder.join(&name).to_string_lossy()), limit)?;
        Ok((name, backups))
    };
    backup::names_in(cx, folder)?.into_iter().map(list).collect()
}

/// Gives a file the content of one of its backups, after keeping its present content as another.
#[function("file.restore_backup")]
pub(super) fn restore_backup(cx: &Ctx, path: FilePath, backup_id: String) -> Result<Map> {
    with_backup(cx, &path, &backup_id, |copy| {
        match path.exists() {
            true => {
                backup::keep(cx, &path)?;
                file::rewrite(cx, &file::real_path(&path), &Content::File(copy.path.clone()))?;
            }
            false => file::copy_file(cx, &copy.path, &path)?,
        }
        Ok(format!("Successfully restored {} to {path}", copy.path.display()))
    })
}

/// Removes one of a file's backups.
#[function("file.delete_backup")]
pub(super) fn delete_backup(cx: &Ctx, path: FilePath, backup_id: String) -> Result<Map> {
    with_backup(cx, &path, &backup_id, |copy| {
        file::remove(cx, &copy.path)
            .map(|_| format!("Successfully removed {}", copy.path.display()))
    })
}

fn with_backup(
    cx: &Ctx,
    path: &FilePath,
    id: &str,
    work: impl FnOnce(&Backup) -> Result<String>,
) -> Result<Map> {
    let backups = backup::list(cx, path)?;
    let done = match id.parse().map(|number: usize| backups.get(number)) {
        Ok(Some(backup)) => work(backup).map_err(|error| error.to_string()),
        Ok(None) => Err(format!("backup_id '{id}' does not exist for {path}")),
        Err(_) => Err(format!("Invalid backup_id '{id}'")),
    };
    Ok(map! { "result" => done.is_ok(), "comment" => done.unwrap_or_else(|problem| problem) })
}
