//! Tells the master a run's plan and how its IDs end, for the minions that wait for them.

use std::collections::HashSet;
use std::time::Instant;

use indexmap::{IndexMap, IndexSet};
use progress::Feed;
use rendezvous::{Message, Outcome, Plan, Reply, Tell, Wait};

use super::Source;
use crate::run::{REPLY_TIME, RETRY};
use crate::{Graph, Schedule};

pub fn plan(graph: &Graph) -> Plan {
    let chunks = graph.order.iter().filter_map(|&node| graph.chunks.get(node));
    let ids: IndexSet<_> = chunks.map(|chunk| &*chunk.id).collect();
    let wait = |(remote, chunk, kind): (usize, usize, crate::Requisite)| {
        let held = Schedule::held_by(graph, remote).into_iter();
        let mut holds: Vec<_> =
            held.filter_map(|it| ids.get_index_of(&*graph.chunks[it].id)).collect();
        holds.sort_unstable();
        holds.dedup();
        let (by, keyword) = (graph.chunks[chunk].id.to_string(), kind.keyword().into());
        Wait { question: graph.remotes[remote].question.clone(), by, keyword, holds }
    };
    let waits = graph.first_waits().into_iter().map(wait).collect();
    Plan { ids: ids.into_iter().map(String::from).collect(), waits }
}

pub struct Teller {
    /// As far as we know, the master has the plan and the outcomes in `told`.
    has_plan: bool,
    told: HashSet<String>,
    /// The IDs that someone is waiting for. The others go along with the next report.
    wanted: HashSet<String>,
    /// The feed's revision when it was last found to hold nothing urgent.
    seen: Option<u64>,
    next_beat: Instant,
    /// After a report that was of no use, not even news goes before the next beat.
    is_resting: bool,
}

impl Teller {
    pub fn new() -> Self {
        let (told, wanted, next_beat) = (HashSet::new(), HashSet::new(), Instant::now());
        Self { has_plan: false, told, wanted, seen: None, next_beat, is_resting: false }
    }

    pub fn is_awaited(&self) -> bool {
        !self.wanted.is_subset(&self.told)
    }

    pub fn speak_if_due(&mut self, source: &Source, is_last: bool) {
        let (plan, revision) = (source.plan.get(), source.feed.revision());
        let (is_due, owes_plan) =
            (Instant::now() >= self.next_beat, plan.is_some() && !self.has_plan);
        if !is_due && (self.is_resting || (self.seen == Some(revision) && !owes_plan)) {
            return;
        }
        let mut finished = plan.map(|_| finished_ids(&source.feed)).unwrap_or_default();
        finished.retain(|(id, _)| !self.told.contains(id));
        let is_urgent = finished.iter().any(|(id, _)| is_last || self.wanted.contains(id));
        self.seen = Some(revision);
        if is_due || is_urgent || owes_plan {
            self.speak(source, Tell { plan: plan.filter(|_| owes_plan).cloned(), finished });
        }
    }

    fn speak(&mut self, source: &Source, tell: Tell) {
        let ids: Vec<_> = tell.finished.iter().map(|(id, _)| id.clone()).collect();
        let (gives_plan, message) = (tell.plan.is_some(), Message::Tell(tell).to_map());
        let reply =
            source.uplink().map(|it| it.rendezvous(&source.cx.job().jid, message, REPLY_TIME));
        let reply = reply.and_then(|reply| reply.ok()?.to().ok());
        let Some(Reply::Heard { has_plan, wanted, beat }) = reply else {
            (self.next_beat, self.is_resting) = (Instant::now() + RETRY, true);
            return;
        };
        match has_plan {
            true => self.told.extend(ids),
            // The master has been restarted, or nobody waits any more.
            false => self.told.clear(),
        }
        (self.has_plan, self.wanted, self.seen) = (has_plan, wanted.into_iter().collect(), None);
        (self.next_beat, self.is_resting) = (Instant::now() + beat, gives_plan && !has_plan);
    }
}

/// An ID has finished when every state under it has.
pub fn finished_ids(feed: &Feed) -> Vec<(String, Outcome)> {
    let mut ids = IndexMap::<_, Option<Outcome>>::new();
    for (id, outcome) in feed.outcomes(|result, changed| Outcome { result, changed }) {
        let join = |all: &mut Option<Outcome>| *all = all.zip(outcome).map(|(all, it)| all.and(it));
        ids.entry(id).and_modify(join).or_insert(outcome);
    }
    ids.into_iter().filter_map(|(id, outcome)| Some((id.to_string(), outcome?))).collect()
}
