//! The `ini` states.

use api::{Args, Module, Outcome, Plan, Probe, Result, State};
use host::file::FilePath;
use host::ini::{Ini, Syntax};
use value::{Map, OneOrMany, Value, map};

pub const MODULE: Module = Module::new(
    "ini",
    &[OptionsPresent::STATE, OptionsAbsent::STATE, SectionsPresent::STATE, SectionsAbsent::STATE],
);

#[derive(Args)]
struct IniFile {
    /// The file's path.
    name: FilePath,
    #[flatten]
    syntax: Syntax,
}

/// What an edit did: in sentences for a dry run, and as changes for a real one.
#[derive(Default)]
struct Notes {
    sentences: String,
    changes: Map,
}

impl IniFile {
    fn plan(
        &self,
        cx: &Probe,
        edit: impl FnOnce(&mut Ini<'_>, &mut Notes) -> Result<()>,
    ) -> Result<Plan<'_>> {
        let (mut ini, mut notes) = (Ini::read(&self.name, &self.syntax)?, Notes::default());
        edit(&mut ini, &mut notes)?;
        Ok(match ini.is_changed() {
            false if cx.scope.test && notes.sentences.is_empty() => {
                Plan::satisfied("No changes detected.")
            }
            false if cx.scope.test => Plan::satisfied(notes.sentences),
            false => Plan::satisfied("No anomaly detected"),
            true => Plan::change(Outcome::pending(notes.sentences), move |cx| {
                ini.save(cx)
                    .map(|()| Outcome::success("Changes take effect").with_changes(notes.changes))
            }),
        })
    }
}

impl Notes {
    fn say(&mut self, sentence: String) {
        self.sentences.extend([&sentence, ".\n"]);
    }

    fn record(&mut self, section: Option<&str>, changes: Map) {
        match section {
            _ if changes.is_empty() => {}
            Some(section) => self
                .changes
                .get_or_insert(section, Map::new())
                .as_map_mut()
                .into_iter()
                .for_each(|it| it.extend(&changes)),
            None => self.changes.extend(changes),
        }
    }
}

fn place(section: Option<&str>) -> String {
    section.map(|name| format!(" in section {name}")).unwrap_or_default()
}

/// Keeps options at their values.
#[derive(Args)]
#[args(state = "ini.options_present")]
struct OptionsPresent {
    #[flatten]
    file: IniFile,
    /// Each section with its options, and the options above any section.
    #[default]
    sections: Map,
    /// Removes all other options and sections.
    strict: bool,
}

impl State for OptionsPresent {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let (sections, top): (Vec<_>, Vec<_>) =
            self.sections.iter().partition(|(_, body)| body.as_map().is_some());
        self.file.plan(cx, |ini, notes| {
            set_options(ini, notes, None, &top.into_iter().collect())?;
            if self.strict && !self.sections.is_empty() {
                remove_others(ini, notes, &self.sections);
            }
            for (name, options) in sections
                .into_iter()
                .filter_map(|(name, body)| Some((name.to_string(), body.as_map()?)))
            {
                let held = ini.section(Some(&name)).filter(|_| self.strict).unwrap_or_default();
                for (key, value) in held.iter().filter(|(key, _)| !names(options, key)) {
                    ini.remove_option(Some(&name), &key.to_string());
                    notes.say(format!("Deleted key {key} in section {name}"));
                    notes.record(
                        Some(&name),
                        map! { key => map! { "before" => value, "after" => () } },
                    );
                }
                set_options(ini, notes, Some(&name), options)?;
            }
            Ok(())
        })
    }
}

fn names(wanted: &Map, key: &Value) -> bool {
    wanted.contains_key(key) || wanted.keys().any(|it| *key == *it.to_string())
}

fn set_options(
    ini: &mut Ini<'_>,
    notes: &mut Notes,
    section: Option<&str>,
    options: &Map,
) -> Result<()> {
    let is_new = ini.section(section).is_none();
    let changes = match section {
        Some(name) => {
            ini.update(&map! { name => options })?.remove(name).unwrap_or_default().to()?
        }
        None => ini.update(options)?,
    };
    for key in options.keys() {
        let verb = if is_new || changes.contains_key(key) { "Changed" } else { "Unchanged" };
        notes.say(format!("{verb} key {key}{}", place(section)));
    }
    notes.record(section, changes);
    Ok(())
}

/// Removes the sections, and the options above them, that are not wanted.
fn remove_others(ini: &mut Ini<'_>, notes: &mut Notes, wanted: &Map) {
    for (name, held) in ini.all().into_iter().filter(|(name, _)| !names(wanted, name)) {
        if held.as_map().is_some() {
            ini.remove_section(&name.to_string());
            notes.say(format!("Removed section {name}"));
        } else {
            ini.remove_option(None, &name.to_string());
            notes.say(format!("Removed key {name}"));
        }
        notes.record(None, map! { name => map! { "before" => held, "after" => () } });
    }
}

/// Removes options.
#[derive(Args)]
#[args(state = "ini.options_absent")]
struct OptionsAbsent {
    #[flatten]
    file: IniFile,
    /// Each section with a list of its options. A name without a list is an option above any section.
    #[default]
    sections: Map,
}

impl State for OptionsAbsent {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        self.file.plan(cx, |ini, notes| {
            for (name, keys) in &self.sections {
                let section = keys.as_list().map(|_| name.to_string());
                let section = section.as_deref();
                for key in keys.as_list().unwrap_or(std::slice::from_ref(name)) {
                    let (value, place) =
                        (ini.remove_option(section, &key.to_string()), place(section));
                    notes.say(if value.is_some() {
                        format!("Deleted key {key}{place}")
                    } else {
                        format!("Key {key}{place} does not exist")
                    });
                    notes.record(section, value.map(|value| (key, value)).into_iter().collect());
                }
            }
            Ok(())
        })
    }
}

/// Adds empty sections where they are missing.
#[derive(Args)]
#[args(state = "ini.sections_present")]
struct SectionsPresent {
    #[flatten]
    file: IniFile,
    /// Their names.
    #[default]
    sections: OneOrMany<String>,
}

impl State for SectionsPresent {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        self.file.plan(cx, |ini, notes| {
            for name in self.sections.iter() {
                let changes = ini.update(&map! { name => Map::new() })?;
                notes.say(format!(
                    "{} {name}",
                    if changes.is_empty() { "Section unchanged" } else { "Created new section" }
                ));
                notes.record(None, changes);
            }
            Ok(())
        })
    }
}

/// Removes sections with all their options.
#[derive(Args)]
#[args(state = "ini.sections_absent")]
struct SectionsAbsent {
    #[flatten]
    file: IniFile,
    /// Their names.
    #[default]
    sections: OneOrMany<String>,
}

impl State for SectionsAbsent {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        self.file.plan(cx, |ini, notes| {
            for name in self.sections.iter() {
                let options = ini.remove_section(name);
                notes.say(if options.is_some() {
                    format!("Deleted section {name}")
                } else {
                    format!("Section {name} does not exist")
                });
                notes.record(None, options.map(|options| (name, options)).into_iter().collect());
            }
            Ok(())
        })
    }
}
