//! Replaces what a regular expression matches.

use api::{Args, Error, Result};
use pattern::{Flags, Regex};
use value::{ConvertError, FromValue, OneOrMany, Value};

use crate::file::{TextFile, without_line_end};

/// Python's flags: a number, a name, or a list of names.
#[derive(Clone, Copy)]
pub struct RegexFlags(pub Flags);

impl FromValue for RegexFlags {
    fn from_value(value: Value) -> Result<Self, ConvertError> {
        if let Value::Int(_) = value {
            return Ok(Self(Flags(value.to()?)));
        }
        let names: OneOrMany<String> = value.to()?;
        let add = |flags: Flags, name: &String| Some(flags | Flags::named(&name.to_uppercase())?);
        let flags = names.iter().try_fold(Flags::NONE, add).map(Self);
        flags.ok_or_else(|| ConvertError::new("names of flags, such as MULTILINE", &value))
    }
}

#[derive(Args)]
#[args(inert("bufsize"))]
pub struct Replacement {
    /// A Python regular expression.
    pattern: String,
    /// What its matches become. `\1` stands for a group.
    repl: String,
    /// How many matches to replace; 0 means all.
    #[default(0)]
    count: usize,
    /// The expression's flags, by number or name. The default is `MULTILINE`.
    #[default(8)]
    flags: RegexFlags,
    /// Adds a line at the end if nothing matches.
    append_if_not_found: bool,
    /// Adds a line at the start if nothing matches.
    prepend_if_not_found: bool,
    /// That line, if it is not `repl`.
    not_found_content: Option<String>,
    /// Takes backslashes in `repl` as they are.
    backslash_literal: bool,
}

impl Replacement {
    pub fn regex(&self) -> Result<Regex> {
        Ok(Regex::with_flags(&self.pattern, self.flags.0)?)
    }

    pub fn apply(&self, file: &TextFile) -> Result<String> {
        if self.append_if_not_found && self.prepend_if_not_found {
            return Err(Error::invocation(
                "Only one of append and prepend_if_not_found is permitted",
            ));
        }
        let (text, replaced) = match self.backslash_literal {
            true => self.regex()?.sub_with(|_| self.repl.clone(), file.text(), self.count)?,
            false => self.regex()?.subn(&self.repl, file.text(), self.count)?,
        };
        let line = self.not_found_content.as_ref().unwrap_or(&self.repl);
        let adds = replaced == 0 && (self.append_if_not_found || self.prepend_if_not_found);
        Ok(match adds && !holds_lines(file.text(), line) {
            true if self.append_if_not_found => file.with_lines_appended(&[line]),
            true => file.with_lines_prepended(&[line]),
            false => text,
        })
    }
}

/// Whether `wanted` is in the text as whole lines.
fn holds_lines(text: &str, wanted: &str) -> bool {
    let wanted = without_line_end(wanted);
    text.match_indices(wanted).any(|(start, _)| {
        let (before, after) = (&text[..start], &text[start + wanted.len()..]);
        (before.is_empty() || before.ends_with('\n'))
            && (after.is_empty() || after.starts_with(['\r', '\n']))
    })
}
