//! Why a function failed.

use std::fmt::{self, Display, Formatter};

use value::Map;

use crate::Diagnostic;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The kinds of failure that Salt words differently.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ErrorKind {
    /// The work failed: Salt's `CommandExecutionError`.
    Execution,
    /// The arguments make no sense: Salt's `SaltInvocationError`.
    Invocation,
    /// The arguments do not fit the signature.
    Signature,
    /// No function has that name on this host.
    NotAvailable,
    /// A template or a data file is wrong; the diagnostics say where.
    Render,
}

/// A message for the user. Any `std` error converts with `?`; add the place with [`Context`].
#[derive(Debug, Clone)]
pub struct Error(Box<Details>);

#[derive(Debug, Clone)]
struct Details {
    kind: ErrorKind,
    message: String,
    changes: Map,
    diagnostics: Vec<Diagnostic>,
}

impl Error {
    pub fn of_kind(kind: ErrorKind, message: impl Into<String>) -> Self {
        let message = message.into();
        Self(Box::new(Details { kind, message, changes: Map::new(), diagnostics: Vec::new() }))
    }

    pub fn new(message: impl Into<String>) -> Self {
        Self::of_kind(ErrorKind::Execution, message)
    }

    pub fn invocation(message: impl Into<String>) -> Self {
        Self::of_kind(ErrorKind::Invocation, message)
    }

    pub fn from_diagnostics(diagnostics: Vec<Diagnostic>) -> Self {
        let messages: Vec<_> = diagnostics.iter().map(Diagnostic::to_string).collect();
        let mut error = Self::of_kind(ErrorKind::Render, messages.join("\n"));
        error.0.diagnostics = diagnostics;
        error
    }

    /// Records what was changed before the failure, so that a state still reports it.
    #[must_use]
    pub fn with_changes(mut self, changes: Map) -> Self {
        self.0.changes = changes;
        self
    }

    /// Puts `what: ` before the message.
    #[must_use]
    pub fn prefixed(mut self, what: impl Display) -> Self {
        self.0.message = format!("{what}: {}", self.0.message);
        self
    }

    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    pub fn changes(&self) -> &Map {
        &self.0.changes
    }

    /// The diagnostics that it was made from, or else its message as one without a place.
    pub fn into_diagnostics(self) -> Vec<Diagnostic> {
        match self.0.diagnostics.is_empty() {
            true => vec![Diagnostic::error(self.0.message)],
            false => self.0.diagnostics,
        }
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

impl<E: std::error::Error> From<E> for Error {
    fn from(error: E) -> Self {
        Self::new(error.to_string())
    }
}

impl From<Diagnostic> for Error {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::from_diagnostics(vec![diagnostic])
    }
}

/// Says what was being done when an error happened, or what is missing from an `Option`.
pub trait Context<T> {
    fn context<D: Display>(self, what: impl FnOnce() -> D) -> Result<T>;
}

impl<T, E: Into<Error>> Context<T> for Result<T, E> {
    fn context<D: Display>(self, what: impl FnOnce() -> D) -> Result<T> {
        self.map_err(|error| error.into().prefixed(what()))
    }
}

impl<T> Context<T> for Option<T> {
    fn context<D: Display>(self, what: impl FnOnce() -> D) -> Result<T> {
        self.ok_or_else(|| Error::new(what().to_string()))
    }
}

/// Returns early with an execution error, formatted like `format!`.
#[macro_export]
macro_rules! bail {
    ($($message:tt)+) => { return Err($crate::Error::new(format!($($message)+))) };
}
