//! One state run at a time on a minion.
//!
//! Each run keeps a file in `state_runs/` locked. The kernel drops a lock with its holder, so a
//! file that nobody has locked is a leftover. A queued run waits for the lock of each run that came
//! before it, which makes the queue first come, first served, with no polling.

use std::fs::{self, File, TryLockError};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use api::{Context, Probe, Result};
use parking_lot::Mutex;
use value::{ConvertError, FromValue, Map, Value, map};

use crate::stored;

/// What to do when another run is under way.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Queue {
    Refuse,
    Wait,
    /// Waits, unless this many runs are ahead already.
    UpTo(usize),
}

impl FromValue for Queue {
    fn from_value(value: Value) -> Result<Self, ConvertError> {
        Ok(match value {
            Value::Int(0) => Self::Wait,
            Value::Int(_) => Self::UpTo(value.to()?),
            _ if value.to()? => Self::Wait,
            _ => Self::Refuse,
        })
    }
}

/// This job's turn, which lasts until it is dropped.
pub struct Turn {
    path: PathBuf,
    _locked: File,
}

impl Drop for Turn {
    fn drop(&mut self) {
        // Should this fail, the next run removes the file.
        let _ = fs::remove_file(&self.path);
    }
}

/// The turn that the job has already: a state may start a run of its own.
#[derive(Default)]
struct Held(Mutex<Weak<Turn>>);

/// A run of another job, under way or waiting.
pub struct Other {
    record: Map,
    file: File,
}

impl Other {
    pub fn jid(&self) -> &str {
        self.record.get_str("jid").unwrap_or_default()
    }

    pub fn describe(&self) -> String {
        let [function, pid, started] =
            ["fun", "pid", "started"].map(|key| self.record.get(key).unwrap_or(&Value::Null));
        format!(
            "The function \"{function}\" is running as PID {pid} and was started at {started} with \
             jid {}",
            self.jid()
        )
    }
}

/// Takes the job's turn, or gives the runs that are in the way.
pub fn take_turn(
    cx: &Probe,
    queue: Queue,
    concurrent: bool,
) -> Result<Result<Arc<Turn>, Vec<Other>>> {
    let held = cx.job().shared::<Held>();
    if let Some(turn) = held.0.lock().upgrade() {
        return Ok(Ok(turn));
    }
    let folder = folder(cx);
    let failed = || format!("Cannot take a turn for the state run in {}", folder.display());
    let gate = close_gate(&folder).context(failed)?;
    let others = live_runs(&folder).context(failed)?;
    let waits = match queue {
        Queue::Refuse => false,
        Queue::Wait => true,
        Queue::UpTo(most) => others.len() < most,
    };
    if !(waits || concurrent || others.is_empty()) {
        return Ok(Err(others));
    }
    let turn = Arc::new(enter(cx, &folder).context(failed)?);
    drop(gate);
    for other in others.iter().filter(|_| waits) {
        other.file.lock_shared().context(failed)?;
    }
    *held.0.lock() = Arc::downgrade(&turn);
    Ok(Ok(turn))
}

/// The runs of other jobs.
pub fn others(cx: &Probe) -> Result<Vec<Other>> {
    let folder = folder(cx);
    let runs = close_gate(&folder).and_then(|_gate| live_runs(&folder));
    let mut runs =
        runs.context(|| format!("Cannot list the state runs in {}", folder.display()))?;
    runs.retain(|run| run.jid() != cx.job().jid);
    Ok(runs)
}

fn folder(cx: &Probe) -> PathBuf {
    cx.config().common.cachedir.join("state_runs")
}

/// Keeps other jobs from looking or entering until the result is dropped.
fn close_gate(folder: &Path) -> Result<File> {
    fs::create_dir_all(folder)?;
    let gate = File::open(folder)?;
    gate.lock()?;
    Ok(gate)
}

fn live_runs(folder: &Path) -> Result<Vec<Other>> {
    let mut runs = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        // A run that has just ended has taken its file away.
        let Ok(file) = File::open(&path) else { continue };
        match file.try_lock_shared() {
            Ok(()) => stored::remove(&path)?,
            Err(TryLockError::WouldBlock) => {
                runs.extend(stored::read(&path)?.map(|record| Other { record, file }));
            }
            Err(TryLockError::Error(error)) => return Err(error.into()),
        }
    }
    runs.sort_by(|left, right| left.jid().cmp(right.jid()));
    Ok(runs)
}

fn enter(cx: &Probe, folder: &Path) -> Result<Turn> {
    let (mut file, path) = tempfile::Builder::new().prefix("run-").tempfile_in(folder)?.keep()?;
    file.lock()?;
    let record = map! {
        "fun" => cx.job().published.get_str("fun").unwrap_or("state.apply"),
        "pid" => std::process::id(),
        "jid" => &cx.job().jid,
        "started" => jiff::Timestamp::now().strftime("%Y, %b %d %H:%M:%S%.6f").to_string(),
    };
    file.write_all(&stored::encode(record))?;
    Ok(Turn { path, _locked: file })
}
