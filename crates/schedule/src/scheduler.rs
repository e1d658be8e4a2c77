//! Keeps each entry's next run.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};
use value::{Map, Value, map};

use crate::entry::{Call, Entry};
use crate::timing::{self, Timing};

/// Keys that, when they change, start an entry's clock afresh.
const TIMING_KEYS: [&str; 9] =
    ["seconds", "minutes", "hours", "days", "when", "cron", "once", "once_fmt", "splay"];

/// Whether this key of a schedule is a setting for all of its entries, and not an entry.
pub fn is_option(name: &str) -> bool {
    matches!(name, "enabled" | "skip_function" | "skip_during_range" | "splay")
}

#[derive(Default)]
pub struct Scheduler {
    slots: BTreeMap<String, Slot>,
    /// Runs in the place of a run that a range skips.
    skip_function: Option<String>,
}

struct Slot {
    entry: Entry,
    timing_source: Vec<Value>,
    state: State,
}

#[derive(Default)]
struct State {
    /// The next regular run: as planned, and with its splay.
    regular: Option<(Timestamp, Timestamp)>,
    /// The next postponed run.
    extra: Option<Timestamp>,
    /// The run at start, or after a skipped range.
    owed: Option<Timestamp>,
    last_run: Option<Timestamp>,
    skipped: Option<(&'static str, Timestamp)>,
}

impl Scheduler {
    /// Replaces the entries. Those whose timing is as before keep their next run. Faulty ones are
    /// left out, and each is described in the result. `whens` gives names to times.
    pub fn load(&mut self, schedule: &Map, whens: &Map, now: &ZonedDateTime) -> Vec<String> {
        let (mut before, mut faults) = (std::mem::take(&mut self.slots), Vec::new());
        self.skip_function = schedule.get_str("skip_function").map(Into::into);
        for (name, written) in schedule.iter().map(|(name, it)| (name.to_string(), it)) {
            if is_option(&name) {
                continue;
            }
            match Slot::new(&name, written, schedule, whens) {
                Ok(mut slot) => {
                    slot.carry_on_from(before.remove(&name), now);
                    self.slots.insert(name, slot);
                }
                Err(fault) => {
                    faults.push(format!("The scheduled job '{name}' will not run: {fault}"))
                }
            }
        }
        faults
    }

    pub fn next_due(&self) -> Option<Timestamp> {
        self.slots.values().filter_map(|slot| slot.state.next()).min()
    }

    /// What is to run now. An entry that has missed several runs gets one.
    pub fn take_due(&mut self, now: &ZonedDateTime) -> Vec<Call> {
        let skip_function = self.skip_function.as_deref();
        self.slots.values_mut().filter_map(|slot| slot.take_due(now, skip_function)).collect()
    }

    /// When an entry is due next, before any splay. For a time of day, all hosts agree on it.
    pub fn next_planned(&self, name: &str) -> Option<Timestamp> {
        let State { regular, extra, owed, .. } = self.slots.get(name)?.state;
        [regular.map(|(planned, _)| planned), extra, owed].into_iter().flatten().min()
    }

    /// An entry's call, due or not.
    pub fn call(&self, name: &str) -> Option<&Call> {
        self.slots.get(name).map(|slot| &slot.entry.call)
    }

    /// The entry's next and last run under Salt's keys, with times in this `strftime` format.
    pub fn status(&self, name: &str, zone: &TimeZone, format: &str) -> Map {
        let Some(Slot { state, .. }) = self.slots.get(name) else { return Map::new() };
        let shown =
            |time: Timestamp| jiff::fmt::strtime::format(format, zone.to_datetime(time)).ok();
        let mut status = map! { "_next_fire_time" => state.next().and_then(shown) };
        status.extend(state.last_run.map(|time| ("_last_run", shown(time))));
        if let Some((reason, time)) = state.skipped {
            status.extend(map! { "_skipped" => true, "_skip_reason" => reason, "_skipped_time" => shown(time) });
        }
        status
    }
}

impl State {
    fn next(&self) -> Option<Timestamp> {
        [self.regular.map(|(_, splayed)| splayed), self.extra, self.owed]
            .into_iter()
            .flatten()
            .min()
    }
}

impl Slot {
    fn new(name: &str, written: &Value, schedule: &Map, whens: &Map) -> crate::Result<Self> {
        let mut written = written.as_map().cloned().ok_or("it is not a dictionary")?;
        for option in ["splay", "skip_during_range"] {
            written.get_or_insert(option, schedule.get(option));
        }
        let mut entry = Entry::parse(name, &written, whens)?;
        entry.is_enabled &= schedule.get("enabled").is_none_or(Value::is_truthy);
        let sources = TIMING_KEYS.iter().map(|key| written.get(*key).into());
        Ok(Self {
            entry,
            timing_source: sources.chain([whens.into()]).collect(),
            state: State::default(),
        })
    }

    fn carry_on_from(&mut self, before: Option<Self>, now: &ZonedDateTime) {
        match before {
            Some(before) if before.timing_source == self.timing_source => self.state = before.state,
            _ => {
                self.state.owed = self.entry.runs_on_start.then(|| now.timestamp());
                self.plan_regular(now);
            }
        }
        self.plan_extra(now);
    }

    fn plan_regular(&mut self, now: &ZonedDateTime) {
        let delay = Duration::from_secs(fastrand::u32(self.entry.splay.clone()).into());
        let planned = self.entry.timing.next_after(now);
        self.state.regular = planned.and_then(|time| Some((time, time.checked_add(delay).ok()?)));
    }

    fn plan_extra(&mut self, now: &ZonedDateTime) {
        let times =
            self.entry.extra_runs.iter().filter_map(|time| timing::next((*time).into(), now));
        self.state.extra = times.min();
    }

    fn take_due(&mut self, now: &ZonedDateTime, skip_function: Option<&str>) -> Option<Call> {
        let planned = self.advance(now)?;
        let call = self.entry.call.clone();
        let reason =
            self.entry.reason_to_skip(now.time_zone().to_datetime(planned), now.datetime());
        self.state.skipped = reason.map(|reason| (reason, now.timestamp()));
        if reason == Some("in_skip_range") && self.entry.runs_after_skip_range {
            self.state.owed =
                self.entry.skip_range.as_ref().and_then(|range| timing::next(range.end, now));
            self.state.owed =
                self.state.owed.and_then(|end| end.checked_add(Duration::from_secs(1)).ok());
        }
        match reason {
            None => {
                self.state.last_run = Some(now.timestamp());
                Some(call)
            }
            Some("not_in_range" | "in_skip_range" | "skip_explicit") => Some(Call {
                function: skip_function?.into(),
                args: Vec::new(),
                kwargs: Map::new(),
                ..call
            }),
            Some(_) => None,
        }
    }

    /// Moves past every run that is due, and tells when the one to judge was planned for.
    fn advance(&mut self, now: &ZonedDateTime) -> Option<Timestamp> {
        let is_due = |time: &Timestamp| *time <= now.timestamp();
        let (owed, extra) =
            (self.state.owed.take_if(|it| is_due(it)), self.state.extra.filter(is_due));
        let regular = self.state.regular.filter(|(_, splayed)| is_due(splayed));
        if regular.is_some() || self.clock_went_back(now) {
            self.plan_regular(now);
        }
        self.plan_extra(now);
        owed.or(extra).or(regular.map(|(planned, _)| planned))
    }

    fn clock_went_back(&self, now: &ZonedDateTime) -> bool {
        let timing = &self.entry.timing;
        matches!(timing, Timing::Every(_))
            && self.state.regular.map(|(it, _)| it) > timing.next_after(now)
    }
}
