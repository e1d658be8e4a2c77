//! What an orchestration's runner, the engine, the steps and the client agree on.

use value::{Map, Value};

use crate::{Answer, Order, Outcome, Outline, Probe, Progress, Result};

/// Oversees one orchestration. The engine finds it in [`Scope::director`](crate::Scope), and hands
/// it to that run's states alone. Steps are known by their [tags](crate::tag_of).
pub trait Director: Send + Sync {
    /// Whether each step starts as soon as its requisites hold.
    fn is_parallel(&self) -> bool;

    /// Sees the steps before any runs. An error refuses the run.
    fn begin(&self, cx: &Probe, outline: Outline) -> Result<()>;

    /// A step is about to run. If it has finished in an earlier run, this is its outcome.
    fn start(&self, tag: &str) -> Option<Outcome>;

    /// A step has ended, or has been skipped.
    fn finish(&self, tag: &str, result: &Map);

    /// Runs the job of the step that `cx` belongs to, as [`Fleet::run`](crate::Fleet::run) would.
    /// A minion whose answer in an earlier run `is_good` is not sent it again.
    fn send(
        &self,
        cx: &Probe,
        order: Order,
        is_good: &dyn Fn(&Answer) -> bool,
        report: &mut dyn FnMut(Progress),
    ) -> Result<()>;
}

/// Has a say in which minions of a job start when.
pub trait Gate: Send + Sync {
    /// The job's minions, if they are known without a ping.
    fn minions(&self) -> Option<Vec<String>> {
        None
    }

    /// Is told the job's minions once, and gives those that are to be sent it.
    fn line_up(&self, minions: Vec<String>) -> Vec<String>;

    /// Whether this minion may start now. One that may not is asked about again.
    fn admits(&self, _minion: &str) -> bool {
        true
    }

    /// Whether no more minions are to start.
    fn is_shut(&self) -> bool;
}

/// The key of a state's result, given the state as `state.show_lowstate` prints it.
pub fn tag_of(low: &Map) -> String {
    let part = |key| low.get(key).map(Value::to_string).unwrap_or_default();
    ["state", "__id__", "name", "fun"].map(part).join("_|-")
}
