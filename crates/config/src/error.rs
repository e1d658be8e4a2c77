//! What can be wrong with a configuration.

use std::fmt::{self, Display, Formatter};
use std::path::{Path, PathBuf};

use value::Value;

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

impl Place {
    /// Finds the line of a nested key in a YAML file.
    pub fn in_file(file: &Path, keys: &[Value]) -> Self {
        let text = std::fs::read_to_string(file).unwrap_or_default();
        Self { file: file.into(), line: value::yaml::locate(&text, keys).map(|mark| mark.line) }
    }
}

impl Error {
    pub(crate) fn at(file: &Path, line: Option<usize>, message: impl ToString) -> Self {
        let place = Some(Place { file: file.into(), line });
        Self { place, setting: None, message: message.to_string() }
    }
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
