//! `state.orchestrate` and its kin: the state engine, run on the master.

mod director;
mod leftovers;
pub(crate) mod record;
mod request;
mod resume;
mod send;
mod teardown;
mod turns;

use std::sync::Arc;

use api::{Args, Context, Ctx, Error, ErrorKind, Module, Outline, Result, bail, function};
use config::{Config, Role};
use proto::Jid;
use value::{Map, Value, map};

use crate::job;
use director::Overseer;
use request::Request;
use resume::Resumption;

#[rustfmt::skip]
pub const MODULE: Module = Module::new("state", &[
    ORCHESTRATE, ORCHESTRATE.alias("state.orch"), ORCHESTRATE.alias("state.sls"),
    ORCHESTRATE_HIGH, ORCHESTRATE_SINGLE,
    ORCHESTRATE_SHOW_SLS, ORCHESTRATE_SHOW_SLS.alias("state.orch_show_sls"),
    PAUSE, PAUSE.alias("state.set_pause"), RESUME, RESUME.alias("state.rm_pause"), SOFT_KILL,
]);

/// A host without a master can orchestrate itself.
pub const MASTERLESS_MODULE: Module = Module::new("state", &[ORCHESTRATE]);

/// The pillar of an orchestration.
#[derive(Args)]
struct PillarOptions {
    /// Pillar for this run, merged over the master's own.
    pillar: Option<Map>,
    /// The environment that the master's own pillar comes from.
    pillarenv: Option<String>,
    /// The renderer that decrypts `pillar`.
    pillar_enc: Option<String>,
}

impl PillarOptions {
    fn into_map(self) -> Map {
        map! { "pillar" => self.pillar, "pillarenv" => self.pillarenv, "pillar_enc" => self.pillar_enc }
    }
}

/// Applies SLS files on the master. Their steps, such as `salt.state`, put minions to work in the
/// order that the requisites give. With `parallel` each starts as soon as its requisites hold, and
/// with `teardown` each applies its `teardown` list, the last step first.
#[function("state.orchestrate")]
#[expect(clippy::too_many_arguments, reason = "Salt's signature, and more")]
fn orchestrate(
    cx: &Ctx,
    #[default] mods: Value,
    #[default("base")] saltenv: String,
    test: Option<bool>,
    #[default] exclude: Value,
    #[flatten] pillar: PillarOptions,
    orchestration_jid: Option<String>,
    parallel: Option<bool>,
    teardown: Option<bool>,
    #[flatten] resumption: Resumption,
) -> Result<Map> {
    let PillarOptions { pillar, pillarenv, pillar_enc } = pillar;
    let request = Request { mods, saltenv, exclude, pillar, pillarenv, parallel, teardown };
    let (request, director) = direct(cx, request, &resumption)?;
    let jid = orchestration_jid.unwrap_or_else(|| cx.job().jid.clone());
    let complete = |args: Args| args.with("test", test).with("pillar_enc", pillar_enc.as_ref());
    let directed = cx.scoped(|scope| scope.director = director);
    let run =
        |function, args| apply(&directed, function, complete(args).with("orchestration_jid", &jid));
    let data = if request.is_teardown() {
        let shown = call(cx, "state.show_graph", complete(request.args()))?;
        match shown.to::<Outline>() {
            Ok(outline) => run("state.high", request.inputs().arg(teardown::reversed(&outline)?))?,
            Err(_) => conclude(cx, shown),
        }
    } else {
        run("state.sls", request.args())?
    };
    Ok(map! { "data" => data, "outputter" => "highstate", "retcode" => cx.job().retcode() })
}

/// The id to resume, if this is the record of an orchestration in which a step has failed.
pub fn resumable(config: &Config, record: &Map) -> Option<String> {
    let jid = Jid::new(record.get_str("jid")?).ok().filter(|_| job::exit_code(record) != 0)?;
    let entries = store::Journal::open(config, &jid).ok()??.entries;
    let is_real = !record::Record::read(&entries).ok()?.header.is_dry_run;
    is_real.then(|| jid.to_string())
}

/// What is to be run, and on a master who oversees it.
fn direct(
    cx: &Ctx,
    mut request: Request,
    resumption: &Resumption,
) -> Result<(Request, Option<Arc<dyn api::Director>>)> {
    if !request.mods.is_truthy() && resumption.resume.is_none() {
        let missing = "'state.orchestrate' is missing the required argument 'mods'";
        return Err(Error::of_kind(ErrorKind::Signature, missing));
    }
    // In a state or a template, where pillar is revealed, it is part of another run.
    let is_runner = cx.config().role == Role::Master && !cx.scope.reveal_pillar;
    if !is_runner && (request.parallel == Some(true) || resumption.resume.is_some()) {
        bail!("'parallel' and 'resume' work only in the runner: use salt-run or salt.runner");
    }
    let earlier = resumption.find(cx)?;
    if let Some(earlier) = &earlier {
        let original = earlier.record.header.request.clone();
        request = request.over(original).context(|| format!("Cannot resume {}", earlier.jid))?;
    }
    let director = is_runner.then(|| Arc::new(Overseer::new(request.clone(), earlier)) as _);
    Ok((request, director))
}

/// Applies one state on the master. Further keyword arguments are the state's.
#[function("state.orchestrate_single")]
fn orchestrate_single(
    cx: &Ctx,
    fun: String,
    name: Value,
    test: Option<bool>,
    #[keywords] others: Map,
) -> Result<Map> {
    apply(cx, "state.single", Args::from(others).arg(fun).arg(name).with("test", test))
}

/// Applies states on the master that are given as data, in the form of a rendered SLS file.
#[function("state.orchestrate_high")]
fn orchestrate_high(
    cx: &Ctx,
    data: Value,
    test: Option<bool>,
    #[keywords] others: Map,
) -> Result<Map> {
    apply(cx, "state.high", Args::from(others).arg(data).with("test", test))
}

/// Returns what an orchestration's SLS files render to, and runs nothing.
#[function("state.orchestrate_show_sls")]
fn orchestrate_show_sls(
    cx: &Ctx,
    mods: Value,
    #[default("base")] saltenv: String,
    test: Option<bool>,
    queue: bool,
    #[flatten] pillar: PillarOptions,
) -> Result<Map> {
    let args = Args::from(pillar.into_map()).arg(mods).with("saltenv", saltenv);
    let shown = call(cx, "state.show_sls", args.with("test", test).with("queue", queue))?;
    Ok(map! { &cx.config().common.id => shown })
}

/// Holds an orchestration before the step `state_id`, or else before its next one: for `duration`
/// seconds, or until `state.resume`.
#[function("state.pause")]
fn pause(cx: &Ctx, jid: String, state_id: Option<String>, duration: Option<u32>) -> Result<Value> {
    cx.call("state.pause", Args::new().arg(jid).arg(state_id).arg(duration))
}

/// Takes back an orchestration's pause before the step `state_id`, or else all its pauses.
#[function("state.resume")]
fn resume(cx: &Ctx, jid: String, state_id: Option<String>) -> Result<Value> {
    cx.call("state.resume", Args::new().arg(jid).arg(state_id))
}

/// Ends an orchestration before the step `state_id`, or else before its next one.
#[function("state.soft_kill")]
fn soft_kill(cx: &Ctx, jid: String, state_id: Option<String>) -> Result<Value> {
    cx.call("state.soft_kill", Args::new().arg(jid).arg(state_id))
}

fn apply(cx: &Ctx, function: &str, args: Args) -> Result<Map> {
    Ok(conclude(cx, call(cx, function, args)?))
}

/// Unlike a minion's run, it has failed even if `onfail` has mended the failure.
fn conclude(cx: &Ctx, results: Value) -> Map {
    cx.job().set_retcode((!api::states_succeeded(&results)).into());
    map! { &cx.config().common.id => results }
}

/// An argument that was not given must not hide the setting of the same name.
fn call(cx: &Ctx, function: &str, mut args: Args) -> Result<Value> {
    args.named.retain(|_, value| !value.is_null());
    cx.call(function, args)
}
