//! Functions that say what is at a path.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs::Metadata;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};

use api::{Context, Error, Probe, Result, function};
use host::file::{self, FilePath, Mode, Node, group_name, user_name};
use nix::unistd::AccessFlags;
use pattern::glob;
use value::{Map, Value, map};

use super::{absolute, status_of};

/// Says whether a path is a regular file, or a symlink to one.
#[function("file.file_exists")]
pub(super) fn file_exists(_: &Probe, path: FilePath) -> Result<bool> {
    Ok(path.is_file())
}

/// Says whether a path is a folder, or a symlink to one.
#[function("file.directory_exists")]
pub(super) fn directory_exists(_: &Probe, path: FilePath) -> Result<bool> {
    Ok(path.is_dir())
}

/// Says whether any path matches a glob.
#[function("file.path_exists_glob")]
pub(super) fn path_exists_glob(_: &Probe, path: FilePath) -> Result<bool> {
    Ok(!glob::expand(path.as_str()).is_empty())
}

/// Says whether a path is a symlink.
#[function("file.is_link", inert("nostat"))]
pub(super) fn is_link(_: &Probe, path: FilePath) -> Result<bool> {
    Ok(path.is_symlink())
}

/// Says whether a file has more than one name.
#[function("file.is_hardlink")]
pub(super) fn is_hardlink(_: &Probe, path: FilePath) -> Result<bool> {
    Ok(file::lookup(absolute(&path)?)?.is_some_and(|status| status.nlink() > 1))
}

/// Says whether a path is a character device.
#[function("file.is_chrdev")]
pub(super) fn is_chrdev(_: &Probe, name: FilePath) -> Result<bool> {
    Ok(matches!(node_at(&name), Some(Node::Character { .. })))
}

/// Says whether a path is a block device.
#[function("file.is_blkdev")]
pub(super) fn is_blkdev(_: &Probe, name: FilePath) -> Result<bool> {
    Ok(matches!(node_at(&name), Some(Node::Block { .. })))
}

/// Says whether a path is a named pipe.
#[function("file.is_fifo")]
pub(super) fn is_fifo(_: &Probe, name: FilePath) -> Result<bool> {
    Ok(node_at(&name) == Some(Node::Fifo))
}

/// Returns a device's major and minor numbers, or two zeros for anything else.
#[function("file.get_devmm")]
pub(super) fn get_devmm(_: &Probe, name: FilePath) -> Result<Value> {
    Ok(Value::tuple(match node_at(&name) {
        Some(Node::Character { major, minor } | Node::Block { major, minor }) => [major, minor],
        _ => [0, 0],
    }))
}

fn node_at(path: &Path) -> Option<Node> {
    Node::of(&path.metadata().ok()?)
}

/// Says whether a path exists (`f`), or may be read (`r`), written (`w`) or run (`x`).
#[function("file.access")]
pub(super) fn access(_: &Probe, path: FilePath, mode: String) -> Result<bool> {
    let flags = match &*mode {
        "f" | "0" => AccessFlags::F_OK,
        "r" | "4" => AccessFlags::R_OK,
        "w" | "2" => AccessFlags::W_OK,
        "x" | "1" => AccessFlags::X_OK,
        _ => return Err(Error::invocation("Invalid mode specified.")),
    };
    Ok(nix::unistd::access(absolute(&path)?, flags).is_ok())
}

/// Returns a path's type, owner, mode, size and times, and with `hash_type` its digest.
#[function("file.stats")]
pub(super) fn stats(
    _: &Probe,
    path: FilePath,
    hash_type: Option<digest::HashType>,
    #[default(true)] follow_symlinks: bool,
) -> Result<Map> {
    let status = status_of(&path, follow_symlinks)?;
    let [atime, mtime, ctime] = times(&status);
    let mut stats = map! {
        "inode" => status.ino(),
        "uid" => status.uid(),
        "gid" => status.gid(),
        "group" => group_name(status.gid()),
        "user" => user_name(status.uid()),
        "atime" => atime,
        "mtime" => mtime,
        "ctime" => ctime,
        "size" => status.len(),
        "mode" => Mode::of(&status),
    };
    if let Some(kind) = hash_type {
        stats.insert("sum", kind.hex_of_file(&path).context(file::cannot("read", &path))?);
    }
    stats.insert("type", type_name(&status));
    let target =
        if follow_symlinks { file::real_path(&path) } else { std::path::absolute(&*path)? };
    stats.insert("target", file::normalize(&target));
    Ok(stats)
}

fn type_name(status: &Metadata) -> &'static str {
    match status.file_type() {
        kind if kind.is_dir() => "dir",
        kind if kind.is_symlink() => "link",
        kind if kind.is_char_device() => "char",
        kind if kind.is_block_device() => "block",
        kind if kind.is_fifo() => "pipe",
        kind if kind.is_socket() => "socket",
        _ => "file",
    }
}

/// Of access, modification and change, in seconds.
fn times(status: &Metadata) -> [f64; 3] {
    let pairs = [
        (status.atime(), status.atime_nsec()),
        (status.mtime(), status.mtime_nsec()),
        (status.ctime(), status.ctime_nsec()),
    ];
    pairs.map(|(seconds, nanoseconds)| seconds as f64 + nanoseconds as f64 * 1e-9)
}

/// Returns the raw status of a path itself, or nothing if it does not exist.
#[function("file.lstat")]
pub(super) fn lstat(_: &Probe, path: FilePath) -> Result<Map> {
    let Some(status) = file::lookup(absolute(&path)?)? else { return Ok(Map::new()) };
    let [atime, mtime, ctime] = times(&status);
    Ok(map! {
        "st_atime" => atime,
        "st_ctime" => ctime,
        "st_gid" => status.gid(),
        "st_mode" => status.mode(),
        "st_mtime" => mtime,
        "st_nlink" => status.nlink(),
        "st_size" => status.len(),
        "st_uid" => status.uid(),
    })
}

/// Returns the sizes and limits of the file system that holds a path.
#[function("file.statvfs")]
pub(super) fn statvfs(_: &Probe, path: FilePath) -> Result<Map> {
    let system =
        nix::sys::statvfs::statvfs(absolute(&path)?).context(file::cannot("examine", &path))?;
    Ok(map! {
        "f_bavail" => system.blocks_available(),
        "f_bfree" => system.blocks_free(),
        "f_blocks" => system.blocks(),
        "f_bsize" => system.block_size(),
        "f_favail" => system.files_available(),
        "f_ffree" => system.files_free(),
        "f_files" => system.files(),
        "f_flag" => system.flags().bits(),
        "f_frsize" => system.fragment_size(),
        "f_namemax" => system.name_max(),
    })
}

/// Returns what a symlink points at, or with `canonicalize` where that finally leads.
#[function("file.readlink")]
pub(super) fn readlink(_: &Probe, path: FilePath, canonicalize: bool) -> Result<PathBuf> {
    let not_a_link = |_| Error::invocation(format!("A valid link was not specified: {path}"));
    let target = absolute(&path)?.read_link().map_err(not_a_link)?;
    Ok(if canonicalize { file::real_path(&path) } else { target })
}

/// Returns the names in a folder, after `.` and `..`.
#[function("file.readdir")]
pub(super) fn readdir(_: &Probe, path: FilePath) -> Result<Vec<String>> {
    if !absolute(&path)?.is_dir() {
        return Err(Error::invocation(format!("A valid directory was not specified: {path}")));
    }
    let mut names = vec![".".into(), "..".into()];
    for entry in path.read_dir().context(file::cannot("list", &path))? {
        names.push(entry?.file_name().to_string_lossy().into());
    }
    Ok(names)
}

/// Returns the size in bytes of a file, or of all files under a folder.
#[function("file.diskusage")]
pub(super) fn diskusage(_: &Probe, path: FilePath) -> Result<u64> {
    if !path.is_dir() {
        return Ok(path.metadata().map_or(0, |status| status.len()));
    }
    let (entries, mut seen) = (file::walk(&path, None)?, HashSet::new());
    let statuses = entries.iter().filter_map(|entry| entry.path.metadata().ok());
    Ok(statuses
        .filter(|it| !it.is_dir() && seen.insert((it.dev(), it.ino())))
        .map(|it| it.len())
        .sum())
}

/// Returns each open file with the processes that hold it, or with `by_pid` the other way round.
#[function("file.open_files")]
pub(super) fn open_files(_: &Probe, by_pid: bool) -> Result<Value> {
    let mut holders = BTreeMap::<PathBuf, BTreeSet<u32>>::new();
    let mut held = BTreeMap::<u32, BTreeSet<PathBuf>>::new();
    for process in Path::new("/proc").read_dir()?.flatten() {
        let Ok(pid) = process.file_name().to_string_lossy().parse() else { continue };
        let descriptors = process.path().join("fd").read_dir().into_iter().flatten().flatten();
        let links = descriptors.map(|entry| entry.path()).chain([process.path().join("exe")]);
        let files: BTreeSet<_> = links.filter_map(|link| link.canonicalize().ok()).collect();
        files.iter().for_each(|file| _ = holders.entry(file.clone()).or_default().insert(pid));
        held.insert(pid, files);
    }
    Ok(if by_pid { held.into() } else { holders.into() })
}
