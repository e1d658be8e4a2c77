//! Oversees one orchestration on the master: keeps its journal, and recalls what earlier runs did.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use api::{Answer, Context, Director, Order, Outcome, Outline, Probe, Progress, Result, tag_of};
use parking_lot::Mutex;
use proto::Jid;
use store::Journal;
use value::Map;

use super::leftovers::{self, Leftovers};
use super::record::{self, Attempt, Fingerprint, Header, Record};
use super::request::Request;
use super::resume::{Earlier, Standing};
use super::send::Sending;
use super::turns::Turns;
use crate::job;

pub struct Overseer {
    request: Request,
    turns: Option<Arc<Turns>>,
    earlier: Mutex<Option<Earlier>>,
    run: Mutex<Run>,
}

#[derive(Default)]
struct Run {
    jid: String,
    round: u32,
    is_dry: bool,
    outline: Outline,
    /// Each step's place in the outline, by tag. The reactions to `listen` have none.
    places: HashMap<String, usize>,
    attempts: HashMap<String, Attempt>,
    /// The steps that were not run because they had finished before.
    recalled: HashSet<String>,
    /// For each step under way, the earlier jobs that its first job goes on from.
    inherited: HashMap<String, Vec<String>>,
    journal: Option<Journal>,
}

impl Overseer {
    pub fn new(request: Request, earlier: Option<Earlier>) -> Self {
        let turns = Turns::shared(request.parallel == Some(true));
        Self { request, turns, earlier: earlier.into(), run: Mutex::default() }
    }

    fn open_journal(&self, cx: &Probe, run: &Run, earlier: Option<&Earlier>) -> Result<Journal> {
        let header = Header {
            request: self.request.clone(),
            user: job::user(cx).into(),
            is_dry_run: run.is_dry,
            resumes: earlier.map(|earlier| earlier.jid.clone()),
            round: run.round,
            outline: record::bare(&run.outline),
        };
        let journal = Journal::create(cx.config(), &Jid::new(&run.jid)?)?;
        let inherited = run.attempts.iter().map(|(tag, attempt)| attempt.to_map(tag));
        journal.append([header.to_map()].into_iter().chain(inherited))?;
        Ok(journal)
    }

    /// Until the earlier journal names this run, a crash leaves that one to be resumed.
    fn take_over(&self, cx: &Probe, run: &mut Run, earlier: Earlier) -> Result<()> {
        run.attempts = earlier.inheritance(&run.outline)?;
        run.round = earlier.record.header.round + 1;
        let interrupted = earlier.record.attempts.values().filter(|it| it.result.is_none());
        for jid in interrupted.flat_map(|attempt| &attempt.jobs) {
            leftovers::wait_out(cx, jid).context(|| format!("Cannot ask after job {jid}"))?;
        }
        run.journal = Some(self.open_journal(cx, run, Some(&earlier))?);
        if !run.is_dry {
            earlier.journal.append([Record::resumption_entry(&run.jid)])?;
        }
        Ok(())
    }
}

impl Director for Overseer {
    fn is_parallel(&self) -> bool {
        self.request.parallel == Some(true)
    }

    fn begin(&self, cx: &Probe, outline: Outline) -> Result<()> {
        if self.is_parallel() {
            warn_of_order(&outline);
        }
        let jid = cx.job().jid.clone();
        let places = outline.0.iter().map(|step| tag_of(&step.low)).zip(0..).collect();
        let mut run = Run { jid, is_dry: cx.scope.test, outline, places, ..Run::default() };
        if let Some(earlier) = self.earlier.lock().take() {
            self.take_over(cx, &mut run, earlier)?;
        } else if job::is_remembered(cx) {
            let opened = self.open_journal(cx, &run, None);
            run.journal = opened.inspect_err(|error| cannot_write(&run.jid, error)).ok();
        }
        *self.run.lock() = run;
        Ok(())
    }

    fn start(&self, tag: &str) -> Option<Outcome> {
        let run = &mut *self.run.lock();
        let standing = Standing { outline: &run.outline, attempts: &run.attempts };
        let place = run.places.get(tag).copied();
        let usable = standing.usable(tag, place).cloned().unwrap_or_default();
        if usable.is_finished() {
            run.recalled.insert(tag.into());
            return Some(recall(usable));
        }
        let step = place.map(|place| &run.outline.0[place]);
        let attempt = Attempt {
            id: step.map(|step| step.text("__id__")).unwrap_or_default(),
            by: run.jid.clone(),
            round: run.round,
            fingerprint: step.map(Fingerprint::of).unwrap_or_default(),
            started: record::now(),
            jobs: usable.jobs.clone(),
            ..Attempt::default()
        };
        run.inherited.insert(tag.into(), usable.jobs);
        run.update(tag, |it| *it = attempt);
        None
    }

    fn finish(&self, tag: &str, result: &Map) {
        let mut run = self.run.lock();
        if run.inherited.remove(tag).is_some() {
            run.update(tag, |it| {
                (it.ended, it.result) = (Some(record::now()), Some(result.clone()))
            });
        } else if !run.recalled.contains(tag) {
            run.write(Record::skip_entry(tag, result));
        }
    }

    fn send(
        &self,
        cx: &Probe,
        mut order: Order,
        is_good: &dyn Fn(&Answer) -> bool,
        report: &mut dyn FnMut(Progress),
    ) -> Result<()> {
        let tag = cx.scope.state.as_ref().map(|state| tag_of(state.low())).unwrap_or_default();
        // The dry run for a `prereq` is no attempt at the step, and a `retry` starts afresh.
        let inherited = self.run.lock().inherited.get_mut(&tag).map(std::mem::take);
        let leftovers = Leftovers::of(cx, inherited.as_deref().unwrap_or_default())?;
        if inherited.is_some() {
            // The id is on the disk before any minion can have the job.
            order.jid = job::new_jid().to_string();
            self.run.lock().update(&tag, |attempt| attempt.jobs.push(order.jid.clone()));
        }
        let ticket = self.turns.as_ref().map(Turns::ticket);
        Sending { cx, leftovers, ticket, is_good }.run(order, report)
    }
}

impl Run {
    fn update(&mut self, tag: &str, edit: impl FnOnce(&mut Attempt)) {
        let attempt = self.attempts.entry(tag.into()).or_default();
        edit(attempt);
        let entry = attempt.to_map(tag);
        self.write(entry);
    }

    /// A deployment that is under way goes on even if the disk is full.
    fn write(&self, entry: Map) {
        if let Some(Err(error)) = self.journal.as_ref().map(|journal| journal.append([entry])) {
            cannot_write(&self.jid, &error);
        }
    }
}

fn cannot_write(jid: &str, error: &dyn std::fmt::Display) {
    tracing::error!("The journal of job {jid} is not whole, so do not resume it: {error}");
}

fn recall(attempt: Attempt) -> Outcome {
    let mut outcome = Outcome::from_map(attempt.result.unwrap_or_default());
    outcome.extra.retain(|key, _| *key == "__jid__");
    outcome.comment += &format!("\nNot repeated: it finished in job {}.", attempt.by);
    outcome.with_extra("__finished_in__", attempt.by)
}

/// The engine numbers the steps as they are written, one after the other from 10,000 on.
fn warn_of_order(outline: &Outline) {
    let is_written = |order: f64| !(10_000.0..1_000_000.0).contains(&order);
    let order = |step: &api::Outlined| step.low.get("order")?.to::<f64>().ok();
    if let Some(step) = outline.0.iter().find(|step| order(step).is_some_and(is_written)) {
        let id = step.text("__id__");
        tracing::warn!(
            "With parallel=True only requisites make a step wait, not the 'order' of '{id}'"
        );
    }
}
