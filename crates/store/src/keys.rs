//! Minions' public keys, in Salt's layout: one PEM file an id, and the folder is the state.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use proto::MinionId;

use crate::{Error, Result, write_as_folder_owner};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum KeyState {
    Pending,
    Rejected,
    Accepted,
    /// Offered under an id that already has another key. It stands beside that key.
    Denied,
}

impl KeyState {
    /// In the order that Salt's listings have.
    pub const ALL: [Self; 4] = [Self::Pending, Self::Rejected, Self::Accepted, Self::Denied];

    /// The states that exclude each other. If a key is in several folders, the earliest holds.
    const EXCLUSIVE: [Self; 3] = [Self::Rejected, Self::Accepted, Self::Pending];

    /// The folder's name, which is also the state's name in listings.
    pub fn folder(self) -> &'static str {
        match self {
            Self::Pending => "minions_pre",
            Self::Rejected => "minions_rejected",
            Self::Accepted => "minions",
            Self::Denied => "minions_denied",
        }
    }

    pub fn from_folder(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|state| state.folder() == name)
    }
}

#[derive(Debug, Clone)]
pub struct KeyDir {
    root: PathBuf,
}

impl KeyDir {
    pub fn new(pki_dir: impl Into<PathBuf>) -> Self {
        Self { root: pki_dir.into() }
    }

    /// The id whose key a file of this name would be. Hidden files are none: Salt keeps a cache
    /// among them, and a file has such a name while it is being replaced.
    pub fn id_of(name: &str) -> Option<MinionId> {
        MinionId::new(name).ok().filter(|id| !id.starts_with('.'))
    }

    /// Keeps other threads and processes that also ask from changing keys, until it is dropped.
    pub fn lock(&self) -> Result<File> {
        let locked = File::open(&self.root).and_then(|folder| folder.lock().map(|()| folder));
        locked.map_err(|error| Error::at(&self.root, error))
    }

    pub fn folder(&self, state: KeyState) -> PathBuf {
        self.root.join(state.folder())
    }

    /// The ids in one folder, sorted without regard to case. Links are no keys.
    pub fn list(&self, state: KeyState) -> Result<Vec<MinionId>> {
        let folder = self.folder(state);
        let Some(entries) = unless_missing(&folder, fs::read_dir(&folder))? else {
            return Ok(Vec::new());
        };
        let mut ids = Vec::new();
        for entry in entries {
            let entry = entry.map_err(|error| Error::at(&folder, error))?;
            if entry.file_type().is_ok_and(|kind| kind.is_file()) {
                ids.extend(entry.file_name().to_str().and_then(Self::id_of));
            }
        }
        ids.sort_by_cached_key(|id| (id.to_lowercase(), id.clone()));
        Ok(ids)
    }

    /// The ids whose keys are in force: accepted, and not rejected as well.
    pub fn accepted(&self) -> Result<Vec<MinionId>> {
        let mut rejected = self.list(KeyState::Rejected)?;
        rejected.sort();
        let mut accepted = self.list(KeyState::Accepted)?;
        accepted.retain(|id| rejected.binary_search(id).is_err());
        Ok(accepted)
    }

    pub fn read(&self, state: KeyState, id: &MinionId) -> Result<Option<String>> {
        let path = self.path(state, id);
        if !unless_missing(&path, path.symlink_metadata())?.is_some_and(|it| it.is_file()) {
            return Ok(None);
        }
        let bytes = unless_missing(&path, fs::read(&path))?;
        Ok(bytes.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
    }

    /// An id's key and its state, leaving denied keys aside.
    pub fn find(&self, id: &MinionId) -> Result<Option<(KeyState, String)>> {
        for state in KeyState::EXCLUSIVE {
            if let Some(pem) = self.read(state, id)? {
                return Ok(Some((state, pem)));
            }
        }
        Ok(None)
    }

    /// Files a key, and takes the id out of the states that this one excludes.
    pub fn put(&self, state: KeyState, id: &MinionId, pem: &str) -> Result<()> {
        let folder = self.folder(state);
        fs::create_dir_all(&folder).map_err(|error| Error::at(&folder, error))?;
        write_as_folder_owner(&self.path(state, id), pem.as_bytes(), 0o644)?;
        if state != KeyState::Denied {
            for other in KeyState::EXCLUSIVE.into_iter().filter(|other| *other != state) {
                self.remove(other, id)?;
            }
        }
        Ok(())
    }

    /// Returns whether there was such a key.
    pub fn remove(&self, state: KeyState, id: &MinionId) -> Result<bool> {
        let path = self.path(state, id);
        Ok(unless_missing(&path, fs::remove_file(&path))?.is_some())
    }

    fn path(&self, state: KeyState, id: &MinionId) -> PathBuf {
        self.folder(state).join(id)
    }
}

fn unless_missing<T>(path: &Path, result: io::Result<T>) -> Result<Option<T>> {
    match result {
        Ok(value) => Ok(Some(value)),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(Error::at(path, error)),
    }
}
