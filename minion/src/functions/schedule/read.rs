//! The `schedule` functions that only look.

use api::{Context, Probe, Result, function};
use value::{Map, Value, map};

use super::{TAG, item, sources};
use crate::dropin;
use crate::functions::report::tell_daemon;

/// Lists the schedule, as YAML text unless `return_yaml` is false. `where` is `opts` or `pillar`;
/// `show_all` adds the daemon's own entries; `offline` reads the saved file.
#[function("schedule.list")]
pub fn list(
    cx: &Probe,
    show_all: bool,
    #[default(true)] show_disabled: bool,
    r#where: Option<String>,
    #[default(true)] return_yaml: bool,
    offline: bool,
) -> Result<Value> {
    let sources = sources(cx, offline)?;
    let mut schedule = shown(match r#where.as_deref() {
        Some("opts") => sources.opts,
        Some("pillar") => sources.pillar,
        _ => sources.merged(),
    });
    schedule.retain(|name, entry| {
        (show_all || !name.to_string().starts_with("__"))
            && (show_disabled || entry.get("enabled").is_none_or(Value::is_truthy))
    });
    if !return_yaml {
        return Ok(schedule.into());
    }
    let saved = dropin::SCHEDULE.read(cx.config())?;
    for (name, entry) in schedule.iter_mut() {
        entry.as_map_mut().map(|entry| entry.insert("saved", saved.contains_key(name)));
    }
    Ok(dropin::SCHEDULE.text(schedule).into())
}

/// The entries with Salt's defaults, and without keys that the scheduler keeps for itself.
pub fn shown(mut schedule: Map) -> Map {
    for (name, entry) in
        schedule.iter_mut().filter(|(name, _)| !schedule::is_option(&name.to_string()))
    {
        let Some(entry) = entry.as_map_mut() else { continue };
        entry.retain(|key, value| item::is_shown(key) && !value.is_null());
        for (key, default) in
            map! { "name" => name, "jid_include" => true, "maxrunning" => 1, "enabled" => true }
        {
            entry.get_or_insert(key, default);
        }
    }
    schedule
}

/// Tells whether the schedule is enabled, or with `name` gives that entry.
#[function("schedule.is_enabled")]
pub fn is_enabled(cx: &Probe, name: Option<String>) -> Result<Value> {
    let mut schedule = shown(sources(cx, false)?.merged());
    Ok(match name {
        Some(name) => schedule.remove(&name).unwrap_or(Map::new().into()),
        None => schedule.remove("enabled").unwrap_or(true.into()),
    })
}

/// Gives an entry with the times of its last and next run.
#[function("schedule.job_status")]
pub fn job_status(
    cx: &Probe,
    name: String,
    #[default(schedule::TIME_FORMAT)] time_fmt: String,
) -> Result<Map> {
    jiff::fmt::strtime::format(&time_fmt, jiff::civil::DateTime::ZERO).context(|| "time_fmt")?;
    let entry =
        shown(sources(cx, false)?.merged()).remove(&name).and_then(|entry| entry.to::<Map>().ok());
    let status = tell_daemon(
        cx,
        TAG,
        map! { "func" => "job_status", "name" => name, "time_fmt" => time_fmt },
    )?;
    Ok(entry.into_iter().flatten().chain(status).collect())
}

/// Gives the time of an entry's next run.
#[function("schedule.show_next_fire_time", open)]
pub fn show_next_fire_time(cx: &Probe, name: String) -> Result<Map> {
    let status = tell_daemon(cx, TAG, map! { "func" => "job_status", "name" => name })?;
    Ok(map! { "result" => true, "next_fire_time" => status.get("_next_fire_time") })
}
