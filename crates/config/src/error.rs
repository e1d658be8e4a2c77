//! What can be wrong with a configuration.

use std::fmt::{self, Display, Formatter};
use std::path::PathBuf;

/// Where a setting or a mistake was written.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Place {
    pub file: PathBuf,
    /// Counted from 1.
    pub line: Option<usize>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Error {
    pub place: Option<Place>,
    pub setting: Option<&'static str>,
    pub message: String,
}

impl Display for Place {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.file.display())?;
        self.line.iter().try_for_each(|line| write!(f, ":{line}"))
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.place.iter().try_for_each(|place| write!(f, "{place}: "))?;
        self.setting.iter().try_for_each(|name| write!(f, "setting '{name}': "))?;
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
