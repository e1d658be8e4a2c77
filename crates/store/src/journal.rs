//! What an orchestration writes down as it goes: a file of msgpack maps that only grows.
//!
//! Its writer keeps it locked. The kernel drops a lock with its holder, so a journal that nobody
//! has locked belongs to a run that is over, however it ended.

use std::fs::{self, File, OpenOptions, TryLockError};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use config::Config;
use proto::Jid;
use value::msgpack::{self, Strings};
use value::{Map, Value, map};

use crate::owned::{create_private, create_private_folder};
use crate::{Error, Result};

const VERSION: u32 = 1;

/// A journal that this process has locked.
pub struct Journal {
    path: PathBuf,
    file: File,
}

/// A journal as it was found.
pub struct Opened {
    pub entries: Vec<Map>,
    /// `None` while another process holds it.
    pub held: Option<Journal>,
}

impl Journal {
    /// An id that is used again stands for the new run, unless the old one is still under way.
    pub fn create(config: &Config, jid: &Jid) -> Result<Self> {
        let folder = folder(config);
        let path = folder.join(jid.as_str());
        let create = || {
            create_private_folder(&folder)?;
            create_private(&path)?;
            let file = OpenOptions::new().append(true).open(&path)?;
            match try_lock(&file)? {
                true => file.set_len(0).map(|()| file),
                false => Err(io::Error::other("a job with this id is running")),
            }
        };
        let file = create().map_err(|error| Error::at(&path, error))?;
        let journal = Self { path, file };
        journal.append([map! { "version" => VERSION }]).map(|()| journal)
    }

    /// `None` if the job has none.
    pub fn open(config: &Config, jid: &Jid) -> Result<Option<Opened>> {
        let path = folder(config).join(jid.as_str());
        let failed = |error: io::Error| Error::at(&path, error);
        let mut file = match OpenOptions::new().read(true).append(true).open(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            file => file.map_err(failed)?,
        };
        let is_held = try_lock(&file).map_err(failed)?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).map_err(failed)?;
        let (entries, whole) = decode(&path, &bytes)?;
        // Whatever is added must not follow an entry that a crash has cut short.
        if is_held && whole < bytes.len() {
            file.set_len(whole as u64).map_err(failed)?;
        }
        Ok(Some(Opened { entries, held: is_held.then_some(Self { path, file }) }))
    }

    /// When it returns, the entries are on the disk.
    pub fn append(&self, entries: impl IntoIterator<Item = Map>) -> Result<()> {
        let (mask, mut bytes) = (mask::current(), Vec::new());
        let entries = entries.into_iter().map(|entry| mask.value(&entry.into()));
        entries.for_each(|entry| msgpack::encode_into(&entry, &mut bytes));
        let write = || {
            let before = self.file.metadata()?.len();
            // Half an entry, as a full disk leaves it, would spoil all that follow.
            (&self.file).write_all(&bytes).inspect_err(|_| drop(self.file.set_len(before)))?;
            self.file.sync_data()
        };
        write().map_err(|error| Error::at(&self.path, error))
    }

    /// Removes the journals of runs that have been over for longer than `age`.
    pub fn prune(config: &Config, age: Duration) -> Result<()> {
        let Ok(entries) = fs::read_dir(folder(config)) else { return Ok(()) };
        for path in entries.flatten().map(|entry| entry.path()) {
            let remove_if_old = || {
                let file = File::open(&path)?;
                let is_old = file.metadata()?.modified()?.elapsed().is_ok_and(|it| it > age);
                if is_old && try_lock(&file)? { fs::remove_file(&path) } else { Ok(()) }
            };
            remove_if_old().map_err(|error| Error::at(&path, error))?;
        }
        Ok(())
    }
}

fn folder(config: &Config) -> PathBuf {
    config.common.cachedir.join("orchestrations")
}

fn try_lock(file: &File) -> io::Result<bool> {
    match file.try_lock() {
        Ok(()) => Ok(true),
        Err(TryLockError::WouldBlock) => Ok(false),
        Err(TryLockError::Error(error)) => Err(error),
    }
}

/// The whole entries after the version, and where they end.
fn decode(path: &Path, bytes: &[u8]) -> Result<(Vec<Map>, usize)> {
    let (mut entries, mut end) = (Vec::new(), 0);
    while end < bytes.len() {
        match msgpack::decode_prefix(&bytes[end..], Strings::TextOrBytes) {
            Ok(None) => break,
            Ok(Some((Value::Map(entry), length))) => {
                entries.push(entry);
                end += length;
            }
            _ => return Err(Error::at(path, format!("damaged at byte {end}"))),
        }
    }
    match entries.first().and_then(|first| first.get("version")?.to().ok()) {
        Some(found) if found > VERSION => {
            Err(Error::Newer { path: path.into(), found, known: VERSION })
        }
        _ => Ok((entries.into_iter().skip(1).collect(), end)),
    }
}

#[cfg(test)]
mod tests {
    use config::Role;

    use super::*;

    fn master(folder: &Path) -> (Config, Jid) {
        let config = Config::defaults(Role::Master).with(&map! { "cachedir" => folder }).unwrap();
        (config, Jid::new("1").unwrap())
    }

    #[test]
    fn it_is_held_until_its_writer_has_gone_and_outlives_a_cut_entry() {
        let cache = tempfile::tempdir().unwrap();
        let (config, jid) = master(cache.path());
        let open = || Journal::open(&config, &jid).unwrap();
        assert!(open().is_none());
        let journal = Journal::create(&config, &jid).unwrap();
        journal.append([map! { "a" => 1 }]).unwrap();
        (&journal.file)
            .write_all(&msgpack::encode(&map! { "cut" => "short" }.into())[..7])
            .unwrap();
        Journal::prune(&config, Duration::ZERO).unwrap();
        assert!(open().unwrap().held.is_none());

        assert!(Journal::create(&config, &jid).is_err());
        drop(journal);
        open().unwrap().held.unwrap().append([map! { "b" => 2 }]).unwrap();
        assert_eq!(open().unwrap().entries, [map! { "a" => 1 }, map! { "b" => 2 }]);
        Journal::prune(&config, Duration::from_secs(3600)).unwrap();
        drop(Journal::create(&config, &jid).unwrap());
        assert!(open().unwrap().entries.is_empty());
        Journal::prune(&config, Duration::ZERO).unwrap();
        assert!(open().is_none());
    }

    #[test]
    fn a_later_format_is_refused() {
        let later = msgpack::encode(&map! { "version" => VERSION + 1 }.into());
        assert!(matches!(decode(Path::new("j"), &later), Err(Error::Newer { .. })));
    }
}
