//! `saltutil`: finding and ending this host's jobs, and clearing its cache.

use std::collections::HashMap;
use std::fs;
use std::path::Path;
use std::time::{Duration, SystemTime};

use api::{Context, Ctx, Module, Probe, Result, function};
use proto::Jid;
use sys::process::{self, Signal};
use value::msgpack::{self, Strings};
use value::{Map, Value};

use crate::job::records::{self, Record};
use crate::job::{logbook, spool};

pub const MODULE: Module = Module::new(
    "saltutil",
    &[
        RUNNING,
        IS_RUNNING,
        FIND_JOB,
        FIND_CACHED_JOB,
        SIGNAL_JOB,
        TERM_JOB,
        KILL_JOB,
        TERM_ALL_JOBS,
        KILL_ALL_JOBS,
        CLEAR_CACHE,
        CLEAR_JOB_CACHE,
    ],
);

/// Lists the jobs that are running on this host, besides this one.
#[function("saltutil.running")]
fn running(cx: &Probe) -> Result<Value> {
    Ok(records::running(cx.config()).iter().map(Record::shown).collect())
}

/// Lists the running jobs whose function matches the glob `fun`.
#[function("saltutil.is_running")]
fn is_running(cx: &Probe, fun: String) -> Result<Value> {
    let matches = |record: &&Record| pattern::glob::matches(&fun, &record.job.fun.to_string());
    Ok(records::running(cx.config()).iter().filter(matches).map(Record::shown).collect())
}

/// Describes the job `jid` if it is running here.
#[function("saltutil.find_job", inline)]
fn find_job(cx: &Probe, jid: String) -> Result<Map> {
    Ok(live_record(cx, &jid).map(|record| record.shown()).unwrap_or_default())
}

fn live_record(cx: &Probe, jid: &str) -> Option<Record> {
    Record::read(cx.config(), &Jid::new(jid).ok()?).filter(|record| record.owner.is_alive())
}

/// Gives the result of an earlier job, which is kept only under `cache_jobs`.
#[function("saltutil.find_cached_job")]
fn find_cached_job(cx: &Probe, jid: Jid) -> Result<Value> {
    let folder = cx.config().common.cachedir.join("minion_jobs").join(jid);
    Ok(match (folder.is_dir(), cx.config().minion_jobs.cache_jobs) {
        (true, _) => {
            let file = folder.join("return.p");
            msgpack::decode(&fs::read(&file).context(|| file.display())?, Strings::TextOrBytes)?
        }
        (false, true) => {
            format!("Local jobs cache directory {} not found", folder.display()).into()
        }
        (false, false) => {
            "Local jobs cache directory not found; you may need to enable cache_jobs on this minion"
                .into()
        }
    })
}

/// Sends the signal numbered `sig` to a job and to the processes that it has started.
#[function("saltutil.signal_job")]
fn signal_job(cx: &Ctx, jid: String, sig: i32) -> Result<String> {
    let signal = Signal::try_from(sig).context(|| format!("Signal {sig}"))?;
    Ok(live_record(cx, &jid).map(|record| send(cx, &record, signal)).unwrap_or_default())
}

/// Asks a job to end, with `SIGTERM`.
#[function("saltutil.term_job")]
fn term_job(cx: &Ctx, jid: String) -> Result<String> {
    signal_job(cx, jid, Signal::SIGTERM as i32)
}

/// Ends a job, with `SIGKILL`.
#[function("saltutil.kill_job")]
fn kill_job(cx: &Ctx, jid: String) -> Result<String> {
    signal_job(cx, jid, Signal::SIGKILL as i32)
}

/// Asks every other job to end, with `SIGTERM`.
#[function("saltutil.term_all_jobs")]
fn term_all_jobs(cx: &Ctx) -> Result<Value> {
    Ok(send_to_all(cx, Signal::SIGTERM))
}

/// Ends every other job, with `SIGKILL`.
#[function("saltutil.kill_all_jobs")]
fn kill_all_jobs(cx: &Ctx) -> Result<Value> {
    Ok(send_to_all(cx, Signal::SIGKILL))
}

fn send_to_all(cx: &Ctx, signal: Signal) -> Value {
    // Latest first, so that no queued job starts in the place of one that has ended.
    let records = records::running(cx.config());
    let mut sent: Vec<_> = records.iter().rev().map(|record| send(cx, record, signal)).collect();
    sent.reverse();
    sent.into()
}

fn send(cx: &Ctx, record: &Record, signal: Signal) -> String {
    let (jid, pid) = (&record.job.jid, record.owner.pid);
    if record.is_queued {
        records::remove(cx.config(), &record.job);
        return format!("Job {jid} had not started, and will not");
    }
    // The job first, or it would see its command fail and go on to the next state.
    let descendants = descendants(pid);
    if process::signal(pid, signal).is_err() {
        return format!("Job {jid} was not running and job data has been cleaned up");
    }
    for descendant in descendants.into_iter().filter(|it| *it != std::process::id()) {
        // It may have ended by itself meanwhile.
        let _ = process::signal(descendant, signal);
    }
    format!("Signal {} sent to job {jid} at pid {pid}", signal as i32)
}

/// The process group would not do: commands with a timeout have their own.
fn descendants(root: u32) -> Vec<u32> {
    let mut children: HashMap<u32, Vec<u32>> = HashMap::new();
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    for pid in entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()) {
        if let Some(parent) = records::parent_of(pid) {
            children.entry(parent).or_default().push(pid);
        }
    }
    let (mut found, mut pending) = (Vec::new(), vec![root]);
    while let Some(pid) = pending.pop() {
        let below = children.remove(&pid).unwrap_or_default();
        found.extend(&below);
        pending.extend(below);
    }
    found
}

/// Removes every file in the cache, except the records of jobs and unsent returns.
#[function("saltutil.clear_cache")]
fn clear_cache(cx: &Ctx) -> Result<bool> {
    let cache = &cx.config().common.cachedir;
    remove_files(cache, &[records::FOLDER, spool::FOLDER, logbook::FOLDER])
        .context(|| format!("Cannot clear {}", cache.display()))?;
    Ok(true)
}

fn remove_files(folder: &Path, kept: &[&str]) -> std::io::Result<()> {
    for entry in fs::read_dir(folder).into_iter().flatten() {
        let entry = entry?;
        match entry.file_type()?.is_dir() {
            true if kept.iter().any(|name| entry.file_name() == *name) => {}
            true => remove_files(&entry.path(), &[])?,
            false => fs::remove_file(entry.path())?,
        }
    }
    Ok(())
}

/// Removes the results kept under `cache_jobs` that are older than `hours`.
#[function("saltutil.clear_job_cache")]
fn clear_job_cache(cx: &Ctx, #[default(24)] hours: Duration) -> Result<bool> {
    let limit = hours.saturating_mul(3600);
    for entry in fs::read_dir(cx.config().common.cachedir.join("minion_jobs")).into_iter().flatten()
    {
        let entry = entry?;
        if SystemTime::now()
            .duration_since(entry.metadata()?.modified()?)
            .is_ok_and(|age| age > limit)
        {
            fs::remove_dir_all(entry.path())
                .context(|| format!("Cannot remove {}", entry.path().display()))?;
        }
    }
    Ok(true)
}
