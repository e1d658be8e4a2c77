//! The folder that holds mirrors, snapshots and trees. Several processes may use it at once.

use std::collections::HashSet;
use std::fs::{self, DirBuilder, File};
use std::io::ErrorKind;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use api::{Context, Result, bail};
use config::{Config, Role};
use parking_lot::Mutex;
use value::{Map, map};

use crate::mirror::Mirror;
use crate::{Remote, Snapshot};

/// The number is the version of the layout.
const FOLDER: &str = "git-1";
/// A link to the newest snapshot.
const CURRENT: &str = "current";
/// How long a run may go on with a snapshot that has been replaced.
const SNAPSHOT_LIFE: Duration = Duration::from_secs(86_400);
/// A tree that is wanted after all is exported again.
const TREE_LIFE: Duration = Duration::from_secs(3600);
const REMEMBERED_SNAPSHOTS: usize = 4;
const FETCHES_AT_ONCE: usize = 8;

pub struct Cache {
    folder: PathBuf,
    timeout: Duration,
    /// With no daemon that fetches now and then, each run does.
    is_masterless: bool,
    read: Mutex<Vec<Arc<Snapshot>>>,
}

/// The files of one commit.
pub struct Tree {
    pub folder: PathBuf,
    /// Where it is from, as a state run records it.
    pub origin: Map,
}

impl Cache {
    pub fn of(config: &Config) -> Self {
        Self {
            folder: config.common.cachedir.join(FOLDER),
            timeout: config.gitfs.git_fetch_timeout,
            is_masterless: config.role == Role::Minion,
            read: Mutex::default(),
        }
    }

    /// The newest snapshot. Without one of the remotes a run would see part of a tree, so one that
    /// has never been fetched is an error.
    pub fn snapshot_for(&self, remotes: &[Remote]) -> Result<Arc<Snapshot>> {
        let mut snapshot = self.current()?;
        let is_untried =
            |it: &&Remote| snapshot.refs(it).is_none() && snapshot.trouble(it).is_none();
        let due = Vec::from_iter(remotes.iter().filter(|it| self.is_masterless || is_untried(it)));
        if !due.is_empty() {
            self.update_all(&due)?;
            snapshot = self.current()?;
        }
        match remotes.iter().find(|remote| snapshot.refs(remote).is_none()) {
            Some(remote) => bail!(
                "The {} remote '{}' has never been fetched: {}",
                remote.purpose.name(),
                remote.shown(),
                snapshot.trouble(remote).unwrap_or("its updates are locked")
            ),
            None => Ok(snapshot),
        }
    }

    /// `id` may come from a minion.
    pub fn snapshot(&self, id: &str) -> Result<Arc<Snapshot>> {
        if let Some(known) = self.read.lock().iter().find(|known| known.id() == id) {
            return Ok(known.clone());
        }
        if !id.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            bail!("{id:.64?} is not the id of a snapshot");
        }
        let path = self.folder.join("snapshots").join(id);
        let read = || Snapshot::decode(id, &fs::read(&path)?);
        let snapshot = Arc::new(read().context(|| format!("Cannot read {}", path.display()))?);
        let mut read = self.read.lock();
        read.truncate(REMEMBERED_SNAPSHOTS - 1);
        read.insert(0, snapshot.clone());
        Ok(snapshot)
    }

    fn current(&self) -> Result<Arc<Snapshot>> {
        match fs::read_link(self.folder.join(CURRENT)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Arc::default()),
            link => self.snapshot(&link.context(|| self.folder.display())?.to_string_lossy()),
        }
    }

    /// Fetches these, and gives for each whether that worked.
    pub fn update_all(&self, remotes: &[&Remote]) -> Result<Vec<bool>> {
        let first_like =
            |remote: &Remote| remotes.iter().position(|it| it.shares_mirror_with(remote));
        let distinct =
            (0..remotes.len()).filter(|&index| first_like(remotes[index]) == Some(index));
        for some in Vec::from_iter(distinct).chunks(FETCHES_AT_ONCE) {
            std::thread::scope(|threads| {
                let start = |&index: &usize| threads.spawn(move || self.update(remotes[index]));
                let started = Vec::from_iter(some.iter().map(start));
                started
                    .into_iter()
                    .try_for_each(|it| it.join().ok().context(|| "A fetch met a bug")?)
            })?;
        }
        let snapshot = self.current()?;
        Ok(remotes.iter().map(|it| snapshot.trouble(it).is_none() && !self.is_held(it)).collect())
    }

    /// A remote that cannot be reached is a warning, and its last commits stay in service.
    pub fn update(&self, remote: &Remote) -> Result<()> {
        let what = format!("{} remote '{}'", remote.purpose.name(), remote.shown());
        if self.is_held(remote) {
            tracing::warn!("The {what} is not updated until salt-run fileserver.clear_lock");
            return Ok(());
        }
        let _turn = self.lock(&remote.key)?;
        let fetched = self.mirror(remote).fetch(self.timeout);
        let _publishing = self.lock("snapshots")?;
        let before = self.current()?;
        if let Err(error) = &fetched {
            let outlook = match before.refs(remote) {
                Some(_) => "its last good commits stay in service",
                None => "there is nothing of it to serve",
            };
            tracing::warn!("Cannot fetch the {what}, so {outlook}: {error}");
        }
        let after = before.after(remote, &fetched);
        if after.id() != before.id() {
            self.publish(&before, &after).context(|| self.folder.display())?;
        }
        Ok(())
    }

    fn publish(&self, before: &Snapshot, after: &Snapshot) -> std::io::Result<()> {
        let (snapshots, link) = (self.folder.join("snapshots"), self.folder.join("next"));
        sys::atomic::write_synced(&snapshots.join(after.id()), &after.encode(), 0o600)?;
        _ = fs::remove_file(&link);
        std::os::unix::fs::symlink(after.id(), &link)?;
        fs::rename(link, self.folder.join(CURRENT))?;
        // What has just been replaced ages from now on.
        let used = HashSet::from_iter(after.commits());
        let retired = before.commits().filter(|commit| !used.contains(commit));
        let retired = retired.map(|commit| self.folder.join("trees").join(commit));
        for path in retired.chain([snapshots.join(before.id())]) {
            _ = File::open(path).and_then(|file| file.set_modified(SystemTime::now()));
        }
        sweep(&snapshots, SNAPSHOT_LIFE, &HashSet::from([after.id()]))?;
        sweep(&self.folder.join("trees"), TREE_LIFE, &used)
    }

    /// The files of the branch, tag or commit `name`, or else of the remote's `fallback`.
    pub fn tree(&self, snapshot: &Snapshot, remote: &Remote, name: &str) -> Result<Option<Tree>> {
        let of_kind = |name: &str, kind: &str| match kind {
            "sha" => self.mirror(remote).commit_by_id(name),
            _ => snapshot.commit(remote, kind, name).map(String::from),
        };
        let find = |name: &str| remote.ref_types.iter().find_map(|kind| of_kind(name, kind));
        let Some(commit) = find(name).or_else(|| find(&remote.text("fallback")?)) else {
            return Ok(None);
        };
        let folder = self.folder.join("trees").join(&commit);
        if !folder.exists() {
            let exported = self.export(remote, &commit, &folder);
            exported.context(|| format!("Cannot export {commit} of '{}'", remote.shown()))?;
        }
        let mut origin = map! { "source" => remote.purpose.name(), "remote" => remote.shown(), "commit" => commit };
        origin.extend(snapshot.trouble(remote).map(|trouble| ("unreachable", trouble)));
        Ok(Some(Tree { folder, origin }))
    }

    fn export(&self, remote: &Remote, commit: &str, folder: &Path) -> Result<()> {
        let _turn = self.lock("trees")?;
        if !folder.exists() {
            let scratch = tempfile::tempdir_in(self.folder.join("trees"))?;
            let tree = scratch.path().join("tree");
            self.mirror(remote).export(commit, &tree, &scratch.path().join("index"))?;
            // A tree that a power cut had left with empty files would be served for good.
            sys::atomic::sync_file_system(&tree)?;
            fs::rename(tree, folder)?;
        }
        Ok(())
    }

    /// Stops or resumes a remote's updates, and tells whether that changed anything.
    pub fn hold(&self, remote: &Remote, held: bool) -> Result<bool> {
        let (_turn, mark) = (self.lock(&remote.key)?, self.hold_mark(remote));
        match (mark.exists(), held) {
            (false, true) => fs::write(mark, "")?,
            (true, false) => fs::remove_file(mark)?,
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Everything is fetched anew when it is next wanted.
    pub fn clear(&self) -> Result<()> {
        let _publishing = self.lock("snapshots")?;
        _ = fs::remove_file(self.folder.join(CURRENT));
        fs::remove_dir_all(&self.folder)
            .context(|| format!("Unable to delete {}", self.folder.display()))
    }

    fn is_held(&self, remote: &Remote) -> bool {
        self.hold_mark(remote).exists()
    }

    fn hold_mark(&self, remote: &Remote) -> PathBuf {
        self.folder.join("locks").join(format!("{}.held", remote.key))
    }

    fn mirror<'a>(&self, remote: &'a Remote) -> Mirror<'a> {
        Mirror { folder: self.folder.join("mirrors").join(&remote.key), remote }
    }

    /// The kernel lets go of it when its process ends, so none is ever stale.
    fn lock(&self, name: &str) -> Result<File> {
        let take = || {
            self.folder.parent().map_or(Ok(()), fs::create_dir_all)?;
            for part in ["locks", "mirrors", "snapshots", "trees"] {
                DirBuilder::new().recursive(true).mode(0o700).create(self.folder.join(part))?;
            }
            let file = File::create(self.folder.join("locks").join(name))?;
            file.lock().map(|()| file)
        };
        take().context(|| format!("Cannot write to {}", self.folder.display()))
    }
}

fn sweep(folder: &Path, life: Duration, used: &HashSet<&str>) -> std::io::Result<()> {
    for entry in fs::read_dir(folder)?.flatten() {
        let age = entry.metadata().ok().and_then(|it| it.modified().ok()?.elapsed().ok());
        if age > Some(life) && !used.contains(&*entry.file_name().to_string_lossy()) {
            // Half a tree must never be found under its name.
            let doomed = tempfile::tempdir_in(folder)?;
            fs::rename(entry.path(), doomed.path().join("old"))?;
        }
    }
    Ok(())
}
