//! `retry`: runs a state again until it gives the wanted result.

use std::time::Duration;

use api::Probe;
use value::{FromValue, Value};

use super::report::{Reach, Report};
use crate::Chunk;

struct Retry {
    until: bool,
    attempts: usize,
    /// In seconds, as is `splay`.
    interval: u32,
    splay: u32,
}

impl Retry {
    fn of(chunk: &Chunk) -> Option<Self> {
        let written = chunk.low.get("retry").filter(|it| **it != Value::Bool(false))?;
        if !matches!(written, Value::Map(_) | Value::Bool(_)) {
            tracing::warn!("The retry of state '{}' is neither True nor a dictionary", chunk.id);
        }
        Some(Self {
            until: option(written, "until", true),
            attempts: option(written, "attempts", 2),
            interval: option(written, "interval", 30),
            splay: option(written, "splay", 0),
        })
    }

    fn describe(&self) -> String {
        let Self { until, attempts, interval, splay } = self;
        format!(
            "The state would be retried every {interval} seconds (with a splay of up to {splay} \
             seconds) a maximum of {attempts} times or until a result of {} is returned",
            Value::from(*until)
        )
    }
}

fn option<T: FromValue>(written: &Value, name: &str, default: T) -> T {
    let Some(value) = written.get(name) else { return default };
    value.to().unwrap_or_else(|error| {
        tracing::warn!("The retry option '{name}' keeps its default: {error}");
        default
    })
}

/// Makes as many attempts as the state allows, and reports the last with the history of the rest.
pub fn until_settled(
    cx: &Probe,
    chunk: &Chunk,
    attempt: impl Fn() -> Option<Report>,
) -> Option<Report> {
    let mut report = attempt()?;
    let Some(retry) = Retry::of(chunk).filter(|_| report.reach == Reach::Called) else {
        return Some(report);
    };
    if cx.scope.test {
        report.outcome.comment = format!("{}  {}", report.outcome.comment, retry.describe());
        return Some(report);
    }
    let mut history = String::new();
    while report.outcome.result != Some(retry.until) && report.calls < retry.attempts {
        history += &format!(
            "Attempt {}: Returned a result of \"{}\", with the following comment: \"{}\"\n",
            report.calls,
            Value::from(report.outcome.result),
            report.outcome.comment
        );
        let seconds = u64::from(retry.interval) + u64::from(fastrand::u32(..=retry.splay));
        let pause = Duration::from_secs(seconds);
        std::thread::sleep(pause);
        let next = attempt()?;
        let duration = report.duration + pause + next.duration;
        report = Report { started: report.started, duration, calls: report.calls + 1, ..next };
    }
    report.outcome.comment.insert_str(0, &history);
    Some(report)
}
