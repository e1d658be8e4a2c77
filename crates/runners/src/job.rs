//! Runs a runner or a wheel function as a job: announced on the bus, and kept in the history.

use std::sync::OnceLock;

pub use api::Onlooker;
use api::{Args, Callable, Ctx, Error, ErrorKind, Job, Kind, Probe, Result};
use proto::{Jid, JidClock};
use store::{Change, Return};
use value::{Map, Value, map};

/// What Salt's event says when the job could not start.
const NOT_STARTED: i32 = 254;

/// The names of the runner `state.orchestrate`.
pub const ORCHESTRATIONS: [&str; 3] = ["state.orchestrate", "state.orch", "state.sls"];

/// A job that `user` asks for. Without a `jid` it gets a new one.
pub fn new(jid: Option<&str>, user: &str) -> Result<Job> {
    let jid = jid.map_or_else(|| Ok(new_jid()), Jid::new)?;
    Ok(Job::new(jid.as_str(), map! { "user" => user }))
}

pub(crate) fn new_jid() -> Jid {
    // One for the process, since parallel steps start within a microsecond of each other.
    static CLOCK: OnceLock<JidClock> = OnceLock::new();
    CLOCK.get_or_init(JidClock::default).next()
}

/// Marks a job that runs with its user's own rights to the master's files, and not by the
/// daemon's leave. A name cannot tell that: a login or a minion may be called `root`.
pub fn trusted(mut job: Job) -> Job {
    job.published.insert("trusted", true);
    job
}

pub(crate) fn is_trusted(cx: &Probe) -> bool {
    cx.job().published.contains_key("trusted")
}

pub(crate) fn user(cx: &Probe) -> &str {
    cx.job().published.get_str("user").unwrap_or("UNKNOWN")
}

pub(crate) fn progress(cx: &Probe, event: Map) {
    cx.job().shared::<Onlooker>().show(&event);
    fire(cx, Kind::Runner, "progress", event);
}

/// Runs the context's job, and gives the data of its `ret` event: `fun`, `jid`, `user`, `fun_args`,
/// `return`, `success` and, if the function ended in an error, `retcode`.
pub fn run(cx: &Ctx, kind: Kind, name: &str, mut args: Args) -> Map {
    let is_orchestration = kind == Kind::Runner && ORCHESTRATIONS.contains(&name);
    if is_orchestration {
        args.named.get_or_insert("orchestration_jid", &cx.job().jid);
    }
    let mut fun_args = args.positional.clone();
    fun_args.extend((!args.named.is_empty()).then(|| Value::from(&args.named)));
    let mut record = map! {
        "fun" => format!("{}.{name}", noun(kind)),
        "jid" => &cx.job().jid,
        "user" => user(cx),
        "fun_args" => fun_args,
    };
    match cx.registry().find(cx, kind, name) {
        Ok(function) => {
            fire(cx, kind, "new", record.clone());
            // One that is killed must still be found, to be resumed.
            if is_orchestration {
                remember(cx, &record);
            }
            record.extend(call(cx, kind, &*function, args));
            remember(cx, &record);
        }
        Err(error) => record.extend(failure(error.to_string(), NOT_STARTED)),
    }
    fire(cx, kind, "ret", record.clone());
    record
}

/// The code with which `salt-run` ends, given what [`run`] gave.
pub fn exit_code(record: &Map) -> u8 {
    let returned = record.get("return").unwrap_or(&Value::Null);
    let declared = returned.get("retcode").or_else(|| returned.get("data")?.get("retcode"));
    match declared.and_then(Value::as_int) {
        Some(code) if code != 0 => code.try_into().unwrap_or(1),
        _ => u8::from(!record.get("success").is_some_and(Value::is_truthy)),
    }
}

fn call(cx: &Ctx, kind: Kind, function: &dyn Callable, args: Args) -> Map {
    match cx.invoke(function, args) {
        Ok(value) => map! { "return" => value, "success" => cx.job().retcode() == 0 },
        Err(error) => failure(describe(&error, kind, function), 1),
    }
}

fn failure(message: String, retcode: i32) -> Map {
    map! { "return" => message, "success" => false, "retcode" => retcode }
}

fn describe(error: &Error, kind: Kind, function: &dyn Callable) -> String {
    let signature = function.signature();
    match error.kind() {
        ErrorKind::Signature => {
            format!("\nPassed invalid arguments: {error}\n\nUsage:\n{}", signature.manual())
        }
        _ => format!("Exception occurred in {} {}: {error}", noun(kind), signature.name),
    }
}

fn noun(kind: Kind) -> &'static str {
    if kind == Kind::Wheel { "wheel" } else { "runner" }
}

/// A runner works without the daemon, so nobody listening is no error.
fn fire(cx: &Probe, kind: Kind, suffix: &str, data: Map) {
    let prefix = if kind == Kind::Wheel { "wheel" } else { "run" };
    let tag = format!("salt/{prefix}/{}/{suffix}", cx.job().jid);
    if let Err(error) = cx.fleet().and_then(|fleet| fleet.fire(&tag, data)) {
        tracing::debug!("{tag} was not fired: {error}");
    }
}

/// Whether the settings want runners in the history.
pub(crate) fn is_remembered(cx: &Probe) -> bool {
    let is_off = |setting| cx.config().opts().get(setting).is_some_and(|it| !it.is_truthy());
    !is_off("job_cache") && cx.config().client.runner_returns
}

/// As in Salt, the job is the master's own, and once it has ended, its return is the whole record.
fn remember(cx: &Probe, record: &Map) {
    if !is_remembered(cx) {
        return;
    }
    let (jid, master) = (cx.job().jid.clone(), cx.config().common.id.clone());
    let load = map! { "fun" => record.get("fun"), "tgt" => &master, "user" => user(cx) };
    let job = store::Job { jid: jid.clone(), load, ..store::Job::default() };
    let mut changes = vec![Change::SaveJob(job)];
    if record.contains_key("return") {
        let answer =
            Return { minion: master, data: map! { "return" => mask::current().map(record) } };
        changes.push(Change::SaveReturn { jid, answer });
    }
    if let Err(error) = crate::minions::store(cx).and_then(|store| Ok(store.apply(&changes)?)) {
        tracing::error!("Job {} is not in the history: {error}", cx.job().jid);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_runner_may_choose_its_exit_code() {
        let code = |success, returned: Map| {
            exit_code(&map! { "success" => success, "return" => returned })
        };
        assert_eq!(code(true, Map::new()), 0);
        assert_eq!(code(false, Map::new()), 1);
        assert_eq!(code(true, map! { "retcode" => 3 }), 3);
        assert_eq!(code(true, map! { "data" => map! { "retcode" => 256 } }), 1);
    }
}
