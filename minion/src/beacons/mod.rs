//! Beacons watch the host and say what they see, as events for the master's reactor.

mod custom;
mod docker_image;
mod gauges;
mod inotify;
mod service;
mod watcher;

use std::collections::BTreeSet;
use std::time::Duration;

use api::{Context, Ctx, Probe, Result, bail};
use value::{FromValue, Map, Value};
pub use watcher::Watcher;

pub trait Beacon: Send {
    /// The data of each event since the last look. A `tag` in it is added to the event's tag.
    fn look(&mut self, cx: &Ctx) -> Result<Vec<Map>>;

    /// The time between looks where no `interval` is set, if not the minion's `loop_interval`.
    fn usual_interval(&self) -> Option<Duration> {
        None
    }
}

type Build = fn(&Map) -> Result<Box<dyn Beacon>>;

/// Each beacon, with the settings it has. `None` means that its settings are names of the user's.
const KINDS: [(&str, Build, Option<&[&str]>); 7] = [
    ("diskusage", gauges::disk_usage, None),
    ("docker_image", docker_image::build, Some(&["images"])),
    ("inotify", inotify::build, Some(&["files", "coalesce"])),
    ("load", gauges::load, Some(&["averages", "emitatstartup", "onchangeonly"])),
    ("memusage", gauges::memory_usage, Some(&["percent"])),
    ("service", service::build, Some(&["services"])),
    ("status", gauges::status, None),
];

/// The settings that every beacon has.
const COMMON: [&str; 5] =
    ["beacon_module", "disable_during_state_run", "enabled", "interval", "run_once"];

pub fn available(cx: &Probe) -> BTreeSet<&'static str> {
    KINDS.iter().map(|(name, ..)| *name).chain(custom::available(cx)).collect()
}

/// A beacon's settings are written as a list of one-entry maps.
pub fn settings(written: &Value) -> Result<Map> {
    Ok(written.to::<Vec<Map>>().context(|| "Its configuration")?.into_iter().flatten().collect())
}

/// Which beacon an entry is, as its name need not say.
pub fn kind<'a>(name: &'a str, settings: &'a Map) -> &'a str {
    settings.get_str("beacon_module").unwrap_or(name)
}

pub fn build(cx: &Ctx, name: &str, settings: &Map) -> Result<Box<dyn Beacon>> {
    let kind = kind(name, settings);
    if let Some(beacon) = custom::build(cx, name, kind, settings)? {
        return Ok(beacon);
    }
    let Some((_, build, known)) = KINDS.iter().find(|(name, ..)| *name == kind) else {
        bail!(
            "Sylvite has no beacon '{kind}'. It has {}, and those synced from _beacons.",
            KINDS.map(|(name, ..)| name).join(", ")
        );
    };
    let mut own = settings.clone();
    own.retain(|key, _| !COMMON.iter().any(|common| key == common));
    warn_of_unknown(name, &own, *known);
    build(&own)
}

fn warn_of_unknown(owner: &str, settings: &Map, known: Option<&[&str]>) {
    for key in
        settings.keys().filter(|key| known.is_some_and(|known| !known.iter().any(|it| *key == it)))
    {
        tracing::warn!("The beacon setting '{key}' of '{owner}' is unknown, and has no effect");
    }
}

fn setting<T: FromValue>(settings: &Map, name: &str) -> Result<T> {
    settings.get(name).unwrap_or(&Value::Null).to().context(|| format!("'{name}'"))
}
