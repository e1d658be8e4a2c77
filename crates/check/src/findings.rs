//! What a check has found.

use std::collections::BTreeMap;

use api::{Diagnostic, Location, Severity};
use indexmap::IndexMap;

/// The kinds of thing that Salt has and Sylvite may not.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Lack {
    State,
    Argument,
    Function,
    Renderer,
    Setting,
    PythonModule,
    Feature,
}

impl Lack {
    pub fn name(self) -> &'static str {
        match self {
            Self::State => "state",
            Self::Argument => "argument",
            Self::Function => "function",
            Self::Renderer => "renderer",
            Self::Setting => "setting",
            Self::PythonModule => "python",
            Self::Feature => "feature",
        }
    }
}

pub struct Usage {
    pub count: usize,
    /// The file and line of the first use.
    pub place: Option<String>,
}

/// Diagnostics by their text, since an SLS that several others include is met several times.
pub type Distinct = IndexMap<String, Diagnostic>;

#[derive(Default)]
pub struct Findings {
    /// Mistakes that would stop a run or fail a state.
    pub errors: Distinct,
    /// What is probably a mistake, but lets the run go on.
    pub warnings: Distinct,
    /// Files that did not render here, for a reason that is no mistake in them.
    pub unchecked: Distinct,
    pub lacking: BTreeMap<(Lack, String), Usage>,
    /// How many states were looked at.
    pub states: usize,
}

impl Findings {
    pub fn is_spotless(&self) -> bool {
        self.lacking.is_empty()
            && [&self.errors, &self.warnings, &self.unchecked].iter().all(|it| it.is_empty())
    }

    pub(crate) fn mistake(&mut self, diagnostic: Diagnostic) {
        let list = match diagnostic.severity {
            Severity::Error => &mut self.errors,
            Severity::Warning => &mut self.warnings,
        };
        list.insert(diagnostic.to_string(), diagnostic);
    }

    pub(crate) fn unchecked(&mut self, diagnostic: Diagnostic) {
        self.unchecked.insert(diagnostic.to_string(), diagnostic);
    }

    pub(crate) fn lacks(&mut self, kind: Lack, name: &str, place: impl FnOnce() -> Option<String>) {
        let first = || Usage { count: 0, place: place() };
        self.lacking.entry((kind, name.into())).or_insert_with(first).count += 1;
    }
}

pub fn place(location: &Location) -> String {
    format!("{}:{}", location.file, location.line)
}

/// What an error says that Sylvite lacks. Every crate words that in one of these ways.
pub fn lack_in(error: &Diagnostic) -> Option<(Lack, String)> {
    let message = &error.message;
    if let Some((_, rest)) = message.split_once("The renderer '") {
        let is_salts = error.hint.as_ref().is_some_and(|hint| hint.starts_with("Sylvite does not"));
        return rest.split('\'').next().filter(|_| is_salts).map(|it| (Lack::Renderer, it.into()));
    }
    const OPENINGS: [&str; 3] =
        ["Sylvite does not support ", "Sylvite does not have ", "Sylvite has no "];
    let (_, rest) = OPENINGS.iter().find_map(|opening| message.split_once(opening))?;
    let what = rest.lines().next().unwrap_or_default().trim_end_matches('.');
    let quoted: Vec<_> = what.split('\'').skip(1).step_by(2).collect();
    Some(match quoted[..] {
        [argument, function, ..] if what.starts_with("the argument") => {
            (Lack::Argument, format!("{function}: {argument}"))
        }
        _ => (Lack::Feature, what.into()),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_says_what_is_lacking() {
        for (message, expected) in [
            (
                "x: Sylvite does not support the argument 'a' of 'm.f'",
                Some((Lack::Argument, "m.f: a")),
            ),
            ("The renderer 'ymal' is not available", None),
            ("Sylvite does not support s3:// sources", Some((Lack::Feature, "s3:// sources"))),
            ("Jinja variable 'x' is undefined", None),
        ] {
            assert_eq!(
                lack_in(&Diagnostic::error(message)),
                expected.map(|(kind, name)| (kind, name.into()))
            );
        }
    }
}
