//! Inserts, replaces or deletes a line that is found by its neighbours or its text.

use std::ops::Range;

use api::{Args, Context, Result, bail};
use pattern::{Flags, Regex};

use crate::file::{line_end_of, without_line_end};

#[derive(Args)]
pub struct LineEdit {
    /// The line's text.
    content: Option<String>,
    /// Text or a regular expression that finds the line to replace or delete.
    r#match: Option<String>,
    /// `ensure`, `insert`, `replace` or `delete`.
    mode: Option<String>,
    /// Where to insert: `start` or `end`.
    location: Option<String>,
    /// Text or a regular expression that finds the line which follows it.
    before: Option<String>,
    /// Text or a regular expression that finds the line which precedes it.
    after: Option<String>,
    /// Indents the line as its neighbour is.
    #[default(true)]
    indent: bool,
}

impl LineEdit {
    pub fn apply(&self, text: &str) -> Result<String> {
        let lines = Lines(crate::diff::lines(text));
        let mode =
            self.mode.as_ref().context(|| "Mode was not defined. How to process the file?")?;
        let unanchored = self.before.is_none() && self.after.is_none();
        let sought = self.r#match.as_ref().or(self.content.as_ref().filter(|_| unanchored));
        let content =
            || self.content.as_deref().context(|| "Content can only be empty if mode is delete");
        Ok(match &*mode.to_lowercase() {
            "delete" => lines.without(&lines.matching(sought)?),
            "replace" => match (content()?, lines.matching(sought)?.first()) {
                (content, Some(&at)) => {
                    lines.splice(at..at + 1, &self.indented(content, lines.0[at]))
                }
                (_, None) => text.into(),
            },
            "insert" => self.insert(&lines, content()?)?,
            "ensure" => self.ensure(&lines, content()?)?,
            _ => bail!("Unknown mode: \"{mode}\""),
        })
    }

    fn insert(&self, lines: &Lines<'_>, content: &str) -> Result<String> {
        Ok(match self.location.as_deref() {
            Some("start") => lines.put_before_the_rest(0, content),
            Some("end") => {
                let model = lines.0.last().filter(|last| !last.ends_with('\n'));
                lines.put_after_the_rest(
                    lines.0.len(),
                    &self.indented(content, model.unwrap_or(&"")),
                )
            }
            Some(other) => bail!("Unknown location: \"{other}\". It can be start or end."),
            None => match self.anchors(lines)? {
                (_, Some(at)) => lines.put_after_the_rest(at, &self.indented(content, lines.0[at])),
                (Some(at), _) => {
                    lines.put_before_the_rest(at + 1, &self.indented(content, lines.0[at]))
                }
                _ => bail!(
                    "On insert, give \"location\", or a \"before\" or \"after\" that is in the file"
                ),
            },
        })
    }

    fn ensure(&self, lines: &Lines<'_>, content: &str) -> Result<String> {
        let like = |at: Option<usize>| self.indented(content, at.map_or("", |at| lines.0[at]));
        Ok(match self.anchors(lines)? {
            (Some(_), Some(_)) if lines.0.iter().any(|line| line.trim() == content.trim()) => {
                lines.0.concat()
            }
            (Some(after), Some(before)) if (after + 1..=after + 2).contains(&before) => {
                lines.splice(after + 1..before, &like(Some(after)))
            }
            (Some(_), Some(_)) => {
                bail!("Found more than one line between boundaries \"before\" and \"after\".")
            }
            (None, Some(before)) => lines.put_after_the_rest(before, &like(before.checked_sub(1))),
            (Some(after), None) => lines.put_before_the_rest(after + 1, &like(Some(after))),
            (None, None) => {
                bail!("Unable to ensure line: neither \"before\" nor \"after\" is in the file")
            }
        })
    }

    /// The lines that `after` and `before` find.
    fn anchors(&self, lines: &Lines<'_>) -> Result<(Option<usize>, Option<usize>)> {
        let only = |name, pattern: &Option<String>| match lines.matching(pattern.as_ref())?[..] {
            [] => Ok(None),
            [at] => Ok(Some(at)),
            _ => bail!("Found more than expected occurrences in \"{name}\" expression"),
        };
        Ok((only("after", &self.after)?, only("before", &self.before)?))
    }

    fn indented(&self, content: &str, model: &str) -> String {
        let margin = &model[..model.len() - model.trim_start_matches([' ', '\t']).len()];
        if self.indent { [margin, content.trim_start()].concat() } else { content.into() }
    }
}

struct Lines<'a>(Vec<&'a str>);

impl Lines<'_> {
    /// Those that hold the pattern as it is, or match it as an expression.
    fn matching(&self, pattern: Option<&String>) -> Result<Vec<usize>> {
        let Some(pattern) = pattern.filter(|it| !it.is_empty()) else { return Ok(Vec::new()) };
        let (regex, mut found) = (Regex::with_flags(pattern, Flags::DOTALL), Vec::new());
        for (index, line) in self.0.iter().enumerate() {
            let matches = |regex: &Regex| {
                Ok(regex.is_found(line)? || regex.is_found(without_line_end(line))?)
            };
            if line.contains(pattern)
                || regex.as_ref().map_or(Ok::<_, pattern::Error>(false), matches)?
            {
                found.push(index);
            }
        }
        Ok(found)
    }

    fn without(&self, doomed: &[usize]) -> String {
        let kept =
            self.0.iter().enumerate().filter(|(index, _)| doomed.binary_search(index).is_err());
        kept.map(|(_, line)| *line).collect()
    }

    /// Inserts unless the lines from `at` on start with the content.
    fn put_before_the_rest(&self, at: usize, content: &str) -> String {
        if self.has_at(at, content) { self.0.concat() } else { self.splice(at..at, content) }
    }

    /// Inserts unless the lines up to `at` end with the content.
    fn put_after_the_rest(&self, at: usize, content: &str) -> String {
        let start = at.checked_sub(content.lines().count().max(1));
        if start.is_some_and(|start| self.has_at(start, content)) {
            self.0.concat()
        } else {
            self.splice(at..at, content)
        }
    }

    fn has_at(&self, at: usize, content: &str) -> bool {
        let mut wanted = without_line_end(content).split('\n').enumerate();
        wanted.all(|(offset, line)| {
            self.0.get(at + offset).is_some_and(|it| it.trim() == line.trim())
        })
    }

    /// A file that ends without a newline still does so afterwards.
    fn splice(&self, range: Range<usize>, content: &str) -> String {
        let neighbour =
            self.0.get(range.start.saturating_sub(1)).filter(|line| line.ends_with('\n'));
        let end = line_end_of(neighbour.or(self.0.first()).unwrap_or(&""));
        let mut text = self.0[..range.start].concat();
        if !text.is_empty() && !text.ends_with('\n') {
            text.push_str(end);
        }
        let open_ended =
            range.end == self.0.len() && self.0.last().is_some_and(|last| !last.ends_with('\n'));
        match open_ended || content.ends_with('\n') {
            true => text.push_str(content),
            false => text.extend([content.trim_end(), end]),
        }
        text + &self.0[range.end..].concat()
    }
}
