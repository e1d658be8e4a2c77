//! Where a file's content comes from: `salt://`, a local path, `file://` or HTTP(S).
//!
//! Fetching takes only a [`Probe`], since it writes nowhere but in the cache.

mod checksum;
mod download;

use std::path::{Path, PathBuf};

use api::{Probe, Result, SaltUrl, bail};
pub use checksum::{Checksum, HashSearch};
pub use download::cache_path;
use value::Value;

use crate::http::Request;
use crate::url::{Url, redact};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Source<'a> {
    Salt { path: &'a str, saltenv: &'a str },
    Local(&'a Path),
    Remote { url: &'a str, saltenv: &'a str },
}

/// How a remote source is fetched. The default downloads it afresh.
#[derive(Clone, Copy, Default)]
pub struct Download<'a> {
    /// A cached copy that matches is used, and a download that does not is refused.
    pub checksum: Option<&'a Checksum>,
    /// Any cached copy will do.
    pub reuse: bool,
    /// Asks the server whether the cached copy is still current.
    pub use_etag: bool,
    /// Accepts any certificate.
    pub insecure: bool,
}

impl<'a> Source<'a> {
    /// `saltenv` applies unless the URL names its own.
    pub fn parse(source: &'a str, saltenv: &'a str) -> Result<Self> {
        if let Some(url) = SaltUrl::parse(source) {
            return Ok(Self::Salt { path: url.path, saltenv: url.saltenv.unwrap_or(saltenv) });
        }
        match Url::parse(source) {
            None => Ok(Self::Local(Path::new(source))),
            Some(url) if url.scheme == "file" => Ok(Self::Local(Path::new(&source[7..]))),
            Some(url) if url.is_http() => Ok(Self::Remote { url: source, saltenv }),
            Some(url) => bail!("Sylvite does not support {}:// sources", url.scheme),
        }
    }

    pub fn is_remote(&self) -> bool {
        matches!(self, Self::Remote { .. })
    }

    /// Makes it readable on this host; `None` when it does not exist. Never change the result.
    pub fn fetch(&self, cx: &Probe, how: Download<'_>) -> Result<Option<PathBuf>> {
        match *self {
            Self::Salt { path, saltenv } => Ok(cx.files().fetch(saltenv, path)?.map(|it| it.path)),
            Self::Local(path) if !path.is_absolute() => {
                bail!("Path '{}' is not absolute", path.display())
            }
            Self::Local(path) => Ok(path.exists().then(|| path.into())),
            Self::Remote { url, saltenv } => download::fetch(cx, url, saltenv, how).map(Some),
        }
    }

    /// Like [`fetch`](Self::fetch), where a missing file is an error.
    pub fn require(&self, cx: &Probe, how: Download<'_>) -> Result<PathBuf> {
        match (self.fetch(cx, how)?, self) {
            (Some(path), _) => Ok(path),
            (None, Self::Salt { path, saltenv }) => {
                bail!("Source file salt://{path} not found in saltenv '{saltenv}'")
            }
            (None, Self::Local(path)) => {
                bail!("Local file source {} does not exist", path.display())
            }
            (None, Self::Remote { url, .. }) => bail!("Source file '{}' not found", redact(url)),
        }
    }

    /// Its permission bits where it is kept. A web server tells none.
    pub fn mode(&self, cx: &Probe) -> Result<Option<u32>> {
        match *self {
            Self::Salt { path, saltenv } => {
                Ok(cx.files().mode(saltenv, path)?.map(|it| it & 0o7777))
            }
            Self::Local(path) => Ok(Some(crate::file::Mode::of(&crate::file::status(path)?).0)),
            Self::Remote { .. } => Ok(None),
        }
    }

    /// Removes the downloaded copy of a remote source, and says whether there was one.
    pub fn evict(&self, cx: &Probe) -> Result<bool> {
        match *self {
            Self::Remote { url, saltenv } => download::evict(cx, url, saltenv),
            _ => Ok(false),
        }
    }

    fn exists(&self, cx: &Probe) -> Result<bool> {
        Ok(match *self {
            Self::Salt { path, saltenv } => cx.files().fetch(saltenv, path)?.is_some(),
            Self::Local(path) => path.is_absolute() && path.exists(),
            Self::Remote { url, .. } => {
                let request = Request { method: "HEAD", url, ..Request::default() };
                request.send(cx).is_ok_and(|response| response.failure().is_none())
            }
        })
    }
}

/// The source to use, with its hash if it has its own. From a list it is the first that exists;
/// the items are URLs, or maps from a URL to its hash.
pub fn choose(cx: &Probe, sources: &Value, saltenv: &str) -> Result<(String, Option<String>)> {
    let Some(candidates) = sources.as_list() else { return Ok((sources.to()?, None)) };
    for candidate in candidates {
        let (source, hash): (String, _) = match candidate.as_map().and_then(|it| it.get_index(0)) {
            Some((source, hash)) => (source.to()?, hash.to()?),
            None => (candidate.to()?, None),
        };
        if Source::parse(&source, saltenv)?.exists(cx)? {
            return Ok((source, hash));
        }
    }
    let tried: Vec<_> = candidates.iter().filter_map(Value::as_str).map(redact).collect();
    bail!("none of the specified sources were found: {}", tried.join(", "))
}
