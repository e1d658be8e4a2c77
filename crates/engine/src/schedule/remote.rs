//! The scheduler's side of `remote` requisites: one more outcome to wait for.

use super::{Policy, Progress, Schedule, Step, Summary};
use crate::graph::{ChunkId, NodeId, RemoteId};
use crate::{Graph, Requisite};

const FAILURE: Summary = Summary { result: Some(false), changed: false, ran: true };
const SUCCESS: Summary = Summary { result: Some(true), changed: false, ran: true };

/// How a remote requisite has ended. Each minion counts as one target.
#[derive(Debug, Clone, Default)]
pub struct Settled {
    pub outcomes: Vec<Summary>,
    /// For some minion there will be no outcome.
    pub has_fault: bool,
}

impl Schedule<'_> {
    pub fn finish_remote(&mut self, remote: RemoteId, settled: Settled) {
        if self.remotes[remote].replace(settled).is_some() {
            return;
        }
        for index in 0..self.with_remotes.len() {
            let node = self.with_remotes[index];
            let edges = self.graph.nodes[node].remotes.iter().filter(|it| it.0 == remote).count();
            if edges > 0 {
                self.unfinished_needs[node] -= edges;
                self.release_if_free(node);
            }
        }
    }

    /// The remote requisites that hold up a state whose turn has come. Only after [`Step::Wait`]
    /// has the state that is next in order been looked at, so only then set `is_waiting`.
    pub fn awaited(&self, is_waiting: bool) -> Vec<(ChunkId, RemoteId)> {
        let next = self.graph.order.get(self.cursor).filter(|_| is_waiting);
        let is_reached = |node: &&NodeId| match self.progress[**node] {
            Progress::SetAside(_) => !self.halted,
            Progress::Ahead => !self.halted && next == Some(*node),
            Progress::Running | Progress::Finished(_) => false,
        };
        let nodes = self.with_remotes.iter().filter(is_reached).map(|&it| &self.graph.nodes[it]);
        let edges = nodes.flat_map(|node| node.remotes.iter().map(|it| (node.chunk, it.0)));
        edges.filter(|(_, remote)| self.remotes[*remote].is_none()).collect()
    }

    pub fn has_running(&self) -> bool {
        self.running_in_parallel > 0
    }

    /// Starts nothing more.
    pub fn halt(&mut self) {
        self.halted = true;
    }

    /// The chunks that cannot finish while `remote` is unanswered: by their requisites, or just
    /// because they come later. It plays the run, so that it can never differ from the scheduler.
    pub fn held_by(graph: &Graph, remote: RemoteId) -> Vec<ChunkId> {
        let mut schedule = Schedule::new(graph, Policy::default());
        for other in (0..graph.remotes.len()).filter(|&other| other != remote) {
            schedule.finish_remote(other, Settled::default());
        }
        loop {
            match schedule.step() {
                Step::Run { chunk, .. } => schedule.finish(chunk, SUCCESS),
                Step::Preview(chunk) => schedule.finish_preview(chunk, SUCCESS),
                Step::Skip(..) => {}
                Step::Wait | Step::Done => break,
            }
        }
        let chunks = graph.order.iter().copied().filter(|&node| !graph.nodes[node].is_preview);
        chunks.filter(|&chunk| schedule.summary(chunk).is_none()).collect()
    }

    /// A fault is no outcome, and must not pass for "nothing changed" or set off an `onfail`. It
    /// fails the state, unless that needs only any one of its targets.
    pub(super) fn remote_needs(&self, node: NodeId) -> Vec<(Requisite, Summary)> {
        let mut needs = Vec::new();
        for &(remote, kind) in &self.graph.nodes[node].remotes {
            let Some(settled) = &self.remotes[remote] else { continue };
            needs.extend(settled.outcomes.iter().map(|outcome| (kind, *outcome)));
            let is_lenient = matches!(kind, Requisite::RequireAny | Requisite::WatchAny);
            let fault = (if is_lenient { kind } else { Requisite::Require }, FAILURE);
            needs.extend(settled.has_fault.then_some(fault));
        }
        needs
    }
}
