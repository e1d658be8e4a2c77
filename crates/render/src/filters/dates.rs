//! `strftime` and `date_format`.

use jiff::civil::{Date, DateTime};
use jiff::fmt::strtime::{BrokenDownTime, Config, PosixCustom};
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp, ZonedDateTime};

use super::Table;
use crate::call::Call;
use crate::eval::Vm;
use crate::fault::{self, Fault, Res};
use crate::obj::Obj;

pub const FILTERS: Table = &[("strftime", format), ("date_format", format)];

const LAYOUTS: &[&str] = &[
    "%Y/%m/%d %H:%M:%S",
    "%Y/%m/%d",
    "%m/%d/%Y",
    "%d %B %Y",
    "%d %b %Y",
    "%B %d, %Y",
    "%b %d, %Y",
];

fn format(_: &Vm, value: Obj, call: Call<'_>) -> Res<Obj> {
    let [layout] = call.bind(["format"])?;
    let moment = match (value.defined()?, value.as_float()) {
        (Obj::None, _) => Some(ZonedDateTime::now()),
        (_, Some(seconds)) => from_seconds(seconds),
        _ => parse(value.expect_str()?.trim()),
    };
    let unreadable = || Fault::new(format!("Unable to parse {}", value.text().unwrap_or_default()));
    // Salt's times carry no zone, and Python's `%f` is always six digits.
    let pieces = layout.str_or("%Y-%m-%d")?.split("%%");
    let pieces = pieces.map(|piece| piece.replace("%f", "%6f").replace("%z", "").replace("%Z", ""));
    let config = Config::new().custom(PosixCustom::new()).lenient(true);
    let time = BrokenDownTime::from(&moment.ok_or_else(unreadable)?);
    time.to_string_with_config(&config, Vec::from_iter(pieces).join("%%"))
        .map(Obj::from)
        .map_err(fault::plain)
}

fn from_seconds(seconds: f64) -> Option<ZonedDateTime> {
    let moment = Timestamp::from_microsecond((seconds * 1e6).round() as i64).ok()?;
    Some(moment.to_zoned_datetime(TimeZone::system()))
}

/// Dates in words are in UTC, as Salt's are.
fn parse(text: &str) -> Option<ZonedDateTime> {
    let now = Timestamp::now().to_zoned_datetime(TimeZone::UTC);
    let written = || {
        let parsed = LAYOUTS.iter().find_map(|layout| DateTime::strptime(layout, text).ok());
        let day = || LAYOUTS.iter().find_map(|layout| Date::strptime(layout, text).ok());
        parsed.or_else(|| day().map(DateTime::from))
    };
    match text.to_lowercase().as_str() {
        "now" => Some(now),
        "today" | "midnight" => now.start_of_day().ok(),
        "tomorrow" => now.tomorrow().ok()?.start_of_day().ok(),
        "yesterday" => now.yesterday().ok()?.start_of_day().ok(),
        _ if let Ok(moment) = text.parse::<Timestamp>() => {
            Some(moment.to_zoned_datetime(TimeZone::UTC))
        }
        _ if let Some(time) = text.parse().ok().or_else(written) => {
            time.to_zoned_datetime(TimeZone::UTC).ok()
        }
        _ if let Ok(seconds) = text.parse() => from_seconds(seconds),
        lower => now.checked_add(lower.parse::<Span>().ok()?).ok(),
    }
}
