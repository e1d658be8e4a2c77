//! The backends in `fileserver_backend`, as one file server.

use std::collections::HashMap;
use std::sync::Arc;

use api::{Fetched, Files, Listing, Result, bail};
use config::Config;
use git::Snapshot;
use parking_lot::Mutex;
use value::Map;

use crate::walk::tidy;
use crate::{Found, Gitfs, LocalRoots, Mount, RelativePath};

#[derive(Clone)]
enum Backend {
    Roots(Arc<LocalRoots>),
    Git(Arc<Gitfs>),
}

/// In the order that they are searched.
#[derive(Clone)]
pub struct Backends(Vec<Backend>);

/// The backends for one run, which sees the same commits throughout.
pub struct View {
    backends: Backends,
    /// `None` has it take the newest, when it first needs one.
    wanted: Option<String>,
    snapshot: Mutex<Option<Arc<Snapshot>>>,
    mounts: Mutex<HashMap<String, Arc<[Mount]>>>,
}

impl Backends {
    pub fn new(config: &Config) -> Result<Self> {
        let backend = |name: &String| {
            Ok(match &**name {
                "roots" => Backend::Roots(LocalRoots::files(config)?.into()),
                "gitfs" | "git" => Backend::Git(Gitfs::new(config)?.into()),
                _ => bail!(
                    "setting 'fileserver_backend': Sylvite has 'roots' and 'gitfs', and not '{name}'"
                ),
            })
        };
        config.files.fileserver_backend.iter().map(backend).collect::<Result<_>>().map(Self)
    }

    /// `snapshot` is what [`View::snapshot_id`] gave for an earlier view.
    pub fn view(&self, snapshot: Option<String>) -> View {
        let (backends, wanted) = (self.clone(), snapshot);
        View { backends, wanted, snapshot: Mutex::default(), mounts: Mutex::default() }
    }

    pub fn git(&self) -> Option<&Gitfs> {
        self.0.iter().find_map(|backend| match backend {
            Backend::Git(git) if !git.remotes.is_empty() => Some(&**git),
            _ => None,
        })
    }
}

impl View {
    /// `None` where nothing comes from git.
    pub fn snapshot_id(&self) -> Result<Option<String>> {
        self.backends.git().map(|git| Ok(self.snapshot(git)?.id().into())).transpose()
    }

    pub fn find(&self, saltenv: &str, path: &str) -> Result<Option<Found>> {
        let Some(relative) = RelativePath::new(path) else { return Ok(None) };
        for backend in &self.backends.0 {
            let found = match backend {
                Backend::Roots(roots) => roots.find(saltenv, path),
                Backend::Git(git) => {
                    self.mounts(git, saltenv)?.iter().find_map(|it| it.find(&git.rules, &relative))
                }
            };
            if found.is_some() {
                return Ok(found);
            }
        }
        Ok(None)
    }

    fn snapshot(&self, git: &Gitfs) -> Result<Arc<Snapshot>> {
        let mut slot = self.snapshot.lock();
        let snapshot = match (slot.take(), &self.wanted) {
            (Some(taken), _) => taken,
            (None, Some(id)) => git.cache.snapshot(id)?,
            (None, None) => git.cache.snapshot_for(&git.remotes)?,
        };
        Ok(slot.insert(snapshot).clone())
    }

    fn mounts(&self, git: &Gitfs, saltenv: &str) -> Result<Arc<[Mount]>> {
        let mut known = self.mounts.lock();
        if !known.contains_key(saltenv) {
            known.insert(saltenv.into(), git.mounts(&*self.snapshot(git)?, saltenv)?.into());
        }
        Ok(known[saltenv].clone())
    }
}

impl Files for View {
    fn envs(&self) -> Result<Vec<String>> {
        let mut all = Vec::new();
        for backend in &self.backends.0 {
            let mut envs = match backend {
                Backend::Roots(roots) => roots.envs()?,
                Backend::Git(git) => git.envs(&*self.snapshot(git)?)?.into_iter().collect(),
            };
            envs.retain(|name| !all.contains(name));
            all.extend(envs);
        }
        Ok(all)
    }

    fn list(&self, saltenv: &str, prefix: &str) -> Result<Listing> {
        let mut listing = Listing::default();
        for backend in &self.backends.0 {
            match backend {
                Backend::Roots(roots) => roots.list_into(saltenv, prefix, &mut listing),
                Backend::Git(git) => {
                    let mounts = self.mounts(git, saltenv)?;
                    mounts.iter().for_each(|mount| mount.list(&git.rules, prefix, &mut listing));
                }
            }
        }
        Ok(tidy(listing))
    }

    fn fetch(&self, saltenv: &str, path: &str) -> Result<Option<Fetched>> {
        Ok(self.find(saltenv, path)?.map(Fetched::from))
    }

    fn mode(&self, saltenv: &str, path: &str) -> Result<Option<u32>> {
        Ok(self.find(saltenv, path)?.map(|found| found.mode()))
    }

    fn commits(&self, saltenv: &str) -> Result<Vec<Map>> {
        let Some(git) = self.backends.git() else { return Ok(Vec::new()) };
        Ok(self.mounts(git, saltenv)?.iter().map(|mount| mount.origin(saltenv)).collect())
    }
}
