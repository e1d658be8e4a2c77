//! `max_fail`: stops a batch once too many of its minions have failed.

use std::collections::BTreeSet;

use api::{BatchSize, Gate, Outcome};
use parking_lot::Mutex;

pub struct Rollout {
    max_fail: BatchSize,
    tally: Mutex<Tally>,
}

#[derive(Default)]
struct Tally {
    /// Every minion of the step, of which a share is taken.
    all: BTreeSet<String>,
    ended: BTreeSet<String>,
    failed: BTreeSet<String>,
}

impl Rollout {
    pub fn new(max_fail: BatchSize) -> Self {
        Self { max_fail, tally: Mutex::default() }
    }

    pub fn note_end(&self, minion: &str, failed: bool) {
        let mut tally = self.tally.lock();
        tally.all.insert(minion.into());
        tally.ended.insert(minion.into());
        tally.failed.extend(failed.then(|| minion.into()));
    }

    /// A stopped rollout has failed, whatever `allow_fail` forgives.
    pub fn judge(&self, mut outcome: Outcome) -> Outcome {
        if !self.is_shut() {
            return outcome;
        }
        let tally = self.tally.lock();
        let spared: Vec<_> = tally.all.difference(&tally.ended).map(String::as_str).collect();
        if !outcome.failed() {
            let failed: Vec<_> = tally.failed.iter().map(String::as_str).collect();
            outcome.comment = format!("Run failed on minions: {}", failed.join(", "));
        }
        outcome.result = Some(false);
        outcome.comment += &format!(
            "\nThe rollout was stopped: {} of {} minions failed, and max_fail allows {}.",
            tally.failed.len(),
            tally.all.len(),
            self.allowed(&tally),
        );
        if !spared.is_empty() {
            outcome.comment += &format!("\nSpared: {}", spared.join(", "));
        }
        outcome.with_extra("__spared__", spared)
    }

    fn allowed(&self, tally: &Tally) -> usize {
        match self.max_fail {
            BatchSize::Count(count) => count,
            BatchSize::Percent(share) => (share * tally.all.len() as f64 / 100.0) as usize,
        }
    }
}

impl Gate for Rollout {
    fn line_up(&self, minions: Vec<String>) -> Vec<String> {
        self.tally.lock().all.extend(minions.iter().cloned());
        minions
    }

    fn is_shut(&self) -> bool {
        let tally = self.tally.lock();
        tally.failed.len() > self.allowed(&tally)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many of ten minions fail before the rollout stops.
    fn failures_to_stop(max_fail: &str) -> Option<usize> {
        let rollout = Rollout::new(max_fail.parse().unwrap());
        let minions = rollout.line_up((0..10).map(|it| format!("web{it}")).collect());
        let stops = |minion: &String| {
            rollout.note_end(minion, true);
            rollout.is_shut()
        };
        minions.iter().position(stops).map(|place| place + 1)
    }

    #[test]
    fn it_stops_at_the_first_failure_beyond_the_count_or_the_share() {
        let stops = ["0", "2", "0%", "9%", "10%", "25%", "100%"].map(failures_to_stop);
        assert_eq!(stops, [Some(1), Some(3), Some(1), Some(1), Some(2), Some(3), None]);
    }

    #[test]
    fn a_stop_fails_a_step_that_would_have_passed() {
        let rollout = Rollout::new(BatchSize::Count(0));
        rollout.line_up(["a", "b", "c", "d"].map(String::from).into());
        rollout.note_end("a", false);
        assert_eq!(rollout.judge(Outcome::success("Fine")), Outcome::success("Fine"));
        rollout.note_end("b", true);
        let comment = "Run failed on minions: b\n\
                       The rollout was stopped: 1 of 4 minions failed, and max_fail allows 0.\n\
                       Spared: c, d";
        let stopped = Outcome::failure(comment).with_extra("__spared__", vec!["c", "d"]);
        assert_eq!(rollout.judge(Outcome::success("Fine")), stopped);
    }
}
