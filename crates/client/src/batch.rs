//! Decides which minions of a batch start when. It does no I/O.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use api::{Batch, BatchSize, Gate};

/// How soon a gate is asked again about the minions that it has held back.
const ASK_AGAIN: Duration = Duration::from_millis(25);

/// What a job that has a gate but no batch comes to.
pub const ALL_AT_ONCE: Batch =
    Batch { size: BatchSize::Count(usize::MAX), wait: Duration::ZERO, failhard: false };

pub struct Rota {
    batch: Batch,
    gate: Option<Arc<dyn Gate>>,
    places: usize,
    queue: VecDeque<String>,
    working: HashSet<String>,
    /// When the places that are kept empty open again, soonest first.
    resting: VecDeque<Instant>,
    /// Set while a place is free and the gate admits nobody to it.
    ask_again: Option<Instant>,
}

impl Rota {
    pub fn new(batch: Batch, mut minions: Vec<String>, gate: Option<Arc<dyn Gate>>) -> Self {
        let places = batch.size.of(minions.len());
        if let Some(gate) = &gate {
            minions = gate.line_up(minions);
        }
        let (working, resting) = Default::default();
        Self { batch, gate, places, queue: minions.into(), working, resting, ask_again: None }
    }

    /// Fills the free places.
    pub fn start(&mut self, now: Instant) -> Vec<String> {
        if self.gate.as_ref().is_some_and(|gate| gate.is_shut()) {
            self.queue.clear();
        }
        self.resting.retain(|until| *until > now);
        let free = self.places.saturating_sub(self.working.len() + self.resting.len());
        let (mut starting, mut next) = (Vec::new(), 0);
        while starting.len() < free && next < self.queue.len() {
            match self.gate.as_ref().is_none_or(|gate| gate.admits(&self.queue[next])) {
                true => starting.extend(self.queue.remove(next)),
                false => next += 1,
            }
        }
        self.ask_again = (starting.len() < free).then(|| now + ASK_AGAIN);
        self.working.extend(starting.iter().cloned());
        starting
    }

    /// Frees a minion's place, and gives those that will now never start.
    pub fn finish(&mut self, minion: &str, failed: bool, now: Instant) -> Vec<String> {
        if !self.working.remove(minion) {
            return Vec::new();
        }
        self.resting.push_back(now + self.batch.wait);
        match failed && self.batch.failhard {
            true => self.queue.drain(..).collect(),
            false => Vec::new(),
        }
    }

    /// When someone who is waiting may get a place.
    pub fn deadline(&self) -> Option<Instant> {
        let times = self.resting.front().copied().into_iter().chain(self.ask_again);
        times.min().filter(|_| !self.queue.is_empty())
    }
}

#[cfg(test)]
mod tests {
    use parking_lot::Mutex;

    use super::*;

    fn pairs(wait: u64, failhard: bool) -> Rota {
        let batch = Batch { size: BatchSize::Count(2), wait: Duration::from_secs(wait), failhard };
        Rota::new(batch, ["a", "b", "c", "d"].map(String::from).into(), None)
    }

    #[test]
    fn a_place_is_filled_once_it_has_rested() {
        let (mut rota, now) = (pairs(3, false), Instant::now());
        assert_eq!(rota.start(now), ["a", "b"]);
        assert!(rota.finish("b", true, now).is_empty());
        assert!(rota.finish("stranger", false, now).is_empty());
        assert!(rota.start(now).is_empty());
        assert_eq!(rota.deadline(), Some(now + Duration::from_secs(3)));
        assert_eq!(rota.start(now + Duration::from_secs(3)), ["c"]);
    }

    #[test]
    fn failhard_spares_those_that_have_not_started() {
        let (mut rota, now) = (pairs(0, true), Instant::now());
        rota.start(now);
        assert_eq!(rota.finish("a", true, now), ["c", "d"]);
        assert!(rota.start(now).is_empty() && rota.deadline().is_none());
    }

    /// Leaves out `a`, holds back one minion, and is shut when it holds back none.
    struct Holding(Mutex<Option<&'static str>>);

    impl Gate for Holding {
        fn line_up(&self, minions: Vec<String>) -> Vec<String> {
            minions.into_iter().filter(|minion| minion != "a").collect()
        }

        fn admits(&self, minion: &str) -> bool {
            *self.0.lock() != Some(minion)
        }

        fn is_shut(&self) -> bool {
            self.0.lock().is_none()
        }
    }

    #[test]
    fn a_gate_leaves_out_holds_back_and_shuts() {
        let (gate, now) = (Arc::new(Holding(Some("b").into())), Instant::now());
        let minions = ["a", "b", "c", "d", "e"].map(String::from).into();
        let batch = Batch { size: BatchSize::Percent(40.0), ..ALL_AT_ONCE };
        let mut rota = Rota::new(batch, minions, Some(gate.clone()));
        assert_eq!(rota.start(now), ["c", "d"]);
        *gate.0.lock() = Some("e");
        rota.finish("c", false, now);
        rota.finish("d", false, now);
        assert_eq!(rota.start(now), ["b"]);
        assert_eq!(rota.deadline(), Some(now + ASK_AGAIN));
        *gate.0.lock() = None;
        assert!(rota.start(now).is_empty() && rota.deadline().is_none());
    }
}
