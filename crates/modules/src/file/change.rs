//! Functions that make, move, copy, link and remove.

use std::path::Path;
use std::time::Duration;

use api::{Ctx, Error, Result, bail, function};
use host::file::{self, FilePath, Mode, Node, Permissions};
use value::{Map, Value, list, map};

use super::absolute;

/// Makes a folder, and any that are missing above it.
#[function("file.mkdir")]
pub(super) fn mkdir(
    cx: &Ctx,
    dir_path: FilePath,
    #[default] user: Value,
    #[default] group: Value,
    mode: Option<Mode>,
) -> Result<bool> {
    let permissions = Permissions::owned_by(cx, &user, &group)?.with_mode(mode);
    file::make_folders(cx, &file::normalize(&dir_path), &permissions).map(|()| true)
}

/// Makes the folders above a file. To make a folder itself, end its path with a slash.
#[function("file.makedirs")]
pub(super) fn makedirs(
    cx: &Ctx,
    path: FilePath,
    #[default] user: Value,
    #[default] group: Value,
    mode: Option<Mode>,
) -> Result<Option<String>> {
    let folder =
        file::normalize(if path.as_str().ends_with('/') { &path } else { file::parent(&path) });
    let shown = folder.display();
    Ok(match folder.metadata() {
        Ok(status) if status.is_dir() => Some(format!("Directory '{shown}' already exists")),
        Ok(_) => Some(format!("The path '{shown}' already exists and is not a directory")),
        Err(_) => mkdir(cx, FilePath::new(shown.to_string()), user, group, mode).map(|_| None)?,
    })
}

/// Makes a folder and those above it, with mode 0755 unless another is given.
#[function("file.makedirs_perms")]
pub(super) fn makedirs_perms(
    cx: &Ctx,
    name: FilePath,
    #[default] user: Value,
    #[default] group: Value,
    #[default("0755")] mode: Option<Mode>,
) -> Result<()> {
    mkdir(cx, name, user, group, mode).map(drop)
}

/// Removes a file, a link or a whole folder, and says whether it was there.
#[function("file.remove", open, inert("force"))]
pub(super) fn remove(cx: &Ctx, path: FilePath) -> Result<bool> {
    file::remove(cx, absolute(&path)?)
}

/// Removes an empty folder, and with `recurse` first the empty ones below it. `older_than` spares
/// those that changed within that many days.
#[function("file.rmdir")]
pub(super) fn rmdir(
    cx: &Ctx,
    path: FilePath,
    recurse: bool,
    verbose: bool,
    older_than: Option<u32>,
) -> Result<Value> {
    if !absolute(&path)?.is_dir() {
        return Err(Error::invocation(format!("A valid directory was not specified: {path}")));
    }
    let pruning = file::Pruning::plan(&path, recurse, older_than)?;
    pruning.apply(cx)?;
    let result = pruning.blocked.is_empty() && (recurse || !pruning.empty.is_empty());
    let error = |path: &std::path::PathBuf| {
        list![path, format!("[Errno 39] Directory not empty: '{}'", path.display())]
    };
    let errors: Value = pruning.blocked.iter().map(error).collect();
    Ok(match verbose {
        true => map! { "deleted" => pruning.empty, "errors" => errors, "result" => result }.into(),
        false => result.into(),
    })
}

/// Renames a file or folder within its file system.
#[function("file.rename")]
pub(super) fn rename(cx: &Ctx, src: FilePath, dst: FilePath) -> Result<bool> {
    file::rename(cx, absolute(&src)?, &dst).map(|()| true)
}

/// Moves a file or folder, into `dst` if that is a folder, and across file systems too.
#[function("file.move")]
pub(super) fn relocate(
    cx: &Ctx,
    src: FilePath,
    dst: FilePath,
    disallow_copy_and_unlink: bool,
) -> Result<Value> {
    if disallow_copy_and_unlink {
        return rename(cx, src, dst).map(Value::from);
    }
    let inside = absolute(&src)?.file_name().filter(|_| dst.is_dir()).map(|name| dst.join(name));
    if let Some(inside) = inside.as_ref().filter(|path| file::occupied(path)) {
        bail!("Unable to move '{src}' to '{dst}': '{}' already exists", inside.display());
    }
    file::relocate(cx, &src, inside.as_deref().unwrap_or(absolute(&dst)?))?;
    Ok(map! { "result" => true, "comment" => format!("'{src}' moved to '{dst}'") }.into())
}

/// Copies a file with its owner and mode, or with `recurse` a folder. `remove_existing` first
/// removes the folder that it is copied to.
#[function("file.copy")]
pub(super) fn copy(
    cx: &Ctx,
    src: FilePath,
    dst: FilePath,
    recurse: bool,
    remove_existing: bool,
) -> Result<bool> {
    if !absolute(&src)?.exists() {
        bail!("No such file or directory '{src}'");
    }
    let (from, to) = (file::real_path(&src), file::real_path(&dst));
    if to.starts_with(&from) || remove_existing && from.starts_with(&to) {
        bail!("Could not copy '{src}' to '{dst}': one is the other, or lies inside it");
    }
    match (from.is_dir(), to.is_dir()) {
        (false, false) => file::copy_file(cx, &from, &to)?,
        _ if !recurse => {
            return Err(Error::invocation(
                "Cannot copy overwriting a directory without recurse flag set to true!",
            ));
        }
        (false, true) => file::copy_file(cx, &from, &to.join(file::base_name(src.as_str())))?,
        (true, _) => {
            if remove_existing {
                file::remove(cx, &to)?;
            }
            file::make_parents(cx, &to, &Permissions::default())?;
            file::copy_tree(cx, &from, &to)?;
        }
    }
    Ok(true)
}

/// Makes `path` a symlink to `src`. With `force` or `atomic` it replaces a file or link.
#[function("file.symlink", inert("follow_symlinks"))]
pub(super) fn symlink(
    cx: &Ctx,
    src: String,
    path: FilePath,
    force: bool,
    atomic: bool,
) -> Result<bool> {
    let target = Path::new(&src);
    match absolute(&path)?.read_link() {
        Ok(present) if file::normalize(&present) == file::normalize(target) => {}
        _ if force || atomic => file::symlink_over(cx, target, &path)?,
        Ok(_) => bail!("Found existing symlink: {path}"),
        Err(_) if path.exists() => bail!("Existing path is not a symlink: {path}"),
        Err(_) => file::symlink(cx, target, &path)?,
    }
    Ok(true)
}

/// Makes `path` a hard link to `src`.
#[function("file.link")]
pub(super) fn link(cx: &Ctx, src: FilePath, path: FilePath) -> Result<bool> {
    file::hard_link(cx, absolute(&src)?, &path).map(|()| true)
}

/// Creates a file if it is missing, and sets its times to those given or to now.
#[function("file.touch")]
pub(super) fn touch(
    cx: &Ctx,
    name: FilePath,
    atime: Option<Duration>,
    mtime: Option<Duration>,
) -> Result<bool> {
    file::touch(cx, &name, atime, mtime).map(|()| true)
}

/// Cuts or extends a file to a length.
#[function("file.truncate")]
pub(super) fn truncate(cx: &Ctx, path: FilePath, length: u64) -> Result<()> {
    file::truncate(cx, &path, length)
}

/// Writes over a file's bytes from `offset` on, and returns how many it wrote.
#[function("file.seek_write")]
pub(super) fn seek_write(cx: &Ctx, path: FilePath, data: Value, offset: u64) -> Result<usize> {
    let bytes = data.as_bytes().map_or_else(|| data.to_string().into_bytes(), Vec::from);
    file::write_at(cx, &path, &bytes, offset).map(|()| bytes.len())
}

#[derive(api::Args)]
pub(super) struct NodePermissions {
    #[default]
    user: Value,
    #[default]
    group: Value,
    mode: Option<Mode>,
}

/// Makes a character device (`c`), a block device (`b`) or a named pipe (`p`).
#[function("file.mknod")]
pub(super) fn mknod(
    cx: &Ctx,
    name: FilePath,
    ntype: String,
    #[default(0)] major: u64,
    #[default(0)] minor: u64,
    #[flatten] mut given: NodePermissions,
) -> Result<Map> {
    let node = Node::named(&ntype, major, minor)?;
    given.mode.get_or_insert(Mode(0o600));
    file::make_parents(cx, &name, &Permissions::owned_by(cx, &given.user, &given.group)?)?;
    make_node(cx, &name, node, given)
}

/// Makes a character device.
#[function("file.mknod_chrdev")]
pub(super) fn mknod_chrdev(
    cx: &Ctx,
    name: FilePath,
    major: u64,
    minor: u64,
    #[flatten] given: NodePermissions,
) -> Result<Map> {
    make_node(cx, &name, Node::Character { major, minor }, given)
}

/// Makes a block device.
#[function("file.mknod_blkdev")]
pub(super) fn mknod_blkdev(
    cx: &Ctx,
    name: FilePath,
    major: u64,
    minor: u64,
    #[flatten] given: NodePermissions,
) -> Result<Map> {
    make_node(cx, &name, Node::Block { major, minor }, given)
}

/// Makes a named pipe.
#[function("file.mknod_fifo")]
pub(super) fn mknod_fifo(
    cx: &Ctx,
    name: FilePath,
    #[flatten] given: NodePermissions,
) -> Result<Map> {
    make_node(cx, &name, Node::Fifo, given)
}

fn make_node(cx: &Ctx, name: &FilePath, node: Node, given: NodePermissions) -> Result<Map> {
    let permissions = Permissions::owned_by(cx, &given.user, &given.group)?;
    let outcome = if file::occupied(name) {
        api::Outcome::failure(format!("File {name} exists and cannot be overwritten"))
    } else {
        file::make_node(cx, name, node)?;
        permissions.with_mode(given.mode.or(Some(Mode(0o660)))).apply(cx, name, false)?;
        api::Outcome::success("")
            .with_changes(map! { "new" => format!("{} {name} created.", node.title()) })
    };
    Ok(outcome.into_map(name.into()))
}
