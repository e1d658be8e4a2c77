//! `doc.*`: the documentation of runners, wheel functions and the minions' functions.

use api::{Args, Ctx, Kind, Module, Order, Probe, Result, function};
use value::Map;

pub const MODULE: Module = Module::new("doc", &[EXECUTION, RUNNER, WHEEL]);

fn manuals(cx: &Probe, kind: Kind) -> Map {
    cx.registry().usable(cx, kind).iter().map(|it| (it.name, it.manual())).collect()
}

/// Returns the documentation of every runner.
#[function("doc.runner")]
fn runner(cx: &Probe) -> Result<Map> {
    Ok(manuals(cx, Kind::Runner))
}

/// Returns the documentation of every wheel function.
#[function("doc.wheel")]
fn wheel(cx: &Probe) -> Result<Map> {
    Ok(manuals(cx, Kind::Wheel))
}

/// Returns the documentation of every execution function that some minion has.
#[function("doc.execution")]
fn execution(cx: &Ctx) -> Result<Map> {
    let gathered = cx.fleet()?.gather(&Order::new("*", "glob", "sys.doc", &Args::new()))?;
    Ok(gathered.answers.values().filter_map(|answer| answer.value.as_map()).flatten().collect())
}
