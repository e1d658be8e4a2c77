//! The time of day, and setting it.

use api::{Context, Ctx, Error, Probe, Result, function};
use host::process::{Command, which};
use jiff::civil::{Date, Time};
use jiff::fmt::strtime::{BrokenDownTime, Config, PosixCustom};
use jiff::tz::{Offset, TimeZone};
use jiff::{Timestamp, ZonedDateTime};
use value::Value;

pub fn format(time: &ZonedDateTime, format: &str) -> Result<String> {
    // Python's `%f` is always six digits.
    let pieces: Vec<_> = format.split("%%").map(|piece| piece.replace("%f", "%6f")).collect();
    let config = Config::new().custom(PosixCustom::new()).lenient(true);
    BrokenDownTime::from(time)
        .to_string_with_config(&config, pieces.join("%%"))
        .context(|| "Invalid format string")
}

/// The local time, as `strftime` writes it.
pub fn now(pattern: &str) -> Result<String> {
    format(&ZonedDateTime::now(), pattern)
}

/// The time at an offset such as `+0500`, or else here.
fn now_at(utc_offset: Option<String>) -> Result<ZonedDateTime> {
    let Some(text) = utc_offset else { return Ok(ZonedDateTime::now()) };
    let number =
        text.parse::<i32>().ok().filter(|_| text.trim_start_matches(['+', '-']).len() == 4);
    let offset = number
        .and_then(|number| Offset::from_seconds((number / 100 * 60 + number % 100) * 60).ok());
    let offset = offset.ok_or_else(|| Error::invocation("Invalid UTC offset"))?;
    Ok(ZonedDateTime::new(Timestamp::now(), TimeZone::fixed(offset)))
}

/// Returns the local time in a `strftime` format.
#[function("status.time")]
pub fn time(_: &Probe, #[default("%A, %d. %B %Y %I:%M%p")] format: String) -> Result<String> {
    now(&format)
}

/// Returns the time, as in `03:04:05 PM`.
#[function("system.get_system_time")]
pub fn get_system_time(_: &Probe, utc_offset: Option<String>) -> Result<String> {
    format(&now_at(utc_offset)?, "%I:%M:%S %p")
}

/// Returns the date, as in `Thu 01/02/2020`.
#[function("system.get_system_date")]
pub fn get_system_date(_: &Probe, utc_offset: Option<String>) -> Result<String> {
    format(&now_at(utc_offset)?, "%a %m/%d/%Y")
}

/// Returns the date and time, as in `2020-01-02 15:04:05`.
#[function("system.get_system_date_time")]
pub fn get_system_date_time(_: &Probe, utc_offset: Option<String>) -> Result<String> {
    format(&now_at(utc_offset)?, "%Y-%m-%d %H:%M:%S")
}

/// Whether there is a hardware clock that can be set.
#[function("system.has_settable_hwclock")]
pub fn has_settable_hwclock(cx: &Probe) -> Result<bool> {
    Ok(which("hwclock").is_some()
        && Command::new("hwclock").args(["--test", "--systohc"]).query(cx)?.success())
}

/// The parts of a date and time to change.
#[derive(api::Args, Default)]
pub struct Parts {
    /// The year.
    years: Option<u16>,
    /// The month, from 1.
    months: Option<u16>,
    /// The day of the month.
    days: Option<u16>,
    /// The hour, from 0 to 23.
    hours: Option<u16>,
    /// The minute.
    minutes: Option<u16>,
    /// The second.
    seconds: Option<u16>,
}

/// Sets the clock. Parts that are left out stay as they are.
#[function("system.set_system_date_time")]
pub fn set_system_date_time(
    cx: &Ctx,
    #[flatten] parts: Parts,
    utc_offset: Option<String>,
) -> Result<bool> {
    let part =
        |given: Option<u16>, code: &str| given.map_or(code.into(), |number| format!("{number:02}"));
    let date =
        [part(parts.years, "%Y"), part(parts.months, "%m"), part(parts.days, "%d")].join("-");
    let time =
        [part(parts.hours, "%H"), part(parts.minutes, "%M"), part(parts.seconds, "%S")].join(":");
    let zone = if utc_offset.is_some() { " %z" } else { "" };
    let wanted = format(&now_at(utc_offset)?, &format!("{date} {time}{zone}"))?;
    Command::new("date").args(["-s", &wanted]).run(cx)?.check().context(|| "date failed")?;
    if has_settable_hwclock(cx)? {
        Command::new("hwclock").arg("--systohc").run(cx)?.check()?;
    }
    Ok(true)
}

/// Sets the time of day, given as `15:04:05` or `03:04 PM`. Returns `False` if it is neither.
#[function("system.set_system_time")]
pub fn set_system_time(cx: &Ctx, newtime: Value, utc_offset: Option<String>) -> Result<bool> {
    let formats = ["%I:%M:%S %p", "%I:%M %p", "%H:%M:%S", "%H:%M"];
    let Some(time) =
        formats.into_iter().find_map(|format| Time::strptime(format, newtime.as_str()?).ok())
    else {
        return Ok(false);
    };
    let [hours, minutes, seconds] =
        [time.hour(), time.minute(), time.second()].map(|part| part.try_into().ok());
    set_system_date_time(cx, Parts { hours, minutes, seconds, ..Parts::default() }, utc_offset)
}

/// Sets the date, given as `2020-01-02` or `01/02/2020`, with either separator.
#[function("system.set_system_date")]
pub fn set_system_date(cx: &Ctx, newdate: String, utc_offset: Option<String>) -> Result<bool> {
    let (text, formats) = (newdate.replace('/', "-"), ["%m-%d-%y", "%m-%d-%Y", "%Y-%m-%d"]);
    let date = formats.into_iter().find_map(|format| Date::strptime(format, &text).ok());
    let date = date.ok_or_else(|| Error::invocation("Invalid date format"))?;
    let [years, months, days] =
        [date.year(), date.month().into(), date.day().into()].map(|part| part.try_into().ok());
    set_system_date_time(cx, Parts { years, months, days, ..Parts::default() }, utc_offset)
}
