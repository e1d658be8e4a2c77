//! Why a document did not load.

use std::fmt::{self, Display, Formatter};

/// A place in a document. Both numbers count from 1.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Mark {
    pub line: usize,
    pub column: usize,
}

/// The stage that failed, by PyYAML's names. Salt words a scanner's error differently from the rest.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ErrorKind {
    Reader,
    Scanner,
    Parser,
    Composer,
    Constructor,
}

/// Displays as PyYAML's error does, over several lines.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub struct Error {
    pub kind: ErrorKind,
    pub problem: String,
    pub mark: Mark,
    /// What was being read, and where that began.
    pub context: Option<(String, Mark)>,
}

impl Error {
    pub(super) fn new(kind: ErrorKind, problem: impl Into<String>, mark: Mark) -> Self {
        Self { kind, problem: problem.into(), mark, context: None }
    }

    pub(super) fn within(self, context: impl Into<String>, mark: Mark) -> Self {
        Self { context: Some((context.into(), mark)), ..self }
    }

    /// The full message, with `name` where it would say `<unicode string>`.
    pub fn in_source(&self, name: &str) -> String {
        let place = |mark: Mark| format!("  in \"{name}\", {mark}");
        let context = match &self.context {
            Some((context, mark)) if *mark == self.mark => format!("{context}\n"),
            Some((context, mark)) => format!("{context}\n{}\n", place(*mark)),
            None => String::new(),
        };
        format!("{context}{}\n{}", self.problem, place(self.mark))
    }
}

impl Display for Mark {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "line {}, column {}", self.line, self.column)
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(&self.in_source("<unicode string>"))
    }
}
