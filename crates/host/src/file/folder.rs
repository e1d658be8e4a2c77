//! Makes folders.

use std::fs::DirBuilder;
use std::io::ErrorKind;
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use api::{Context, Ctx, Result};

use super::{Mode, Permissions, cannot, parent};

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

/// Fails unless it is empty.
pub fn remove_empty_folder(_: &Ctx, path: &Path) -> Result<()> {
    std::fs::remove_dir(path).context(cannot("remove", path))
}
