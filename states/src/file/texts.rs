//! `file.append` and `file.prepend`, and the sources that they share with `file.blockreplace`.

use api::{Args, Context, Outcome, Plan, Probe, Result, State, bail};
use host::diff;
use host::file::{self, FilePath, Permissions, TextFile};
use host::source::{Checksum, HashSearch};
use pattern::{Flags, Regex};
use value::{Map, OneOrMany, Value, map};

use super::args::{Switchable, Variables};
use super::inline::text_parts;
use super::origin::Origin;

#[derive(Args)]
pub struct TextSources {
    /// A URL or path to take the text from.
    source: Option<String>,
    /// Its digest, or a file that lists it.
    source_hash: Option<String>,
    /// Several of those.
    #[default]
    sources: OneOrMany<String>,
    /// Their digests, in the same order.
    #[default]
    source_hashes: Vec<Option<String>>,
    /// The engine to render them with.
    #[default("jinja")]
    template: Switchable,
    #[flatten]
    variables: Variables,
}

impl TextSources {
    pub fn texts(&self, cx: &Probe) -> Result<Vec<String>> {
        if self.source.is_some() && !self.sources.is_empty() {
            bail!("source and sources are mutually exclusive");
        }
        let hashes = self.source_hashes.iter().map(Option::as_ref).chain(std::iter::repeat(None));
        let single = self.source.iter().map(|source| (source, self.source_hash.as_ref()));
        single
            .chain(self.sources.iter().zip(hashes))
            .map(|(url, hash)| self.text(cx, url, hash))
            .collect()
    }

    fn text(&self, cx: &Probe, source: &str, hash: Option<&String>) -> Result<String> {
        let mut origin = Origin::unchecked(source.into(), cx.saltenv());
        if let (Some(hash), true) = (hash, origin.source()?.is_remote()) {
            origin.checksum = Some(Checksum::resolve(
                cx,
                hash,
                HashSearch { source, ..Default::default() },
                false,
            )?);
        }
        let content =
            origin.content(cx, self.template.get(), || self.variables.over(Map::new()))?;
        String::from_utf8(content.bytes()?.into())
            .context(|| format!("{} is not text", host::url::redact(source)))
    }
}

#[derive(Args)]
struct Addition {
    /// The file's absolute path. It is created if it is missing.
    name: FilePath,
    /// The text, or a list of texts. Each is added unless the file holds it.
    #[default]
    text: Value,
    /// Makes missing folders above the file.
    makedirs: bool,
    #[flatten]
    sources: TextSources,
    /// Whether the result shows the diff.
    #[default(true)]
    show_changes: bool,
}

impl Addition {
    /// The file, and the lines of those texts that it does not hold.
    fn lacking(
        &self,
        cx: &Probe,
        holds: impl Fn(&str, &str) -> bool,
    ) -> Result<(TextFile, Vec<String>)> {
        let file = TextFile::read_or_empty(self.name.absolute()?)?;
        let mut texts = self.sources.texts(cx)?;
        if texts.is_empty() {
            texts = text_parts(&self.text)
                .filter(|_| !self.text.is_null())
                .context(|| "No text found to add")?;
        }
        let lacking = texts.iter().filter(|text| !holds(file.text(), text));
        let lines = lacking.flat_map(|text| value::text::lines(text)).map(Into::into).collect();
        Ok((file, lines))
    }

    fn plan(&self, file: TextFile, new: String, diff: String, done: String) -> Plan<'_> {
        let name = &self.name;
        let changes =
            map! { "diff" => if self.show_changes { &diff } else { "<show_changes=False>" } };
        let preview = match file.exists() {
            true if new == file.text() => {
                return Plan::satisfied(format!("File {name} is in correct state"));
            }
            true => Outcome::pending(format!("File {name} is set to be updated"))
                .with_changes(changes.clone()),
            false => Outcome::pending(format!("File {name} is set to be created"))
                .with_changes(map! { "new" => name }),
        };
        Plan::change(preview, move |cx| {
            if self.makedirs {
                file::make_parents(cx, name, &Permissions::default())?;
            }
            file.save(cx, &new)?;
            Ok(Outcome::success(done).with_changes(changes))
        })
    }
}

/// Adds text at the end of a file, unless the file holds it.
#[derive(Args)]
#[args(state = "file.append")]
pub struct Append {
    #[flatten]
    addition: Addition,
    /// Whether text counts as present when only white space differs.
    #[default(true)]
    ignore_whitespace: bool,
}

impl State for Append {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let holds = if self.ignore_whitespace { holds_loosely } else { holds_exactly };
        let (file, lines) = self.addition.lacking(cx, holds)?;
        let new = file.with_lines_appended(&lines);
        let (old_lines, new_lines): (Vec<_>, Vec<_>) =
            (file.text().lines().collect(), new.lines().collect());
        let diff = TextFile::shown(&diff::of_lines(&old_lines, &new_lines, ("", "")).join("\n"));
        Ok(self.addition.plan(file, new, diff, format!("Appended {} lines", lines.len())))
    }
}

/// Adds text at the start of a file, unless the file holds it.
#[derive(Args)]
#[args(state = "file.prepend")]
pub struct Prepend {
    #[flatten]
    addition: Addition,
    /// The text counts as present only at the very start.
    header: bool,
}

impl State for Prepend {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let (file, mut lines) =
            self.addition.lacking(cx, |held, text| !self.header && holds_loosely(held, text))?;
        if self.header && file.text().lines().take(lines.len()).eq(&lines) {
            lines.clear();
        }
        let new = file.with_lines_prepended(&lines);
        let diff = file.diff(&new);
        Ok(self.addition.plan(file, new, diff, format!("Prepended {} lines", lines.len())))
    }
}

/// Whether some whole lines have the words of `text`, however they are spaced.
fn holds_loosely(held: &str, text: &str) -> bool {
    let starts = std::iter::once(0).chain(held.match_indices('\n').map(|(at, _)| at + 1));
    starts.into_iter().any(|start| {
        let rest = text
            .split_whitespace()
            .try_fold(&held[start..], |rest, word| rest.trim_start().strip_prefix(word));
        rest.is_some_and(|rest| rest.lines().next().unwrap_or("").trim().is_empty())
    })
}

/// Salt also takes the text for a regular expression here.
fn holds_exactly(held: &str, text: &str) -> bool {
    held.contains(text)
        || held.replace("\r\n", "\n").contains(text)
        || Regex::with_flags(text, Flags::MULTILINE).and_then(|regex| regex.is_found(held))
            == Ok(true)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spacing_does_not_count_but_line_bounds_do() {
        let held = "first\n  key   =\tvalue \r\nlast line";
        assert!(
            holds_loosely(held, "key = value") && holds_loosely(held, "key = value\nlast line\n")
        );
        assert!(
            !holds_loosely(held, "key =")
                && !holds_loosely(held, "value")
                && !holds_loosely("", "x")
        );
    }
}
