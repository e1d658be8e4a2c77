//! `proc/<jid>` in the cache: one file for each job that has not yet returned.
//!
//! A record is the job as Salt writes it, plus a `sylvite` entry with the format's version, the
//! process that owns the job and where its return belongs.

use std::fs;
use std::io;
use std::path::PathBuf;
use std::time::SystemTime;

use api::Result;
use config::Config;
use proto::Jid;
use proto::message::Job;
use value::msgpack::{self, Strings};
use value::{Map, Value, map};

use super::Report;
use super::order::field;
use crate::cache;

const VERSION: u32 = 1;
pub const FOLDER: &str = "proc";
/// An empty file in the cache, of which only the time counts.
const STATE_RUN_MARK: &str = "last_state_run";
const OURS: &str = "sylvite";

pub struct Record {
    pub job: Job,
    pub report: Report,
    /// The master that the return is for, as `host:port`. Empty for any.
    pub master: String,
    /// The worker, or the daemon while the job waits for its turn.
    pub owner: Process,
    pub is_queued: bool,
}

/// A process id is reused, but not together with its start time.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Process {
    pub pid: u32,
    started: Option<u64>,
}

impl Process {
    pub fn of(pid: u32) -> Self {
        Self { pid, started: start_time(pid) }
    }

    pub fn is_alive(self) -> bool {
        self.started.is_some() && start_time(self.pid) == self.started
    }
}

/// In clock ticks since boot.
fn start_time(pid: u32) -> Option<u64> {
    status_field(pid, 22)
}

pub fn parent_of(pid: u32) -> Option<u32> {
    status_field(pid, 4)
}

/// By its number in `proc(5)`. `None` once the process has ended, even if nobody has collected it.
fn status_field<T: std::str::FromStr>(pid: u32, number: usize) -> Option<T> {
    let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    let mut fields = stat.rsplit_once(')')?.1.split_ascii_whitespace();
    fields.next().filter(|state| !matches!(*state, "Z" | "X"))?;
    fields.nth(number - 4)?.parse().ok()
}

fn folder(config: &Config) -> PathBuf {
    config.common.cachedir.join(FOLDER)
}

impl Record {
    /// As `saltutil.running` shows it.
    pub fn shown(&self) -> Map {
        let mut shown = map! { "pid" => if self.is_queued { 0 } else { self.owner.pid } };
        shown.extend(super::outward::masked(&self.job).to_load());
        shown.extend(self.is_queued.then_some(("queued", true)));
        shown
    }

    pub fn write(&self, config: &Config) -> io::Result<()> {
        let mut record = self.shown();
        let ours = map! {
            "version" => VERSION,
            "pid" => self.owner.pid,
            "started" => self.owner.started,
            "report" => self.report.name(),
            "master" => &self.master,
        };
        record.insert(OURS, ours);
        let folder = cache::private_folder(config, FOLDER)?;
        sys::atomic::write(&folder.join(&self.job.jid), &msgpack::encode(&record.into()), 0o600)
    }

    /// `None` also for a record of Salt's or of a later format, which is not ours to judge.
    pub fn read(config: &Config, jid: &Jid) -> Option<Self> {
        Self::decode(&fs::read(folder(config).join(jid)).ok()?).ok()?
    }

    fn decode(bytes: &[u8]) -> Result<Option<Self>> {
        let mut record: Map = msgpack::decode(bytes, Strings::Strict)?.to()?;
        let ours = record.remove(OURS).unwrap_or_default();
        if field::<Option<u32>>(&ours, "version")? != Some(VERSION) {
            return Ok(None);
        }
        record.remove("pid");
        Ok(Some(Self {
            is_queued: record.remove("queued") == Some(Value::Bool(true)),
            job: Job::parse(record)?,
            report: Report::named(&field::<String>(&ours, "report")?)?,
            master: field(&ours, "master")?,
            owner: Process { pid: field(&ours, "pid")?, started: field(&ours, "started")? },
        }))
    }
}

pub fn remove(config: &Config, job: &Job) {
    // Neither can be helped if it fails: the cache is gone, or not ours to write.
    if runs_states(job) {
        let _ = fs::File::create(config.common.cachedir.join(STATE_RUN_MARK))
            .and_then(|it| it.set_modified(SystemTime::now()));
    }
    let _ = fs::remove_file(folder(config).join(&job.jid));
    super::finished::remove(config, &job.jid);
}

pub fn runs_states(job: &Job) -> bool {
    let names = job.fun.as_list().unwrap_or(std::slice::from_ref(&job.fun));
    names.iter().filter_map(Value::as_str).any(|name| name.starts_with("state."))
}

/// When a job that runs states last ended.
pub fn last_state_run(config: &Config) -> Option<SystemTime> {
    fs::metadata(config.common.cachedir.join(STATE_RUN_MARK)).and_then(|it| it.modified()).ok()
}

/// Every record, oldest job first, whether or not its process lives.
pub fn all(config: &Config) -> Vec<Record> {
    jids_in(folder(config)).iter().filter_map(|jid| Record::read(config, jid)).collect()
}

/// The jobs that are running or queued, besides this process's own.
pub fn running(config: &Config) -> Vec<Record> {
    let is_own = |record: &Record| record.owner.pid == std::process::id() && !record.is_queued;
    all(config).into_iter().filter(|record| record.owner.is_alive() && !is_own(record)).collect()
}

/// Sorted. Files that are still being written start with a dot, which no job id does.
pub(super) fn jids_in(folder: PathBuf) -> Vec<Jid> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut jids: Vec<_> =
        entries.filter_map(|entry| Jid::new(entry.file_name().to_str()?).ok()).collect();
    jids.sort();
    jids
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_record_of_version_1_is_read() {
        let ours = map! { "version" => 1, "pid" => 7, "started" => 9, "report" => "req", "master" => "m:1" };
        let mut stored = map! { "pid" => 7, "fun" => "a.b", "jid" => "1", OURS => ours };
        let record = Record::decode(&msgpack::encode(&(&stored).into())).unwrap().unwrap();
        assert_eq!((record.report, &*record.master), (Report::Unasked, "m:1"));
        assert_eq!(record.owner, Process { pid: 7, started: Some(9) });
        assert!(!record.shown().contains_key(OURS));
        stored.remove(OURS);
        assert!(Record::decode(&msgpack::encode(&stored.into())).unwrap().is_none());
    }

    #[test]
    fn a_reused_process_id_is_not_the_job() {
        let this = Process::of(std::process::id());
        assert!(this.is_alive());
        assert!(!Process { started: this.started.map(|ticks| ticks + 1), ..this }.is_alive());
    }
}
