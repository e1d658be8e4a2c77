//! Why a template failed, and where.

use api::{Diagnostic, ErrorKind, Location};

use crate::source::Source;
use crate::syntax::Name;

pub type Res<T> = Result<T, Fault>;

/// The failures that Salt introduces with different words.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Undefined,
    Syntax,
    Function,
    Other,
}

#[derive(Clone)]
pub struct Fault(Box<Details>);

#[derive(Clone)]
struct Details {
    kind: Kind,
    message: String,
    hint: Option<String>,
    location: Option<Location>,
    /// The imports and macro calls that led to it, innermost first.
    callers: Vec<String>,
    /// An unknown variable, until a scope has been asked for a near name.
    unknown: Option<Name>,
}

impl Fault {
    pub fn of_kind(kind: Kind, message: impl Into<String>) -> Self {
        let (message, callers) = (message.into(), Vec::new());
        let details = Details { kind, message, hint: None, location: None, callers, unknown: None };
        Self(Box::new(details))
    }

    pub fn new(message: impl Into<String>) -> Self {
        Self::of_kind(Kind::Other, message)
    }

    pub fn syntax(message: impl Into<String>) -> Self {
        Self::of_kind(Kind::Syntax, message)
    }

    pub fn unknown_variable(name: &Name) -> Self {
        let mut fault = Self::of_kind(Kind::Undefined, format!("'{name}' is undefined"));
        fault.0.unknown = Some(name.clone());
        fault
    }

    pub fn take_unknown_variable(&mut self) -> Option<Name> {
        self.0.unknown.take()
    }

    pub fn with_hint(mut self, hint: impl Into<String>) -> Self {
        self.0.hint = Some(hint.into());
        self
    }

    pub fn suggesting<S: AsRef<str>>(
        self,
        typed: &str,
        known: impl IntoIterator<Item = S>,
    ) -> Self {
        match api::nearest(typed, known) {
            Some(name) => self.with_hint(format!("did you mean '{}'?", name.as_ref())),
            None => self,
        }
    }

    /// Places it, unless something further in has done so.
    pub fn at(self, source: &Source, line: u32) -> Self {
        self.located(|| Some(source.location(line)))
    }

    pub fn located(mut self, location: impl FnOnce() -> Option<Location>) -> Self {
        self.0.location = self.0.location.take().or_else(location);
        self
    }

    /// Like [`at`](Self::at), for a line that enters a macro or another file.
    pub fn through(mut self, source: &Source, line: u32) -> Self {
        const MOST_SHOWN: usize = 8;
        let Some(place) = &self.0.location else { return self.at(source, line) };
        let caller = format!("{}:{line}", source.name);
        let is_here = place.file == source.name && place.line == line as usize;
        if !is_here && self.0.callers.len() < MOST_SHOWN && !self.0.callers.contains(&caller) {
            self.0.callers.push(caller);
        }
        self
    }

    /// As the failure of the template named `top`.
    pub fn into_diagnostic(self, top: &str) -> Diagnostic {
        let Details { kind, message, hint, location, callers, .. } = *self.0;
        let opening = match kind {
            Kind::Undefined => "Jinja variable",
            Kind::Syntax => "Jinja syntax error:",
            Kind::Function => "Problem running salt function in Jinja template:",
            Kind::Other => "Jinja error:",
        };
        let route = match callers.is_empty() {
            true => String::new(),
            false => format!("reached from {}", callers.join(", from ")),
        };
        let message = match &location {
            Some(place) if place.file != top || !route.is_empty() => {
                format!("{opening} {message}\n{}({}): {route}", place.file, place.line)
            }
            Some(place) => format!("{opening} {message}; line {}", place.line),
            None => format!("{opening} {message}"),
        };
        Diagnostic { hint, ..Diagnostic::error(message).at(location) }
    }

    /// As the failure of a function that was called from outside any template.
    pub fn into_error(self) -> api::Error {
        api::Error::new(self.0.message)
    }
}

impl From<api::Error> for Fault {
    fn from(error: api::Error) -> Self {
        let kind = match error.kind() {
            ErrorKind::Execution | ErrorKind::Invocation => Kind::Function,
            _ => Kind::Other,
        };
        Self::of_kind(kind, error.to_string())
    }
}

/// For the errors of libraries: `.map_err(fault::plain)`.
pub fn plain(error: impl ToString) -> Fault {
    Fault::new(error.to_string())
}

/// Returns early with a fault, formatted like `format!`.
macro_rules! fail {
    ($($message:tt)+) => { return Err($crate::fault::Fault::new(format!($($message)+))) };
}

pub(crate) use fail;
