//! The results of state runs, host by host.

mod compress;
mod state;
mod summary;
mod template;
mod wrap;

use value::{Map, Value, pprint, text};

use self::state::State;
use self::summary::Summary;
use crate::nested::Nested;
use crate::{Color, Formatter};

/// Where a state's values start, after their labels.
const MARGIN: usize = 14;
const UNORDERED: &str = "The State execution failed to record the order in which all states were executed. The state return missing data is:";

/// `None` if `data` is not shaped like the results of states.
pub fn format(formatter: &Formatter, data: &Value) -> Option<String> {
    hosts(formatter, data, 1)
}

/// The results inside a runner's or a job's return.
fn unwrap(data: &Value) -> &Value {
    let data = data.get("return").unwrap_or(data);
    let data = data.get("data").unwrap_or(data);
    let only = data.as_map().filter(|map| map.len() == 1).and_then(|map| map.values().next());
    let job = only.filter(|job| job.get("jid").is_some() && job.get("fun").is_some());
    job.and_then(|job| job.get("return")?.get("data")).unwrap_or(data)
}

/// `level` is how many orchestrations deep these results are.
fn hosts(formatter: &Formatter, data: &Value, level: usize) -> Option<String> {
    let hosts = match unwrap(data) {
        Value::Map(hosts) => hosts,
        text @ (Value::Str(_) | Value::Null) => return Some(formatter.palette.harmless(text)),
        _ => return None,
    };
    let is_master = |name: &&Value| name.as_str().is_some_and(|name| name.ends_with("_master"));
    let orchestration = hosts.keys().filter(is_master).count() == 1;
    let shown = hosts.iter().filter(|(name, _)| !(orchestration && **name == "retcode"));
    let texts = shown.map(|(name, result)| Some(Host::format(formatter, name, result, level)?.0));
    Some(texts.collect::<Option<Vec<_>>>()?.join("\n"))
}

fn indent(text: &str, width: usize) -> String {
    let margin = " ".repeat(width);
    text.split('\n').map(|line| format!("\n{margin}{line}")).collect()
}

struct Host<'a> {
    formatter: &'a Formatter,
    level: usize,
    color: Color,
    lines: Vec<String>,
    summary: Summary,
}

impl<'a> Host<'a> {
    /// One host's part, and whether anything changed there.
    fn format(
        formatter: &'a Formatter,
        name: &Value,
        result: &Value,
        level: usize,
    ) -> Option<(String, bool)> {
        let palette = &formatter.palette;
        let name = palette.harmless(name);
        let mut host = Self {
            formatter,
            level,
            color: Color::Green,
            lines: Vec::new(),
            summary: Summary::default(),
        };
        match result {
            Value::Map(states) => host.states(&name, states)?,
            Value::List(errors) => host.errors(errors),
            Value::Null => {}
            _ => host.message(&palette.harmless(result)),
        }
        host.lines.insert(0, palette.paint(host.color, name + ":"));
        Some((host.lines.join("\n"), host.summary.changed > 0))
    }

    fn message(&mut self, message: &str) {
        let palette = &self.formatter.palette;
        self.lines.extend(
            text::lines(message).map(|line| palette.paint(Color::Green, format!("    {line}"))),
        );
        (self.color, self.summary.changed) = (Color::Cyan, 1);
    }

    fn errors(&mut self, errors: &[Value]) {
        let palette = &self.formatter.palette;
        self.color = Color::LightRed;
        self.lines.push(format!("    {}", palette.paint(self.color, "Data failed to compile:")));
        for error in errors {
            self.lines.push(
                palette.paint(self.color, format!("----------\n    {}", palette.harmless(error))),
            );
        }
    }

    fn states(&mut self, host: &str, results: &Map) -> Option<()> {
        let mut states = Vec::new();
        for (tag, result) in results {
            let Some(fields) = result.as_map().filter(|fields| !fields.is_empty()) else {
                continue;
            };
            if *tag != "changes" && !fields.contains_key("__run_num__") {
                self.lines.splice(0..0, [UNORDERED.into(), pprint::format(result, 1)]);
            }
            if fields.contains_key("result") {
                states.push(State::new(tag.as_str()?, fields)?);
            }
        }
        states.sort_by_key(State::run_number);
        if self.formatter.settings.state_compress_ids {
            states = compress::by_id(states);
        }
        states.iter().for_each(|state| self.state(state));
        self.lines.extend(self.summary.lines(self.formatter, host));
        Some(())
    }

    fn state(&mut self, state: &State) {
        let settings = &self.formatter.settings;
        let (changes, changed) = self.changes(state);
        self.summary.add(state, changed);
        let clean = state.result == Some(true) && !changed;
        if clean && (settings.state_output_diff || !settings.state_verbose) {
            return;
        }
        let color = match state.result {
            Some(true) if changed => Color::Cyan,
            Some(true) => Color::Green,
            Some(false) => Color::Red,
            None => Color::LightYellow,
        };
        if state.result != Some(true) {
            self.color = color;
        }
        let mode = settings.state_output.to_lowercase();
        let name = if mode.ends_with("_id") { &state.id } else { &state.name };
        let terse = match mode.trim_end_matches("_id") {
            "terse" => true,
            "mixed" => state.result != Some(false),
            "changes" => clean,
            "filter" if lists(&settings.state_output_terse, state) => true,
            "filter" if lists(&settings.state_output_exclude, state) => return,
            _ => false,
        };
        if terse {
            self.lines.push(state.terse(self.formatter, name, color));
        } else {
            self.lines.extend(state.full(self.formatter, name, color, &changes));
            self.summary.warned += usize::from(state.warnings().is_some());
        }
    }

    /// What follows `Changes:`, and whether it counts as a change.
    fn changes(&self, state: &State) -> (String, bool) {
        let (changes, palette) = (&state.changes, &self.formatter.palette);
        if !changes.is_truthy() {
            return (String::new(), false);
        }
        if changes.as_map().is_none() {
            return (format!("Invalid Changes data: {}", palette.harmless(changes)), true);
        }
        let inner = self.inner_orchestration(state).or_else(|| self.inner_hosts(changes));
        inner.unwrap_or_else(|| {
            (format!("\n{}", Nested::format(palette, changes, MARGIN, false)), true)
        })
    }

    fn inner_orchestration(&self, state: &State) -> Option<(String, bool)> {
        state
            .fields
            .get_str("name")
            .filter(|name| matches!(*name, "state.orch" | "state.orchestrate" | "state.sls"))?;
        let (text, width) =
            (hosts(self.formatter, &state.changes, self.level + 1)?, MARGIN * self.level);
        Some((" ".repeat(width) + &indent(&text, width), true))
    }

    /// The minions' own results, in a step of an orchestration.
    fn inner_hosts(&self, changes: &Value) -> Option<(String, bool)> {
        changes.get("out").filter(|out| **out == "highstate")?;
        let (mut text, mut any_changed) = (String::new(), false);
        for (name, result) in changes.get("ret")?.as_map()? {
            let (host, changed) = Host::format(self.formatter, name, result, 1)?;
            text += &indent(&host, MARGIN);
            any_changed |= changed;
        }
        Some((text, any_changed))
    }
}

/// Whether a setting such as `True,None` names the state's result.
fn lists(setting: &Value, state: &State) -> bool {
    let result = Value::from(state.result).to_string();
    let items = setting.as_list().unwrap_or(if setting.is_null() {
        &[]
    } else {
        std::slice::from_ref(setting)
    });
    items.iter().any(|item| item.to_string().split(',').any(|name| name == result))
}
