//! One entry of a schedule, checked and typed.

use std::ops::RangeInclusive;

use jiff::civil::DateTime;
use value::{FromValue, Map, Value};

use crate::Result;
use crate::moment::Moment;
use crate::timing::{self, Timing, Window};

/// What to run. It has no `Debug`, since arguments may be secrets.
#[derive(Clone, PartialEq)]
pub struct Call {
    pub name: String,
    pub function: String,
    pub args: Vec<Value>,
    pub kwargs: Map,
    /// The caller is to skip it while this many of its runs are going on.
    pub max_running: Option<usize>,
    /// `True`, `False` or `nocache`.
    pub return_job: Value,
    pub metadata: Option<Map>,
    /// The returners, and the job's fields that choose their settings.
    pub returner: Option<(String, Map)>,
}

pub struct Entry {
    pub call: Call,
    pub timing: Timing,
    pub splay: RangeInclusive<u32>,
    pub is_enabled: bool,
    pub runs_on_start: bool,
    pub runs_after_skip_range: bool,
    pub skip_range: Option<Window>,
    /// From `schedule.postpone_job`.
    pub extra_runs: Vec<DateTime>,
    skipped_runs: Vec<DateTime>,
    range: Option<Window>,
    until: Option<Moment>,
    after: Option<Moment>,
}

pub(crate) fn field<T: FromValue>(map: &Map, name: &str) -> Result<T> {
    map.get(name).unwrap_or(&Value::Null).to().map_err(|error| format!("'{name}': {error}"))
}

/// Says what is wrong with an entry, if anything is.
pub fn check(entry: &Map, whens: &Map) -> Result<()> {
    Entry::parse("", entry, whens).map(drop)
}

impl Call {
    fn parse(name: &str, entry: &Map) -> Result<Self> {
        let function = ["function", "func", "fun"].iter().find_map(|key| entry.get_str(*key));
        let is_tracked = field::<Option<bool>>(entry, "jid_include")?.unwrap_or(true);
        Ok(Self {
            name: name.into(),
            function: function.ok_or("it names no 'function'")?.into(),
            args: field(entry, "args")?,
            kwargs: field(entry, "kwargs")?,
            max_running: is_tracked
                .then_some(field::<Option<_>>(entry, "maxrunning")?.unwrap_or(1)),
            return_job: entry.get("return_job").cloned().unwrap_or(Value::Bool(true)),
            metadata: field(entry, "metadata")?,
            returner: entry
                .get("returner")
                .filter(|it| it.is_truthy())
                .map(|it| returners(it, entry)),
        })
    }
}

fn returners(named: &Value, entry: &Map) -> (String, Map) {
    let names = named.as_list().unwrap_or(std::slice::from_ref(named));
    let names: Vec<_> = names.iter().map(Value::to_string).collect();
    let options = [("return_config", "ret_config"), ("return_kwargs", "ret_kwargs")];
    let options = options.into_iter().filter_map(|(key, field)| Some((field, entry.get(key)?)));
    (names.join(","), options.collect())
}

impl Entry {
    pub fn parse(name: &str, entry: &Map, whens: &Map) -> Result<Self> {
        let moment =
            |key| field::<Option<String>>(entry, key)?.as_deref().map(Moment::parse).transpose();
        let times = |key| {
            let times: Vec<Map> = field(entry, key)?;
            times
                .iter()
                .map(|time| timing::formatted(time, "time", "time_fmt"))
                .collect::<Result<_>>()
        };
        let timing = Timing::parse(entry, whens)?;
        Ok(Self {
            call: Call::parse(name, entry)?,
            runs_on_start: field::<Option<_>>(entry, "run_on_start")?
                .unwrap_or(matches!(timing, Timing::Every(_))),
            timing,
            splay: timing::splay(&field(entry, "splay")?)?,
            is_enabled: field::<Option<bool>>(entry, "enabled")?.unwrap_or(true),
            runs_after_skip_range: field(entry, "run_after_skip_range")?,
            skip_range: Window::parse(entry, "skip_during_range")?,
            extra_runs: times("run_explicit")?,
            skipped_runs: times("skip_explicit")?,
            range: Window::parse(entry, "range")?,
            until: moment("until")?,
            after: moment("after")?,
        })
    }

    /// Why a run that was planned for `planned` must not happen `now`, in Salt's words.
    pub fn reason_to_skip(&self, planned: DateTime, now: DateTime) -> Option<&'static str> {
        let is_planned =
            |time: &DateTime| (0..1000).contains(&planned.duration_since(*time).as_millis());
        let reasons = [
            ("disabled", !self.is_enabled),
            ("until_passed", self.until.is_some_and(|until| until.seen_from(now.date()) <= now)),
            (
                "after_not_passed",
                self.after.is_some_and(|after| after.seen_from(now.date()) >= now),
            ),
            ("not_in_range", self.range.as_ref().is_some_and(|range| !range.contains(now))),
            ("in_skip_range", self.skip_range.as_ref().is_some_and(|range| range.contains(now))),
            ("skip_explicit", self.skipped_runs.iter().any(is_planned)),
        ];
        reasons.into_iter().find_map(|(reason, applies)| applies.then_some(reason))
    }
}
