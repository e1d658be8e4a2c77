//! Turns a function's arguments into an entry of the schedule.

use api::{Probe, Result, function};
use value::{Map, Value, map};

use crate::functions::report::failed;

const UNITS: [&str; 4] = ["seconds", "minutes", "hours", "days"];

/// The arguments, in the order of Salt's entries, each with the key that it is stored under.
#[rustfmt::skip]
const FIELDS: [(&str, &str); 27] = [
    ("function", "function"), ("seconds", "seconds"), ("minutes", "minutes"), ("hours", "hours"),
    ("days", "days"), ("return_job", "return_job"), ("metadata", "metadata"), ("job_args", "args"),
    ("job_kwargs", "kwargs"), ("maxrunning", "maxrunning"), ("name", "name"), ("enabled", "enabled"),
    ("jid_include", "jid_include"), ("splay", "splay"), ("range", "range"), ("when", "when"),
    ("once", "once"), ("once_fmt", "once_fmt"), ("cron", "cron"), ("returner", "returner"),
    ("after", "after"), ("return_config", "return_config"), ("return_kwargs", "return_kwargs"),
    ("until", "until"), ("run_on_start", "run_on_start"), ("skip_during_range", "skip_during_range"),
    ("run_after_skip_range", "run_after_skip_range"),
];

/// Whether `schedule.list` shows this key of an entry.
pub fn is_shown(key: &Value) -> bool {
    FIELDS.iter().any(|(_, stored)| key == stored)
}

/// Gives the entry that `schedule.add` would make of the same arguments, or else why it would not.
#[function("schedule.build_schedule_item")]
pub fn build_schedule_item(cx: &Probe, name: String, #[keywords] named: Map) -> Result<Map> {
    Ok(build(cx, &name, &named)?.unwrap_or_else(failed))
}

/// The inner error is a comment for the result.
pub fn build(cx: &Probe, name: &str, named: &Map) -> Result<Result<Map, String>> {
    if let Some(fault) = misuse(name, named) {
        return Ok(Err(fault.into()));
    }
    let is_known = |key: &Value| {
        FIELDS.iter().any(|(it, _)| key == it)
            || ["test", "persist", "offline"].iter().any(|it| key == it)
    };
    for key in named.keys().filter(|key| !is_known(key)) {
        tracing::warn!(
            "'{key}' is not a setting of a scheduled job, and has no effect on '{name}'"
        );
    }
    let defaults =
        map! { "maxrunning" => 1, "name" => name, "enabled" => true, "jid_include" => true };
    let value =
        |argument| named.get(argument).filter(|it| !it.is_null()).or(defaults.get(argument));
    let entry: Map =
        FIELDS.iter().filter_map(|(argument, key)| Some((*key, value(*argument)?))).collect();
    let whens = if entry.contains_key("when") { named_times(cx)? } else { Map::new() };
    Ok(schedule::check(&entry, &whens)
        .map(|()| entry)
        .map_err(|fault| format!("Job {name} is invalid: {fault}.")))
}

fn named_times(cx: &Probe) -> Result<Map> {
    let sources = [cx.grain("whens"), cx.pillar()?.get("whens").cloned()];
    Ok(sources.iter().flatten().filter_map(Value::as_map).flatten().collect())
}

fn misuse(name: &str, named: &Map) -> Option<&'static str> {
    let has = |key: &str| named.contains_key(key);
    let faults = [
        (name.is_empty(), "Job name is required."),
        (schedule::is_option(name), "That name is a setting of the whole schedule."),
        (
            UNITS.iter().any(|unit| has(unit)) && (has("when") || has("cron")),
            r#"Unable to use "seconds", "minutes", "hours", or "days" with "when" or "cron" options."#,
        ),
        (
            has("when") && has("cron"),
            r#"Unable to use "when" and "cron" options together.  Ignoring."#,
        ),
        (
            named.get("job_args").is_some_and(|it| it.as_list().is_none()),
            "job_args is not a list. please correct and try again.",
        ),
        (
            named.get("job_kwargs").is_some_and(|it| it.as_map().is_none()),
            "job_kwargs is not a dict. please correct and try again.",
        ),
    ];
    faults.into_iter().find_map(|(applies, fault)| applies.then_some(fault))
}
