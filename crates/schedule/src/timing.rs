//! When an entry comes due, and the windows that let it run.

use std::ops::RangeInclusive;
use std::time::Duration;

use croner::Cron;
use croner::parser::CronParser;
use jiff::civil::DateTime;
use jiff::{Timestamp, ZonedDateTime};
use value::{Map, OneOrMany, Value};

use crate::entry::field;
use crate::moment::Moment;
use crate::{Result, TIME_FORMAT};

const UNITS: [(&str, u32); 4] =
    [("seconds", 1), ("minutes", 60), ("hours", 3600), ("days", 86_400)];
const SHORTEST_INTERVAL: Duration = Duration::from_secs(1);
const LONGEST_INTERVAL: Duration = Duration::from_secs(100 * 365 * 86_400);

pub enum Timing {
    Every(Duration),
    At(Vec<Moment>),
    Cron(Box<Cron>),
    /// Only when it is asked for.
    Never,
}

impl Timing {
    /// `whens` gives names to times.
    pub fn parse(entry: &Map, whens: &Map) -> Result<Self> {
        let has = |name: &&str| entry.get(*name).is_some_and(|value| !value.is_null());
        let unit = UNITS.map(|(name, _)| name).into_iter().find(has);
        let kinds: Vec<_> =
            unit.into_iter().chain(["when", "cron", "once"].into_iter().filter(has)).collect();
        match kinds[..] {
            [] => Ok(Self::Never),
            ["when"] => {
                let times: OneOrMany<String> = field(entry, "when")?;
                let moment = |text: &String| Moment::parse(whens.get_str(text).unwrap_or(text));
                times.iter().map(moment).collect::<Result<_>>().map(Self::At)
            }
            ["cron"] => cron(&field::<String>(entry, "cron")?).map(|cron| Self::Cron(cron.into())),
            ["once"] => Ok(Self::At(vec![formatted(entry, "once", "once_fmt")?.into()])),
            [_] => interval(entry).map(Self::Every),
            _ => Err(format!("'{}' cannot be used together", kinds.join("' and '"))),
        }
    }

    pub fn next_after(&self, now: &ZonedDateTime) -> Option<Timestamp> {
        match self {
            Self::Every(interval) => now.timestamp().checked_add(*interval).ok(),
            Self::At(moments) => moments.iter().filter_map(|moment| next(*moment, now)).min(),
            Self::Cron(cron) => {
                cron.find_next_occurrence(now, false).ok().map(|time| time.timestamp())
            }
            Self::Never => None,
        }
    }
}

/// An hour that the clocks repeat has its moments once.
pub fn next(moment: Moment, now: &ZonedDateTime) -> Option<Timestamp> {
    let times =
        std::iter::successors(moment.next_after(now.datetime()), |time| moment.next_after(*time));
    times
        .map_while(|time| now.time_zone().to_timestamp(time).ok())
        .find(|time| *time > now.timestamp())
}

fn interval(entry: &Map) -> Result<Duration> {
    let mut total = Duration::ZERO;
    for (name, seconds) in UNITS {
        let count = field::<Option<Duration>>(entry, name)?.unwrap_or_default();
        total = total.saturating_add(count.saturating_mul(seconds));
    }
    Ok(total.clamp(SHORTEST_INTERVAL, LONGEST_INTERVAL))
}

fn cron(text: &str) -> Result<Cron> {
    let mut fields: Vec<_> = text.split_whitespace().collect();
    // Salt reads a sixth field as the seconds, which this parser wants first.
    if let Some(six) = fields.get_mut(..6) {
        six.rotate_right(1);
    }
    let parser = CronParser::builder().sloppy_ranges(true).build();
    parser
        .parse(&fields.join(" "))
        .map_err(|error| format!("'{text}' is not a cron expression: {error}"))
}

/// A time together with the `strftime` format that it is written in.
pub fn formatted(map: &Map, time_key: &str, format_key: &str) -> Result<DateTime> {
    let (text, format) =
        (field::<String>(map, time_key)?, field::<Option<String>>(map, format_key)?);
    let parsed = DateTime::strptime(format.as_deref().unwrap_or(TIME_FORMAT), &text);
    // YAML may have read the text as a time and written it back with a space.
    let parsed = parsed.or_else(|error| text.parse().map_err(|_| error));
    parsed.map_err(|error| format!("'{time_key}': cannot read '{text}': {error}"))
}

/// The seconds of random delay.
pub fn splay(value: &Value) -> Result<RangeInclusive<u32>> {
    let range = match value {
        Value::Map(bounds) => field(bounds, "start")?..=field(bounds, "end")?,
        _ if value.is_truthy() => 1..=value.to().map_err(|error| format!("'splay': {error}"))?,
        _ => 0..=0,
    };
    if range.is_empty() { Err("'splay' ends before it starts".into()) } else { Ok(range) }
}

pub struct Window {
    start: Moment,
    pub end: Moment,
    inverted: bool,
}

impl Window {
    pub fn parse(entry: &Map, name: &str) -> Result<Option<Self>> {
        let bounds: Map = field(entry, name)?;
        if bounds.is_empty() {
            return Ok(None);
        }
        let bound = |key| Moment::parse(&field::<String>(&bounds, key)?);
        let read = || {
            Ok(Self {
                start: bound("start")?,
                end: bound("end")?,
                inverted: field(&bounds, "invert")?,
            })
        };
        let window: Self = read().map_err(|error: String| format!("'{name}': {error}"))?;
        let [start, end] =
            [window.start, window.end].map(|it| it.seen_from(jiff::civil::Date::ZERO));
        match window.start.is_dated() && window.end.is_dated() && end <= start {
            true => Err(format!("'{name}' ends before it starts")),
            false => Ok(Some(window)),
        }
    }

    pub fn contains(&self, now: DateTime) -> bool {
        let inside = match (self.start.is_dated(), self.end.is_dated()) {
            // It comes round, perhaps over midnight: inside it, the end is nearer than a start.
            (false, false) => self.end.next_after(now) < self.start.next_after(now),
            _ => (self.start.seen_from(now.date())..=self.end.seen_from(now.date())).contains(&now),
        };
        inside != self.inverted
    }
}
