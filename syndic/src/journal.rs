//! The jobs that one upper master has sent down, and which of their returns it has had. Returns
//! that come while no syndic listens are only in the lower master's store, and this is how the
//! next one knows to look there.
//!
//! Each open job is a file of lines that are only ever added: the format's version, then `+ID` for
//! a minion that is awaited, `-ID` for one whose return has gone up, and `?` if others may answer.

use std::collections::{HashMap, HashSet, VecDeque};
use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::PathBuf;

use api::{Context, Result};
use proto::Jid;

const VERSION: &str = "1";
/// A job stays open for as long as one of its minions is silent. Past this many, the oldest go.
const MOST_JOBS: usize = 20_000;
/// Finished jobs stay in memory a little longer, since a batch goes on under the same id.
const MOST_FINISHED: usize = 256;

pub struct Journal {
    folder: PathBuf,
    jobs: HashMap<Jid, Job>,
    oldest_first: VecDeque<Jid>,
    finished: VecDeque<Jid>,
}

#[derive(Default)]
struct Job {
    awaited: HashSet<String>,
    delivered: HashSet<String>,
    is_open_ended: bool,
    /// Its minions are not known yet.
    is_being_published: bool,
    has_file: bool,
}

impl Job {
    fn parse(text: &str) -> Option<Self> {
        let mut lines = text.split_inclusive('\n').filter_map(|line| line.strip_suffix('\n'));
        lines.next().filter(|version| *version == VERSION)?;
        let mut job = Self { has_file: true, ..Self::default() };
        lines.for_each(|line| job.apply(line));
        Some(job)
    }

    fn apply(&mut self, line: &str) {
        match line.split_at_checked(1) {
            Some(("+", id)) if !self.delivered.contains(id) => drop(self.awaited.insert(id.into())),
            Some(("-", id)) => {
                self.awaited.remove(id);
                self.delivered.insert(id.into());
            }
            Some(("?", _)) => self.is_open_ended = true,
            _ => {}
        }
    }
}

impl Journal {
    pub fn open(folder: PathBuf) -> Result<Self> {
        let read = |entry: fs::DirEntry| {
            let jid = Jid::new(entry.file_name().to_str()?).ok()?;
            Some((jid, Job::parse(&fs::read_to_string(entry.path()).ok()?)?))
        };
        let listed = fs::read_dir(&folder).context(|| folder.display())?.flatten();
        let jobs: HashMap<_, _> = listed.filter_map(read).collect();
        let mut oldest_first: Vec<_> = jobs.keys().cloned().collect();
        oldest_first.sort();
        Ok(Self { folder, jobs, oldest_first: oldest_first.into(), finished: VecDeque::new() })
    }

    pub fn knows(&self, jid: &str) -> bool {
        self.jobs.contains_key(jid)
    }

    pub fn is_delivered(&self, jid: &str, minion: &str) -> bool {
        self.jobs.get(jid).is_some_and(|job| job.delivered.contains(minion))
    }

    pub fn open_jobs(&self) -> Vec<Jid> {
        let is_open = |jid: &&Jid| self.jobs.get(*jid).is_some_and(|job| job.has_file);
        self.oldest_first.iter().filter(is_open).cloned().collect()
    }

    /// Before the job goes down.
    pub fn begin(&mut self, jid: &Jid) {
        if !self.knows(jid) {
            self.make_room();
            self.oldest_first.push_back(jid.clone());
        }
        self.jobs.entry(jid.clone()).or_default().is_being_published = true;
        self.record(jid, Vec::new());
    }

    pub fn expect(&mut self, jid: &Jid, minions: &[String], may_be_more: bool) {
        self.jobs.get_mut(jid).into_iter().for_each(|job| job.is_being_published = false);
        let lines = minions.iter().map(|id| format!("+{id}"));
        self.record(jid, lines.chain(may_be_more.then(|| "?".into())).collect());
    }

    pub fn note_delivered<'a>(&mut self, jid: &Jid, minions: impl Iterator<Item = &'a str>) {
        self.record(jid, minions.map(|id| format!("-{id}")).collect());
    }

    /// For a job that the lower master does not have, unless it is only now being given it.
    pub fn forget_stale(&mut self, jid: &Jid) {
        if self.jobs.get(jid).is_some_and(|job| !job.is_being_published) {
            self.forget(jid);
        }
    }

    fn forget(&mut self, jid: &Jid) {
        if self.jobs.remove(jid).is_some_and(|job| job.has_file) {
            let _ = fs::remove_file(self.folder.join(jid));
        }
    }

    fn record(&mut self, jid: &Jid, lines: Vec<String>) {
        let Some(job) = self.jobs.get_mut(jid) else { return };
        lines.iter().for_each(|line| job.apply(line));
        if job.awaited.is_empty() && !job.is_open_ended && !job.is_being_published {
            return self.finish(jid);
        }
        let head = (!std::mem::replace(&mut job.has_file, true)).then(|| {
            let earlier = job.delivered.iter().map(|id| format!("-{id}"));
            [VERSION.into()].into_iter().chain(earlier).collect::<Vec<_>>()
        });
        let text: String =
            head.iter().flatten().chain(&lines).map(|it| format!("{it}\n")).collect();
        let path = self.folder.join(jid);
        let file = OpenOptions::new().append(true).create(true).open(&path);
        if let Err(error) = file.and_then(|mut file| file.write_all(text.as_bytes())) {
            tracing::error!("Job {jid} would not outlast this syndic: {}: {error}", path.display());
        }
    }

    fn finish(&mut self, jid: &Jid) {
        if self.jobs.get_mut(jid).is_some_and(|job| std::mem::take(&mut job.has_file)) {
            let _ = fs::remove_file(self.folder.join(jid));
            self.finished.push_back(jid.clone());
        }
        if self.finished.len() > MOST_FINISHED
            && let Some(old) = self.finished.pop_front()
            && self.jobs.get(&old).is_some_and(|job| !job.has_file)
        {
            self.jobs.remove(&old);
        }
    }

    fn make_room(&mut self) {
        if self.oldest_first.len() >= 2 * MOST_JOBS {
            self.oldest_first.retain(|jid| self.jobs.contains_key(jid));
        }
        while self.jobs.len() >= MOST_JOBS
            && let Some(oldest) = self.oldest_first.pop_front()
        {
            self.forget(&oldest);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_job_is_open_across_restarts_until_every_return_has_gone_up() {
        let folder = tempfile::tempdir().unwrap();
        let (open, jid) = (|| Journal::open(folder.path().into()).unwrap(), Jid::new("7").unwrap());
        let mut journal = open();
        journal.begin(&jid);
        // A quick minion's return may go up before the lower master has said whom to expect.
        journal.note_delivered(&jid, ["a"].into_iter());
        journal.expect(&jid, &["a".into(), "b".into()], false);
        assert_eq!(fs::read_to_string(folder.path().join("7")).unwrap(), "1\n-a\n+a\n+b\n");

        let mut journal = open();
        assert_eq!(journal.open_jobs(), std::slice::from_ref(&jid));
        assert!(journal.is_delivered("7", "a") && !journal.is_delivered("7", "b"));
        journal.note_delivered(&jid, ["b"].into_iter());
        assert!(journal.is_delivered("7", "b") && open().open_jobs().is_empty());
    }

    #[test]
    fn a_line_that_was_cut_short_is_not_believed() {
        let job = Job::parse("1\n+web\n+web1\n-web").unwrap();
        assert_eq!((job.awaited.len(), job.delivered.len()), (2, 0));
        assert!(Job::parse("2\n").is_none());
    }
}
