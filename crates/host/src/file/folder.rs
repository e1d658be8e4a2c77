//! Makes folders, and removes empty ones.

use std::collections::HashSet;
use std::fs::DirBuilder;
use std::io::ErrorKind;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use api::{Context, Ctx, Result};

use super::{Entry, Mode, Permissions, cannot, parent};

/// Makes a folder and any that are missing above it, giving each new one `permissions`.
pub fn make_folders(cx: &Ctx, path: &Path, permissions: &Permissions) -> Result<()> {
    let missing = path.ancestors().take_while(|it| !it.as_os_str().is_empty() && !it.is_dir());
    let mut permissions = permissions.clone();
    permissions.mode = permissions.mode.or(cx.scope.umask.map(|umask| Mode(0o777 & !umask)));
    let first_mode = permissions.mode.map_or(0o777, |mode| mode.0 & 0o700);
    for folder in missing.collect::<Vec<_>>().into_iter().rev() {
        match DirBuilder::new().mode(first_mode).create(folder) {
            // A parallel state was quicker.
            Err(error) if error.kind() == ErrorKind::AlreadyExists && folder.is_dir() => continue,
            result => result.context(cannot("create directory", folder))?,
        }
        permissions.apply(cx, folder, true)?;
    }
    Ok(())
}

/// Makes the folders above a file.
pub fn make_parents(cx: &Ctx, file: &Path, permissions: &Permissions) -> Result<()> {
    make_folders(cx, parent(file), permissions)
}

/// Which folders can go because they are empty, or will be once those below them have gone.
pub struct Pruning {
    /// Each after those that it holds.
    pub empty: Vec<PathBuf>,
    /// Those that are old enough but hold something.
    pub blocked: Vec<PathBuf>,
}

impl Pruning {
    /// `older_than` spares folders that changed within that many days.
    pub fn plan(top: &Path, recurse: bool, older_than: Option<u32>) -> Result<Self> {
        let age = Duration::from_secs(u64::from(older_than.unwrap_or(0)) * 86_400);
        let mut entries = vec![Entry { path: top.into(), status: super::status(top)? }];
        entries.extend(super::walk(top, (!recurse).then_some(1))?);
        let (mut pruning, mut holding) =
            (Self { empty: Vec::new(), blocked: Vec::new() }, HashSet::new());
        for Entry { path, status } in entries.iter().rev() {
            let old = age.is_zero() || status.modified()?.elapsed().is_ok_and(|since| since > age);
            let candidate = status.is_dir() && old && (recurse || path == top);
            match (candidate, holding.contains(&**path)) {
                (true, false) => pruning.empty.push(path.clone()),
                _ => {
                    pruning.blocked.extend(candidate.then(|| path.clone()));
                    holding.insert(parent(path));
                }
            }
        }
        Ok(pruning)
    }

    pub fn apply(&self, _: &Ctx) -> Result<()> {
        self.empty
            .iter()
            .try_for_each(|path| std::fs::remove_dir(path).context(cannot("remove", path)))
    }
}
