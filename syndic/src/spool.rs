//! Returns that wait on disk for an upper master: numbered files, each with a batch.

use std::collections::VecDeque;
use std::fs;
use std::path::{Path, PathBuf};

use api::{Context, Result, bail};
use value::msgpack::{self, Strings};
use value::{Value, map};

use crate::answer::Answer;

const VERSION: u32 = 1;
/// What even the smallest file takes of a disk.
const BLOCK: u64 = 4096;

pub struct Spool {
    folder: PathBuf,
    /// Each file's number and size, oldest first.
    files: VecDeque<(u64, u64)>,
    room: u64,
    next: u64,
}

impl Spool {
    pub fn open(folder: PathBuf, most_bytes: u64) -> Result<Self> {
        let listed = fs::read_dir(&folder).context(|| folder.display())?.flatten();
        let mut files: Vec<(u64, u64)> = listed
            .filter_map(|it| {
                Some((it.file_name().to_str()?.parse().ok()?, it.metadata().ok()?.len()))
            })
            .map(|(number, bytes)| (number, bytes.next_multiple_of(BLOCK)))
            .collect();
        files.sort_unstable();
        let next = files.last().map_or(0, |(number, _)| number + 1);
        let room = most_bytes.saturating_sub(files.iter().map(|(_, bytes)| bytes).sum());
        Ok(Self { folder, files: files.into(), room, next })
    }

    pub fn put(&mut self, answers: &[Answer]) -> Result<()> {
        let answers: Value = answers.iter().map(Answer::to_value).collect();
        let stored = msgpack::encode(&map! { "version" => VERSION, "answers" => answers }.into());
        let (path, bytes) = (self.path(self.next), (stored.len() as u64).next_multiple_of(BLOCK));
        if bytes > self.room {
            bail!("{} has reached syndic_spool_megabytes", self.folder.display());
        }
        sys::atomic::write_synced(&path, &stored, 0o600).context(|| path.display())?;
        self.files.push_back((self.next, bytes));
        (self.room, self.next) = (self.room - bytes, self.next + 1);
        Ok(())
    }

    /// The oldest batch. One that cannot be read is passed over, and stays on disk.
    pub fn first(&mut self) -> Option<Vec<Answer>> {
        loop {
            let path = self.path(self.files.front()?.0);
            match read(&path) {
                Ok(answers) => return Some(answers),
                Err(error) => {
                    tracing::error!("Cannot send the returns in {}: {error}", path.display())
                }
            }
            self.files.pop_front();
        }
    }

    pub fn remove_first(&mut self) {
        let Some((number, bytes)) = self.files.pop_front() else { return };
        self.room += bytes;
        // If it stays, it is sent again after a restart, and the master keeps only the first.
        let _ = fs::remove_file(self.path(number));
    }

    fn path(&self, number: u64) -> PathBuf {
        self.folder.join(number.to_string())
    }
}

fn read(path: &Path) -> Result<Vec<Answer>> {
    let stored = msgpack::decode(&fs::read(path)?, Strings::Strict)?;
    let version = stored.get("version").cloned().unwrap_or_default();
    if version != Value::from(VERSION) {
        bail!("it is in format {version}, from a later release");
    }
    let answers = stored.get("answers").and_then(Value::as_list).unwrap_or_default();
    answers.iter().map(Answer::from_value).collect::<Option<_>>().context(|| "it is damaged")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::answer::tests::answer;

    #[test]
    fn batches_outlast_a_restart_within_the_bound() {
        let folder = tempfile::tempdir().unwrap();
        let open = || Spool::open(folder.path().into(), 2 * BLOCK).unwrap();
        let mut spool = open();
        spool.put(&[answer("1", "a", 1)]).unwrap();
        spool.put(&[answer("2", "a", 2)]).unwrap();
        let mut spool = open();
        let error = spool.put(&[answer("3", "a", 3)]).unwrap_err();
        assert!(error.to_string().ends_with("has reached syndic_spool_megabytes"));
        assert!(spool.first() == Some(vec![answer("1", "a", 1)]));
        spool.remove_first();
        spool.put(&[answer("3", "a", 3)]).unwrap();
        assert!(open().first() == Some(vec![answer("2", "a", 2)]));
    }

    #[test]
    fn format_1_is_read_and_a_later_one_left_alone() {
        let folder = tempfile::tempdir().unwrap();
        let first = b"\x82\xa7version\x01\xa7answers\x91\x84\xa3jid\xa11\xa6minion\xa1a\
                      \xa6fields\x82\xa3fun\xa3f.g\xa6return\x01\xa3job\x80";
        fs::write(folder.path().join("0"), b"\x81\xa7version\x02").unwrap();
        fs::write(folder.path().join("1"), first).unwrap();
        let mut spool = Spool::open(folder.path().into(), 0).unwrap();
        assert!(spool.first() == Some(vec![answer("1", "a", 1)]));
        assert!(folder.path().join("0").exists());
    }
}
