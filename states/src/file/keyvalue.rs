//! `file.keyvalue`.

use api::{Args, Outcome, Plan, Probe, Result, State, bail};
use host::file::{FilePath, TextFile};
use value::{Map, Value, map};

/// Keeps settings at their values in a file of `key=value` lines.
#[derive(Args)]
#[args(state = "file.keyvalue", unsupported("search_only"))]
pub struct KeyValue {
    /// The file's path.
    name: FilePath,
    /// One setting's key.
    key: Option<String>,
    /// Its value.
    #[default]
    value: Value,
    /// Several keys with their values.
    #[default]
    key_values: Map,
    /// What stands between a key and its value.
    #[default("=")]
    separator: String,
    /// Adds missing keys at the end.
    append_if_not_found: bool,
    /// Adds missing keys at the start.
    prepend_if_not_found: bool,
    /// Whether the result shows the diff.
    #[default(true)]
    show_changes: bool,
    /// Succeeds if there is no such file.
    ignore_if_missing: bool,
    /// How many lines each key may have; later ones are removed. -1 sets no limit.
    #[default(1)]
    count: i64,
    /// Characters that may precede a key, and are then taken away.
    uncomment: Option<String>,
    /// Whether keys match in any case.
    key_ignore_case: bool,
    /// Whether values match in any case.
    value_ignore_case: bool,
    /// Creates the file if it is missing.
    create_if_missing: bool,
    /// Removes every line that does not start with one of the keys.
    prune: bool,
}

struct Setting {
    key: String,
    value: Value,
    /// How many more lines it may have; negative for any number.
    wanted: i64,
}

#[derive(Default)]
struct Revision {
    text: String,
    diff: Vec<String>,
    changed: usize,
    pruned: Vec<String>,
}

impl State for KeyValue {
    fn plan(&self, _: &Probe) -> Result<Plan<'_>> {
        let (name, mut settings) = (&self.name, self.settings()?);
        if !name.exists() && !self.create_if_missing {
            return Ok(Plan::Done(Outcome::new(
                Some(self.ignore_if_missing),
                format!("unable to open {name}"),
            )));
        }
        let (file, mut revision) = (TextFile::read_or_empty(name)?, Revision::default());
        for line in file.lines() {
            self.revise(line, &mut settings, &mut revision, file.line_end());
        }
        self.add_missing(&settings, &mut revision, &file);
        let Revision { text, mut diff, changed, pruned } = revision;
        let (deleted, at) = (pruned.len(), diff.len().min(1));
        if changed + deleted == 0 {
            return Ok(Plan::satisfied(""));
        }
        diff.splice(at..at, pruned.into_iter().rev());
        let mut comment = format!(
            "File {name} is set to be changed ({changed} lines modified, {deleted} deleted)"
        );
        let mut changes = map! { "diff" => "<show_changes=False>" };
        if self.show_changes {
            comment +=
                &TextFile::shown(&format!("\nPredicted diff:\n\r\t\t{}", diff.join("\r\t\t")));
            changes.insert("diff", TextFile::shown(&diff.concat()));
        }
        Ok(Plan::change(Outcome::pending(comment).with_changes(changes.clone()), move |cx| {
            file.save(cx, &text)?;
            Ok(Outcome::success(format!("Changed {changed}, deleted {deleted} lines"))
                .with_changes(changes))
        }))
    }
}

impl KeyValue {
    fn settings(&self) -> Result<Vec<Setting>> {
        let single = self.key.as_ref().filter(|_| !self.value.is_null());
        let pairs = match (single, self.key_values.is_empty()) {
            (Some(key), true) => map! { key => &self.value },
            (None, false) => self.key_values.clone(),
            (Some(_), false) => {
                bail!("file.keyvalue can not combine key_values with key and value")
            }
            (None, true) => {
                bail!("file.keyvalue key and value not supplied and key_values is empty")
            }
        };
        let setting = |(key, value): (Value, Value)| Setting {
            key: key.to_string(),
            value,
            wanted: self.count,
        };
        Ok(pairs.into_iter().map(setting).collect())
    }

    fn revise(&self, line: &str, settings: &mut [Setting], revision: &mut Revision, end: &str) {
        let bare = match &self.uncomment {
            Some(marks) => line.trim_start_matches(|it| marks.contains(it)),
            None => line.trim_start(),
        };
        let fold =
            |text: &str| if self.key_ignore_case { text.to_lowercase() } else { text.into() };
        if self.prune && !settings.iter().any(|it| fold(bare).starts_with(&fold(&it.key))) {
            return revision.pruned.push(format!("- {line}"));
        }
        let found = bare.split_once(&self.separator).and_then(|(key, value)| {
            Some((key, value, settings.iter_mut().find(|it| fold(&it.key) == fold(key))?))
        });
        let Some((key, value, setting)) = found else { return revision.text.push_str(line) };
        let same = self.same_value(value, &setting.value.to_string());
        let stays =
            if bare.len() < line.len() { setting.wanted <= 0 } else { same && setting.wanted != 0 };
        if stays {
            revision.text.push_str(line);
        } else {
            revision.replace(
                line,
                (setting.wanted != 0).then(|| self.line(key, setting)),
                setting,
                end,
            );
        }
        setting.wanted -= i64::from(setting.wanted > 0);
    }

    fn add_missing(&self, settings: &[Setting], revision: &mut Revision, file: &TextFile) {
        let (missing, end) = (settings.iter().filter(|it| it.wanted > 0), file.line_end());
        let lines: Vec<_> = missing.map(|it| self.line(&it.key, it) + end).collect();
        let added = lines.iter().map(|line| format!("+ {line}"));
        if lines.is_empty() {
            return;
        } else if self.append_if_not_found || !file.exists() {
            let gap =
                if revision.text.is_empty() || revision.text.ends_with('\n') { "" } else { end };
            revision.text.extend([gap, &lines.concat()]);
            revision
                .diff
                .extend(["- <EOF>\n".into()].into_iter().chain(added).chain(["+ <EOF>\n".into()]));
        } else if self.prepend_if_not_found {
            lines.iter().for_each(|line| revision.text.insert_str(0, line));
            revision.diff.splice(..0, ["  <SOF>\n".into()].into_iter().chain(added.rev()));
        } else {
            return;
        }
        revision.changed += lines.len();
    }

    fn line(&self, key: &str, setting: &Setting) -> String {
        format!("{key}{}{}", self.separator, setting.value)
    }

    fn same_value(&self, left: &str, right: &str) -> bool {
        left.trim() == right.trim()
            || self.value_ignore_case && left.trim().to_lowercase() == right.trim().to_lowercase()
    }
}

impl Revision {
    fn replace(&mut self, old: &str, new: Option<String>, setting: &Setting, end: &str) {
        self.changed += 1;
        self.diff.push(format!("- {old}"));
        let Some(new) = new else { return };
        self.diff.push(match &setting.value {
            Value::Str(_) => format!("+ {new}\n"),
            other => format!("+ {} (from {} type)\n", new.trim_end(), other.type_name()),
        });
        self.text.extend([&new, end]);
    }
}
