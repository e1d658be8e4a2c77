//! Asks the master about a run's `remote` requisites, until each is answered or past its time.

use std::sync::Arc;
use std::time::{Duration, Instant};

use api::{Probe, Uplink};
use rendezvous::{Answer, Ask, Message, Reply};
use value::{Map, Value, map};

use crate::graph::{ChunkId, RemoteId};
use crate::schedule::Settled;
use crate::{Graph, Summary};

/// How much longer than it may hold a request the master has for its reply.
pub const REPLY_TIME: Duration = Duration::from_secs(15);
/// Before a master that did not answer is asked again.
pub const RETRY: Duration = Duration::from_millis(500);

/// The line to the master, or why this run is none that others could take part in.
pub type Line = Result<Arc<dyn Uplink>, &'static str>;

/// The path of a cycle across minions.
pub struct Cycle(pub String);

#[derive(Default)]
pub struct Remotes {
    /// A connection of its own, since parallel states need the usual one meanwhile.
    line: Option<Line>,
    waits: Vec<Wait>,
    /// Why the master was last not reached.
    trouble: Option<String>,
}

struct Wait {
    timeout: Duration,
    since: Option<Instant>,
    waited: Duration,
    answer: Answer,
    is_settled: bool,
}

impl Remotes {
    pub fn new(cx: &Probe, graph: &Graph, line: Line) -> Self {
        let wait = |timeout: Option<Duration>| Wait {
            timeout: timeout.unwrap_or(cx.config().states.remote_timeout),
            since: None,
            waited: Duration::ZERO,
            answer: Answer::default(),
            is_settled: false,
        };
        let waits = graph.remotes.iter().map(|remote| wait(remote.timeout)).collect();
        Self { line: Some(line.map(|line| line.another_line())), waits, trouble: None }
    }

    /// Asks once, and waits at most `hold` for news. With `is_starting` it asks only whether the
    /// graphs have been joined.
    pub fn ask(
        &mut self,
        (cx, graph): (&Probe, &Graph),
        asked: &[RemoteId],
        is_starting: bool,
        hold: Duration,
    ) -> Result<(), Cycle> {
        let now = Instant::now();
        let hold = asked.iter().map(|&id| self.waits[id].time_left(now)).fold(hold, Duration::min);
        let questions = asked.iter().map(|&id| graph.remotes[id].question.clone()).collect();
        let answers = match self.exchange(cx, Ask { questions, is_starting, hold }) {
            Some(Reply::Cycle(path)) => return Err(Cycle(path)),
            Some(Reply::Answers(answers)) => answers,
            Some(Reply::Refused(reason)) => vec![Answer::fault(reason); asked.len()],
            Some(Reply::Heard { .. }) | None => {
                std::thread::sleep(RETRY.min(hold));
                Vec::new()
            }
        };
        for (&id, answer) in asked.iter().zip(answers) {
            self.waits[id].is_settled = answer.is_complete();
            self.waits[id].answer = answer;
        }
        for &id in asked {
            self.waits[id].take_stock(is_starting, self.trouble.as_deref());
        }
        Ok(())
    }

    /// Whether the master has yet to say that `id` leads to no cycle.
    pub fn is_unjoined(&self, id: RemoteId) -> bool {
        !(self.waits[id].is_settled || self.waits[id].answer.is_joined)
    }

    /// The time before the first state is not counted against any.
    pub fn restart_clocks(&mut self) {
        self.waits.iter_mut().for_each(|wait| (wait.since, wait.waited) = (None, Duration::ZERO));
    }

    pub fn settled(&self, id: RemoteId) -> Option<Settled> {
        let answer = &self.waits.get(id).filter(|wait| wait.is_settled)?.answer;
        let outcomes = answer.outcomes.iter();
        let outcomes =
            outcomes.map(|it| Summary { result: it.result, changed: it.changed, ran: true });
        Some(Settled { outcomes: outcomes.collect(), has_fault: !answer.faults.is_empty() })
    }

    /// Such as `postgresql on db1, db2`.
    pub fn describe(&self, graph: &Graph, id: RemoteId) -> String {
        let (question, pending) = (&graph.remotes[id].question, &self.waits[id].answer.pending);
        match &self.trouble {
            Some(_) => format!("{question} (the master does not answer)"),
            None if pending.is_empty() => question.to_string(),
            None => format!("{} on {pending}", question.id),
        }
    }

    /// The remote requisites of `chunk` that have failed, and a line for each that has a fault.
    pub fn blame(&self, graph: &Graph, chunk: ChunkId) -> (Vec<String>, Vec<String>) {
        let (mut failed, mut reasons) = (Vec::new(), Vec::new());
        for &(id, _) in &graph.nodes[chunk].remotes {
            let (question, answer) = (&graph.remotes[id].question, &self.waits[id].answer);
            if !answer.faults.is_empty() {
                failed.push(question.to_string());
                reasons.push(format!("Cannot wait for {question}: {}", answer.faults.joined("; ")));
            } else if !answer.failed.is_empty() {
                failed.push(format!("{} on {}", question.id, answer.failed));
            }
        }
        (failed, reasons)
    }

    /// What a result says of the state's remote requisites, if it has any.
    pub fn edges(&self, graph: &Graph, chunk: ChunkId) -> Option<Value> {
        let edge = |&(id, kind): &(RemoteId, crate::Requisite)| -> Map {
            let Wait { answer: Answer { minions, .. }, waited, .. } = &self.waits[id];
            let mut edge = map! { "requisite" => kind.keyword() };
            edge.extend(graph.remotes[id].question.to_map());
            edge.extend(map! { "minions" => &minions.first[..], "count" => minions.count });
            edge.insert("waited", waited.as_micros() as f64 / 1000.0);
            edge
        };
        let edges = &graph.nodes[chunk].remotes;
        (!edges.is_empty()).then(|| edges.iter().map(edge).collect())
    }

    /// `None` if it is worth asking again.
    fn exchange(&mut self, cx: &Probe, ask: Ask) -> Option<Reply> {
        let line = match self.line.as_ref()? {
            Ok(line) => line,
            Err(reason) => return Some(Reply::Refused(reason.to_string())),
        };
        let wait = ask.hold + REPLY_TIME;
        let (reply, trouble) =
            match line.rendezvous(&cx.job().jid, Message::Ask(ask).to_map(), wait) {
                Err(error) => (None, Some(error.to_string())),
                Ok(reply) if reply == "" => {
                    (None, Some("The master failed; its log says why".into()))
                }
                Ok(reply) => {
                    let lacking = || Reply::Refused("only a Sylvite master can relay it".into());
                    (Some(reply.to().unwrap_or_else(|_| lacking())), None)
                }
            };
        if let (Some(trouble), None) = (&trouble, &self.trouble) {
            tracing::warn!("Job {} goes on waiting for other minions. {trouble}", cx.job().jid);
        }
        self.trouble = trouble;
        reply
    }
}

impl Wait {
    /// The first look starts its clock.
    fn time_left(&mut self, now: Instant) -> Duration {
        self.timeout.saturating_sub(now - *self.since.get_or_insert(now))
    }

    fn take_stock(&mut self, is_starting: bool, trouble: Option<&str>) {
        self.waited = self.since.map(|since| since.elapsed()).unwrap_or_default();
        let is_content = self.is_settled || (is_starting && self.answer.is_joined);
        if is_content || self.waited < self.timeout {
            return;
        }
        let pending = &self.answer.pending;
        let cause = match trouble {
            Some(trouble) => trouble.to_owned(),
            None if is_starting => {
                format!("Not every run that {pending} leads to had been compiled")
            }
            None => format!("It had not finished on {pending}"),
        };
        self.answer
            .faults
            .push(format!("timed out after {} s. {cause}", self.timeout.as_secs_f64()));
        self.is_settled = true;
    }
}
