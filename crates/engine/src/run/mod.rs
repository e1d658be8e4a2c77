//! Carries out a schedule: the one place in the engine that has threads, clocks and events.

mod attempt;
mod events;
mod guards;
mod listen;
pub mod pause;
mod remote;
mod report;
mod retry;
mod slots;
mod sources;
mod waiting;

use std::collections::HashMap;
use std::sync::{Arc, mpsc};
use std::thread;

use api::{Ctx, FinishedState, Outcome, RunningState, StateWatchers};
use progress::Feed;
use value::{Map, Value};

use crate::graph::ChunkId;
use crate::inventory::Witness;
use crate::reporter::Reporter;
use crate::{Chunk, Graph, Policy, Reason, Requisite, Schedule, Step, Summary};
pub use attempt::objections;
use attempt::{Task, Trigger};
pub use listen::check_listeners;
use remote::Remotes;
pub use remote::{Cycle, Line, REPLY_TIME, RETRY};
use report::Report;
pub use slots::has_slot;

/// Templates recurse, and a state on a thread of its own must get as far as on the main one.
const PARALLEL_STACK_BYTES: usize = 16 << 20;

/// The results of a run so far.
pub struct Run<'a> {
    cx: &'a Ctx,
    /// Calls no state, and reports success for each.
    mock: bool,
    results: Map,
    next_number: usize,
    /// Only a job's outermost run has one.
    reporter: Option<&'a Reporter>,
    remotes: Remotes,
    /// Only a highstate has one.
    pub(crate) witness: Option<&'a Witness>,
}

impl<'a> Run<'a> {
    pub fn new(cx: &'a Ctx, mock: bool, reporter: Option<&'a Reporter>) -> Self {
        Self {
            cx,
            mock,
            results: Map::new(),
            next_number: 0,
            reporter,
            remotes: Remotes::default(),
            witness: None,
        }
    }

    /// Runs the graph's states, and then those that listened for their changes.
    pub fn whole(mut self, graph: &Graph) -> Map {
        Pass::new(&mut self, graph, Trigger::Turn).drive();
        let (listeners, mistakes) = listen::collect(graph, &self.results);
        self.reporter.inspect(|reporter| reporter.begin_pass(&listeners));
        Pass::new(&mut self, &listeners, Trigger::Listen).drive();
        for (tag, mut result) in mistakes {
            result.insert("__run_num__", self.take_numbers(1));
            self.results.insert(tag, result);
        }
        pause::clear(self.cx);
        self.results
    }

    pub fn without_listeners(mut self, graph: &Graph) -> Map {
        Pass::new(&mut self, graph, Trigger::Turn).drive();
        self.results
    }

    fn feed(&self) -> Option<&Feed> {
        self.reporter.map(Reporter::feed)
    }

    /// Salt numbers each call, so a state that took several has the last of their numbers.
    fn take_numbers(&mut self, calls: usize) -> usize {
        self.next_number += calls;
        self.next_number - 1
    }
}

/// One walk through one graph.
struct Pass<'r, 'a> {
    run: &'r mut Run<'a>,
    graph: &'r Graph,
    schedule: Schedule<'r>,
    trigger: Trigger,
    /// Every chunk in run order, and each chunk's index in that.
    lows: Arc<[Map]>,
    positions: Vec<usize>,
    failed_previews: HashMap<ChunkId, Report>,
}

/// A parallel state's report, with the number that it was given when it started.
type Finished = (ChunkId, usize, Report);

impl<'r, 'a> Pass<'r, 'a> {
    fn new(run: &'r mut Run<'a>, graph: &'r Graph, trigger: Trigger) -> Self {
        let states = &run.cx.config().states;
        let (failhard, max_parallel) = (states.failhard, states.state_max_parallel);
        let policy = Policy { failhard, max_parallel, dry_run: run.cx.scope.test };
        let lows = in_order(graph).map(|chunk| graph.chunks[chunk].low.clone()).collect();
        let (schedule, positions) = (Schedule::new(graph, policy), positions(graph));
        Self { run, graph, schedule, trigger, lows, positions, failed_previews: HashMap::new() }
    }

    fn drive(mut self) {
        sources::expect(self.run.cx, self.graph);
        let (sender, finished) = mpsc::channel::<Finished>();
        self.pass_on_answers();
        thread::scope(|threads| {
            loop {
                finished.try_iter().for_each(|finished| self.finish(finished));
                match self.schedule.step() {
                    Step::Run { chunk, watch_fired, parallel } => {
                        let task = self.task(chunk, watch_fired);
                        if pause::wait_or_kill(self.run.cx, &task.chunk.id) {
                            self.schedule.abandon(chunk);
                            continue;
                        }
                        self.run.feed().inspect(|feed| feed.starts(self.positions[chunk]));
                        if parallel {
                            self.start(threads, chunk, task, sender.clone());
                        } else {
                            let report = task.run();
                            let number = self.run.take_numbers(report.calls);
                            self.finish((chunk, number, report));
                            self.look_at_set_aside();
                        }
                    }
                    Step::Preview(chunk) => self.preview(chunk),
                    Step::Skip(chunk, reason) => self.skip(chunk, reason),
                    Step::Wait => self.wait(&finished),
                    Step::Done => break,
                }
            }
        });
    }

    fn task(&self, id: ChunkId, watch_fired: bool) -> Task<'r> {
        sources::note_start(self.run.cx, &self.graph.nodes[id]);
        let needs = self.graph.nodes[id].needs.iter();
        let required =
            needs.filter(|(_, kind)| matches!(kind, Requisite::Require | Requisite::Watch));
        let changed = self.schedule.changed_watches(id).into_iter();
        let state = RunningState {
            run: self.lows.clone(),
            index: self.positions[id],
            requires: required.map(|&(need, _)| self.positions[need]).collect(),
            changed_watches: changed.map(|need| self.positions[need]).collect(),
        };
        let trigger = if watch_fired { Trigger::Watch } else { self.trigger };
        Task::new(self.run.cx, &self.graph.chunks[id], state, trigger, self.run.mock)
            .seen_by(self.run.witness)
    }

    fn start<'s>(
        &mut self,
        threads: &'s thread::Scope<'s, '_>,
        chunk: ChunkId,
        task: Task<'s>,
        sender: mpsc::Sender<Finished>,
    ) {
        let (number, declared) = (self.run.take_numbers(1), task.chunk);
        // Results are listed in the order that states started.
        self.run.results.insert(declared.tag(), Value::Null);
        let started = thread::Builder::new().stack_size(PARALLEL_STACK_BYTES).spawn_scoped(
            threads,
            move || {
                let mut report = task.run();
                report.outcome.extra.insert("__parallel__", true);
                sender.send((chunk, number, report)).is_ok()
            },
        );
        if let Err(error) = started {
            let outcome = Outcome::failure(format!("Cannot start the state in parallel: {error}"));
            self.finish((chunk, number, Report::unrun(declared, outcome)));
        }
    }

    fn preview(&mut self, chunk: ChunkId) {
        let report = self.task(chunk, false).preview();
        self.schedule.finish_preview(chunk, report.summary());
        if report.outcome.failed() {
            self.failed_previews.insert(chunk, report);
        }
    }

    fn skip(&mut self, chunk: ChunkId, reason: Reason) {
        let declared = &self.graph.chunks[chunk];
        let report = match self.failed_previews.remove(&chunk) {
            Some(mut preview) => {
                preview.outcome.changes = Map::new();
                preview
            }
            None => {
                let remote = self.run.remotes.blame(self.graph, chunk);
                Report::unrun(declared, explain(&self.graph.chunks, &reason, remote))
            }
        };
        let number = self.run.take_numbers(1);
        self.record(chunk, number, report);
    }

    fn finish(&mut self, (chunk, number, report): Finished) {
        self.schedule.finish(chunk, report.summary());
        self.record(chunk, number, report);
    }

    fn record(&mut self, id: ChunkId, number: usize, mut report: Report) {
        let (chunk, Summary { result, changed, .. }) = (&self.graph.chunks[id], report.summary());
        self.run.feed().inspect(|feed| feed.finishes(self.positions[id], result, changed));
        report
            .outcome
            .extra
            .extend(self.run.remotes.edges(self.graph, id).map(|it| ("__remote__", it)));
        let nested = report.take_nested(chunk);
        let result = report.into_result(chunk, number);
        let (tag, run_length) = (chunk.tag(), self.graph.order.len());
        let finished = FinishedState { tag: &tag, result: &result, run_length };
        self.run.cx.job().shared::<StateWatchers>().tell(&finished);
        self.run.cx.scope.director.iter().for_each(|director| director.finish(&tag, &result));
        events::announce(self.run.cx, chunk, &result, run_length);
        self.run.results.insert(tag, result);
        for (tag, mut result) in nested {
            result.insert("__run_num__", self.run.take_numbers(1));
            self.run.results.insert(tag, result);
        }
    }
}

/// The chunks in run order.
fn in_order(graph: &Graph) -> impl Iterator<Item = ChunkId> {
    graph.order.iter().copied().filter(|&node| !graph.nodes[node].is_preview)
}

/// Each chunk's index in the run order.
pub fn positions(graph: &Graph) -> Vec<usize> {
    let mut positions = vec![0; graph.chunks.len()];
    in_order(graph).enumerate().for_each(|(position, chunk)| positions[chunk] = position);
    positions
}

fn explain(
    chunks: &[Chunk],
    reason: &Reason,
    (remote, faults): (Vec<String>, Vec<String>),
) -> Outcome {
    match reason {
        Reason::RequisitesFailed(failed) => {
            let names = failed.iter().map(|&id| format!("{}.{}", chunks[id].sls(), chunks[id].id));
            let names = Vec::from_iter(names.chain(remote).collect::<indexmap::IndexSet<_>>());
            let headline = format!("One or more requisite failed: {}", names.join(", "));
            Outcome::failure(faults.iter().fold(headline, |text, fault| text + "\n" + fault))
        }
        Reason::PreviewFailed => Outcome::failure("The dry run for a prereq failed"),
        Reason::NothingAhead => Outcome::success("No changes detected"),
        Reason::NothingFailed => {
            Outcome::success("State was not run because onfail req did not change")
        }
        Reason::NothingChanged => {
            Outcome::success("State was not run because none of the onchanges reqs changed")
        }
    }
}
