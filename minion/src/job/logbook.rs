//! `logbook/jobs` in the cache: the latest jobs that this minion has taken or disowned, so that it
//! runs none twice, and none that it has reported as not run.
//!
//! After its header the file is a ring of fixed slots. It never grows, so a full disk does not keep
//! a job out of it. A slot is a number that rises, a [`Mark`], and a digest of the job's id.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use config::Config;
use digest::HashType;
use proto::Jid;

use crate::cache;

pub const FOLDER: &str = "logbook";
const HEADER: &[u8; SLOT_BYTES] = b"Sylvite job logbook, format 1\n\0\0";
const SLOT_BYTES: usize = 32;
const SLOTS: usize = 4096;
const MARK_AT: usize = 8;
const DIGEST_AT: usize = 9;

type Slot = [u8; SLOT_BYTES];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mark {
    Taken = 1,
    /// The master has been told that it never came.
    Disowned = 2,
}

#[derive(Default)]
pub struct Logbook {
    /// Without it, the marks last only as long as the daemon.
    file: Option<File>,
    slots: Vec<Slot>,
    last_number: u64,
}

fn path(config: &Config) -> PathBuf {
    config.common.cachedir.join(FOLDER).join("jobs")
}

impl Logbook {
    pub fn open(config: &Config) -> Self {
        let opened = cache::private_folder(config, FOLDER).and_then(|_| Self::at(path(config)));
        opened.unwrap_or_else(|error| {
            let path = path(config);
            tracing::error!("Jobs are not remembered past a restart: {}: {error}", path.display());
            Self::default()
        })
    }

    fn at(path: PathBuf) -> io::Result<Self> {
        if !path.exists() {
            let blank = [&HEADER[..], &vec![0; SLOTS * SLOT_BYTES]].concat();
            sys::atomic::write_synced(&path, &blank, 0o600)?;
        }
        let bytes = fs::read(&path)?;
        let Some(ring) = bytes.strip_prefix(HEADER).filter(|it| it.len() == SLOTS * SLOT_BYTES)
        else {
            return Err(io::Error::new(ErrorKind::InvalidData, "it is not in format 1"));
        };
        let slots = ring.as_chunks().0.iter().copied().take_while(|it| number(it) > 0);
        let slots: Vec<Slot> = slots.collect();
        let last_number = slots.iter().map(number).max().unwrap_or_default();
        Ok(Self { file: Some(File::options().write(true).open(path)?), slots, last_number })
    }

    pub fn mark_of(&self, jid: &Jid) -> Option<Mark> {
        let wanted = slot(0, Mark::Taken, jid);
        let found = self.slots.iter().find(|slot| slot[DIGEST_AT..] == wanted[DIGEST_AT..])?;
        Some(if found[MARK_AT] == Mark::Disowned as u8 { Mark::Disowned } else { Mark::Taken })
    }

    /// Survives the end of any process. To survive a power cut it needs [`keep`].
    pub fn enter(&mut self, jid: &Jid, mark: Mark) {
        let index = (self.last_number % SLOTS as u64) as usize;
        self.last_number = self.last_number.wrapping_add(1);
        let slot = slot(self.last_number, mark, jid);
        match self.slots.get_mut(index) {
            Some(oldest) => *oldest = slot,
            None => self.slots.push(slot),
        }
        let offset = (HEADER.len() + index * SLOT_BYTES) as u64;
        if let Some(Err(error)) = self.file.as_ref().map(|file| file.write_all_at(&slot, offset)) {
            tracing::error!("Job {jid} is not remembered past a restart: {error}");
        }
    }
}

/// A job's own process does this before it begins, so that the daemon never waits for the disk.
pub fn keep(config: &Config) {
    // The daemon has logged it if the file cannot be had.
    let _ = File::open(path(config)).and_then(|file| file.sync_data());
}

fn slot(number: u64, mark: Mark, jid: &Jid) -> Slot {
    let mut hasher = HashType::Sha256.hasher();
    hasher.update(jid.as_bytes());
    let mut slot = [0; SLOT_BYTES];
    slot[..MARK_AT].copy_from_slice(&number.to_be_bytes());
    slot[MARK_AT] = mark as u8;
    slot[DIGEST_AT..].copy_from_slice(&hasher.finish()[..SLOT_BYTES - DIGEST_AT]);
    slot
}

fn number(slot: &Slot) -> u64 {
    slot.first_chunk().copied().map_or(0, u64::from_be_bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_latest_marks_outlive_the_daemon_in_a_file_that_never_grows() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("jobs");
        let jid = |number: usize| Jid::new(&number.to_string()).unwrap();
        let mut logbook = Logbook::at(path.clone()).unwrap();
        let size = path.metadata().unwrap().len();
        (0..=SLOTS).for_each(|number| logbook.enter(&jid(number), Mark::Taken));
        Logbook::at(path.clone()).unwrap().enter(&jid(SLOTS + 1), Mark::Disowned);

        let logbook = Logbook::at(path.clone()).unwrap();
        let marks = [0, 1, 2, SLOTS, SLOTS + 1].map(|number| logbook.mark_of(&jid(number)));
        assert_eq!(marks, [None, None, Some(Mark::Taken), Some(Mark::Taken), Some(Mark::Disowned)]);
        assert_eq!(path.metadata().unwrap().len(), size);
    }

    #[test]
    fn a_later_format_is_left_as_it_is() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("jobs");
        fs::write(&path, "Sylvite job logbook, format 2\n").unwrap();
        assert!(Logbook::at(path.clone()).is_err());
        assert_eq!(fs::read_to_string(path).unwrap(), "Sylvite job logbook, format 2\n");
    }
}
