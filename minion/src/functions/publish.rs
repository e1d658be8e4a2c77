//! `publish`: running functions on other minions, as far as the master's `peer` setting allows.

use std::time::Duration;

use api::{Args, Ctx, Module, PeerJob, Result, function};
use value::{Map, Value, argument};

pub const MODULE: Module = Module::new("publish", &[PUBLISH, FULL_DATA, RUNNER]);

#[derive(Args)]
struct Publication {
    /// The minions to run it on.
    tgt: Value,
    /// The function.
    fun: String,
    /// Its argument, or a list of them.
    #[default]
    arg: Value,
    /// The type of the target.
    #[default("glob")]
    tgt_type: String,
    /// A returner for the other minions to use.
    #[default("")]
    returner: String,
    /// The seconds to wait for answers.
    #[default(5)]
    timeout: Duration,
}

fn arguments(arg: &Value) -> Vec<Value> {
    match arg.as_str().map_or_else(|| arg.clone(), argument::parse) {
        Value::Null => Vec::new(),
        Value::List(items) => items.to_vec(),
        one => vec![one],
    }
}

/// Runs a function on other minions and gives each one's result.
#[function("publish.publish", unsupported("via_master"))]
fn publish(cx: &Ctx, #[flatten] publication: Publication) -> Result<Map> {
    let returns = full_data(cx, publication)?;
    Ok(returns.iter().map(|(id, answer)| (id, answer.get("ret"))).collect())
}

/// Like `publish.publish`, with each result under `ret`.
#[function("publish.full_data")]
fn full_data(cx: &Ctx, #[flatten] publication: Publication) -> Result<Map> {
    let Publication { tgt, fun, arg, tgt_type, returner, timeout } = &publication;
    let Some(uplink) = cx.uplink() else {
        tracing::error!("'{fun}' was not published: this host runs without a master");
        return Ok(Map::new());
    };
    let job = PeerJob { tgt, tgt_type, fun, arg: arguments(arg), returner, timeout: *timeout };
    Ok(uplink.publish(&job)?.unwrap_or_else(|| {
        tracing::warn!("'{fun}' was not published: no minion matches, or no 'peer' rule on the master allows it");
        Map::new()
    }))
}

/// Runs a runner on the master, if its `peer_run` setting allows it, and gives the result.
#[function("publish.runner")]
fn runner(
    cx: &Ctx,
    fun: String,
    #[default] arg: Value,
    #[default(5)] timeout: Duration,
) -> Result<Value> {
    match cx.uplink() {
        Some(uplink) => uplink.run_runner(&fun, arguments(&arg), timeout),
        None => Ok("No access to master. If using salt-call with --local, please remove.".into()),
    }
}
