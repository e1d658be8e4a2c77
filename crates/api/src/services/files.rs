//! The files behind `salt://`.

use std::path::PathBuf;

use value::Map;

use super::Absent;
use crate::Result;

/// Everything under a prefix in one environment. Paths are relative to the root, and sorted.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Listing {
    pub files: Vec<String>,
    pub dirs: Vec<String>,
    pub empty_dirs: Vec<String>,
    /// Each link with its target.
    pub symlinks: Vec<(String, String)>,
}

/// A file that can be read on this host.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Fetched {
    /// In the file roots themselves or in the cache: read it, but never change or remove it.
    pub path: PathBuf,
}

/// A file server: local roots, or a master's. Paths are relative and carry no `salt://`.
pub trait Files: Send + Sync {
    fn envs(&self) -> Result<Vec<String>>;

    /// Paths of the files that start with `prefix`, sorted.
    fn list_files(&self, saltenv: &str, prefix: &str) -> Result<Vec<String>> {
        Ok(self.list(saltenv, prefix)?.files)
    }

    fn list(&self, saltenv: &str, prefix: &str) -> Result<Listing>;

    /// Makes the current version of a file readable here. `None` when there is no such file.
    fn fetch(&self, saltenv: &str, path: &str) -> Result<Option<Fetched>>;

    /// A file's permission bits on the server.
    fn mode(&self, saltenv: &str, path: &str) -> Result<Option<u32>>;

    /// The commits that an environment comes from, as [`Commits`](crate::Commits) holds them.
    fn commits(&self, _saltenv: &str) -> Result<Vec<Map>> {
        Ok(Vec::new())
    }

    /// Names the files that will be fetched next, in order, each after its environment. From here
    /// on, a server that is far away may be asked about several at once, and not again about one.
    fn expect(&self, _files: &mut dyn Iterator<Item = (&str, String)>) {}

    /// Says that something has happened that may have changed the server's files.
    fn doubt(&self) {}
}

impl Files for Absent {
    fn envs(&self) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    fn list(&self, _: &str, _: &str) -> Result<Listing> {
        Ok(Listing::default())
    }

    fn fetch(&self, _: &str, _: &str) -> Result<Option<Fetched>> {
        Ok(None)
    }

    fn mode(&self, _: &str, _: &str) -> Result<Option<u32>> {
        Ok(None)
    }
}

/// A `salt://` URL.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct SaltUrl<'a> {
    pub path: &'a str,
    /// From `?saltenv=`.
    pub saltenv: Option<&'a str>,
}

impl<'a> SaltUrl<'a> {
    /// `None` for any other kind of URL or path.
    pub fn parse(url: &'a str) -> Option<Self> {
        let rest = url.strip_prefix("salt://")?;
        Some(match (rest.strip_prefix('|'), rest.split_once("?saltenv=")) {
            (Some(literal), _) => Self { path: literal, saltenv: None },
            (None, Some((path, saltenv))) => Self { path, saltenv: Some(saltenv) },
            (None, None) => Self { path: rest, saltenv: None },
        })
    }
}
