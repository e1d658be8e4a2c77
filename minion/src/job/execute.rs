//! Calls a job's functions and shapes its return. The daemon and its workers share this.

use std::panic::{AssertUnwindSafe, catch_unwind};

use api::{Args, Ctx, Error, ErrorKind, Kind, Lookup, Probe, Result, Status};
use proto::Jid;
use proto::message::{FATE, Job, Return};
use value::argument::{parse, split_keyword};
use value::{Map, Value, list, map};

use super::Report;

const BLACKOUT: &str = "Minion in blackout mode. Set 'minion_blackout' to False in pillar or grains \
    to resume operations. Only saltutil.refresh_pillar allowed in blackout mode.";

/// The fields of a job that its return repeats.
const ECHOED: [&str; 3] = ["master_id", "metadata", "schedule"];

/// What one function gave.
struct Answer {
    value: Value,
    retcode: i32,
    outputter: Option<&'static str>,
}

/// Whether the job is so cheap and harmless that it needs no process of its own.
pub fn answers_inline(cx: &Probe, job: &Job) -> bool {
    let name = job.fun.as_str().filter(|name| !cx.registry().is_custom(cx, Kind::Module, name));
    let lookup = name.map(|name| cx.registry().lookup(cx, Kind::Module, name));
    matches!(lookup, Some(Lookup::Found(function)) if function.signature().inline)
        && crate::returners::of_job(cx, job).is_empty()
}

pub fn execute(cx: &Ctx, job: &Job, report: Report) -> Return {
    let Some(names) = job.fun.as_list() else {
        let mut ret = single(job, report, call(cx, job, &job.fun.to_string(), &job.arg));
        ret.extra.extend(cx.job().shared::<api::Links>().pack().map(|it| (api::Links::FIELD, it)));
        return ret;
    };
    let call_nth = |(index, name): (usize, &Value)| {
        let args = job.arg.get(index).and_then(Value::as_list).unwrap_or_default();
        call(cx, job, &name.to_string(), args)
    };
    let answers: Vec<_> = names.iter().enumerate().map(call_nth).collect();
    let column = |pick: fn(&Answer) -> Value| match cx.config().minion_jobs.multifunc_ordered {
        true => answers.iter().map(pick).collect(),
        false => Value::Map(names.iter().zip(answers.iter().map(pick)).collect()),
    };
    Return {
        value: column(|answer| answer.value.clone()),
        retcode: column(|answer| answer.retcode.into()),
        success: column(|answer| (answer.retcode == 0).into()),
        ..blank(job, report)
    }
}

pub fn not_run(job: &Job, report: Report, why: &str) -> Return {
    without_result(job, report, Status::NotRun, format!("The job was not run: {why}"))
}

pub fn interrupted(job: &Job, report: Report, why: &str) -> Return {
    without_result(job, report, Status::Interrupted, format!("The job was interrupted: {why}"))
}

fn without_result(job: &Job, report: Report, status: Status, message: String) -> Return {
    tracing::error!("Job {}: {message}", job.jid);
    let mut ret = single(job, report, Answer::failed(message));
    ret.extra.insert(FATE, status.name());
    ret
}

fn single(job: &Job, report: Report, answer: Answer) -> Return {
    let Answer { value, retcode, outputter } = answer;
    let mut ret = Return {
        value,
        retcode: retcode.into(),
        success: (retcode == 0).into(),
        ..blank(job, report)
    };
    ret.extra.extend(outputter.map(|name| ("out", name)));
    ret
}

fn blank(job: &Job, report: Report) -> Return {
    let mut extra: Map = job.user.iter().map(|user| ("user", user)).collect();
    extra.extend(ECHOED.iter().filter_map(|name| Some((*name, job.extra.get(*name)?))));
    let jid = match report {
        Report::Unasked | Report::Uncached => Jid::new(report.name()).ok(),
        Report::Published | Report::Never => None,
    };
    Return {
        jid: jid.unwrap_or_else(|| job.jid.clone()),
        fun: job.fun.clone(),
        fun_args: shown_arguments(&super::outward::masked(job)),
        value: Value::Null,
        retcode: Value::Null,
        success: Value::Null,
        extra,
    }
}

fn is_scheduled(job: &Job) -> bool {
    job.extra.contains_key("schedule")
}

/// Salt's scheduler reports keyword arguments without their mark.
fn shown_arguments(job: &Job) -> Value {
    if !is_scheduled(job) {
        return job.arg[..].into();
    }
    let Args { positional, named } = Args::from_wire(&job.arg);
    positional.into_iter().chain((!named.is_empty()).then(|| named.into())).collect()
}

impl Answer {
    fn failed(message: impl Into<Value>) -> Self {
        Self { value: message.into(), retcode: 1, outputter: Some("nested") }
    }
}

fn call(cx: &Ctx, job: &Job, name: &str, args: &[Value]) -> Answer {
    let function = match cx.registry().find(cx, Kind::Module, name) {
        Ok(function) => function,
        Err(error) => return Answer::failed(error.to_string()),
    };
    cx.job().set_retcode(0);
    let attempt =
        || permit(cx, job, name).and_then(|()| cx.invoke(&*function, arguments(job, args)));
    let error = match catch_unwind(AssertUnwindSafe(attempt)) {
        Ok(Ok(value)) => {
            let retcode = cx.job().retcode_for(&value);
            return Answer { value, retcode, outputter: function.signature().outputter };
        }
        Ok(Err(error)) => error,
        Err(_) => Error::new(format!(
            "'{name}' met a bug in Sylvite. The minion's console has the place."
        )),
    };
    tracing::error!("Job {} failed in '{name}': {error}", job.jid);
    Answer::failed(match error.kind() {
        ErrorKind::Invocation => format!("ERROR executing '{name}': {error}"),
        ErrorKind::Signature => {
            format!(
                "Passed invalid arguments to {name}: {error}\n\nUsage: {}",
                function.signature().usage()
            )
        }
        _ => format!("ERROR: {error}"),
    })
}

fn permit(cx: &Ctx, job: &Job, name: &str) -> Result<()> {
    let executors = job.extra.get("module_executors").filter(|it| it.is_truthy());
    if let Some(executors) =
        executors.filter(|it| **it != list!["direct_call"] && **it != "direct_call")
    {
        return Err(Error::invocation(format!(
            "Sylvite does not support module_executors: {executors}"
        )));
    }
    let grains = map! {
        "minion_blackout" => cx.grain("minion_blackout"),
        "minion_blackout_whitelist" => cx.grain("minion_blackout_whitelist"),
    };
    let is_blacked_out = |data: &Map| {
        let allowed = data.get("minion_blackout_whitelist").cloned().unwrap_or_default();
        let is_allowed =
            allowed == name || allowed.as_list().is_some_and(|it| it.contains(&name.into()));
        data.get("minion_blackout").is_some_and(Value::is_truthy) && !is_allowed
    };
    if name != "saltutil.refresh_pillar"
        && (is_blacked_out(&grains) || is_blacked_out(&cx.pillar()?))
    {
        return Err(Error::invocation(BLACKOUT));
    }
    Ok(())
}

/// Publishers such as the reactor leave `name=value` as text. The schedule means it as text.
fn arguments(job: &Job, wire: &[Value]) -> Args {
    if is_scheduled(job) {
        return Args::from_wire(wire);
    }
    let Args { positional, mut named } = Args::from_wire(wire);
    let mut kept = Vec::new();
    for value in positional {
        match value.as_str().and_then(split_keyword) {
            Some((name, text)) => drop(named.insert(name, parse(text))),
            None => kept.push(value),
        }
    }
    Args { positional: kept, named }
}
