//! INI files, edited line by line so that comments, spacing and repeated keys stay.

use std::ops::Range;
use std::path::Path;

use api::{Args, Ctx, Result, bail};
use value::{Map, Value, map};

use crate::encoding::Encoding;
use crate::file::{TextFile, without_line_end};

#[derive(Args)]
pub struct Syntax {
    /// What stands between a key and its value.
    #[default("=")]
    separator: String,
    /// The file's encoding, if not UTF-8.
    encoding: Option<Encoding>,
    /// Writes no spaces around the separator.
    no_spaces: bool,
}

pub struct Ini<'a> {
    file: TextFile,
    /// Each with its line end.
    lines: Vec<String>,
    syntax: &'a Syntax,
}

/// An option, with the more deeply indented lines that continue it.
struct Entry {
    key: String,
    value: String,
    lines: Range<usize>,
}

impl<'a> Ini<'a> {
    /// A missing file is empty.
    pub fn read(path: &Path, syntax: &'a Syntax) -> Result<Self> {
        let file = if path.exists() {
            TextFile::read_as(path, syntax.encoding)?
        } else {
            TextFile::read_or_empty(path)?
        };
        Ok(Self { lines: file.lines().into_iter().map(Into::into).collect(), file, syntax })
    }

    pub fn is_changed(&self) -> bool {
        self.lines.concat() != self.file.text()
    }

    pub fn save(&self, cx: &Ctx) -> Result<()> {
        if self.is_changed() { self.file.save(cx, &self.lines.concat()) } else { Ok(()) }
    }

    /// The options above any section, then each section's.
    pub fn all(&self) -> Map {
        let names = self.lines.iter().filter_map(|line| header(line));
        let mut all = self.section(None).unwrap_or_default();
        all.extend(names.map(|name| (name, self.section(Some(name)))));
        all
    }

    /// `None` stands for the options above any section.
    pub fn section(&self, name: Option<&str>) -> Option<Map> {
        Some(
            self.entries(self.body(name)?)
                .into_iter()
                .map(|it| (it.key, TextFile::shown(&it.value)))
                .collect(),
        )
    }

    /// Sets options and sections, and returns each change with its `before` and `after`.
    pub fn update(&mut self, wanted: &Map) -> Result<Map> {
        let mut changes = Map::new();
        for (name, value) in wanted {
            let name = one_line(name)?;
            let change = match (value.as_map(), self.body(Some(&name))) {
                (None, _) => self.set(None, &name, value)?,
                (Some(options), Some(_)) => {
                    Some(self.set_all(&name, options)?).filter(|it| !it.is_empty())
                }
                (Some(options), None) => {
                    let gap = self.lines.last().is_some_and(|line| !line.trim().is_empty());
                    gap.then(|| self.insert(self.lines.len(), ""));
                    self.insert(self.lines.len(), &format!("[{name}]"));
                    self.set_all(&name, options)?;
                    Some(map! { "before" => (), "after" => self.section(Some(&name)) })
                }
            };
            changes.extend(change.map(|change| (name, change)));
        }
        Ok(changes)
    }

    /// Returns the value that it had.
    pub fn remove_option(&mut self, section: Option<&str>, key: &str) -> Option<String> {
        let found: Vec<_> =
            self.entries(self.body(section)?).into_iter().filter(|it| it.key == key).collect();
        found.iter().rev().for_each(|entry| _ = self.lines.drain(entry.lines.clone()));
        found.last().map(|entry| TextFile::shown(&entry.value))
    }

    /// Returns the options that it had.
    pub fn remove_section(&mut self, name: &str) -> Option<Map> {
        let options = self.section(Some(name));
        while let Some(body) = self.body(Some(name)) {
            let was_last = body.end == self.lines.len();
            self.lines.drain(body.start - 1..body.end);
            while was_last && self.lines.pop_if(|line| line.trim().is_empty()).is_some() {}
        }
        options
    }

    fn set_all(&mut self, section: &str, options: &Map) -> Result<Map> {
        let mut changes = Map::new();
        for (key, value) in options {
            changes.extend(
                self.set(Some(section), &one_line(key)?, value)?.map(|change| (key, change)),
            );
        }
        Ok(changes)
    }

    fn set(&mut self, section: Option<&str>, key: &str, value: &Value) -> Result<Option<Map>> {
        let (body, after) = (self.body(section).unwrap_or_default(), value.to_string());
        let entries = self.entries(body.clone());
        let old = entries.iter().rfind(|entry| entry.key == key);
        let words =
            |text: &str| text.trim().lines().map(|line| line.trim().to_owned()).collect::<Vec<_>>();
        if old.is_some_and(|old| words(&old.value) == words(&after)) {
            return Ok(None);
        }
        let commented = |index: &usize| {
            let rest = self.lines[*index].trim_start().strip_prefix(['#', ';']);
            rest.and_then(|rest| self.split(rest)).is_some_and(|(found, _)| found == key)
        };
        let end = entries.last().map_or(body.start, |entry| entry.lines.end);
        let lines = old
            .map(|it| it.lines.clone())
            .or(body.clone().find(commented).map(|at| at..at + 1))
            .unwrap_or(end..end);
        let margin = old.or(entries.last()).map_or("", |it| margin(&self.lines[it.lines.start]));
        let space = if self.syntax.no_spaces || self.syntax.separator == " " { "" } else { " " };
        // Further lines of a value are indented, so that they cannot be read as options.
        let text = words(&after).join(&format!("{}{margin}    ", self.file.line_end()));
        let line = format!("{margin}{key}{space}{}{space}{text}", self.syntax.separator);
        let change =
            map! { "before" => old.map(|old| TextFile::shown(&old.value)), "after" => after };
        self.lines.drain(lines.clone());
        self.insert(lines.start, &line);
        Ok(Some(change))
    }

    fn insert(&mut self, at: usize, text: &str) {
        let end = self.file.line_end();
        if let Some(previous) = self.lines[..at].last_mut().filter(|line| !line.ends_with('\n')) {
            previous.push_str(end);
        }
        self.lines.splice(at..at, [text, end].concat().split_inclusive('\n').map(Into::into));
    }

    /// The lines after a section's header.
    fn body(&self, name: Option<&str>) -> Option<Range<usize>> {
        let start = name.map_or(Some(0), |_| {
            Some(self.lines.iter().rposition(|line| header(line) == name)? + 1)
        })?;
        Some(
            start
                ..start
                    + self.lines[start..].iter().take_while(|line| header(line).is_none()).count(),
        )
    }

    fn entries(&self, body: Range<usize>) -> Vec<Entry> {
        let mut entries: Vec<Entry> = Vec::new();
        for (index, line) in body.clone().zip(&self.lines[body]) {
            let deeper = |last: &&mut Entry| {
                last.lines.end == index
                    && margin(line).len() > margin(&self.lines[last.lines.start]).len()
            };
            if line.trim().is_empty() || line.trim_start().starts_with(['#', ';']) {
                continue;
            } else if let Some(last) = entries.last_mut().filter(deeper) {
                last.value.extend(["\n", without_line_end(line)]);
                last.lines.end += 1;
            } else if let Some((key, value)) = self.split(line) {
                entries.push(Entry {
                    key: key.into(),
                    value: value.into(),
                    lines: index..index + 1,
                });
            }
        }
        entries
    }

    fn split<'l>(&self, line: &'l str) -> Option<(&'l str, &'l str)> {
        line.trim_start()
            .split_once(&self.syntax.separator)
            .map(|(key, value)| (key.trim(), value.trim()))
    }
}

fn header(line: &str) -> Option<&str> {
    let (name, rest) = line.trim().strip_prefix('[')?.rsplit_once(']')?;
    (rest.is_empty() || rest.trim_start().starts_with(['#', ';'])).then_some(name)
}

fn margin(line: &str) -> &str {
    &line[..line.len() - line.trim_start().len()]
}

fn one_line(name: &Value) -> Result<String> {
    let name = name.to_string();
    if name.contains(['\n', '\r']) {
        bail!("The name of a section or an option cannot hold a line break: {name:?}");
    }
    Ok(name)
}
