//! The `schedule` functions that change it.

use api::{Args, Ctx, Result, function};
use jiff::civil::DateTime;
use value::{Map, Value, list, map};

use super::read::shown;
use super::{Mode, TAG, item, sources};
use crate::functions::report::{done, failed, outcome, tell_daemon, with_changes};
use crate::{dropin, local};

/// The result of one change to one entry, with `change` under its name if it was made.
fn changed(
    attempt: Result<()>,
    name: &str,
    change: Value,
    success: String,
    failure: String,
) -> Map {
    let changes = attempt.is_ok().then_some((name, change)).into_iter().collect();
    with_changes(outcome(attempt, success, &failure), changes)
}

fn unchanged(report: Map) -> Result<Map> {
    Ok(with_changes(report, Map::new()))
}

fn entry_named(cx: &Ctx, name: &str, offline: bool) -> Result<Option<Map>> {
    let entry = sources(cx, offline)?.merged().remove(name).filter(|_| !schedule::is_option(name));
    Ok(entry.map(|entry| entry.to().unwrap_or_default()))
}

/// Adds a job. `function` names what to run, with `job_args` and `job_kwargs`; the other keyword
/// arguments are those of an entry of the `schedule` setting.
#[function("schedule.add")]
pub fn add(cx: &Ctx, name: String, #[flatten] mode: Mode, #[keywords] named: Map) -> Result<Map> {
    if entry_named(cx, &name, mode.offline)?.is_some() {
        return unchanged(failed(format!("Job {name} already exists in schedule.")));
    }
    let entry = match item::build(cx, &name, &named)? {
        Ok(_) if mode.test => {
            return unchanged(done(format!("Job: {name} would be added to schedule.")));
        }
        Ok(entry) => entry,
        Err(fault) if fault.starts_with("Unable to use \"seconds\"") => {
            return unchanged(failed(format!("Error: {fault}")));
        }
        Err(fault) => return unchanged(failed(fault)),
    };
    let (success, failure) = (
        format!("Added job: {name} to schedule."),
        format!("Failed to add job {name} to schedule."),
    );
    Ok(changed(mode.store(cx, &name, Some(entry.into())), &name, "added".into(), success, failure))
}

/// Replaces a job's settings with these. Only `function` is kept if it is left out.
#[function("schedule.modify")]
pub fn modify(
    cx: &Ctx,
    name: String,
    #[flatten] mode: Mode,
    #[keywords] named: Map,
) -> Result<Map> {
    let Some(old) = shown(sources(cx, mode.offline)?.merged()).remove(&name) else {
        return unchanged(failed(format!("Job {name} does not exist in schedule.")));
    };
    let named = map! { "function" => old.get("function") }.into_iter().chain(named).collect();
    let new = match item::build(cx, &name, &named)? {
        Ok(new) => Value::from(new),
        Err(fault) => return unchanged(failed(fault)),
    };
    if new == old {
        return unchanged(done(format!("Job {name} in correct state")));
    }
    let change = map! { "old" => old, "new" => &new };
    if mode.test {
        return Ok(with_changes(
            done(format!("Job: {name} would be modified in schedule.")),
            map! { name => change },
        ));
    }
    let (success, failure) = (
        format!("Modified job: {name} in schedule."),
        format!("Failed to modify job {name} in schedule."),
    );
    Ok(changed(mode.store(cx, &name, Some(new)), &name, change.into(), success, failure))
}

/// Removes a job.
#[function("schedule.delete", open)]
pub fn delete(cx: &Ctx, name: String, #[flatten] mode: Mode) -> Result<Map> {
    if mode.test {
        return unchanged(done(format!("Job: {name} would be deleted from schedule.")));
    }
    if entry_named(cx, &name, mode.offline)?.is_none() {
        return unchanged(failed(format!("Job {name} does not exist.")));
    }
    let (success, failure) = (
        format!("Deleted Job {name} from schedule."),
        format!("Failed to delete job {name} from schedule."),
    );
    Ok(changed(mode.store(cx, &name, None), &name, "removed".into(), success, failure))
}

/// Removes every job that does not come from pillar.
#[function("schedule.purge", open)]
pub fn purge(cx: &Ctx, #[flatten] mode: Mode) -> Result<Map> {
    let (mut comments, mut changes) = (Vec::new(), Map::new());
    let names: Vec<_> = sources(cx, mode.offline)?.opts.keys().map(Value::to_string).collect();
    for name in names.iter().filter(|name| !(name.starts_with("__") || schedule::is_option(name))) {
        if mode.test {
            comments.push(format!("Job: {name} would be deleted from schedule."));
            continue;
        }
        mode.store(cx, name, None)?;
        comments.push(format!("Deleted job: {name} from schedule."));
        changes.insert(name, "removed");
    }
    Ok(with_changes(done(comments), changes))
}

/// Lets a job run again.
#[function("schedule.enable_job", open)]
pub fn enable_job(cx: &Ctx, name: String, #[flatten] mode: Mode) -> Result<Map> {
    switch_job(cx, &name, &mode, true)
}

/// Keeps a job from running, and keeps its settings.
#[function("schedule.disable_job", open)]
pub fn disable_job(cx: &Ctx, name: String, #[flatten] mode: Mode) -> Result<Map> {
    switch_job(cx, &name, &mode, false)
}

fn verbs(enabled: bool) -> (&'static str, &'static str) {
    if enabled { ("enable", "Enabled") } else { ("disable", "Disabled") }
}

fn switch_job(cx: &Ctx, name: &str, mode: &Mode, enabled: bool) -> Result<Map> {
    let (verb, past) = verbs(enabled);
    if mode.test {
        return unchanged(done(format!("Job: {name} would be {verb}d in schedule.")));
    }
    let Some(mut entry) = entry_named(cx, name, mode.offline)? else {
        return unchanged(failed(format!("Job {name} does not exist.")));
    };
    entry.insert("enabled", enabled);
    let (success, failure) = (
        format!("{past} Job {name} in schedule."),
        format!("Failed to {verb} job {name} in schedule."),
    );
    Ok(changed(
        mode.store(cx, name, Some(entry.into())),
        name,
        format!("{verb}d").into(),
        success,
        failure,
    ))
}

/// Lets the whole schedule run again.
#[function("schedule.enable", open)]
pub fn enable(cx: &Ctx, #[flatten] mode: Mode) -> Result<Map> {
    switch_all(cx, &mode, true)
}

/// Keeps the whole schedule from running.
#[function("schedule.disable", open)]
pub fn disable(cx: &Ctx, #[flatten] mode: Mode) -> Result<Map> {
    switch_all(cx, &mode, false)
}

fn switch_all(cx: &Ctx, mode: &Mode, enabled: bool) -> Result<Map> {
    let (verb, past) = verbs(enabled);
    if mode.test {
        return unchanged(done(format!("Schedule would be {verb}d.")));
    }
    let (success, failure) =
        (format!("{past} schedule on minion."), format!("Failed to {verb} schedule on minion."));
    Ok(changed(
        mode.store(cx, "enabled", Some(enabled.into())),
        "schedule",
        format!("{verb}d").into(),
        success,
        failure,
    ))
}

/// Writes the jobs that do not come from pillar to `minion.d/_schedule.conf`.
#[function("schedule.save", open)]
pub fn save(cx: &Ctx, test: bool) -> Result<Map> {
    if test {
        return Ok(done("Schedule would be saved."));
    }
    let saved = tell_daemon(cx, TAG, map! { "func" => "save_schedule", "persist" => true });
    Ok(outcome(saved.map(drop), "Schedule (non-pillar items) saved.", "Failed to save schedule."))
}

/// Reads the schedule again from pillar and from `minion.d/schedule.conf`.
#[function("schedule.reload")]
pub fn reload(cx: &Ctx) -> Result<Map> {
    let mut comments = Vec::new();
    if local::request_refresh(cx, "pillar_refresh", Map::new())
        && cx.pillar()?.contains_key("schedule")
    {
        comments.push("Reloaded schedule from pillar on minion.");
    }
    if dropin::SCHEDULE_BY_HAND.path(cx.config()).exists() {
        if let Err(error) = tell_daemon(cx, TAG, map! { "func" => "reload" }) {
            return Ok(failed(list![format!(
                "Failed to reload schedule on minion from schedule.conf. {error}"
            )]));
        }
        comments.push("Reloaded schedule on minion from schedule.conf.");
    }
    Ok(done(comments))
}

/// Starts a job now. With `force`, even one that is disabled.
#[function("schedule.run_job")]
pub fn run_job(cx: &Ctx, name: String, force: bool) -> Result<Map> {
    let Some(entry) = entry_named(cx, &name, false)? else {
        return Ok(failed(format!("Job {name} does not exist.")));
    };
    if !force && entry.get("enabled").is_some_and(|enabled| !enabled.is_truthy()) {
        return Ok(done(format!("Job {name} is disabled.")));
    }
    let started = tell_daemon(cx, TAG, map! { "func" => "run_job", "name" => &name }).map(drop);
    Ok(outcome(
        started,
        format!("Scheduling Job {name} on minion."),
        &format!("Failed to run job {name} on minion."),
    ))
}

#[derive(Args)]
pub struct Exception {
    /// The `strftime` format of the times.
    #[default(schedule::TIME_FORMAT)]
    time_fmt: String,
}

impl Exception {
    /// Adds each time to its list in the entry, until the daemon restarts.
    fn note(&self, cx: &Ctx, name: &str, times: &[(&str, &str)], success: String) -> Result<Map> {
        if times.iter().any(|(_, time)| DateTime::strptime(&self.time_fmt, time).is_err()) {
            return Ok(failed("Date string could not be parsed."));
        }
        let Some(mut entry) = entry_named(cx, name, false)? else {
            return Ok(failed(format!("Job {name} does not exist.")));
        };
        for (key, time) in times {
            let noted = map! { "time" => *time, "time_fmt" => &self.time_fmt };
            entry
                .get_or_insert(*key, list![])
                .as_list_mut()
                .into_iter()
                .for_each(|list| list.push((&noted).into()));
        }
        let stored = Mode { test: false, persist: false, offline: false }.store(
            cx,
            name,
            Some(entry.into()),
        );
        Ok(outcome(stored, success, &format!("Failed to change job {name} in schedule.")))
    }
}

/// Moves the run that is planned for `current_time` to `new_time`.
#[function("schedule.postpone_job", open)]
pub fn postpone_job(
    cx: &Ctx,
    name: String,
    current_time: String,
    new_time: String,
    #[flatten] exception: Exception,
) -> Result<Map> {
    let times = [("skip_explicit", &*current_time), ("run_explicit", &*new_time)];
    exception.note(cx, &name, &times, format!("Postponed Job {name} in schedule."))
}

/// Leaves out the run that is planned for `current_time`.
#[function("schedule.skip_job", open)]
pub fn skip_job(
    cx: &Ctx,
    name: String,
    current_time: String,
    #[flatten] exception: Exception,
) -> Result<Map> {
    exception.note(
        cx,
        &name,
        &[("skip_explicit", &current_time)],
        format!("Added Skip Job {name} in schedule."),
    )
}
