//! What failed and what changed, with the diffs. Minions that say the same are shown together.

use std::cmp::Reverse;
use std::fmt::{Result, Write};

use indexmap::IndexMap;
use value::Value;

use super::html::{Tally, Text, badge, clipped, counted, duration};
use super::{Item, Key, Report, Status};
use crate::some_of;

/// How many different results of one state are shown, and how many characters of each text.
const MOST_VARIANTS: usize = 20;
const MOST_CHARACTERS: usize = 20_000;
/// With more entries than this, only failures start unfolded.
const MOST_OPEN: usize = 30;

/// The states that have an entry, with their results on each minion. An entry's number is its
/// anchor in the page, after those of the steps.
pub struct Anchors<'a> {
    steps: usize,
    entries: IndexMap<Key<'a>, Vec<(&'a str, &'a Item)>>,
}

impl<'a> Anchors<'a> {
    pub fn new(report: &'a Report) -> Self {
        let mut entries = IndexMap::<_, Vec<_>>::new();
        for (run, state) in report.states().filter(|(_, state)| state.status > Status::Unchanged) {
            entries.entry(run.key(state)).or_default().push((run.minion.as_str(), state));
        }
        entries.values_mut().for_each(|it| it.sort_by_key(|(_, state)| Reverse(state.status)));
        entries.sort_by_cached_key(|_, results| results[0].1.status != Status::Failed);
        Self { steps: report.steps.len(), entries }
    }

    pub fn of_step(&self, step: usize) -> usize {
        step
    }

    pub fn of_state(&self, key: Key<'a>) -> Option<usize> {
        self.entries.get_index_of(&key).map(|number| self.steps + number)
    }

    /// Writes the entries of one step, or of a state job.
    pub fn write_entries(&self, out: &mut String, step: Option<usize>) -> Result {
        for (number, (key, results)) in
            self.entries.iter().enumerate().filter(|it| it.1.0.0 == step)
        {
            let tally: Tally = results.iter().map(|(_, state)| state.status).collect();
            let is_few = self.entries.len() <= MOST_OPEN && tally.worst() != Status::Blocked;
            let is_open = is_few || (tally.worst() == Status::Failed && number < MOST_OPEN);
            let (class, open) = (tally.worst().class(), if is_open { " open" } else { "" });
            let (id, function) = (Text(clipped(key.1, 200)), Text(key.2));
            write!(out, "<details class=\"entry {class}\"{open}><summary><b>{id}</b>")?;
            // A link to something inside a folded part unfolds it.
            write!(
                out,
                "<code>{function}</code>{}</summary><div id=\"r{}\">",
                tally.badges(),
                self.steps + number
            )?;
            write_variants(out, results)?;
            write!(out, "</div></details>")?;
        }
        Ok(())
    }
}

fn write_variants(out: &mut String, results: &[(&str, &Item)]) -> Result {
    let mut variants = IndexMap::<_, (&Item, Vec<&str>)>::new();
    for &(minion, state) in results {
        let said = (state.status, &state.subject, &state.comment, state.changes.to_string());
        variants.entry(said).or_insert((state, Vec::new())).1.push(minion);
    }
    for (state, minions) in variants.values().take(MOST_VARIANTS) {
        let time = state.span.filter(|_| minions.len() == 1).map(|it| duration(it.length()));
        let name = if state.subject == state.id { "" } else { &state.subject };
        write!(out, "<p class=\"who\">{}", badge(state.status, &some_of(minions, 50)))?;
        write!(
            out,
            "<code>{}</code><small>{}</small></p>",
            Text(clipped(name, 300)),
            time.unwrap_or_default()
        )?;
        write_outcome(out, state)?;
    }
    let rest: Vec<_> = variants.values().skip(MOST_VARIANTS).flat_map(|it| &it.1).collect();
    if !rest.is_empty() {
        let (count, names) = (counted(rest.len(), "more result"), Text(some_of(&rest, 50)));
        write!(out, "<p class=\"note\">{count}, which jobs.lookup_jid shows: {names}</p>")?;
    }
    Ok(())
}

/// An item's comment and changes.
pub fn write_outcome(out: &mut String, item: &Item) -> Result {
    if !item.comment.is_empty() {
        write!(
            out,
            "<p class=\"comment\">{}</p>",
            Text(clipped(item.comment.trim_end(), MOST_CHARACTERS))
        )?;
    }
    let mut leaves = Vec::new();
    flatten(String::new(), &item.changes, &mut leaves);
    if leaves.is_empty() {
        return Ok(());
    }
    write!(out, "<dl>")?;
    let mut room = 5 * MOST_CHARACTERS;
    for (name, text) in &leaves {
        if room == 0 {
            write!(out, "<dt>…</dt><dd>jobs.lookup_jid shows the rest</dd>")?;
            break;
        }
        let text = clipped(text.trim_end(), MOST_CHARACTERS);
        room = room.saturating_sub(name.len() + text.len() + 100);
        write!(out, "<dt>{}</dt><dd><pre>", Text(name))?;
        match name.ends_with("diff") {
            true => write_diff(out, &text)?,
            false => write!(out, "{}", Text(text))?,
        }
        write!(out, "</pre></dd>")?;
    }
    write!(out, "</dl>")
}

/// Each value that is no map and says something, under the keys that lead to it.
fn flatten(path: String, value: &Value, leaves: &mut Vec<(String, String)>) {
    match value {
        Value::Map(map) => map.iter().for_each(|(key, value)| {
            let separator = if path.is_empty() { "" } else { " › " };
            flatten(format!("{path}{separator}{key}"), value, leaves);
        }),
        Value::Null => {}
        _ => leaves.extend(Some((path, value.to_string())).filter(|it| !it.1.is_empty())),
    }
}

fn write_diff(out: &mut String, diff: &str) -> Result {
    let lines = diff.lines().skip_while(|line| matches!(line.trim_end(), "---" | "+++"));
    lines.into_iter().try_for_each(|line| match line.as_bytes().first() {
        Some(b'+') => write!(out, "<ins>{}</ins>", Text(line)),
        Some(b'-') => write!(out, "<del>{}</del>", Text(line)),
        Some(b'@') => write!(out, "<i>{}</i>", Text(line)),
        _ => writeln!(out, "{}", Text(line)),
    })
}
