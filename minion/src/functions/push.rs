//! `cp.push`: uploading files to a master that has `file_recv` switched on.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Component, Path, PathBuf};

use api::{Context, Ctx, Module, Result, function};

use super::master;

pub const MODULE: Module = Module::new("cp", &[PUSH, PUSH_DIR]);

const CHUNK: u64 = 256 << 10;

/// Uploads a file to `minions/<id>/files` in the master's cache, under its own path or else
/// `upload_path`. With `keep_symlinks` that is the link's path and not its target's.
#[function("cp.push")]
fn push(
    cx: &Ctx,
    path: PathBuf,
    keep_symlinks: bool,
    upload_path: Option<PathBuf>,
    remove_source: bool,
) -> Result<bool> {
    if !(is_plain(&path) && path.is_file()) {
        return refuse(&path, "it is not the absolute path of a file");
    }
    let path = if keep_symlinks { path } else { path.canonicalize()? };
    let uploaded = upload(cx, &path, upload_path.as_deref().unwrap_or(&path))?;
    if uploaded && remove_source {
        fs::remove_file(&path).context(|| format!("Cannot remove {}", path.display()))?;
    }
    Ok(uploaded)
}

/// Uploads the files under a folder, or those of them whose names match `glob`.
#[function("cp.push_dir")]
fn push_dir(
    cx: &Ctx,
    path: PathBuf,
    glob: Option<String>,
    upload_path: Option<PathBuf>,
) -> Result<bool> {
    if !(is_plain(&path) && path.is_dir()) {
        return push(cx, path, false, upload_path, false);
    }
    let (root, mut files) = (path.canonicalize()?, Vec::new());
    collect_files(&root, &mut files).context(|| format!("Cannot list {}", root.display()))?;
    let name = |file: &Path| file.file_name().unwrap_or_default().to_string_lossy().into_owned();
    files.retain(|file| glob.as_ref().is_none_or(|glob| pattern::glob::matches(glob, &name(file))));
    for file in &files {
        if !upload(
            cx,
            file,
            &upload_path.as_ref().unwrap_or(&root).join(file.strip_prefix(&root)?),
        )? {
            return Ok(false);
        }
    }
    Ok(!files.is_empty())
}

fn collect_files(folder: &Path, files: &mut Vec<PathBuf>) -> std::io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            collect_files(&entry.path(), files)?;
        } else if entry.path().is_file() {
            files.push(entry.path());
        }
    }
    Ok(())
}

fn climbs(path: &Path) -> bool {
    path.components().any(|part| part == Component::ParentDir)
}

fn is_plain(path: &Path) -> bool {
    path.is_absolute() && !climbs(path)
}

fn refuse(path: &Path, why: &str) -> Result<bool> {
    tracing::error!("{} was not pushed: {why}", path.display());
    Ok(false)
}

fn upload(cx: &Ctx, path: &Path, destination: &Path) -> Result<bool> {
    if climbs(destination) {
        return refuse(path, "upload_path holds '..'");
    }
    let parts = destination.components().filter(|part| matches!(part, Component::Normal(_)));
    let parts: Vec<String> = parts.map(|part| part.as_os_str().to_string_lossy().into()).collect();
    let file = File::open(path).context(|| format!("Cannot read {}", path.display()))?;
    let (size, mut offset) = (file.metadata()?.len(), 0);
    loop {
        let mut chunk = Vec::new();
        (&file).take(CHUNK).read_to_end(&mut chunk)?;
        if !master(cx)?.push(&parts, offset, size, &chunk)? {
            return refuse(
                path,
                "the master needs file_recv, and a file_recv_max_size that allows it",
            );
        }
        if (chunk.len() as u64) < CHUNK {
            return Ok(true);
        }
        offset += CHUNK;
    }
}
