//! Lets steps that run at the same time take turns on the minions that they share.
//!
//! A step joins the lines of all its minions in one move, so any two steps stand in the same order
//! in every line. The oldest step is then first in all of its lines and can always finish, even if
//! its minions wait for each other.

use std::collections::{HashMap, VecDeque};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

/// One for the process, since a step may be a whole orchestration whose own steps must wait too.
static SHARED: Mutex<Weak<Turns>> = Mutex::new(Weak::new());

#[derive(Default)]
pub struct Turns {
    /// For each minion, the numbers of the tickets that want it. The first has it.
    lines: Mutex<HashMap<String, VecDeque<u64>>>,
    issued: AtomicU64,
}

impl Turns {
    /// Those of the parallel run that is under way, or new ones if this run is `parallel`.
    pub fn shared(parallel: bool) -> Option<Arc<Self>> {
        let mut shared = SHARED.lock();
        let turns = shared.upgrade().or_else(|| parallel.then(Arc::default))?;
        *shared = Arc::downgrade(&turns);
        Some(turns)
    }

    pub fn ticket(self: &Arc<Self>) -> Ticket {
        Ticket { turns: self.clone(), number: self.issued.fetch_add(1, Ordering::Relaxed) }
    }
}

/// One step's places in the lines. Dropping it gives them all up.
pub struct Ticket {
    turns: Arc<Turns>,
    number: u64,
}

impl Ticket {
    pub fn join(&self, minions: &[String]) {
        let mut lines = self.turns.lines.lock();
        for minion in minions {
            lines.entry(minion.clone()).or_default().push_back(self.number);
        }
    }

    /// Whether it is this step's turn. A minion that nobody wants is taken on the spot, which is
    /// how a batch gets its own without keeping any that it has no place for yet.
    pub fn take(&self, minion: &str) -> bool {
        let mut lines = self.turns.lines.lock();
        let line = lines.entry(minion.into()).or_default();
        if line.is_empty() {
            line.push_back(self.number);
        }
        line.front() == Some(&self.number)
    }

    pub fn leave(&self, minion: &str) {
        if let Some(line) = self.turns.lines.lock().get_mut(minion) {
            line.retain(|number| *number != self.number);
        }
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        for line in self.turns.lines.lock().values_mut() {
            line.retain(|number| *number != self.number);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_step_waits_only_on_the_minions_that_an_earlier_one_has() {
        let turns = Arc::<Turns>::default();
        let [first, second, batch] = [(); 3].map(|()| turns.ticket());
        first.join(&["a", "b"].map(String::from));
        second.join(&["c", "b", "a"].map(String::from));
        let has = |ticket: &Ticket| ["a", "b", "c"].map(|minion| ticket.take(minion));
        assert_eq!((has(&second), has(&first)), ([false, false, true], [true, true, false]));
        first.leave("b");
        assert_eq!((has(&batch), has(&second)), ([false; 3], [false, true, true]));
        drop(first);
        second.leave("c");
        assert_eq!((has(&batch), has(&second)), ([false, false, true], [true, true, false]));
    }
}
