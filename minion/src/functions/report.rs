//! The result that the `schedule` and `beacons` functions share, and their line to the daemon.

use api::{Context, Probe, Result};
use value::{Map, Value, map};

use crate::local;

pub fn done(comment: impl Into<Value>) -> Map {
    map! { "comment" => comment, "result" => true }
}

pub fn failed(comment: impl Into<Value>) -> Map {
    map! { "comment" => comment, "result" => false }
}

pub fn with_changes(mut report: Map, changes: Map) -> Map {
    report.insert("changes", changes);
    report
}

/// `done` with the first comment, or `failed` with the second and the reason.
pub fn outcome(attempt: Result<()>, success: impl Into<Value>, failure: &str) -> Map {
    attempt.map_or_else(|error| failed(format!("{failure} {error}")), |()| done(success))
}

/// Entries by where they were written. Those in pillar cannot be changed from here.
pub struct Sources {
    pub opts: Map,
    pub pillar: Map,
}

impl Sources {
    /// The daemon's, or without one those that it would start with.
    pub fn read(cx: &Probe, tag: &str, key: &str, configured: &Map) -> Result<Self> {
        let part =
            |map: &Map, name| map.get(name).and_then(Value::as_map).cloned().unwrap_or_default();
        Ok(match local::ask(cx.config(), tag, map! { "func" => "list" })? {
            Some(reply) => Self { opts: part(&reply, "opts"), pillar: part(&reply, "pillar") },
            None => Self { opts: configured.clone(), pillar: part(&cx.pillar()?, key) },
        })
    }

    pub fn merged(&self) -> Map {
        self.pillar.iter().chain(&self.opts).collect()
    }
}

pub fn tell_daemon(cx: &Probe, tag: &str, request: Map) -> Result<Map> {
    local::ask(cx.config(), tag, request)?.context(|| "The minion daemon is not running.")
}
