//! `saltutil.runner`, `.wheel` and `.cmd`: execution functions that need a master on this host.

use std::time::Duration;

use api::{Args, Batch, BatchSize, Ctx, Kind, Module, Order, Result, function};
use value::{Map, OneOrMany, Value, map};

use crate::job;

pub const MODULE: Module = Module::new("saltutil", &[CMD, RUNNER, WHEEL]);

/// Calls a runner on the master that this host runs, as a job of its own.
#[function("saltutil.runner")]
#[expect(clippy::too_many_arguments, reason = "they are Salt's")]
fn runner(
    cx: &Ctx,
    name: String,
    #[default] arg: OneOrMany<Value>,
    #[default] kwarg: Map,
    full_return: bool,
    #[default("base")] saltenv: String,
    jid: Option<String>,
    #[keywords] others: Map,
) -> Result<Value> {
    let master = cx.on_master(job::new(None, job::user(cx))?)?;
    let function = master.registry().find(&master, Kind::Runner, &name)?;
    let mut args = Args { positional: arg.0, named: kwarg };
    args.named.extend(others);
    let parameters = function.signature().parameters();
    let position = |name| parameters.iter().position(|it| it.name == name);
    let inherited = [("saltenv", Some(saltenv)), ("orchestration_jid", jid)];
    for (name, value) in inherited {
        if value.is_some() && position(name).is_some_and(|at| at >= args.positional.len()) {
            args.named.get_or_insert(name, value);
        }
    }
    let mut record = job::run(&master, Kind::Runner, &name, args);
    if full_return {
        return Ok(record.into());
    }
    pass_on_failure(cx, &record);
    Ok(record.remove("return").into())
}

/// Calls a wheel function on the master that this host runs, and returns the job's record.
#[function("saltutil.wheel")]
fn wheel(
    cx: &Ctx,
    name: String,
    #[rest] positional: Vec<Value>,
    #[keywords] named: Map,
) -> Result<Map> {
    let master = cx.on_master(job::new(None, job::user(cx))?)?;
    let record = job::run(&master, Kind::Wheel, &name, Args { positional, named });
    pass_on_failure(cx, &record);
    Ok(record)
}

/// In a template or a state, what becomes of the result is the caller's affair.
fn pass_on_failure(cx: &Ctx, record: &Map) {
    if cx.scope.is_outermost() {
        cx.job().set_retcode(job::exit_code(record).into());
    }
}

/// A job for minions, as Salt's Python client takes it.
#[derive(Args)]
#[args(unsupported("ssh"))]
pub(crate) struct Publication {
    /// The minions to send it to.
    tgt: Value,
    /// The function to call.
    fun: String,
    /// Its positional arguments.
    #[default]
    arg: OneOrMany<Value>,
    /// Seconds to wait before silent minions are asked whether they are still at work.
    timeout: Option<Duration>,
    /// How `tgt` is read.
    #[default("glob")]
    tgt_type: String,
    /// Returners that the minions also send their results to.
    #[default("")]
    ret: String,
    /// The function's keyword arguments.
    #[default]
    kwarg: Map,
    /// The job's id, if the master is not to choose it.
    #[default("")]
    jid: String,
    /// Seconds that minions have to say whether they are still at work.
    gather_job_timeout: Option<Duration>,
    /// Works through the minions this many at a time: a count, or a share such as `25%`.
    batch: Option<BatchSize>,
    /// In a batch, starts no more minions once one has failed.
    failhard: bool,
    /// Sends the job to only this many of the minions, chosen at random.
    subset: Option<usize>,
}

impl Publication {
    pub fn order(self) -> Order {
        let args = Args { positional: self.arg.0, named: self.kwarg };
        Order {
            returners: self.ret,
            jid: self.jid,
            timeout: self.timeout.filter(|timeout| !timeout.is_zero()),
            gather_job_timeout: self.gather_job_timeout,
            subset: self.subset.filter(|count| *count > 0),
            batch: self.batch.map(|size| Batch {
                size,
                wait: Duration::ZERO,
                failhard: self.failhard,
            }),
            ..Order::new(self.tgt, &self.tgt_type, &self.fun, &args)
        }
    }
}

/// Sends a job through the master that this host runs, and returns each minion's `ret`, `retcode`
/// and `jid`. With `expect_minions`, one that does not return is listed as `failed`.
#[function("saltutil.cmd", open)]
fn cmd(cx: &Ctx, #[flatten] publication: Publication, expect_minions: bool) -> Result<Map> {
    let master = cx.on_master(job::new(None, job::user(cx))?)?;
    let gathered = master.fleet()?.gather(&publication.order())?;
    let mut results: Map =
        gathered.answers.iter().map(|(minion, it)| (minion, it.to_map())).collect();
    if expect_minions {
        results.extend(gathered.absent.iter().map(|minion| (minion, map! { "failed" => true })));
    }
    Ok(results)
}
