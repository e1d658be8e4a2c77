//! Sends a step's job to the minions that still need it, each in the step's turn.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use api::{Answer, Args, Gate, Order, Probe, Progress, Result};
use value::Value;

use super::leftovers::Leftovers;
use super::turns::Ticket;
use crate::minions;

pub struct Sending<'a> {
    pub cx: &'a Probe,
    pub leftovers: Leftovers,
    pub ticket: Option<Ticket>,
    pub is_good: &'a dyn Fn(&Answer) -> bool,
}

impl Sending<'_> {
    pub fn run(mut self, mut order: Order, report: &mut dyn FnMut(Progress)) -> Result<()> {
        let fleet = self.cx.fleet()?;
        if self.ticket.is_none() && self.leftovers.sent.is_empty() {
            return fleet.run(&order, report);
        }
        let settled = self.report_leftovers(report);
        let chosen = order.subset.take().map(|size| self.subset(&order, size)).transpose()?;
        match &chosen {
            Some(none) if none.is_empty() => return Ok(()),
            Some(chosen) => (order.tgt, order.tgt_type) = (chosen[..].into(), "list".into()),
            None => {}
        }
        let known = match order.batch {
            Some(_) => None,
            None => Some(chosen.map_or_else(|| audience(self.cx, &order), Ok)?),
        };
        if let Some(known) = &known {
            // States that wait for each other must know that a busy minion is yet to come.
            let coming = known.iter().filter(|minion| !settled.contains(*minion));
            order.options.insert("audience", coming.collect::<Value>());
        }
        let gate =
            Arc::new(StepGate { own: order.gate.take(), known, settled, ticket: self.ticket });
        order.gate = Some(gate.clone());
        fleet.run(&order, &mut |progress| gate.pass_on(progress, report))
    }

    /// Gives the minions that are not to be sent the job again.
    fn report_leftovers(&mut self, report: &mut dyn FnMut(Progress)) -> HashSet<String> {
        let is_entwined = self.leftovers.are_entwined();
        let Leftovers { sent, answers, unheard } = &mut self.leftovers;
        answers.retain(|answer| (self.is_good)(answer));
        if is_entwined && answers.len() < sent.len() {
            answers.clear();
        }
        let done = answers.iter().map(|answer| &answer.minion);
        let settled = done.chain(unheard.keys()).cloned().collect();
        let done = answers.drain(..).map(Progress::Answered);
        done.chain(std::mem::take(unheard).into_values()).for_each(report);
        settled
    }

    /// Those that an earlier run has chosen, and as many others that answer as make up `size`.
    fn subset(&self, order: &Order, size: usize) -> Result<Vec<String>> {
        let chosen = &self.leftovers.sent;
        let more = size.saturating_sub(chosen.len());
        let mut others = if more > 0 { ping(self.cx, order)?.0 } else { Vec::new() };
        others.retain(|minion| !chosen.contains(minion));
        fastrand::shuffle(&mut others);
        Ok(chosen.iter().cloned().chain(others.into_iter().take(more)).collect())
    }
}

/// The minions that the master expects to answer. A ping would make them all wait for a dead one,
/// so it is sent only where the master's own data cannot tell.
fn audience(cx: &Probe, order: &Order) -> Result<Vec<String>> {
    if let Some(members) = cx.fleet()?.members(order)? {
        return Ok(members);
    }
    let config = cx.config();
    if config.tiers.order_masters || !config.master.minion_data_cache {
        let (answered, absent) = ping(cx, order)?;
        return Ok([answered, absent].concat());
    }
    let mut audience =
        BTreeSet::from_iter(minions::matching(cx, &order.tgt, &order.tgt_type, None)?);
    // A listed name that the master does not know is a minion that does not return.
    if order.tgt_type == "list" && !audience.is_empty() {
        let target = target::Target::parse(&order.tgt, "list", &target::Options::default())?;
        audience.extend(target.ids().into_iter().flatten().map(String::from));
    }
    Ok(audience.into_iter().collect())
}

/// Those that answer, and those that do not.
fn ping(cx: &Probe, order: &Order) -> Result<(Vec<String>, Vec<String>)> {
    let ping = Order::new(&order.tgt, &order.tgt_type, "test.ping", &Args::new());
    let gathered = cx.fleet()?.gather(&Order { timeout: order.timeout, ..ping })?;
    Ok((gathered.answers.into_keys().collect(), gathered.absent))
}

struct StepGate {
    /// The step's own gate, for `max_fail`.
    own: Option<Arc<dyn Gate>>,
    /// `None` for a batch, which is made of the minions that answer a ping.
    known: Option<Vec<String>>,
    settled: HashSet<String>,
    ticket: Option<Ticket>,
}

impl StepGate {
    fn pass_on(&self, progress: Progress, report: &mut dyn FnMut(Progress)) {
        match &progress {
            Progress::Unreachable { minion, .. } if self.settled.contains(minion) => return,
            Progress::Answered(Answer { minion, .. }) | Progress::Silent { minion, .. } => {
                self.ticket.iter().for_each(|ticket| ticket.leave(minion));
            }
            _ => {}
        }
        report(progress);
    }
}

impl Gate for StepGate {
    fn minions(&self) -> Option<Vec<String>> {
        self.known.clone()
    }

    fn line_up(&self, mut minions: Vec<String>) -> Vec<String> {
        if let Some(own) = &self.own {
            minions = own.line_up(minions);
        }
        minions.retain(|minion| !self.settled.contains(minion));
        if let Some(ticket) = self.ticket.as_ref().filter(|_| self.known.is_some()) {
            ticket.join(&minions);
        }
        minions
    }

    fn admits(&self, minion: &str) -> bool {
        self.own.as_ref().is_none_or(|own| own.admits(minion))
            && self.ticket.as_ref().is_none_or(|ticket| ticket.take(minion))
    }

    fn is_shut(&self) -> bool {
        self.own.as_ref().is_some_and(|own| own.is_shut())
    }
}
