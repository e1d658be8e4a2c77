//! Decides what runs next. It does no I/O: the driver asks for a step and reports what came of it.
//!
//! States go one at a time, in the graph's order. A `parallel` one is started and left to run; one
//! that must wait for its requisites is set aside, so that it holds up nothing but its dependents.

mod remote;
#[cfg(test)]
mod tests;
mod verdict;

use std::collections::BTreeSet;

use crate::graph::{ChunkId, NodeId};
use crate::{Graph, Requisite};
pub use remote::Settled;
use verdict::Verdict;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Step {
    /// Run the state, and report it with [`Schedule::finish`]: at once, or if it is `parallel`,
    /// whenever it ends.
    Run {
        chunk: ChunkId,
        watch_fired: bool,
        parallel: bool,
    },
    /// Make a dry run of the state for a `prereq`, and report it with [`Schedule::finish_preview`].
    Preview(ChunkId),
    Skip(ChunkId, Reason),
    /// Nothing can start until a running state has finished, or a remote one.
    Wait,
    Done,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Reason {
    RequisitesFailed(Vec<ChunkId>),
    /// Its own dry run failed, and with it the `prereq` that it was waiting for.
    PreviewFailed,
    NothingAhead,
    NothingFailed,
    NothingChanged,
}

/// As much of a result as requisites look at.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Summary {
    pub result: Option<bool>,
    pub changed: bool,
    /// False for a state that was skipped because of its own requisites.
    pub ran: bool,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Policy {
    /// Any failure ends the run, unless the state says otherwise.
    pub failhard: bool,
    /// No failure ends a dry run.
    pub dry_run: bool,
    /// How many `parallel` states may run at once; 0 for any number.
    pub max_parallel: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Progress {
    Ahead,
    /// With its position in the order.
    SetAside(usize),
    Running,
    Finished(Summary),
}

pub struct Schedule<'a> {
    graph: &'a Graph,
    policy: Policy,
    progress: Vec<Progress>,
    unfinished_needs: Vec<usize>,
    /// The position in the order of the first node that has not been looked at.
    cursor: usize,
    /// The positions of nodes that were set aside and whose requisites have since finished: those
    /// that run alone, and `parallel` ones.
    released: [BTreeSet<usize>; 2],
    running_in_parallel: usize,
    halted: bool,
    /// The nodes that have remote requisites, and how each of those has ended.
    with_remotes: Vec<NodeId>,
    remotes: Vec<Option<Settled>>,
}

impl<'a> Schedule<'a> {
    pub fn new(graph: &'a Graph, policy: Policy) -> Self {
        Self {
            graph,
            policy,
            progress: vec![Progress::Ahead; graph.nodes.len()],
            unfinished_needs: (0..graph.nodes.len())
                .map(|node| waits_for(graph, node).count() + graph.nodes[node].remotes.len())
                .collect(),
            cursor: 0,
            released: Default::default(),
            running_in_parallel: 0,
            halted: false,
            with_remotes: (0..graph.nodes.len())
                .filter(|&node| !graph.nodes[node].remotes.is_empty())
                .collect(),
            remotes: vec![None; graph.remotes.len()],
        }
    }

    pub fn step(&mut self) -> Step {
        while !self.halted {
            if let Some(node) = self.take_released() {
                return self.decide(node);
            }
            let Some(&node) = self.graph.order.get(self.cursor) else { break };
            let position = self.cursor;
            let free = self.unfinished_needs[node] == 0;
            if self.progress[node] != Progress::Ahead {
                self.cursor += 1;
            } else if free && (!self.is_parallel(node) || self.has_room()) {
                self.cursor += 1;
                return self.decide(node);
            } else if self.is_parallel(node) || self.waits_for_one_set_aside(node) {
                self.cursor += 1;
                self.progress[node] = Progress::SetAside(position);
                self.release_if_free(node);
            } else {
                break;
            }
        }
        if self.has_running() || !self.awaited(true).is_empty() { Step::Wait } else { Step::Done }
    }

    pub fn finish(&mut self, chunk: ChunkId, summary: Summary) {
        if self.progress[chunk] == Progress::Running && self.is_parallel(chunk) {
            self.running_in_parallel -= 1;
        }
        let failhard = self.graph.chunks[chunk].flag("failhard").unwrap_or(self.policy.failhard);
        self.halted |= failhard && !self.policy.dry_run && summary.result == Some(false);
        self.settle(chunk, summary);
    }

    pub fn finish_preview(&mut self, chunk: ChunkId, summary: Summary) {
        if let Some(preview) = self.graph.preview(chunk) {
            self.settle(preview, summary);
        }
    }

    /// Gives back a state that was handed out to run, and starts nothing more. What is running
    /// still has to be waited for.
    pub fn abandon(&mut self, chunk: ChunkId) {
        self.running_in_parallel -= usize::from(self.is_parallel(chunk));
        self.halted = true;
    }

    /// The states that `chunk` watches and that have changed.
    pub fn changed_watches(&self, chunk: ChunkId) -> Vec<ChunkId> {
        let watches = self.graph.nodes[chunk].needs.iter().filter(|it| it.1 == Requisite::Watch);
        watches.map(|it| it.0).filter(|&it| self.summary(it).is_some_and(|it| it.changed)).collect()
    }

    fn summary(&self, node: NodeId) -> Option<Summary> {
        match self.progress[node] {
            Progress::Finished(summary) => Some(summary),
            _ => None,
        }
    }

    fn has_failed(&self, node: NodeId) -> bool {
        self.summary(node).is_some_and(|summary| summary.result == Some(false))
    }

    fn is_parallel(&self, node: NodeId) -> bool {
        let node = &self.graph.nodes[node];
        !node.is_preview && self.graph.chunks[node.chunk].flag("parallel") == Some(true)
    }

    fn has_room(&self) -> bool {
        self.policy.max_parallel == 0 || self.running_in_parallel < self.policy.max_parallel
    }

    fn waits_for_one_set_aside(&self, node: NodeId) -> bool {
        waits_for(self.graph, node).any(|need| matches!(self.progress[need], Progress::SetAside(_)))
    }

    fn release_if_free(&mut self, node: NodeId) {
        if let (Progress::SetAside(position), 0) =
            (self.progress[node], self.unfinished_needs[node])
        {
            self.released[usize::from(self.is_parallel(node))].insert(position);
        }
    }

    fn take_released(&mut self) -> Option<NodeId> {
        let parallel = if self.has_room() { self.released[1].pop_first() } else { None };
        parallel.or_else(|| self.released[0].pop_first()).map(|position| self.graph.order[position])
    }

    fn settle(&mut self, node: NodeId, summary: Summary) {
        self.progress[node] = Progress::Finished(summary);
        for (dependent, kinds) in self.graph.nodes[node].dependents.iter() {
            self.unfinished_needs[dependent] -= kinds.len();
            self.release_if_free(dependent);
        }
        let chunk = self.graph.nodes[node].chunk;
        if chunk != node {
            self.unfinished_needs[chunk] -= 1;
            self.release_if_free(chunk);
        }
    }

    fn decide(&mut self, id: NodeId) -> Step {
        let node = &self.graph.nodes[id];
        let needs = node.needs.iter().filter_map(|&(need, kind)| Some((kind, self.summary(need)?)));
        let reason = match verdict::judge(&needs.chain(self.remote_needs(id)).collect::<Vec<_>>()) {
            Verdict::Run { watch_fired } => return self.start(id, watch_fired),
            Verdict::RequisiteFailed => self.blame(id),
            Verdict::NothingAhead => Reason::NothingAhead,
            Verdict::NothingFailed => Reason::NothingFailed,
            Verdict::NothingChanged => Reason::NothingChanged,
        };
        let failed = matches!(reason, Reason::RequisitesFailed(_) | Reason::PreviewFailed);
        let ran = reason == Reason::PreviewFailed;
        let summary = Summary { result: Some(!failed), changed: false, ran };
        // What rules out a preview rules out the real run too.
        self.finish(node.chunk, summary);
        if node.is_preview {
            self.settle(id, summary);
        }
        Step::Skip(node.chunk, reason)
    }

    fn start(&mut self, id: NodeId, watch_fired: bool) -> Step {
        let (node, parallel) = (&self.graph.nodes[id], self.is_parallel(id));
        self.progress[id] = Progress::Running;
        self.running_in_parallel += usize::from(parallel);
        match node.is_preview {
            true => Step::Preview(node.chunk),
            false => Step::Run { chunk: node.chunk, watch_fired, parallel },
        }
    }

    fn blame(&self, id: NodeId) -> Reason {
        let node = &self.graph.nodes[id];
        if self.graph.preview(node.chunk).is_some_and(|preview| self.has_failed(preview)) {
            return Reason::PreviewFailed;
        }
        let failed = node.needs.iter().filter(|(need, _)| self.has_failed(*need));
        Reason::RequisitesFailed(failed.map(|(need, _)| self.graph.nodes[*need].chunk).collect())
    }
}

/// A node's needs, and for a previewed chunk its own preview, which may yet rule it out.
fn waits_for(graph: &Graph, id: NodeId) -> impl Iterator<Item = NodeId> {
    let node = &graph.nodes[id];
    let own_preview = graph.preview(node.chunk).filter(|_| !node.is_preview);
    node.needs.iter().map(|&(need, _)| need).chain(own_preview)
}
