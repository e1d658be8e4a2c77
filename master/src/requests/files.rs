//! The file server. Any accepted minion may read any file under the roots.

use std::collections::HashMap;
use std::fs::{File, Metadata};
use std::io::{Read, Seek, SeekFrom};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use api::{Context, Files, Result, bail};
use config::Config;
use digest::HashType;
use fileserver::{Backends, Found, View};
use flate2::Compression;
use flate2::read::GzEncoder;
use parking_lot::Mutex;
use proto::message::Request;
use value::{Map, Value, list, map};

const REMEMBERED_HASHES: usize = 100_000;
/// How many files one request may have hashed, and the size of each.
const MOST_HASHES: usize = 512;
const LARGEST_IN_BATCH: u64 = 256 << 10;
/// File times are coarse, so a file that has only just changed may change again unnoticed.
const SETTLING_TIME: Duration = Duration::from_secs(2);

pub struct FileService {
    pub backends: Backends,
    hash_type: HashType,
    chunk_bytes: u64,
    hashes: Mutex<HashMap<PathBuf, (Version, String)>>,
}

/// Goes by the time of the last change of status, which nobody can set back.
#[derive(PartialEq, Eq)]
struct Version {
    inode: u64,
    size: u64,
    changed: SystemTime,
}

impl FileService {
    pub fn new(config: &Config) -> Result<Self> {
        Ok(Self {
            backends: Backends::new(config)?,
            hash_type: config.common.hash_type.parse().context(|| "setting 'hash_type'")?,
            chunk_bytes: config.master.file_buffer_size.clamp(1, 64 << 20),
            hashes: Mutex::default(),
        })
    }

    /// It blocks.
    pub fn serve(&self, view: &View, request: &Request) -> Result<Value> {
        let list = |saltenv, prefix: &Option<String>| {
            view.list(saltenv, prefix.as_deref().unwrap_or_default().trim_matches('/'))
        };
        Ok(match request {
            Request::FileEnvs { .. } => view.envs()?.into(),
            Request::FileCommits { saltenv, .. } => view.commits(saltenv)?.into(),
            Request::FileList { saltenv, prefix, .. } => list(saltenv, prefix)?.files.into(),
            Request::DirList { saltenv, prefix, .. } => list(saltenv, prefix)?.dirs.into(),
            Request::EmptyDirList { saltenv, prefix, .. } => {
                list(saltenv, prefix)?.empty_dirs.into()
            }
            Request::SymlinkList { saltenv, prefix, .. } => {
                list(saltenv, prefix)?.symlinks.into_iter().collect::<Map>().into()
            }
            Request::FileFind { path, saltenv, .. } => describe(find(view, path, saltenv)?).into(),
            Request::FileHash { path, saltenv, .. } => {
                self.hash(find(view, path, saltenv)?.as_ref())?
            }
            Request::FileHashes { paths, saltenv, .. } => {
                let hash = |path: &String| self.cheap_hash(find(view, path, saltenv).ok()?);
                paths.iter().take(MOST_HASHES).map(hash).collect()
            }
            Request::FileHashAndStat { path, saltenv, .. } => {
                let found = find(view, path, saltenv)?;
                list![self.hash(found.as_ref())?, found.map(|it| stat(&it.metadata))]
            }
            Request::ServeFile { path, saltenv, loc, gzip, .. } => match find(view, path, saltenv)?
            {
                Some(found) => {
                    self.chunk(&found, *loc, *gzip).context(|| found.path.display())?.into()
                }
                None => map! { "data" => "", "dest" => "" }.into(),
            },
            other => bail!("{} is not a request for files", other.command()),
        })
    }

    fn hash(&self, found: Option<&Found>) -> Result<Value> {
        let Some(found) = found else { return Ok("".into()) };
        Ok(map! { "hsum" => self.digest(found)?, "hash_type" => self.hash_type.name() }.into())
    }

    /// `None` has the minion ask for this file alone, should its run come to need it.
    fn cheap_hash(&self, found: Option<Found>) -> Option<Value> {
        match found {
            Some(found) if found.metadata.len() > LARGEST_IN_BATCH => None,
            found => self.hash(found.as_ref()).ok(),
        }
    }

    fn digest(&self, found: &Found) -> Result<String> {
        let version = Version::of(&found.metadata);
        if let Some((_, digest)) = self.hashes.lock().get(&found.path).filter(|it| it.0 == version)
        {
            return Ok(digest.clone());
        }
        let settled = version.changed.elapsed().is_ok_and(|age| age > SETTLING_TIME);
        let digest = self.hash_type.hex_of_file(&found.path).context(|| found.path.display())?;
        if settled {
            let mut hashes = self.hashes.lock();
            if hashes.len() >= REMEMBERED_HASHES {
                hashes.clear();
            }
            hashes.insert(found.path.clone(), (version, digest.clone()));
        }
        Ok(digest)
    }

    fn chunk(&self, found: &Found, offset: u64, gzip: Option<u32>) -> Result<Map> {
        let (mut file, mut data) = (File::open(&found.path)?, Vec::new());
        file.seek(SeekFrom::Start(offset))?;
        file.take(self.chunk_bytes).read_to_end(&mut data)?;
        let mut chunk = map! { "dest" => found.relative.as_str() };
        if let Some(level) = gzip.filter(|level| *level > 0 && !data.is_empty()) {
            let plain = std::mem::take(&mut data);
            GzEncoder::new(&*plain, Compression::new(level.min(9))).read_to_end(&mut data)?;
            chunk.insert("gzip", level);
        }
        chunk.insert("data", Value::bytes(data));
        Ok(chunk)
    }
}

impl Version {
    fn of(status: &Metadata) -> Self {
        let seconds = Duration::from_secs(status.ctime().try_into().unwrap_or_default());
        let nanos = Duration::from_nanos(status.ctime_nsec().try_into().unwrap_or_default());
        Self { inode: status.ino(), size: status.len(), changed: UNIX_EPOCH + seconds + nanos }
    }
}

/// A path may end in `?saltenv=`, unless it starts with `|`.
fn find(view: &View, path: &str, saltenv: &str) -> Result<Option<Found>> {
    if let Some(literal) = path.strip_prefix('|') {
        return view.find(saltenv, literal);
    }
    let (path, query) = path.split_once('?').unwrap_or((path, ""));
    let named = query.split('&').find_map(|part| part.strip_prefix("saltenv="));
    view.find(named.unwrap_or(saltenv), path)
}

fn describe(found: Option<Found>) -> Map {
    let Some(found) = found else { return map! { "path" => "", "rel" => "" } };
    let (rel, stat) = (found.relative.as_str(), stat(&found.metadata));
    map! { "path" => &found.path, "rel" => rel, "stat" => stat, "back" => found.backend }
}

/// Python's `os.stat` as a list.
fn stat(it: &Metadata) -> Value {
    let (owner, group, size) = (it.uid(), it.gid(), it.len());
    list![
        it.mode(),
        it.ino(),
        it.dev(),
        it.nlink(),
        owner,
        group,
        size,
        it.atime(),
        it.mtime(),
        it.ctime()
    ]
}
