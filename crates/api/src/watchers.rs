//! Those who want to hear of each state of a job as it finishes.

use parking_lot::Mutex;
use value::Map;

pub struct FinishedState<'a> {
    /// Its key among the results: `file_|-motd_|-/etc/motd_|-managed`.
    pub tag: &'a str,
    pub result: &'a Map,
    /// How many states its run has.
    pub run_length: usize,
}

type Watcher = dyn Fn(&FinishedState<'_>) + Send + Sync;

/// Each job has one, as [`Job::shared`](crate::Job::shared). The run waits for every watcher.
#[derive(Default)]
pub struct StateWatchers(Mutex<Vec<Box<Watcher>>>);

impl StateWatchers {
    pub fn add(&self, watcher: impl Fn(&FinishedState<'_>) + Send + Sync + 'static) {
        self.0.lock().push(Box::new(watcher));
    }

    pub fn tell(&self, finished: &FinishedState<'_>) {
        self.0.lock().iter().for_each(|watcher| watcher(finished));
    }
}
