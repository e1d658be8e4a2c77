//! A state's outcome with the engine's bookkeeping, and the result map made of both.

use std::sync::LazyLock;
use std::time::Duration;

use api::Outcome;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};
use value::{Map, Value, shared};

use crate::{Chunk, Summary};

const MASK: &str = "**********";

/// To find the zone's name, which is not needed here, `TimeZone::system` lists the whole database.
static LOCAL_ZONE: LazyLock<TimeZone> = LazyLock::new(|| {
    let rules = std::fs::read("/etc/localtime").ok().filter(|_| std::env::var_os("TZ").is_none());
    rules.and_then(|it| TimeZone::tzif("Local", &it).ok()).unwrap_or_else(TimeZone::system)
});

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    /// Its declaration cannot be called at all.
    Refused,
    /// Its requisites ruled it out.
    Skipped,
    Called,
}

pub struct Report {
    pub outcome: Outcome,
    /// With any slot in it filled.
    pub name: Value,
    pub reach: Reach,
    pub started: ZonedDateTime,
    pub duration: Duration,
    /// How many calls it took, with retries and the reaction to a watch.
    pub calls: usize,
}

impl Report {
    pub fn unrun(chunk: &Chunk, outcome: Outcome) -> Self {
        let (name, started) =
            (chunk.name().clone(), Timestamp::now().to_zoned_datetime(LOCAL_ZONE.clone()));
        Self { outcome, name, reach: Reach::Skipped, started, duration: Duration::ZERO, calls: 1 }
    }

    pub fn summary(&self) -> Summary {
        let (result, changed) = (self.outcome.result, self.outcome.changed());
        Summary { result, changed, ran: self.reach != Reach::Skipped }
    }

    /// The results, by tag, of the states that this one ran and lists under `sub_state_run`.
    pub fn take_nested(&mut self, chunk: &Chunk) -> Vec<(String, Map)> {
        let listed = Value::from(self.outcome.extra.remove("sub_state_run"));
        let result = |mut run: Map| {
            let low = run.remove("low")?;
            let tag = api::tag_of(low.as_map()?);
            let mut report = Self::unrun(chunk, Outcome::from_map(run));
            report.reach = Reach::Called;
            report.outcome.extra = value::map! { "__state_ran__" => true };
            Some((tag, report.into_result(chunk, 0)))
        };
        listed.to::<Vec<Map>>().unwrap_or_default().into_iter().filter_map(result).collect()
    }

    pub fn into_result(self, chunk: &Chunk, number: usize) -> Map {
        let mut result = self.outcome.into_map(self.name);
        if chunk.flag("no_log") == Some(true) {
            for key in ["name", "comment", "changes"] {
                result.get_mut(key).into_iter().for_each(|value| *value = masked(value));
            }
        }
        if self.reach != Reach::Skipped {
            log(&result);
        }
        if self.reach == Reach::Refused {
            result.insert("__run_num__", number);
            return result;
        }
        if self.reach == Reach::Skipped {
            result.insert("__state_ran__", false);
        }
        result.insert(shared!("__sls__"), chunk.sls());
        result.insert(shared!("__run_num__"), number);
        result.insert(shared!("start_time"), self.started.strftime("%H:%M:%S%.6f").to_string());
        result.insert(shared!("duration"), self.duration.as_micros() as f64 / 1000.0);
        result.insert(shared!("__id__"), chunk.id.clone());
        result
    }
}

fn masked(value: &Value) -> Value {
    match value {
        Value::Map(map) => {
            Value::Map(map.iter().map(|(key, value)| (key, masked(value))).collect())
        }
        Value::List(items) | Value::Tuple(items) => items.iter().map(masked).collect(),
        _ if value.is_truthy() => MASK.into(),
        _ => value.clone(),
    }
}

fn log(result: &Map) {
    let changes = result.get("changes").filter(|changes| changes.is_truthy());
    let said = changes.or(result.get("comment")).unwrap_or(&Value::Null);
    match result.get("result") {
        Some(Value::Bool(false)) => tracing::error!("{said}"),
        _ => tracing::info!("{said}"),
    }
}
