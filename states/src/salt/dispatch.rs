//! What the steps that send a job to minions have in common.

use std::sync::Arc;
use std::time::Duration;

use api::{Answer, Args, Batch, BatchSize, Ctx, Gathered, Job, Order, Outcome, Progress};
use api::{Context, Result, bail};
use progress::Feed;
use value::{Map, OneOrMany, Value, map};

use super::rollout::Rollout;

#[derive(api::Args)]
pub struct Dispatch {
    /// The minions to send the job to.
    tgt: Value,
    /// How `tgt` is read: `glob`, `pcre`, `list`, `grain`, `pillar`, `compound`, `nodegroup` ….
    #[default("glob")]
    tgt_type: String,
    /// Returners that the minions also send their results to.
    #[default]
    ret: OneOrMany<String>,
    /// The name of the returners' alternative settings.
    #[default]
    ret_config: Value,
    /// Settings that replace the returners' own.
    #[default]
    ret_kwargs: Value,
    /// Minions that may fail without failing the step: a list, or names separated by commas.
    #[default]
    fail_minions: OneOrMany<String>,
    /// Seconds to wait before silent minions are asked whether they are still at work.
    timeout: Option<Duration>,
    /// Works through the minions this many at a time: a count, or a share such as `25%`.
    batch: Option<BatchSize>,
    /// Seconds between one minion's end and the next one's start, in a batch.
    #[default(0)]
    batch_wait: Duration,
    /// Sends the job to only this many of the minions, chosen at random.
    subset: Option<usize>,
    /// In a batch, starts no more minions once one has failed.
    failhard: bool,
    /// In a batch, starts no more minions once more than this many have failed: a count, or a
    /// share such as `10%`.
    max_fail: Option<BatchSize>,
    /// The SLS files that undo this step. `state.orchestrate teardown=True` applies them.
    #[default]
    #[expect(dead_code, reason = "the runner reads it from the step's declaration")]
    teardown: OneOrMany<String>,
    /// Reaches hosts of the roster over ssh, in place of minions.
    pub(super) ssh: bool,
    /// With `ssh`, the roster's format. There is only `flat`.
    roster: Option<String>,
}

/// The job of one step.
pub struct Step<'a> {
    /// `state` or `function`.
    pub kind: &'a str,
    pub name: &'a str,
    pub fun: &'a str,
    pub args: Args,
    pub expect_minions: bool,
    pub is_good: &'a dyn Fn(&Answer) -> bool,
}

impl Dispatch {
    pub fn tgt(&self) -> &Value {
        &self.tgt
    }

    pub fn may_fail(&self, minion: &str) -> bool {
        self.fail_minions.iter().flat_map(|names| names.split(',')).any(|it| it.trim() == minion)
    }

    pub fn check(&self) -> Result<()> {
        if self.max_fail.is_some() && self.batch.is_none() {
            bail!("'max_fail' needs 'batch': without one, all minions start at once");
        }
        Ok(())
    }

    /// Runs the step's job, and has `judge` say what came of it. Absent minions count only if the
    /// step expects them.
    pub fn send(
        &self,
        cx: &Ctx,
        step: &Step<'_>,
        judge: impl FnOnce(&Gathered) -> Result<Outcome>,
    ) -> Result<Outcome> {
        self.announce(cx, step);
        let cx = &if self.ssh { over_ssh(cx)? } else { cx.clone() };
        let rollout = self.max_fail.map(|max_fail| Arc::new(Rollout::new(max_fail)));
        let order = Order { gate: rollout.clone().map(|it| it as _), ..self.order(cx, step) };
        let mut gathered = Gathered::default();
        let report = &mut |progress| {
            rollout.iter().for_each(|rollout| self.count(rollout, step, &progress));
            Feed::note_step(cx, &progress);
            gathered.note(progress);
        };
        match (&cx.scope.director, cx.fleet()) {
            (Some(director), _) => director.send(cx, order, step.is_good, report)?,
            (None, Ok(fleet)) => fleet.run(&order, report)?,
            (None, Err(_)) => cx.on_master(Job::default())?.fleet()?.run(&order, report)?,
        }
        if !step.expect_minions && !gathered.absent.is_empty() {
            let (name, absent) = (step.name, gathered.absent.join(", "));
            tracing::warn!("Step '{name}' goes on without {absent}, as expect_minions is off");
            gathered.absent.clear();
        }
        let outcome = with_jid(judge(&gathered).unwrap_or_else(Outcome::from), &gathered);
        Ok(rollout.iter().fold(outcome, |outcome, rollout| rollout.judge(outcome)))
    }

    /// One that falls silent may have been brought down by the job, so it always counts.
    fn count(&self, rollout: &Rollout, step: &Step<'_>, progress: &Progress) {
        let (minion, failed) = match progress {
            Progress::Answered(answer) => (&answer.minion, !(step.is_good)(answer)),
            Progress::Silent { minion, .. } => (minion, true),
            Progress::Unreachable { minion, .. } => (minion, step.expect_minions),
            _ => return,
        };
        rollout.note_end(minion, failed && !self.may_fail(minion));
    }

    fn order(&self, cx: &Ctx, step: &Step<'_>) -> Order {
        let failhard =
            self.failhard || cx.config().opts().get("failhard").is_some_and(Value::is_truthy);
        let options = [("ret_config", &self.ret_config), ("ret_kwargs", &self.ret_kwargs)];
        let mut options: Map = options.into_iter().filter(|(_, value)| value.is_truthy()).collect();
        options.extend(self.roster.as_ref().filter(|_| self.ssh).map(|kind| ("roster", kind)));
        options.extend(Feed::job_options(cx));
        Order {
            returners: self.ret.join(","),
            options,
            timeout: self.timeout,
            subset: self.subset.filter(|count| *count > 0),
            batch: self.batch.map(|size| Batch { size, wait: self.batch_wait, failhard }),
            ..Order::new(&self.tgt, &self.tgt_type, step.fun, &step.args)
        }
    }

    fn announce(&self, cx: &Ctx, step: &Step<'_>) {
        let args = map! {
            "arg" => step.args.positional.clone(),
            "kwarg" => &step.args.named,
            "ret" => self.ret.join(","),
            "timeout" => self.timeout.map(|timeout| timeout.as_secs()),
            "tgt_type" => &self.tgt_type,
            "ssh" => self.ssh,
            "expect_minions" => step.expect_minions,
        };
        let data =
            map! { "type" => step.kind, "tgt" => &self.tgt, "name" => step.name, "args" => args };
        announce(cx, data);
    }
}

/// A context whose fleet is the hosts of the master's roster.
fn over_ssh(cx: &Ctx) -> Result<Ctx> {
    let hosts = match &cx.services().ssh {
        Some(hosts) => hosts.clone(),
        None => {
            let master = cx.on_master(Job::default())?;
            master.services().ssh.clone().context(|| "No host can be reached over ssh from here")?
        }
    };
    Ok(cx.with_services(|services| services.fleet = Some(hosts)))
}

/// Tells those who follow the orchestration on the bus which step is starting.
pub fn announce(cx: &Ctx, step: Map) {
    let Ok(fleet) = cx.fleet() else { return };
    if let Err(error) = fleet.fire(&format!("salt/run/{}/args", cx.job().jid), step) {
        tracing::debug!("The step was not announced: {error}");
    }
}

/// Adds the id under which the step's job can be looked up: the latest, if it was resumed.
fn with_jid(outcome: Outcome, gathered: &Gathered) -> Outcome {
    match gathered.answers.values().map(|answer| &answer.jid).max() {
        Some(jid) => outcome.with_extra("__jid__", jid),
        None => outcome,
    }
}

pub fn names(minions: &Map) -> String {
    minions.keys().map(Value::to_string).collect::<Vec<_>>().join(", ")
}
