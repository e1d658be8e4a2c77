//! Turns a state's `source` into content: chooses, fetches, checks and renders it.

use std::path::{Path, PathBuf};

use api::{Args, Probe, Result, Template, bail};
use host::file::{self, Content, Mode};
use host::source::{self, Checksum, Download, HashSearch, Source};
use host::url::redact;
use value::{Map, Value};

use super::args::Switchable;

/// How a source is checked.
#[derive(Args, Clone)]
#[args(
    unsupported("signature", "source_hash_sig", "signed_by_any", "signed_by_all"),
    inert("keyring", "gnupghome", "sig_backend")
)]
pub struct Verification {
    /// A digest, `type=digest`, or the path or URL of a file that lists digests.
    #[default]
    pub source_hash: Switchable,
    /// The name to look for in that list.
    pub source_hash_name: Option<String>,
    /// Takes a download without a digest, and from then on its cached copy.
    pub skip_verify: bool,
    /// Asks the web server whether the cached copy is current, in place of a digest.
    pub use_etag: bool,
    /// Whether the web server's certificate is checked.
    pub verify_ssl: Option<bool>,
}

/// The one source that a state uses.
pub struct Origin {
    pub url: String,
    pub checksum: Option<Checksum>,
    saltenv: String,
    reuse: bool,
    use_etag: bool,
    insecure: bool,
}

impl Origin {
    /// `destination` is a name that a list of digests may know the file by.
    pub fn choose(
        cx: &Probe,
        sources: &Value,
        checks: &Verification,
        destination: &str,
    ) -> Result<Self> {
        let (url, own_hash) = source::choose(cx, sources, cx.saltenv())?;
        let source = Source::parse(&url, cx.saltenv())?;
        let insecure = checks.verify_ssl == Some(false);
        let hash = own_hash.as_deref().or(checks.source_hash.get());
        // The file server vouches for its own files.
        let hash = hash.filter(|_| !checks.skip_verify && !matches!(source, Source::Salt { .. }));
        if source.is_remote() && hash.is_none() && !checks.skip_verify && !checks.use_etag {
            bail!(
                "Unable to verify upstream hash of source file {}, please set source_hash or set \
                 skip_verify to True",
                redact(&url)
            );
        }
        let search =
            HashSearch { hash_name: checks.source_hash_name.as_deref(), destination, source: &url };
        let checksum =
            hash.map(|hash| Checksum::resolve(cx, hash, search, insecure)).transpose()?;
        let (saltenv, reuse, use_etag) = (cx.saltenv().into(), checks.skip_verify, checks.use_etag);
        Ok(Self { url, checksum, saltenv, reuse, use_etag, insecure })
    }

    /// One that needs no digest, and is downloaded afresh.
    pub fn unchecked(url: String, saltenv: &str) -> Self {
        let saltenv = saltenv.into();
        Self { url, checksum: None, saltenv, reuse: false, use_etag: false, insecure: false }
    }

    pub fn source(&self) -> Result<Source<'_>> {
        Source::parse(&self.url, &self.saltenv)
    }

    /// Where it can be read, once it has passed its check.
    pub fn fetch(&self, cx: &Probe) -> Result<PathBuf> {
        let Self { reuse, use_etag, insecure, .. } = *self;
        let (source, checksum) = (self.source()?, self.checksum.as_ref());
        let path = source.require(cx, Download { checksum, reuse, use_etag, insecure })?;
        if let Some(checksum) = checksum.filter(|_| !source.is_remote()) {
            checksum.verify_file(&path, &self.url)?;
        }
        Ok(path)
    }

    pub fn mode(&self, cx: &Probe) -> Result<Option<Mode>> {
        Ok(self.source()?.mode(cx)?.map(Mode))
    }

    /// Whether a download would only repeat what is at `path`.
    pub fn is_known_to_be_in(&self, path: &Path) -> Result<bool> {
        match &self.checksum {
            Some(checksum) if self.source()?.is_remote() && path.is_file() => {
                checksum.matches(path)
            }
            _ => Ok(false),
        }
    }

    /// Its content, through a template engine if one is named. Binary data is never a template.
    pub fn content(
        &self,
        cx: &Probe,
        engine: Option<&str>,
        variables: impl FnOnce() -> Map,
    ) -> Result<Content> {
        let path = self.fetch(cx)?;
        let Some(engine) = engine else { return Ok(Content::File(path)) };
        let source = file::read(&path)?;
        if file::looks_binary(&source) && str::from_utf8(&source).is_err() {
            return Ok(Content::Bytes(source));
        }
        let shown = redact(&self.url);
        let name = match self.source()? {
            Source::Salt { path, .. } => path,
            _ => &shown,
        };
        let (source, path, saltenv) = (&source[..], Some(&*path), cx.saltenv());
        let template =
            Template { source, name, path, saltenv, context: variables(), ..Template::default() };
        Ok(Content::Bytes(cx.render_text(engine, &template)?.into()))
    }

    /// Unless `keep`, the download goes from the cache when the result is dropped.
    pub fn into_lease(self, cx: &Probe, keep: bool) -> Lease {
        Lease((!keep).then(|| (cx.clone(), self)))
    }
}

/// Holds a download in the cache for as long as a plan needs it.
#[derive(Default)]
pub struct Lease(Option<(Probe, Origin)>);

impl Drop for Lease {
    fn drop(&mut self) {
        if let Some((cx, origin)) = &self.0
            && let Err(error) = origin.source().and_then(|source| source.evict(cx))
        {
            tracing::warn!("{error}");
        }
    }
}
