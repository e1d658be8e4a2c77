//! The folders of `pki_dir` that masters share. None holds a private key or a token's secret.

use std::collections::{BTreeSet, HashMap};
use std::fs::{self, DirBuilder};
use std::io::{self, ErrorKind};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use api::{Context, Result};
use nix::sys::inotify::{AddWatchFlags, InitFlags, Inotify, WatchDescriptor};
use store::{KeyDir, KeyState};

use crate::keys::JoinTokens;
use crate::native::marks;

/// How often every file is read, in case the kernel has not reported a change.
const SURVEY_INTERVAL: Duration = Duration::from_secs(60);

pub struct Folders {
    root: PathBuf,
    inotify: Option<Inotify>,
    watched: HashMap<WatchDescriptor, &'static str>,
    /// `None` while a survey is due.
    surveyed: Option<Instant>,
}

fn shared() -> impl Iterator<Item = &'static str> {
    KeyState::ALL.map(KeyState::folder).into_iter().chain([marks::FOLDER, JoinTokens::FOLDER])
}

/// The folder and the name, if `path` is one that is shared. So no row can name another file.
pub fn split(path: &str) -> Option<(&str, &str)> {
    let is_shared = |(folder, name): &(&str, &str)| {
        shared().any(|it| it == *folder) && KeyDir::id_of(name).is_some()
    };
    path.split_once('/').filter(is_shared)
}

fn path_of(folder: &str, name: &std::ffi::OsStr) -> Option<String> {
    Some(format!("{folder}/{}", KeyDir::id_of(name.to_str()?)?))
}

/// Those of a file and of its folder.
fn modes(path: &str) -> (u32, u32) {
    if path.starts_with(JoinTokens::FOLDER) { (0o600, 0o700) } else { (0o644, 0o755) }
}

impl Folders {
    /// Without the kernel's help, every exchange begins with a survey.
    pub fn watch(pki_dir: &Path) -> Self {
        let inotify = Inotify::init(InitFlags::IN_NONBLOCK | InitFlags::IN_CLOEXEC).ok();
        Self { root: pki_dir.into(), inotify, watched: HashMap::new(), surveyed: None }
    }

    /// Adds the paths that have changed since the last call. It does not block.
    pub fn collect(&mut self, paths: &mut BTreeSet<String>) {
        while let Some(Ok(events)) = self.inotify.as_ref().map(Inotify::read_events) {
            for event in events {
                match self.watched.get(&event.wd).zip(event.name) {
                    Some((folder, name)) => paths.extend(path_of(folder, &name)),
                    // The queue has overflowed, or a whole folder has gone.
                    None => self.want_survey(),
                }
            }
        }
    }

    pub fn want_survey(&mut self) {
        self.surveyed = None;
    }

    /// Every path that there is.
    pub fn survey_if_due(&mut self) -> Result<Option<Vec<String>>> {
        if self.surveyed.is_some_and(|time| time.elapsed() < SURVEY_INTERVAL) {
            return Ok(None);
        }
        let mut paths = Vec::new();
        self.watched.clear();
        for folder in shared() {
            let place = self.root.join(folder);
            paths.extend(self.watch_and_list(folder).context(|| place.display())?);
        }
        self.surveyed = (self.watched.len() == shared().count()).then(Instant::now);
        Ok(Some(paths))
    }

    fn watch_and_list(&mut self, folder: &'static str) -> io::Result<Vec<String>> {
        let place = self.make(folder)?;
        let changes = AddWatchFlags::IN_CLOSE_WRITE
            | AddWatchFlags::IN_CREATE
            | AddWatchFlags::IN_DELETE
            | AddWatchFlags::IN_MOVE
            | AddWatchFlags::IN_MOVE_SELF;
        let watch = self.inotify.as_ref().and_then(|it| it.add_watch(&place, changes).ok());
        self.watched.extend(watch.map(|watch| (watch, folder)));
        let paths = fs::read_dir(place)?.map(|entry| Ok(path_of(folder, &entry?.file_name())));
        paths.filter_map(Result::transpose).collect()
    }

    fn make(&self, folder: &str) -> io::Result<PathBuf> {
        let place = self.root.join(folder);
        DirBuilder::new().recursive(true).mode(modes(folder).1).create(&place).map(|()| place)
    }

    /// Links are no keys.
    pub fn read(&self, path: &str) -> Result<Option<Vec<u8>>> {
        let file = self.root.join(path);
        let read = || file.symlink_metadata()?.is_file().then(|| fs::read(&file)).transpose();
        match read() {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            contents => contents.context(|| file.display()),
        }
    }

    pub fn write(&self, path: &str, contents: Option<&[u8]>) -> Result<()> {
        let file = self.root.join(path);
        let Some(contents) = contents else {
            return fs::remove_file(&file).context(|| file.display());
        };
        split(path).map(|(folder, _)| self.make(folder)).transpose().context(|| file.display())?;
        Ok(store::write_as_folder_owner(&file, contents, modes(path).0)?)
    }
}

#[cfg(test)]
mod tests {
    use super::split;

    #[test]
    fn a_row_can_name_no_file_outside_the_shared_folders() {
        assert_eq!(split("minions_pre/web1"), Some(("minions_pre", "web1")));
        for path in
            ["master.pem", "minions/../master.pem", "../x", "/etc/x", "minions/", "minions/.x"]
        {
            assert_eq!(split(path), None, "{path}");
        }
    }
}
