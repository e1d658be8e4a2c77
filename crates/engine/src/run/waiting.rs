//! Where a run stands still for other minions: before its first state, and at each `remote`.

use std::collections::BTreeMap;
use std::sync::mpsc;
use std::time::Duration;

use super::remote::{Cycle, Remotes};
use super::{Finished, Pass, Run, pause, positions};
use crate::Graph;
use crate::graph::{ChunkId, RemoteId};

/// The longest that a waiting run goes without looking for a `state.soft_kill`.
const HOLD: Duration = Duration::from_secs(2);
/// The same, while a parallel state may finish at any moment.
const SHORT_HOLD: Duration = Duration::from_millis(250);

const NESTED: &str = "a state run inside another cannot wait for other minions";

impl Run<'_> {
    /// Makes the run known, and if it has remote requisites, returns only once the master has joined
    /// its graph with those that it leads to.
    pub fn prepare(&mut self, graph: &Graph) -> Result<(), Cycle> {
        self.reporter.inspect(|reporter| reporter.compiled(graph));
        if graph.remotes.is_empty() {
            return Ok(());
        }
        let line = self.reporter.map_or(Err(NESTED), |reporter| reporter.line());
        self.remotes = Remotes::new(self.cx, graph, line);
        let (mut open, positions) = (graph.first_waits(), positions(graph));
        while !open.is_empty() && !pause::is_killed(self.cx, pause::ANY_STATE) {
            let (first, chunk, _) = open[0];
            let text = format!(
                "the check for cycles, which needs {}",
                self.remotes.describe(graph, first)
            );
            self.feed().inspect(|feed| feed.waits(positions[chunk], Some(text)));
            let asked: Vec<_> = open.iter().map(|(remote, ..)| *remote).collect();
            self.remotes.ask((self.cx, graph), &asked, true, HOLD)?;
            open.retain(|(remote, ..)| self.remotes.is_unjoined(*remote));
            if open.first().is_none_or(|next| next.1 != chunk) {
                self.feed().inspect(|feed| feed.waits(positions[chunk], None));
            }
        }
        self.remotes.restart_clocks();
        Ok(())
    }
}

impl Pass<'_, '_> {
    /// Returns once something may have changed.
    pub(super) fn wait(&mut self, finished: &mpsc::Receiver<Finished>) {
        let awaited = self.schedule.awaited(true);
        if awaited.is_empty() {
            return finished.recv().into_iter().for_each(|it| self.finish(it));
        }
        if awaited
            .iter()
            .any(|(chunk, _)| pause::is_killed(self.run.cx, &self.graph.chunks[*chunk].id))
        {
            return self.schedule.halt();
        }
        self.ask(&awaited, if self.schedule.has_running() { SHORT_HOLD } else { HOLD });
    }

    /// Between two states, sees whether a parallel one that was set aside may start.
    pub(super) fn look_at_set_aside(&mut self) {
        let awaited = self.schedule.awaited(false);
        if !awaited.is_empty() {
            self.ask(&awaited, Duration::ZERO);
        }
    }

    pub(super) fn pass_on_answers(&mut self) {
        for remote in 0..self.graph.remotes.len() {
            if let Some(settled) = self.run.remotes.settled(remote) {
                self.schedule.finish_remote(remote, settled);
            }
        }
    }

    fn ask(&mut self, awaited: &[(ChunkId, RemoteId)], hold: Duration) {
        let (mut asked, mut shown) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
        for &(chunk, remote) in awaited {
            asked.extend((!asked.contains(&remote)).then_some(remote));
            shown
                .entry(self.positions[chunk])
                .or_default()
                .push(self.run.remotes.describe(self.graph, remote));
        }
        for (position, what) in shown {
            self.run.feed().inspect(|feed| feed.waits(position, Some(what.join("; "))));
        }
        // Only a run that is starting is told of cycles.
        let _ = self.run.remotes.ask((self.run.cx, self.graph), &asked, false, hold);
        self.pass_on_answers();
    }
}
