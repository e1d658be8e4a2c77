//! A mistake in a user's files, with its place.

use std::fmt::{self, Display, Formatter};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    Error,
    Warning,
}

/// A line that the user wrote.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Location {
    /// As the user knows it: a path under the file roots, or on disk.
    pub file: String,
    /// Counted from 1.
    pub line: usize,
    /// The text of that line.
    pub source: String,
    /// What a template made of the line, where that differs.
    pub rendered: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Diagnostic {
    pub severity: Severity,
    /// In Salt's words where it has any, since scripts match them.
    pub message: String,
    pub location: Option<Location>,
    pub hint: Option<String>,
}

impl Diagnostic {
    pub fn error(message: impl Into<String>) -> Self {
        Self { severity: Severity::Error, message: message.into(), location: None, hint: None }
    }

    pub fn warning(message: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, ..Self::error(message) }
    }

    #[must_use]
    pub fn at(mut self, location: impl Into<Option<Location>>) -> Self {
        self.location = location.into();
        self
    }

    #[must_use]
    pub fn with_hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }

    /// Hints at the known name nearest to a mistyped one, if any is near.
    #[must_use]
    pub fn suggesting<S: AsRef<str>>(
        self,
        typed: &str,
        known: impl IntoIterator<Item = S>,
    ) -> Self {
        match nearest(typed, known) {
            Some(name) => self.with_hint(format!("did you mean '{}'?", name.as_ref())),
            None => self,
        }
    }
}

impl Display for Location {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self { file, line, source, rendered } = self;
        let margin = " ".repeat(line.to_string().len());
        write!(f, " {margin}--> {file}:{line}\n {line} | {source}")?;
        rendered
            .iter()
            .try_for_each(|rendered| write!(f, "\n {margin} = {rendered}  (as rendered)"))
    }
}

impl Display for Diagnostic {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        self.location.iter().try_for_each(|location| write!(f, "\n{location}"))?;
        self.hint.iter().try_for_each(|hint| write!(f, "\n  hint: {hint}"))
    }
}

/// The known name that `typed` is most likely a slip for: at most one edit in three characters.
pub fn nearest<S: AsRef<str>>(typed: &str, known: impl IntoIterator<Item = S>) -> Option<S> {
    // Edit distance is quadratic, and no name that people type is this long.
    const LONGEST: usize = 200;
    if typed.len() > LONGEST {
        return None;
    }
    let allowed = (typed.len() / 3).clamp(1, 3);
    known
        .into_iter()
        .filter(|name| name.as_ref().len().abs_diff(typed.len()) <= allowed)
        .map(|name| (strsim::osa_distance(typed, name.as_ref()), name))
        .filter(|(distance, _)| (1..=allowed).contains(distance))
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, name)| name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shows_the_place_and_the_near_name() {
        let location = Location {
            file: "web/init.sls".into(),
            line: 12,
            source: "  file.{{ verb }}:".into(),
            rendered: Some("  file.manged:".into()),
        };
        let diagnostic = Diagnostic::error("No such state")
            .at(location)
            .suggesting("file.manged", ["file.absent", "file.managed"]);
        let expected = [
            "No such state",
            "   --> web/init.sls:12",
            " 12 |   file.{{ verb }}:",
            "    =   file.manged:  (as rendered)",
            "  hint: did you mean 'file.managed'?",
        ];
        assert_eq!(diagnostic.to_string(), expected.join("\n"));
    }

    #[test]
    fn a_distant_name_is_not_suggested() {
        assert_eq!(nearest("user", ["mode", "group"]), None);
    }
}
