//! Errors as they cross between the two sides.

use api::{Diagnostic, Error, ErrorKind, Location};
use value::{Map, Value, map};

const KINDS: [(ErrorKind, &str); 5] = [
    (ErrorKind::Execution, "execution"),
    (ErrorKind::Invocation, "invocation"),
    (ErrorKind::Signature, "signature"),
    (ErrorKind::NotAvailable, "unavailable"),
    (ErrorKind::Render, "render"),
];

/// Why Python gave no result.
#[derive(Default)]
pub struct Failure {
    /// Set when a module refused on purpose, with one of Salt's exceptions.
    kind: Option<ErrorKind>,
    message: String,
    traceback: Option<String>,
    /// The innermost line of the module itself.
    location: Option<Box<Location>>,
    changes: Map,
}

impl Failure {
    pub fn read(sent: &Value) -> Self {
        let text = |key| sent.get(key).and_then(Value::as_str).map(String::from);
        let location = sent.get("line").and_then(|it| it.to().ok()).map(|line| Location {
            file: text("file").unwrap_or_default(),
            line,
            source: text("source").unwrap_or_default(),
            rendered: None,
        });
        Self {
            kind: KINDS.iter().find(|it| text("kind").as_deref() == Some(it.1)).map(|it| it.0),
            message: text("message").unwrap_or_default(),
            traceback: text("traceback"),
            location: location.map(Box::new),
            changes: sent.get("changes").and_then(Value::as_map).cloned().unwrap_or_default(),
        }
    }

    /// The interpreter is gone, or never came.
    pub fn of_process(message: impl Into<String>) -> Self {
        Self { message: message.into(), ..Self::default() }
    }

    /// Names the code that was running, where no traceback does.
    #[must_use]
    pub fn during(mut self, work: impl FnOnce() -> String) -> Self {
        if self.kind.is_none() && self.traceback.is_none() {
            self.message = format!("{} ({})", self.message, work());
        }
        self
    }

    /// A refusal keeps its bare message, as scripts match it. Anything else gets its traceback.
    pub fn into_error(self) -> Error {
        match self.kind {
            Some(kind) => Error::of_kind(kind, self.message).with_changes(self.changes),
            None => Error::new(self.in_full()),
        }
    }

    /// Salt gives a state's traceback whatever was raised.
    pub fn into_state_error(self) -> Error {
        let cause = self.traceback.unwrap_or(self.message);
        Error::new(format!("An exception occurred in this state: {cause}"))
            .with_changes(self.changes)
    }

    pub fn into_diagnostic(self) -> Diagnostic {
        Diagnostic::error(self.in_full()).at(self.location.map(|it| *it))
    }

    pub fn in_full(&self) -> String {
        match &self.traceback {
            // The traceback ends with the whole message.
            Some(traceback) => {
                format!("{}\n{traceback}", self.message.lines().next().unwrap_or_default())
            }
            None => self.message.clone(),
        }
    }
}

/// One of our errors, for Python to raise as the exception that Salt would.
pub fn for_python(error: &Error) -> Map {
    let kind = KINDS.iter().find(|(kind, _)| *kind == error.kind()).map(|(_, name)| *name);
    map! { "kind" => kind, "message" => error.to_string(), "changes" => error.changes() }
}
