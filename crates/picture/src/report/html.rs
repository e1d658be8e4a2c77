//! The small pieces of the page. Text that is not ours goes in through [`Text`] alone.

use std::fmt::{self, Display, Formatter, Write};

use super::Status;

/// Text that stays text, between tags and inside a quoted attribute.
pub struct Text<T>(pub T);

impl<T: AsRef<str>> Display for Text<T> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.0.as_ref().chars().try_for_each(|c| match c {
            '&' => f.write_str("&amp;"),
            '<' => f.write_str("&lt;"),
            '>' => f.write_str("&gt;"),
            '"' => f.write_str("&quot;"),
            '\'' => f.write_str("&#39;"),
            ' '..='~' | '\n' | '\t' => f.write_char(c),
            _ => f.write_str(&crate::visible(c.encode_utf8(&mut [0; 4]))),
        })
    }
}

/// At most this many characters, the last of them an ellipsis if any are cut.
pub fn clipped(text: &str, most: usize) -> String {
    match text.chars().nth(most) {
        Some(_) => text.chars().take(most - 1).chain(['…']).collect(),
        None => text.into(),
    }
}

pub fn duration(seconds: f64) -> String {
    match seconds {
        ..1.0 => format!("{:.0} ms", seconds * 1000.0),
        ..60.0 => format!("{seconds:.1} s"),
        ..3600.0 => format!("{} min {} s", seconds as u64 / 60, seconds as u64 % 60),
        _ => format!("{} h {} min", seconds as u64 / 3600, seconds as u64 % 3600 / 60),
    }
}

/// Such as `1 minion` and `2 minions`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub fn badge(status: Status, text: &str) -> String {
    format!("<span class=\"badge {}\">{} {}</span>", status.class(), status.sign(), Text(text))
}

/// How many items have each status.
#[derive(Default, Clone)]
pub struct Tally([usize; Status::ALL.len()]);

impl Tally {
    pub fn add(&mut self, status: Status) {
        self.0[status as usize] += 1;
    }

    pub fn total(&self) -> usize {
        self.0.iter().sum()
    }

    /// Those that occur, the worst first.
    pub fn counts(&self) -> impl Iterator<Item = (Status, usize)> {
        Status::ALL.into_iter().map(|it| (it, self.0[it as usize])).filter(|it| it.1 > 0)
    }

    pub fn worst(&self) -> Status {
        self.counts().next().map(|(status, _)| status).unwrap_or_default()
    }

    pub fn in_words(&self) -> String {
        let counts = self.counts().map(|(status, count)| format!("{count} {}", status.word()));
        counts.collect::<Vec<_>>().join(", ")
    }

    pub fn badges(&self) -> String {
        self.counts().map(|(it, count)| badge(it, &format!("{count} {}", it.word()))).collect()
    }
}

impl FromIterator<Status> for Tally {
    fn from_iter<I: IntoIterator<Item = Status>>(statuses: I) -> Self {
        let mut tally = Self::default();
        statuses.into_iter().for_each(|status| tally.add(status));
        tally
    }
}
