//! Names that peers supply and that end up in file names and event tags.

use std::borrow::Borrow;
use std::fmt::{self, Display, Formatter};
use std::ops::Deref;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use value::{ConvertError, FromValue, Value};

use crate::{Error, Result};

const LONGEST_FILE_NAME: usize = 255;
const JID_DIGITS: usize = 20;

macro_rules! name {
    ($(#[doc = $doc:literal])+ $name:ident, $expected:literal) => {
        $(#[doc = $doc])+
        #[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(Arc<str>);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl Borrow<str> for $name {
            fn borrow(&self) -> &str {
                &self.0
            }
        }

        impl AsRef<Path> for $name {
            fn as_ref(&self) -> &Path {
                Path::new(&*self.0)
            }
        }

        impl Display for $name {
            fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }

        impl From<$name> for Value {
            fn from(name: $name) -> Self {
                name.0.into()
            }
        }

        impl From<&$name> for Value {
            fn from(name: &$name) -> Self {
                name.0.clone().into()
            }
        }

        impl FromValue for $name {
            fn from_value(value: Value) -> Result<Self, ConvertError> {
                let name = value.to::<String>().ok().and_then(|text| Self::new(&text).ok());
                name.ok_or_else(|| ConvertError::new($expected, &value))
            }
        }
    };
}

name! {
    /// A minion's name. It is safe as one component of a path, and on one line of a log.
    MinionId, "a valid minion id"
}

name! {
    /// A job's id: normally the UTC time to the microsecond, but a publisher may choose its own.
    /// It is safe as one component of a path or of an event tag.
    Jid, "a valid job id"
}

impl MinionId {
    pub fn new(id: &str) -> Result<Self> {
        let fault = if matches!(id, "" | "." | "..") {
            "it cannot name a file"
        } else if id.len() > LONGEST_FILE_NAME {
            "it is longer than 255 bytes"
        } else if id.contains(['/', '\\']) || id.contains(char::is_control) {
            "it holds a slash or a control character"
        } else {
            return Ok(Self(id.into()));
        };
        Err(Error::InvalidName(format!("{:?} is not a valid minion id: {fault}", abridged(id))))
    }
}

impl Jid {
    pub fn new(jid: &str) -> Result<Self> {
        let plain = |c: char| c.is_ascii_alphanumeric() || "_-.:".contains(c);
        let starts_well = jid.starts_with(|c: char| c.is_ascii_alphanumeric());
        if starts_well && jid.len() <= 128 && jid.chars().all(plain) {
            return Ok(Self(jid.into()));
        }
        Err(Error::InvalidName(format!("{:?} is not a valid job id", abridged(jid))))
    }

    /// A process that makes many should use a [`JidClock`].
    pub fn now() -> Self {
        Self::at(Timestamp::now())
    }

    pub fn at(time: Timestamp) -> Self {
        Self(time.strftime("%Y%m%d%H%M%S%6f").to_string().into())
    }

    /// What a return carries when the master is to assign its id.
    pub fn unassigned() -> Self {
        Self("req".into())
    }

    pub fn is_unassigned(&self) -> bool {
        self.as_str() == "req"
    }

    /// When the job was made, if the id has the usual form, with or without a `_<pid>` suffix.
    pub fn time(&self) -> Option<Timestamp> {
        let (digits, suffix) = self.split_at_checked(JID_DIGITS)?;
        if !(suffix.is_empty() || suffix.starts_with('_')) {
            return None;
        }
        let (seconds, micros) = digits.split_at(14);
        let time = DateTime::strptime("%Y%m%d%H%M%S%.f", format!("{seconds}.{micros}")).ok()?;
        TimeZone::UTC.to_timestamp(time).ok()
    }
}

/// Makes job ids that rise strictly, even within a microsecond or when the clock steps back.
#[derive(Debug)]
pub struct JidClock {
    last_step: AtomicI64,
    lane: i64,
    lanes: i64,
}

impl Default for JidClock {
    fn default() -> Self {
        Self::in_lane(0, 1)
    }
}

impl JidClock {
    /// One of `lanes` clocks, numbered from 0, of which no two make the same id.
    pub fn in_lane(lane: i64, lanes: i64) -> Self {
        Self { last_step: 0.into(), lane, lanes }
    }

    pub fn next(&self) -> Jid {
        let now = Timestamp::now();
        let step = (now.as_microsecond() - self.lane) / self.lanes;
        self.last_step.fetch_max(step - 1, Ordering::Relaxed);
        let micros = (self.last_step.fetch_add(1, Ordering::Relaxed) + 1) * self.lanes + self.lane;
        Jid::at(Timestamp::from_microsecond(micros).unwrap_or(now))
    }
}

/// Keeps a stranger's text from filling the log.
fn abridged(text: &str) -> &str {
    &text[..text.floor_char_boundary(64)]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clocks_in_different_lanes_share_no_id() {
        let clocks = [0, 1, 63].map(|lane| JidClock::in_lane(lane, 64));
        let jids = (0..3000).map(|turn| clocks[turn % 3].next().to_string());
        assert_eq!(jids.collect::<std::collections::HashSet<_>>().len(), 3000);
    }

    #[test]
    fn a_minion_id_is_one_harmless_file_name() {
        for id in ["web1.example.org", "Ünï code", ".hidden", "a..b"] {
            assert!(MinionId::new(id).is_ok(), "{id}");
        }
        for id in ["", ".", "..", "a/b", "a\\b", "a\0", "a\nb", &"é".repeat(128)] {
            assert!(MinionId::new(id).is_err(), "{id}");
        }
    }

    #[test]
    fn a_jid_tells_its_time_when_it_has_one() {
        let time = |jid| Jid::new(jid).unwrap().time().map(|time| time.to_string());
        assert_eq!(time("20240229235959000120").unwrap(), "2024-02-29T23:59:59.00012Z");
        assert_eq!(time("20240229235959000120_77"), time("20240229235959000120"));
        assert_eq!((time("release-7"), time("20241399235959000120")), (None, None));
        assert!(["", "../x", "a/b", ".x", "a b"].iter().all(|jid| Jid::new(jid).is_err()));
    }

    #[test]
    fn a_clock_never_repeats_itself() {
        let clock = JidClock::default();
        let jids: Vec<_> = (0..1000).map(|_| clock.next()).collect();
        assert!(jids.is_sorted_by(|earlier, later| earlier < later));
        assert!(jids.iter().all(|jid| jid.time().is_some()));
    }
}
