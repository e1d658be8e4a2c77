//! The cache of downloaded files, which is laid out as Salt's is.

use std::fs::DirBuilder;
use std::io::{self, BufReader, Seek};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use api::{Context, Probe, Result, bail};
use digest::HashType;
use sys::atomic::{self, Staged};

use super::Download;
use crate::http::{Request, Response};
use crate::url::{Url, redact};

const NOT_MODIFIED: u16 = 304;

/// Where the download of `url` is kept, whether or not it is there now.
pub fn cache_path(cx: &Probe, url: &str, saltenv: &str) -> Result<PathBuf> {
    // Leaves room for `.etag` in a file name.
    const LONGEST: usize = 250;
    let parts = Url::parse(url).context(|| format!("'{url}' is not a URL"))?;
    let mut name = parts.path.trim_start_matches('/').to_owned();
    name.extend(parts.query.into_iter().flat_map(|query| ["-", query]));
    if name.len() > LONGEST || name.split('/').any(|part| matches!(part, "" | "." | "..")) {
        name = HashType::Sha256.hex(name.as_bytes());
    }
    let folder = format!("{saltenv}/{}", parts.host.replace(':', ""));
    if folder.split('/').any(|part| matches!(part, "" | "..")) {
        bail!("Cannot cache {} in saltenv '{saltenv}'", redact(url));
    }
    Ok(cx.config().common.cachedir.join("extrn_files").join(folder).join(name))
}

pub(super) fn fetch(cx: &Probe, url: &str, saltenv: &str, how: Download<'_>) -> Result<PathBuf> {
    let path = cache_path(cx, url, saltenv)?;
    let cached = path.is_file();
    let current = match how.checksum {
        Some(checksum) => cached && checksum.matches(&path)?,
        None => cached && how.reuse && !how.use_etag,
    };
    if current {
        return Ok(path);
    }
    let mut request = Request { url, insecure: how.insecure, ..Request::default() };
    if how.use_etag && cached && how.checksum.is_none() {
        let etag = std::fs::read_to_string(etag_path(&path)).ok();
        request.headers.extend(etag.map(|etag| ("If-None-Match".into(), etag.trim().into())));
    }
    let failed = || format!("Failed to cache {}", redact(url));
    let response = request.send(cx).context(failed)?;
    match response.failure() {
        Some(_) if response.status == NOT_MODIFIED && cached => {}
        Some(failure) => bail!("{}: {failure}", failed()),
        None => store(response, url, &path, how).context(failed)?,
    }
    Ok(path)
}

pub(super) fn evict(cx: &Probe, url: &str, saltenv: &str) -> Result<bool> {
    let path = cache_path(cx, url, saltenv)?;
    crate::file::unlink(&etag_path(&path))?;
    crate::file::unlink(&path)
}

fn store(mut response: Response, url: &str, path: &Path, how: Download<'_>) -> Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(crate::file::parent(path))?;
    let mut staged = Staged::new(path, 0o644)?;
    io::copy(&mut BufReader::with_capacity(1 << 16, &mut response.body), staged.file())?;
    if let Some(checksum) = how.checksum {
        staged.file().rewind()?;
        checksum.verify(staged.file(), url)?;
    }
    crate::file::unlink(&etag_path(path))?;
    staged.commit()?;
    if let Some(etag) = response.header("etag").filter(|_| how.use_etag) {
        atomic::write(&etag_path(path), etag.as_bytes(), 0o644)?;
    }
    Ok(())
}

fn etag_path(path: &Path) -> PathBuf {
    crate::file::with_suffix(path, ".etag")
}
