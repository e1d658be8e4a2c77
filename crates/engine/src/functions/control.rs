//! The functions that watch, hold or forbid state runs.

use api::{Args, Ctx, Function, Probe, Result, function};
use value::{Map, Value, map};

use super::options::Names;
use crate::run::pause::{self as pauses, ANY_STATE};
use crate::{disabled, lock, stored};

pub static FUNCTIONS: &[Function] =
    &[DISABLE, ENABLE, GET_PAUSES, LIST_DISABLED, PAUSE, RESUME, RUNNING, SOFT_KILL];

/// A sentence about each state run that is under way or queued on this minion.
#[function("state.running")]
fn running(cx: &Probe, concurrent: bool) -> Result<Vec<String>> {
    let others = if concurrent { Vec::new() } else { lock::others(cx)? };
    Ok(others.iter().map(lock::Other::describe).collect())
}

/// Holds the run of job `jid` before the state `state_id`, or else before its next one: for
/// `duration` seconds, or until `state.resume`.
#[function("state.pause")]
fn pause(cx: &Ctx, jid: String, state_id: Option<String>, duration: Option<u32>) -> Result<()> {
    let request: Map =
        duration.filter(|it| *it > 0).map(|it| ("duration", it)).into_iter().collect();
    edit(cx, &jid, |all| drop(all.insert(state_id.unwrap_or(ANY_STATE.into()), request)))
}

/// Ends the run of job `jid` before the state `state_id`, or else before its next one.
#[function("state.soft_kill")]
fn soft_kill(cx: &Ctx, jid: String, state_id: Option<String>) -> Result<()> {
    let request = map! { "kill" => true };
    edit(cx, &jid, |all| drop(all.insert(state_id.unwrap_or(ANY_STATE.into()), request)))
}

/// Takes back the pause before the state `state_id`, or else all the pauses of job `jid`.
#[function("state.resume")]
fn resume(cx: &Ctx, jid: String, state_id: Option<String>) -> Result<()> {
    edit(cx, &jid, |all| all.retain(|id, _| state_id.as_ref().is_some_and(|it| *id != **it)))
}

/// The pauses of the runs that are under way, by job id.
#[function("state.get_pauses")]
fn get_pauses(cx: &Probe, #[default] jid: Names) -> Result<Map> {
    let mut found = Map::new();
    for run in lock::others(cx)? {
        if jid.0.is_empty() || jid.0.iter().any(|jid| jid == run.jid()) {
            found.extend(stored::read(&pauses::path(cx, run.jid())?)?.map(|it| (run.jid(), it)));
        }
    }
    Ok(found)
}

fn edit(cx: &Ctx, jid: &str, change: impl FnOnce(&mut Map)) -> Result<()> {
    let path = pauses::path(cx, jid)?;
    let mut requests = stored::read(&path)?.unwrap_or_default();
    change(&mut requests);
    stored::write(&path, requests).map(|()| pauses::doubt(cx))
}

/// Keeps `states` from running: SLS names, state functions, globs of those, or `highstate`.
#[function("state.disable")]
fn disable(cx: &Ctx, states: Names) -> Result<Map> {
    switch(cx, states, false)
}

/// Takes back `state.disable`.
#[function("state.enable")]
fn enable(cx: &Ctx, states: Names) -> Result<Map> {
    switch(cx, states, true)
}

/// What `state.disable` has switched off.
#[function("state.list_disabled")]
fn list_disabled(cx: &Probe) -> Result<Value> {
    Ok(cx.grain(disabled::GRAIN).unwrap_or_else(|| "".into()))
}

fn switch(cx: &Ctx, names: Names, enable: bool) -> Result<Map> {
    let before = disabled::list(cx);
    let (mut after, mut said) = (before.clone(), Vec::new());
    for name in names.0 {
        let already = if after.contains(&name) == enable { "" } else { "already " };
        said.push(format!(
            "Info: {name} state {already}{}.",
            if enable { "enabled" } else { "disabled" }
        ));
        match enable {
            true => after.retain(|entry| *entry != name),
            false if already.is_empty() => after.push(name),
            false => {}
        }
    }
    if after != before {
        cx.call("grains.setval", Args::new().arg(disabled::GRAIN).arg(after))?;
    }
    Ok(map! { "res" => true, "msg" => said.join("\n") })
}
