//! `salt.cmd`, `salt.execute` and `config.get`: execution functions and settings, from a runner.

use api::{Args, Ctx, Module, Order, Probe, Result, function};
use value::{Map, Value, lookup};

use crate::calls::Publication;

pub const MODULE: Module = Module::new("salt", &[CMD, EXECUTE]);
pub const CONFIG_MODULE: Module = Module::new("config", &[GET]);

/// Calls an execution function on the master itself. Its pillar is empty unless `with_pillar`.
#[function("salt.cmd")]
fn cmd(
    cx: &Ctx,
    fun: String,
    #[rest] positional: Vec<Value>,
    with_pillar: bool,
    #[keywords] named: Map,
) -> Result<Value> {
    let cx = if with_pillar { cx.clone() } else { cx.with_pillar(Map::new()) };
    cx.call(&fun, Args { positional, named })
}

/// Calls an execution function on minions and returns their answers: `False` for a silent one.
#[function("salt.execute", open)]
fn execute(cx: &Ctx, #[flatten] publication: Publication) -> Result<Map> {
    answers(cx, &publication.order())
}

/// Each minion's result, or `False`. The job fails if one of them did, or if none matches.
pub(crate) fn answers(cx: &Ctx, order: &Order) -> Result<Map> {
    let gathered = cx.fleet()?.gather(order)?;
    let failed = gathered.answers.values().any(|answer| answer.code() != 0);
    if failed || gathered.answers.is_empty() || !gathered.absent.is_empty() {
        cx.job().set_retcode(1);
    }
    let mut answers: Map =
        gathered.answers.into_iter().map(|(minion, it)| (minion, it.value)).collect();
    answers.extend(gathered.absent.into_iter().map(|minion| (minion, false)));
    Ok(answers)
}

/// Returns one of the master's settings. `a:b` looks inside `a`.
#[function("config.get")]
fn get(
    cx: &Probe,
    key: String,
    #[default("")] default: Value,
    #[default(":")] delimiter: String,
) -> Result<Value> {
    Ok(lookup::in_map(cx.config().opts(), &key, &delimiter).unwrap_or(default))
}
