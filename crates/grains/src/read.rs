//! Reading facts that may not be there.

use std::path::Path;
use std::time::Duration;

use host::process::{Command, which};

/// A program that hangs must not keep the minion from starting.
const PROGRAM_TIMEOUT: Duration = Duration::from_secs(10);

/// A file's text, without the space or NULs around it.
pub fn file(path: impl AsRef<Path>) -> Option<String> {
    let bytes = std::fs::read(path).ok()?;
    Some(
        String::from_utf8_lossy(&bytes)
            .trim_matches(|c: char| c.is_whitespace() || c == '\0')
            .into(),
    )
}

pub fn exists(path: &str) -> bool {
    Path::new(path).exists()
}

/// What a program prints, if it is installed and succeeds.
pub fn program(name: &str, arguments: &[&str]) -> Option<String> {
    let command = Command::new(which(name)?).args(arguments).timeout(Some(PROGRAM_TIMEOUT));
    Some(command.query_without_context().ok()?.check().ok()?.text())
}

/// The lines that are `key<separator>value`, with both trimmed.
pub fn pairs(text: &str, separator: char) -> impl Iterator<Item = (&str, &str)> {
    text.lines()
        .filter_map(move |line| line.split_once(separator))
        .map(|(key, value)| (key.trim(), value.trim()))
}
