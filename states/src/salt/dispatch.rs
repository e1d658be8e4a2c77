//! What the steps that send a job to minions have in common.

use std::time::Duration;

use api::{Args, Batch, BatchSize, Ctx, Gathered, Job, Order, Outcome, Result};
use value::{Map, OneOrMany, Value, map};

#[derive(api::Args)]
#[args(unsupported("ssh", "roster"))]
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
}

/// The job of one step.
pub struct Step<'a> {
    /// `state` or `function`.
    pub kind: &'a str,
    pub name: &'a str,
    pub fun: &'a str,
    pub args: Args,
    pub expect_minions: bool,
}

impl Dispatch {
    pub fn tgt(&self) -> &Value {
        &self.tgt
    }

    pub fn may_fail(&self, minion: &str) -> bool {
        self.fail_minions.iter().flat_map(|names| names.split(',')).any(|it| it.trim() == minion)
    }

    /// Absent minions count only if the step expects them.
    pub fn send(&self, cx: &Ctx, step: &Step<'_>) -> Result<Gathered> {
        self.announce(cx, step);
        let order = self.order(cx, step);
        let mut gathered = match cx.fleet() {
            Ok(fleet) => fleet.gather(&order)?,
            Err(_) => cx.on_master(Job::default())?.fleet()?.gather(&order)?,
        };
        if !step.expect_minions {
            gathered.absent.clear();
        }
        Ok(gathered)
    }

    fn order(&self, cx: &Ctx, step: &Step<'_>) -> Order {
        let failhard =
            self.failhard || cx.config().opts().get("failhard").is_some_and(Value::is_truthy);
        let options = [("ret_config", &self.ret_config), ("ret_kwargs", &self.ret_kwargs)];
        Order {
            returners: self.ret.join(","),
            options: options.into_iter().filter(|(_, value)| value.is_truthy()).collect(),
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
            "ssh" => false,
            "expect_minions" => step.expect_minions,
        };
        let data =
            map! { "type" => step.kind, "tgt" => &self.tgt, "name" => step.name, "args" => args };
        announce(cx, data);
    }
}

/// Tells those who follow the orchestration on the bus which step is starting.
pub fn announce(cx: &Ctx, step: Map) {
    let Ok(fleet) = cx.fleet() else { return };
    if let Err(error) = fleet.fire(&format!("salt/run/{}/args", cx.job().jid), step) {
        tracing::debug!("The step was not announced: {error}");
    }
}

/// Adds the id under which the step's job can be looked up.
pub fn with_jid(outcome: Outcome, gathered: &Gathered) -> Outcome {
    match gathered.answers.values().find(|answer| !answer.jid.is_empty()) {
        Some(answer) => outcome.with_extra("__jid__", &answer.jid),
        None => outcome,
    }
}

pub fn names(minions: &Map) -> String {
    minions.keys().map(Value::to_string).collect::<Vec<_>>().join(", ")
}
