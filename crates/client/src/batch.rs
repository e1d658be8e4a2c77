//! Decides which minions of a batch start when. It does no I/O.

use std::collections::{HashSet, VecDeque};
use std::time::Instant;

use api::Batch;

pub struct Rota {
    batch: Batch,
    places: usize,
    queue: VecDeque<String>,
    working: HashSet<String>,
    /// When the places that are kept empty open again, soonest first.
    resting: VecDeque<Instant>,
}

impl Rota {
    pub fn new(batch: Batch, minions: Vec<String>) -> Self {
        let (places, queue) = (batch.size.of(minions.len()), minions.into());
        Self { batch, places, queue, working: HashSet::new(), resting: VecDeque::new() }
    }

    /// Fills the free places.
    pub fn start(&mut self, now: Instant) -> Vec<String> {
        self.resting.retain(|until| *until > now);
        let free = self.places.saturating_sub(self.working.len() + self.resting.len());
        let starting: Vec<_> = self.queue.drain(..free.min(self.queue.len())).collect();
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

    /// When a place opens that someone is waiting for.
    pub fn deadline(&self) -> Option<Instant> {
        self.resting.front().copied().filter(|_| !self.queue.is_empty())
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use api::BatchSize;

    use super::*;

    fn pairs(wait: u64, failhard: bool) -> Rota {
        let batch = Batch { size: BatchSize::Count(2), wait: Duration::from_secs(wait), failhard };
        Rota::new(batch, ["a", "b", "c", "d"].map(String::from).into())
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
}
