//! `status.*`: how this host is doing.

mod activity;
mod tables;

use api::{Args, Module, Probe, Result, function};
use value::{Map, Value};

use crate::clock;

#[rustfmt::skip]
pub const MODULE: Module = Module::new("status", &[
    ALL_STATUS, CUSTOM, clock::TIME,
    activity::LOADAVG, activity::MASTER, activity::NPROC, activity::PID, activity::PROCS,
    activity::UPTIME, activity::W,
    tables::CPUINFO, tables::CPUSTATS, tables::DISKSTATS, tables::DISKUSAGE, tables::MEMINFO,
    tables::NETDEV, tables::NETSTATS, tables::VERSION, tables::VMSTATS,
]);

/// Returns the results of most `status` functions together.
#[function("status.all_status")]
fn all_status(cx: &Probe) -> Result<Map> {
    let names =
        "cpuinfo cpustats diskstats diskusage loadavg meminfo netdev netstats uptime vmstats w";
    names
        .split(' ')
        .map(|name| Ok((name, cx.query(&format!("status.{name}"), Args::new())?)))
        .collect()
}

/// Returns the items that settings or pillar keys such as `status.meminfo.custom: [MemFree]` list.
#[function("status.custom")]
fn custom(cx: &Probe) -> Result<Map> {
    let mut chosen = Map::new();
    for (key, items) in cx.pillar()?.iter().chain(cx.config().given()) {
        let function = key
            .as_str()
            .filter(|key| key.starts_with("status."))
            .and_then(|key| key.rsplit_once('.'));
        let Some((function, _)) =
            function.filter(|(name, _)| !matches!(*name, "status" | "status.custom"))
        else {
            continue;
        };
        let result = cx.query(function, Args::new())?;
        let pick = |item: &Value| {
            (item.clone(), result.get(item).cloned().unwrap_or_else(|| "UNKNOWN".into()))
        };
        chosen.extend(items.as_list().unwrap_or_default().iter().map(pick));
    }
    Ok(chosen)
}
