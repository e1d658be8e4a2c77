//! Times as people write them in `when` and in ranges: `5:00pm`, `Monday 17:00`, `2031-04-22 9am`.

use jiff::civil::{Date, DateTime, Time, Weekday};

use crate::Result;

const DATE_FORMATS: [&str; 8] = [
    "%Y-%m-%d", "%Y/%m/%d", "%m/%d/%Y", "%m-%d-%Y", "%B %d %Y", "%b %d %Y", "%d %B %Y", "%d %b %Y",
];
const WEEKDAYS: [&str; 7] =
    ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

/// A local time, which without a date comes round every day or week.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Moment {
    day: Day,
    time: Time,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Day {
    Every,
    Weekly(Weekday),
    Once(Date),
}

impl From<DateTime> for Moment {
    fn from(time: DateTime) -> Self {
        Self { day: Day::Once(time.date()), time: time.time() }
    }
}

impl Moment {
    pub fn parse(text: &str) -> Result<Self> {
        let exact = text.parse::<DateTime>().ok().filter(|_| !has_offset(text)).map(Self::from);
        exact.or_else(|| Self::from_words(text)).ok_or_else(|| {
            format!("'{text}' is not a local time such as '5:00pm', 'Monday 17:00' or '2031-04-22 17:00'")
        })
    }

    fn from_words(text: &str) -> Option<Self> {
        let text = text.to_lowercase().replace(',', " ").replace(" am", "am").replace(" pm", "pm");
        let (mut weekday, mut time, mut date_words) = (None, None, Vec::new());
        for word in text.split_whitespace().filter(|word| !matches!(*word, "at" | "on")) {
            match (weekday_named(word), time_of_day(word)) {
                (Some(named), _) if weekday.is_none() => weekday = Some(named),
                (_, Some(named)) if time.is_none() => time = Some(named),
                _ => date_words.push(word),
            }
        }
        let date = date_words.join(" ");
        let day = match weekday {
            _ if !date.is_empty() => {
                Day::Once(DATE_FORMATS.iter().find_map(|it| Date::strptime(it, &date).ok())?)
            }
            Some(weekday) => Day::Weekly(weekday),
            None => time.map(|_| Day::Every)?,
        };
        Some(Self { day, time: time.unwrap_or(Time::MIN) })
    }

    pub fn is_dated(self) -> bool {
        matches!(self.day, Day::Once(_))
    }

    /// Its date, or else the first day that fits from `today` on.
    pub fn seen_from(self, today: Date) -> DateTime {
        let date = match self.day {
            Day::Every => today,
            Day::Weekly(weekday) if weekday == today.weekday() => today,
            Day::Weekly(weekday) => today.nth_weekday(1, weekday).unwrap_or(Date::MAX),
            Day::Once(date) => date,
        };
        date.to_datetime(self.time)
    }

    pub fn next_after(self, now: DateTime) -> Option<DateTime> {
        let days = [now.date(), now.date().tomorrow().ok()?];
        days.map(|day| self.seen_from(day)).into_iter().find(|time| *time > now)
    }
}

/// The parser of civil times would drop it without a word.
fn has_offset(text: &str) -> bool {
    text.split_once(':').is_some_and(|(_, rest)| rest.contains(['+', '-', '[']))
}

fn weekday_named(word: &str) -> Option<Weekday> {
    let index = WEEKDAYS.iter().position(|name| word.len() >= 3 && name.starts_with(word))?;
    Some(Weekday::Monday.wrapping_add(index as i64))
}

fn time_of_day(word: &str) -> Option<Time> {
    let (digits, half) = match word.split_at_checked(word.len().saturating_sub(2)) {
        Some((digits, "am")) => (digits, Some(0)),
        Some((digits, "pm")) => (digits, Some(12)),
        _ => (word.contains(':').then_some(word)?, None),
    };
    let numbers: Vec<i8> = digits.split(':').map(|it| it.parse().ok()).collect::<Option<_>>()?;
    let part = |index: usize| numbers.get(index).copied().unwrap_or(0);
    let hour = match half {
        Some(half) => (0..=12).contains(&part(0)).then(|| part(0) % 12 + half)?,
        None => part(0),
    };
    Time::new(hour, part(1), part(2), 0).ok().filter(|_| numbers.len() <= 3)
}
