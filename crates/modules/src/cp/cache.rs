//! Copies in the minion's cache. Filling it counts as looking, not as a change.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::PathBuf;

use api::{Context, Probe, Result, function};
use fileserver::RelativePath;
use host::source::{Checksum, Download, Source};
use value::{OneOrMany, Value};

use super::{environment, folder, source};

/// Where the copy of a source is kept, whether or not it is there.
fn place(cx: &Probe, source: Source<'_>) -> Result<PathBuf> {
    match source {
        Source::Salt { path, saltenv } => under(cx, &format!("files/{saltenv}"), path),
        Source::Local(path) => under(cx, "localfiles", &path.to_string_lossy()),
        Source::Remote { url, saltenv } => host::source::cache_path(cx, url, saltenv),
    }
}

fn under(cx: &Probe, folder: &str, path: &str) -> Result<PathBuf> {
    let relative = |path: &str| {
        RelativePath::new(path.trim_start_matches('/'))
            .context(|| format!("'{path}' leads out of the cache"))
    };
    Ok(relative(path)?.under(&relative(folder)?.under(&cx.config().common.cachedir)))
}

/// A masterless minion reads its roots in place, so the copy is made only when someone asks for one.
fn cached(cx: &Probe, source: Source<'_>, how: Download<'_>) -> Result<Option<PathBuf>> {
    let Some(file) = source.fetch(cx, how)? else { return Ok(None) };
    let copy = place(cx, source)?;
    if copy != file {
        let write = || {
            fs::create_dir_all(copy.parent().unwrap_or(&copy))?;
            sys::atomic::write_from(&copy, &mut File::open(&file)?, 0o600)
        };
        write().context(|| format!("Cannot copy {} to {}", file.display(), copy.display()))?;
    }
    Ok(Some(copy))
}

/// Fetches a file into the cache and returns its path there, or `False` if there is no such file.
#[function("cp.cache_file")]
pub fn cache_file(
    cx: &Probe,
    path: String,
    saltenv: Option<String>,
    source_hash: Option<String>,
    #[default(true)] verify_ssl: bool,
    use_etag: bool,
) -> Result<Value> {
    let checksum = source_hash.as_deref().map(Checksum::parse).transpose()?;
    let how =
        Download { checksum: checksum.as_ref(), use_etag, insecure: !verify_ssl, reuse: false };
    let file = match source(cx, &path, &saltenv)? {
        local @ Source::Local(_) => local.fetch(cx, how)?,
        other => cached(cx, other, how)?,
    };
    Ok(file.map_or(false.into(), Value::from))
}

/// Like `cp.cache_file` for a list of files, which may be text with commas.
#[function("cp.cache_files")]
pub fn cache_files(cx: &Probe, paths: Value, saltenv: Option<String>) -> Result<Value> {
    let paths: Vec<String> = match paths.as_str() {
        Some(text) => text.split(',').map(String::from).collect(),
        None => paths.to()?,
    };
    paths.into_iter().map(|path| cache_file(cx, path, saltenv.clone(), None, true, false)).collect()
}

/// Fetches a `salt://` folder into the cache and returns the paths there. The patterns are globs,
/// or regular expressions after `E@`.
#[function("cp.cache_dir")]
pub fn cache_dir(
    cx: &Probe,
    path: String,
    saltenv: Option<String>,
    include_empty: bool,
    #[default] include_pat: OneOrMany<String>,
    #[default] exclude_pat: OneOrMany<String>,
) -> Result<Vec<PathBuf>> {
    let (saltenv, prefix) = folder(cx, &path, &saltenv)?;
    let (listing, mut copies) = (cx.files().list(saltenv, &prefix)?, Vec::new());
    for path in &listing.files {
        if pattern::selects(path, &include_pat, &exclude_pat)? {
            copies.extend(cached(cx, Source::Salt { path, saltenv }, Download::default())?);
        }
    }
    for path in listing.empty_dirs.iter().filter(|_| include_empty) {
        let copy = place(cx, Source::Salt { path, saltenv })?;
        fs::create_dir_all(&copy).context(|| format!("Cannot make {}", copy.display()))?;
        copies.push(copy);
    }
    Ok(copies)
}

/// Fetches a whole environment into the cache and returns the paths there.
#[function("cp.cache_master")]
pub fn cache_master(cx: &Probe, saltenv: Option<String>) -> Result<Vec<PathBuf>> {
    cache_dir(cx, "salt://".into(), saltenv, false, OneOrMany::default(), OneOrMany::default())
}

/// Copies a file of this host into the cache and returns its path there.
#[function("cp.cache_local_file")]
pub fn cache_local_file(cx: &Probe, path: PathBuf) -> Result<PathBuf> {
    Ok(cached(cx, Source::Local(&path), Download::default())?.unwrap_or_default())
}

/// Returns where the cache would keep `url`.
#[function("cp.cache_dest")]
pub fn cache_dest(cx: &Probe, url: String, saltenv: Option<String>) -> Result<PathBuf> {
    match source(cx, &url, &saltenv)? {
        Source::Local(path) => Ok(path.into()),
        other => place(cx, other),
    }
}

/// Returns a file's path in the cache, or nothing if it is not there.
#[function("cp.is_cached")]
pub fn is_cached(cx: &Probe, path: String, saltenv: Option<String>) -> Result<PathBuf> {
    let in_roots = Source::Salt { path: &path, saltenv: environment(cx, &saltenv) };
    let places = [place(cx, source(cx, &path, &saltenv)?)?, place(cx, in_roots)?];
    Ok(places.into_iter().find(|place| place.exists()).unwrap_or_default())
}

/// Returns the files in the cache.
#[function("cp.list_minion")]
pub fn list_minion(cx: &Probe, saltenv: Option<String>) -> Result<BTreeSet<PathBuf>> {
    let local = cx.config().common.cachedir.join("localfiles");
    let mut files = BTreeSet::new();
    for folder in
        [under(cx, "files", environment(cx, &saltenv))?, local].iter().filter(|it| it.is_dir())
    {
        let entries = host::file::walk(folder, None)?.into_iter();
        files.extend(entries.filter(|entry| entry.status.is_file()).map(|entry| entry.path));
    }
    Ok(files)
}
