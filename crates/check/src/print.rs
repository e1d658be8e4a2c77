//! Findings as text for people, and as data for programs.

use std::fmt::{self, Display, Formatter};

use api::Diagnostic;
use value::{Map, Value, map};

use crate::Findings;
use crate::findings::Distinct;

/// The version of the JSON form. Keys may be added without changing it.
const FORMAT_VERSION: u8 = 1;

impl Findings {
    pub fn to_value(&self) -> Value {
        let list = |found: &Distinct| found.values().map(diagnostic).collect::<Value>();
        let lacking = self.lacking.iter().map(|((kind, name), usage)| {
            map! { "kind" => kind.name(), "name" => name, "uses" => usage.count, "first" => usage.place.as_ref() }
        });
        Value::Map(map! {
            "version" => FORMAT_VERSION,
            "states" => self.states,
            "errors" => list(&self.errors),
            "warnings" => list(&self.warnings),
            "unchecked" => list(&self.unchecked),
            "lacking" => lacking.collect::<Value>(),
        })
    }

    fn write_lacking(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "Salt has these, and Sylvite lacks them:")?;
        for ((kind, name), usage) in &self.lacking {
            let place =
                usage.place.as_ref().map(|place| format!("  at {place}")).unwrap_or_default();
            let more = (usage.count > 1).then(|| format!(" ({} uses)", usage.count));
            writeln!(f, "  {:9} {name}{place}{}", kind.name(), more.unwrap_or_default())?;
        }
        writeln!(f)
    }
}

fn diagnostic(found: &Diagnostic) -> Map {
    let location = found.location.as_ref();
    map! {
        "message" => &found.message,
        "file" => location.map(|it| &it.file),
        "line" => location.map(|it| it.line),
        "source" => location.map(|it| &it.source),
        "rendered" => location.and_then(|it| it.rendered.as_ref()),
        "hint" => found.hint.as_ref(),
    }
}

fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

impl Display for Findings {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let kinds = [
            ("error", &self.errors),
            ("warning", &self.warnings),
            ("not checked", &self.unchecked),
        ];
        for (label, found) in kinds {
            found.keys().try_for_each(|text| writeln!(f, "{label}: {text}\n"))?;
        }
        if !self.lacking.is_empty() {
            self.write_lacking(f)?;
        }
        write!(
            f,
            "{}: {}, {}, {} not checked, {} lacking",
            count(self.states, "state"),
            count(self.errors.len(), "error"),
            count(self.warnings.len(), "warning"),
            count(self.unchecked.len(), "file"),
            self.lacking.len(),
        )
    }
}
