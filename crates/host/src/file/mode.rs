//! Permission bits, as users write them.

use std::fmt::{self, Display, Formatter};
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;

use value::{ConvertError, FromValue, Value};

/// `644`, `'644'` and `'0644'` all mean octal 644, which shows as `0644`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Mode(pub u32);

impl Mode {
    pub fn of(status: &Metadata) -> Self {
        Self(status.mode() & 0o7777)
    }

    /// For the folders above a file of this mode: whoever may use the file may pass through them.
    #[must_use]
    pub fn for_folders(self) -> Self {
        let classes = [0o700, 0o070, 0o007].into_iter().filter(|class| self.0 & class != 0);
        Self(classes.fold(self.0 & 0o777, |mode, class| mode | class & 0o111))
    }
}

impl FromValue for Mode {
    fn from_value(value: Value) -> Result<Self, ConvertError> {
        let text = value.to_string();
        let digits = text.trim_matches(['"', '\'']).trim_start_matches("0o");
        let bits = u32::from_str_radix(digits, 8).ok().filter(|bits| *bits <= 0o7777);
        bits.map(Self).ok_or_else(|| ConvertError::new("an octal mode, such as '0644'", &value))
    }
}

impl Display for Mode {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{:04o}", self.0)
    }
}

impl From<Mode> for Value {
    fn from(mode: Mode) -> Self {
        mode.to_string().into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn digits_are_octal_however_they_are_written() {
        for value in [Value::from(640), "0640".into(), "0o640".into(), "'00640'".into()] {
            assert_eq!(value.to(), Ok(Mode(0o640)));
        }
        for value in [Value::from(888), "u+x".into(), "17777".into(), true.into()] {
            assert!(value.to::<Mode>().is_err());
        }
        assert_eq!(Mode(0o4640).for_folders().to_string(), "0750");
    }
}
