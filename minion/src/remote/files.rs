//! The master's files, through a cache that is checked against the master's hashes.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use api::{Context, Fetched, Files, Listing, Result, bail};
use digest::HashType;
use fileserver::RelativePath;
use parking_lot::Mutex;
use proto::message::Request;
use sys::atomic::Staged;
use value::{Map, Value};

use super::Channel;
use super::read_ahead::{Digest, ReadAhead, Source};
use crate::cache;

const FOLDER: &str = "files";
/// A file that is being edited on the master gets this many chances to arrive whole.
const DOWNLOAD_TRIES: usize = 3;

pub struct RemoteFiles {
    channel: Arc<Channel>,
    ahead: Mutex<ReadAhead>,
}

impl Source {
    fn new(saltenv: &str, path: &RelativePath) -> Self {
        // A leading bar stops the master from reading the rest as a query.
        let escape =
            if path.as_str().contains('?') || path.as_str().starts_with('|') { "|" } else { "" };
        Self { saltenv: saltenv.into(), path: format!("{escape}{}", path.as_str()) }
    }
}

impl RemoteFiles {
    pub fn new(channel: Arc<Channel>) -> Self {
        Self { channel, ahead: Mutex::default() }
    }

    /// The commits that this job keeps to, from its first state run on.
    fn snapshot(&self) -> Option<String> {
        self.channel.snapshot.get().cloned()
    }

    fn names(&self, request: &Request, prefix: &str) -> Result<Vec<String>> {
        let reply = self.channel.query(request)?;
        let names = reply.as_list().context(|| "The master sent no list of files; see its log")?;
        let names = names.iter().filter_map(Value::as_str).filter(|name| name.starts_with(prefix));
        let mut names: Vec<String> = names.map(Into::into).collect();
        names.sort_unstable();
        Ok(names)
    }

    fn hash(&self, source: &Source) -> Result<Digest> {
        let (mut ahead, now) = (self.ahead.lock(), Instant::now());
        // Salt's master would log an error for a question about several files.
        if ahead.recall(source, now).is_none() && self.channel.is_native() {
            self.ask_ahead(&mut ahead, source, now)?;
        }
        if let Some(digest) = ahead.recall(source, now) {
            return Ok(digest.clone());
        }
        let Source { saltenv, path } = source.clone();
        let digest = read_digest(&self.channel.query(&Request::FileHash {
            path,
            saltenv,
            snapshot: self.snapshot(),
        })?)?;
        ahead.remember(source.clone(), digest.clone(), now);
        Ok(digest)
    }

    fn ask_ahead(&self, ahead: &mut ReadAhead, source: &Source, now: Instant) -> Result<()> {
        let mut sources = ahead.followers(source, now);
        if sources.is_empty() {
            return Ok(());
        }
        sources.push(source.clone());
        let paths = sources.iter().map(|it| it.path.clone()).collect();
        let reply = self.channel.query(&Request::FileHashes {
            paths,
            saltenv: source.saltenv.clone(),
            snapshot: self.snapshot(),
        })?;
        let answers = sources.into_iter().zip(reply.as_list().unwrap_or_default());
        for (source, answer) in answers.filter(|(_, answer)| !answer.is_null()) {
            ahead.remember(source, read_digest(answer)?, now);
        }
        Ok(())
    }

    /// Replaces `cached`, unless what arrives does not have the expected digest.
    fn download(
        &self,
        source: &Source,
        cached: &Path,
        hash_type: HashType,
        sum: &str,
    ) -> Result<bool> {
        let mut staged = Staged::new(cached, 0o600)?;
        let (mut hasher, mut received) = (hash_type.hasher(), 0);
        loop {
            let (path, saltenv) = (source.path.clone(), source.saltenv.clone());
            let reply = self.channel.query(&Request::ServeFile {
                path,
                saltenv,
                loc: received,
                gzip: None,
                snapshot: self.snapshot(),
            })?;
            let chunk = reply.get("data").and_then(Value::as_bytes).unwrap_or_default();
            staged.file().write_all(chunk)?;
            hasher.update(chunk);
            received += chunk.len() as u64;
            if chunk.is_empty() {
                break;
            }
            // Most files are one chunk, and the digest saves asking whether there is more.
            if received == chunk.len() as u64 && hash_type.hex(chunk) == sum {
                break;
            }
        }
        let is_whole = hasher.hex() == sum;
        if is_whole {
            staged.commit()?;
        }
        Ok(is_whole)
    }
}

impl Files for RemoteFiles {
    fn envs(&self) -> Result<Vec<String>> {
        self.channel
            .query(&Request::FileEnvs { snapshot: self.snapshot() })?
            .to()
            .context(|| "The master's list of environments")
    }

    fn list_files(&self, saltenv: &str, prefix: &str) -> Result<Vec<String>> {
        self.names(
            &Request::FileList {
                saltenv: saltenv.into(),
                prefix: Some(prefix.into()),
                snapshot: self.snapshot(),
            },
            prefix,
        )
    }

    fn list(&self, saltenv: &str, prefix: &str) -> Result<Listing> {
        let (env, start) = (|| saltenv.to_string(), || Some(prefix.to_string()));
        let links: Map = self
            .channel
            .query(&Request::SymlinkList {
                saltenv: env(),
                prefix: start(),
                snapshot: self.snapshot(),
            })?
            .to()?;
        let links = links.iter().map(|(link, target)| (link.to_string(), target.to_string()));
        let mut symlinks: Vec<_> = links.filter(|(link, _)| link.starts_with(prefix)).collect();
        symlinks.sort_unstable();
        Ok(Listing {
            files: self.list_files(saltenv, prefix)?,
            dirs: self.names(
                &Request::DirList { saltenv: env(), prefix: start(), snapshot: self.snapshot() },
                prefix,
            )?,
            empty_dirs: self.names(
                &Request::EmptyDirList {
                    saltenv: env(),
                    prefix: start(),
                    snapshot: self.snapshot(),
                },
                prefix,
            )?,
            symlinks,
        })
    }

    fn fetch(&self, saltenv: &str, path: &str) -> Result<Option<Fetched>> {
        let (Some(env_folder), Some(relative)) =
            (RelativePath::new(saltenv), RelativePath::new(path))
        else {
            return Ok(None);
        };
        // The place comes from our own request, never from the master's reply.
        let root = self.channel.config().common.cachedir.join(FOLDER);
        let cached = relative.under(&env_folder.under(&root));
        let source = Source::new(saltenv, &relative);
        for _ in 0..DOWNLOAD_TRIES {
            let Some((hash_type, sum)) = self.hash(&source)? else { return Ok(None) };
            let download = || {
                cache::private_folder(self.channel.config(), FOLDER)?;
                make_room(&root, &cached)?;
                self.download(&source, &cached, hash_type, &sum)
            };
            if hash_type.hex_of_file(&cached).is_ok_and(|found| found == sum)
                || download()
                    .context(|| format!("Cannot fetch salt://{path} to {}", cached.display()))?
            {
                return Ok(Some(Fetched { path: cached }));
            }
            self.doubt();
        }
        bail!(
            "What the master sends for salt://{path} does not match the digest that it gives for it"
        )
    }

    fn mode(&self, saltenv: &str, path: &str) -> Result<Option<u32>> {
        let Some(relative) = RelativePath::new(path) else { return Ok(None) };
        let Source { saltenv, path } = Source::new(saltenv, &relative);
        let found =
            self.channel.query(&Request::FileFind { path, saltenv, snapshot: self.snapshot() })?;
        let mode = found.get("stat").and_then(|stat| stat.as_list()?.first()?.to::<u32>().ok());
        Ok(mode.map(|mode| mode & 0o7777))
    }

    fn commits(&self, saltenv: &str) -> Result<Vec<Map>> {
        let Some(snapshot) = self.snapshot() else { return Ok(Vec::new()) };
        let request = Request::FileCommits { saltenv: saltenv.into(), snapshot: Some(snapshot) };
        self.channel.query(&request)?.to().context(|| "The master's list of commits")
    }

    fn expect(&self, files: &mut dyn Iterator<Item = (&str, String)>) {
        let source = |(saltenv, path): (&str, String)| {
            Some(Source::new(saltenv, &RelativePath::new(&path)?))
        };
        self.ahead.lock().expect(files.filter_map(source));
    }

    fn doubt(&self) {
        self.ahead.lock().doubt();
    }
}

fn read_digest(reply: &Value) -> Result<Digest> {
    let (Some(hash_type), Some(sum)) = (reply.get("hash_type"), reply.get("hsum")) else {
        return Ok(None);
    };
    Ok(Some((hash_type.to()?, sum.to()?)))
}

/// What was a file on the master may be a folder now, and the other way round.
fn make_room(root: &Path, cached: &Path) -> std::io::Result<()> {
    if cached.is_dir() {
        fs::remove_dir_all(cached)?;
    }
    let mut folders = cached.ancestors().skip(1).take_while(|folder| *folder != root);
    folders.find(|folder| folder.is_file()).map_or(Ok(()), fs::remove_file)?;
    fs::create_dir_all(cached.parent().unwrap_or(root))
}
