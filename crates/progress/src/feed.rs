//! The engine's running account of a job's outermost state run. Writing to it costs a lock; only a
//! reader pays for a [`Status`].

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use api::{Probe, Progress};
use parking_lot::Mutex;
use value::Map;

use crate::status::{Activity, Status, Work};

/// How many activities a status lists. The rest would not fit on a screen.
const MOST_ACTIVITIES: usize = 40;

/// Each job has one: `cx.job().shared::<Feed>()`.
#[derive(Default)]
pub struct Feed {
    account: Mutex<Account>,
    is_watched: AtomicBool,
    /// Ctrl-C has been pressed, and the process is about to end.
    pub(crate) is_interrupted: Arc<AtomicBool>,
}

/// One state of the run.
pub struct Entry {
    pub id: Arc<str>,
    pub module: Arc<str>,
    pub function: Arc<str>,
    /// The positions of its requisites.
    pub needs: Vec<usize>,
}

#[derive(Default)]
struct Account {
    is_open: bool,
    states: Vec<(Entry, Stage)>,
    /// Where the latest pass starts: positions count from there.
    base: usize,
    revision: u64,
}

enum Stage {
    Ahead,
    Waiting { since: Instant, on: String },
    Running { since: Instant, work: Option<Box<Work>> },
    Finished { result: Option<bool>, changed: bool },
}

impl Feed {
    /// A run has been asked for, and is yet to be compiled.
    pub fn open(&self) {
        let mut account = self.account.lock();
        *account = Account { is_open: true, revision: account.revision + 1, ..Account::default() };
    }

    /// Adds the states of a pass, in run order. Those that `listen` make a second pass.
    pub fn begin(&self, entries: impl IntoIterator<Item = Entry>) {
        let mut account = self.account.lock();
        account.base = account.states.len();
        account.states.extend(entries.into_iter().map(|entry| (entry, Stage::Ahead)));
        account.revision += 1;
    }

    /// A state waits for something outside this run, or with `None` does so no longer.
    pub fn waits(&self, position: usize, for_what: Option<String>) {
        self.change(position, |stage| match (&mut *stage, for_what) {
            (Stage::Waiting { on, .. }, Some(now_on)) => *on = now_on,
            (Stage::Ahead, Some(on)) => *stage = Stage::Waiting { since: Instant::now(), on },
            (Stage::Waiting { .. }, None) => *stage = Stage::Ahead,
            _ => {}
        });
    }

    pub fn starts(&self, position: usize) {
        self.hold_if_interrupted();
        self.change(position, |it| *it = Stage::Running { since: Instant::now(), work: None });
    }

    pub fn finishes(&self, position: usize, result: Option<bool>, changed: bool) {
        self.hold_if_interrupted();
        self.change(position, |stage| *stage = Stage::Finished { result, changed });
    }

    /// The options for a job that the step which is running in `cx` is about to send.
    pub fn job_options(cx: &Probe) -> Map {
        let is_watched = cx.job().shared::<Self>().is_watched.load(Ordering::Relaxed);
        is_watched.then_some((crate::OPTION, true)).into_iter().collect()
    }

    /// Notes the course of the job that the step which is running in `cx` has sent.
    pub fn note_step(cx: &Probe, progress: &Progress) {
        let Some(state) = &cx.scope.state else { return };
        cx.job().shared::<Self>().change(state.index, |stage| {
            if let Stage::Running { work, .. } = stage {
                work.get_or_insert_default().note(progress);
            }
        });
    }

    /// From now on, the jobs that steps send are watched too.
    pub fn watch(&self) {
        self.is_watched.store(true, Ordering::Relaxed);
    }

    /// Rises with each change.
    pub fn revision(&self) -> u64 {
        self.account.lock().revision
    }

    /// Each state's ID, and its result and changed-or-not if it has finished.
    pub fn outcomes<T>(
        &self,
        outcome: impl Fn(Option<bool>, bool) -> T,
    ) -> Vec<(Arc<str>, Option<T>)> {
        let of = |(entry, stage): &(Entry, Stage)| match *stage {
            Stage::Finished { result, changed } => {
                (entry.id.clone(), Some(outcome(result, changed)))
            }
            _ => (entry.id.clone(), None),
        };
        self.account.lock().states.iter().map(of).collect()
    }

    /// `None` for a job that has not come to any state run.
    pub fn status(&self, now: Instant) -> Option<Status> {
        let account = self.account.lock();
        let mut status = Status { total: account.states.len(), ..Status::default() };
        for (_, stage) in &account.states {
            if let Stage::Finished { result, changed } = *stage {
                status.done += 1;
                status.changed += usize::from(changed);
                status.failed += usize::from(result == Some(false));
            }
        }
        let states = &account.states[account.base..];
        let active = states.iter().filter_map(|(entry, stage)| activity(entry, stage, now));
        let behind = states.iter().filter_map(|(entry, stage)| held_up(entry, stage, states));
        status.activities = active.chain(behind).take(MOST_ACTIVITIES).collect();
        account.is_open.then_some(status)
    }

    /// Ctrl-C also kills the command of the state that is running. While the interruption is being
    /// explained, the run must not go on as if that state had merely failed.
    fn hold_if_interrupted(&self) {
        while self.is_interrupted.load(Ordering::SeqCst) {
            std::thread::park();
        }
    }

    fn change(&self, position: usize, change: impl FnOnce(&mut Stage)) {
        let account = &mut *self.account.lock();
        if let Some((_, stage)) = account.states.get_mut(account.base + position) {
            change(stage);
            account.revision += 1;
        }
    }
}

fn named(entry: &Entry) -> Activity {
    let function = format!("{}.{}", entry.module, entry.function);
    Activity { id: entry.id.to_string(), function, ..Activity::default() }
}

fn activity(entry: &Entry, stage: &Stage, now: Instant) -> Option<Activity> {
    let (since, waits_for, work) = match stage {
        Stage::Waiting { since, on } => (since, Some(on.clone()), None),
        Stage::Running { since, work } => (since, None, work.as_deref().cloned()),
        Stage::Ahead | Stage::Finished { .. } => return None,
    };
    Some(Activity { age: Some(now - *since), waits_for, work, ..named(entry) })
}

/// A state that is still to come, if a requisite of it is under way.
fn held_up(entry: &Entry, stage: &Stage, states: &[(Entry, Stage)]) -> Option<Activity> {
    let needs = entry.needs.iter().filter_map(|&need| states.get(need));
    let busy = needs.filter(|(_, it)| matches!(it, Stage::Running { .. } | Stage::Waiting { .. }));
    let mut ids: Vec<_> = busy.map(|(need, _)| &*need.id).collect();
    ids.dedup();
    let is_held = matches!(stage, Stage::Ahead) && !ids.is_empty();
    is_held.then(|| Activity { waits_for: Some(ids.join(", ")), ..named(entry) })
}
