//! Learns from the kernel what has changed in the key folders.

use std::collections::BTreeSet;
use std::os::fd::{AsFd, OwnedFd};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use config::Config;
use nix::errno::Errno;
use nix::sys::inotify::{AddWatchFlags, InitFlags, Inotify, InotifyEvent, WatchDescriptor};
use proto::MinionId;
use store::{KeyDir, KeyState};

use crate::keys::ROTATION_REQUEST;
use crate::native::marks;

/// Without the kernel's help, how old the roster may be when a request uses it.
const BLIND_INTERVAL: Duration = Duration::from_secs(1);

#[derive(Debug, Default)]
pub struct Changes {
    pub ids: BTreeSet<MinionId>,
    /// Anything may have changed.
    pub everything: bool,
    pub rotation_requested: bool,
}

impl Changes {
    pub fn of(id: MinionId) -> Self {
        Self { ids: [id].into(), ..Self::default() }
    }

    pub fn everything() -> Self {
        Self { everything: true, ..Self::default() }
    }

    pub fn is_empty(&self) -> bool {
        self.ids.is_empty() && !self.everything && !self.rotation_requested
    }
}

pub struct Watch {
    inotify: Option<Inotify>,
    pki_dir: PathBuf,
    cachedir: PathBuf,
    key_folders: Vec<WatchDescriptor>,
    renewed: Instant,
}

impl Watch {
    pub fn new(config: &Config) -> Self {
        let inotify = Inotify::init(InitFlags::IN_NONBLOCK | InitFlags::IN_CLOEXEC);
        Self {
            inotify: inotify.inspect_err(|error| warn_of_blindness(*error)).ok(),
            pki_dir: config.common.pki_dir.clone(),
            cachedir: config.common.cachedir.clone(),
            key_folders: Vec::new(),
            renewed: Instant::now(),
        }
    }

    /// A descriptor that is readable while there are changes to collect.
    pub fn alarm(&self) -> Option<OwnedFd> {
        self.inotify.as_ref()?.as_fd().try_clone_to_owned().ok()
    }

    /// Watches the folders that now have these names. Call it before reading them whole.
    pub fn renew(&mut self) {
        self.renewed = Instant::now();
        if let Err(error) = self.add_watches() {
            warn_of_blindness(error);
            self.inotify = None;
        }
    }

    fn add_watches(&mut self) -> Result<(), Errno> {
        let Some(inotify) = &self.inotify else { return Ok(()) };
        let names = AddWatchFlags::IN_CREATE | AddWatchFlags::IN_DELETE | AddWatchFlags::IN_MOVE;
        inotify.add_watch(&self.pki_dir, names)?;
        inotify.add_watch(&self.cachedir, names)?;
        self.key_folders.clear();
        let keys = [KeyState::Accepted, KeyState::Pending, KeyState::Rejected]
            .map(|state| (state.folder(), names | AddWatchFlags::IN_CLOSE_WRITE));
        let marks = (marks::FOLDER, AddWatchFlags::IN_DELETE | AddWatchFlags::IN_MOVED_FROM);
        for (folder, events) in keys.into_iter().chain([marks]) {
            match inotify.add_watch(&self.pki_dir.join(folder), events) {
                Err(Errno::ENOENT) => {}
                added => self.key_folders.push(added?),
            }
        }
        Ok(())
    }

    /// Adds all that has happened since the last call. It does not block.
    pub fn collect(&self, changes: &mut Changes) {
        let Some(inotify) = &self.inotify else {
            changes.everything |= self.renewed.elapsed() >= BLIND_INTERVAL;
            // So that what `salt-key` takes away is gone at once, all the same.
            changes.everything |= self.cachedir.join(ROTATION_REQUEST).exists();
            return;
        };
        while let Ok(events) = inotify.read_events() {
            events.iter().for_each(|event| self.note(event, changes));
        }
    }

    fn note(&self, event: &InotifyEvent, changes: &mut Changes) {
        changes.everything |= event.mask.contains(AddWatchFlags::IN_Q_OVERFLOW);
        let Some(name) = event.name.as_ref().and_then(|name| name.to_str()) else { return };
        if self.key_folders.contains(&event.wd) {
            changes.ids.extend(KeyDir::id_of(name));
        } else {
            changes.rotation_requested |= name == ROTATION_REQUEST;
            changes.everything |= KeyState::from_folder(name).is_some() || name == marks::FOLDER;
        }
    }
}

fn warn_of_blindness(error: Errno) {
    tracing::warn!("Cannot watch the key folders ({error}); a change may take a second to count");
}
