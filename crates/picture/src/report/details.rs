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
/// Failures and diffs start unfolded: this many entries at most, and this many results in each.
const MOST_OPEN: usize = 30;
const OPEN_VARIANTS: usize = 2;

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
            let has_diff = results[0].1.changes.get("diff").is_some();
            let is_open = number < MOST_OPEN && (has_diff || tally.worst() == Status::Failed);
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
        let said = (state.status, &state.subject, &state.comment, leaves(&state.changes));
        variants.entry(said).or_insert((state, Vec::new())).1.push(minion);
    }
    let variants = Vec::from_iter(variants.into_values());
    let (open, rest) = variants.split_at(variants.len().min(OPEN_VARIANTS));
    let (folded, unlisted) = rest.split_at(rest.len().min(MOST_VARIANTS - OPEN_VARIANTS));
    open.iter().try_for_each(|(state, minions)| write_variant(out, state, minions))?;
    if folded.is_empty() {
        return Ok(());
    }
    let others = rest.iter().map(|(_, minions)| minions.len()).sum();
    write!(out, "<details class=\"more\"><summary>{}</summary>", counted(others, "more result"))?;
    folded.iter().try_for_each(|(state, minions)| write_variant(out, state, minions))?;
    let unlisted: Vec<_> = unlisted.iter().flat_map(|(_, minions)| minions).collect();
    if !unlisted.is_empty() {
        let names = Text(some_of(&unlisted, 50));
        write!(out, "<p class=\"note\">jobs.lookup_jid shows those of {names}</p>")?;
    }
    write!(out, "</details>")
}

fn write_variant(out: &mut String, state: &Item, minions: &[&str]) -> Result {
    let time = state.span.filter(|_| minions.len() == 1).map(|it| duration(it.length()));
    let is_said = state.subject == state.id || state.comment.contains(&state.subject);
    let name = Text(if is_said { String::new() } else { clipped(&state.subject, 300) });
    write!(out, "<p class=\"who\">{}", badge(state.status, &some_of(minions, 50)))?;
    write!(out, "<small>{}</small><code>{name}</code></p>", time.unwrap_or_default())?;
    write_outcome(out, state)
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
    let leaves = leaves(&item.changes);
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

/// Each value that is no map and says something, under the keys that lead to it. A command's
/// process id says nothing, and would keep apart minions that agree in all else.
fn leaves(changes: &Value) -> Vec<(String, String)> {
    let mut leaves = Vec::new();
    flatten(String::new(), changes, &mut leaves);
    leaves.retain(|(name, _)| name != "pid");
    leaves
}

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
