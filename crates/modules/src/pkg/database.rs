//! What is installed. It is read once a job, and again only after something has changed it.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use api::{Probe, Result};
use value::{Map, Value, map};

use super::provider::{self, Versions};

/// A package manager's own account.
#[derive(Default)]
pub struct Records {
    pub installed: Versions,
    /// Removed, with their configuration still there.
    pub removed: Versions,
    /// What is to become of each package, where the manager keeps that: `install`, `hold` …
    pub selections: BTreeMap<String, String>,
    /// The architecture of the package manager itself, where it is recorded.
    pub architecture: String,
}

pub struct Database {
    pub records: Records,
    /// `installed` as `pkg.list_pkgs` returns it to states, ready to be shared.
    pub listing: Map,
}

#[derive(Default)]
struct Cache(Mutex<Option<Cached>>);

#[derive(Clone)]
struct Cached {
    path: PathBuf,
    stamp: Stamp,
    database: Arc<Database>,
}

/// The inode, size and time of each file.
type Stamp = Vec<(u64, u64, i64, i64)>;

impl Database {
    pub fn current(cx: &Probe) -> Result<Arc<Self>> {
        let cache = cx.job().shared::<Cache>();
        let cached = cache.0.lock().unwrap_or_else(PoisonError::into_inner).clone();
        let path = match cached {
            Some(cached) if cached.stamp == stamp(&cached.path) => return Ok(cached.database),
            Some(cached) => cached.path,
            None => provider::of(cx)?.database_path(cx)?,
        };
        // Taken first, so that a change during the reading is noticed next time.
        let stamp = stamp(&path);
        let records = provider::of(cx)?.read_database(cx)?;
        let database = Arc::new(Self { listing: as_lists(&records.installed), records });
        let cached = Cached { path, stamp, database: database.clone() };
        *cache.0.lock().unwrap_or_else(PoisonError::into_inner) = Some(cached);
        Ok(database)
    }

    /// After a change of our own, which may have come too soon for the files' times to show.
    pub fn reread(cx: &Probe) -> Result<Arc<Self>> {
        *cx.job().shared::<Cache>().0.lock().unwrap_or_else(PoisonError::into_inner) = None;
        Self::current(cx)
    }

    pub fn versions(&self, name: &str) -> &[String] {
        self.records.installed.get(name).map_or(&[], Vec::as_slice)
    }
}

fn stamp(path: &Path) -> Stamp {
    let children = path.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    // Merely reading an rpm database touches its locks and shared memory.
    let is_scratch = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        name.starts_with("__db") || name.ends_with("-shm") || name.ends_with(".lock")
    };
    let files = children.filter(|it| !is_scratch(it)).chain(path.is_file().then(|| path.into()));
    let statuses = files.filter_map(|file| file.metadata().ok()).filter(|it| it.len() > 0);
    statuses.map(|it| (it.ino(), it.len(), it.mtime(), it.mtime_nsec())).collect()
}

pub fn as_lists(versions: &Versions) -> Map {
    versions.iter().map(|(name, versions)| (name, Value::from(versions.as_slice()))).collect()
}

/// `old` and `new` for each package that differs.
pub fn difference(old: &Versions, new: &Versions) -> Map {
    let added = new.keys().filter(|name| !old.contains_key(*name));
    let differing = old.keys().chain(added).filter(|name| old.get(*name) != new.get(*name));
    differing.map(|name| (name, change(name, old, new))).collect()
}

pub fn change(name: &str, old: &Versions, new: &Versions) -> Map {
    let text = |versions: &Versions| versions.get(name).map(|it| it.join(",")).unwrap_or_default();
    map! { "old" => text(old), "new" => text(new) }
}
