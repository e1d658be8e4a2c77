//! Top files: which SLS files are meant for this minion.

use api::{Diagnostic, Probe, Result};
use indexmap::IndexMap;
use sls::{SlsFile, SlsIndex};
use value::{Map, Value};

use crate::Problems;
use crate::high::entry;
use crate::origin::Place;

/// SLS names and globs by environment, in the order that they load.
pub type Matches = IndexMap<String, Vec<String>>;

/// What one top file says about one environment.
#[derive(Clone)]
struct Section {
    /// The environment that holds the file.
    found_in: String,
    saltenv: String,
    targets: Map,
    place: Place,
}

/// Each environment's targets with their lists, once the files are merged.
type Merged = IndexMap<String, IndexMap<Value, (Value, Place)>>;

struct Reader<'a> {
    cx: &'a Probe,
    index: SlsIndex<'a>,
    problems: &'a mut Problems,
    sections: Vec<Section>,
    matches: Matches,
}

/// Reads and merges the top files, and matches them against this minion.
pub fn matches(cx: &Probe, problems: &mut Problems) -> Result<Matches> {
    let index = SlsIndex::new(cx.files());
    let mut reader = Reader { cx, index, problems, sections: Vec::new(), matches: Matches::new() };
    let envs = envs_to_read(cx)?;
    for saltenv in &envs {
        reader.read(saltenv)?;
    }
    let only = cx.config().common.saltenv.as_ref();
    for (saltenv, targets) in merge(cx, &envs, std::mem::take(&mut reader.sections)) {
        for (target, (items, place)) in
            targets.iter().filter(|_| only.is_none_or(|it| *it == saltenv))
        {
            reader.consider(&saltenv, target, items, place)?;
        }
    }
    add_master_tops(cx, reader.matches)
}

/// Every environment, in the order that their top files are read.
pub fn environments(cx: &Probe) -> Result<Vec<String>> {
    let (config, served) = (cx.config(), cx.files().envs()?);
    let ordered = &config.states.env_order;
    let roots = config.files.file_roots.0.iter().map(|(name, _)| name.as_str());
    let envs: indexmap::IndexSet<&str> = match ordered.is_empty() {
        true => {
            ["base"].into_iter().chain(roots).chain(served.iter().map(String::as_str)).collect()
        }
        false => ordered.iter().filter(|it| served.contains(it)).map(String::as_str).collect(),
    };
    Ok(envs.into_iter().filter(|name| *name != "__env__").map(String::from).collect())
}

fn envs_to_read(cx: &Probe) -> Result<Vec<String>> {
    let config = cx.config();
    match config.common.saltenv.as_ref().or(config.states.state_top_saltenv.as_ref()) {
        Some(only) => Ok(vec![only.clone()]),
        None => environments(cx),
    }
}

fn merge(cx: &Probe, envs: &[String], mut sections: Vec<Section>) -> Merged {
    let states = &cx.config().states;
    let strategy = states.top_file_merging_strategy.as_str();
    match strategy {
        "merge_all" => {}
        "same" => {
            let has_top = |env: &&String| sections.iter().any(|it| it.found_in == **env);
            let sources = envs
                .iter()
                .map(|env| (env, Some(env).filter(has_top).unwrap_or(&states.default_top)));
            let chosen = sources.flat_map(|(env, source)| {
                sections.iter().filter(move |it| it.saltenv == *env && it.found_in == *source)
            });
            sections = chosen.cloned().collect();
        }
        _ => {
            if strategy != "merge" {
                tracing::warn!(
                    "Invalid top_file_merging_strategy '{strategy}', falling back to 'merge'"
                );
            }
            // The base top file speaks for any environment, and the others only for their own.
            let (base, mut rest): (Vec<_>, Vec<_>) =
                sections.into_iter().partition(|it| it.found_in == "base");
            rest.retain(|it| {
                it.found_in == it.saltenv && base.iter().all(|base| base.saltenv != it.saltenv)
            });
            sections = [base, rest].concat();
        }
    }
    let mut merged = Merged::new();
    for section in sections {
        let targets = merged.entry(section.saltenv).or_default();
        for (target, items) in section.targets {
            let earlier = targets.get(&target).filter(|_| strategy == "merge_all");
            let items = earlier.map_or(items.clone(), |(earlier, _)| unite(earlier, &items));
            let place = section.place.child(&target);
            targets.insert(target, (items, place));
        }
    }
    merged
}

/// The SLS names of both lists, under the later `match`.
fn unite(earlier: &Value, later: &Value) -> Value {
    let items = || [earlier, later].into_iter().filter_map(Value::as_list).flatten();
    let matcher = items().rfind(|item| item.as_map().is_some());
    let names: indexmap::IndexSet<_> = items().filter(|item| item.as_str().is_some()).collect();
    matcher.into_iter().chain(names).collect()
}

fn add_master_tops(cx: &Probe, mut matches: Matches) -> Result<Matches> {
    let Some(uplink) = cx.uplink() else { return Ok(matches) };
    for (saltenv, names) in uplink.master_tops()? {
        let (first, mut second) =
            (matches.entry(saltenv.to_string()).or_default(), names.to::<Vec<String>>()?);
        if cx.config().states.master_tops_first {
            std::mem::swap(first, &mut second);
        }
        second.retain(|name| !first.contains(name));
        first.extend(second);
    }
    Ok(matches)
}

impl Reader<'_> {
    /// Reads an environment's top file, and the files that it includes.
    fn read(&mut self, saltenv: &str) -> Result<()> {
        let path = sls::top_path(self.cx);
        let Some(file) = SlsFile::read(self.cx.files(), saltenv, path)? else { return Ok(()) };
        let mut names = indexmap::IndexSet::new();
        for glob in self.render(&file, saltenv) {
            names.extend(self.index.expand(saltenv, &glob)?);
        }
        for name in names {
            match SlsFile::find(self.cx.files(), saltenv, &name)? {
                Some(file) => drop(self.render(&file, saltenv)),
                None => tracing::warn!(
                    "The top file of '{saltenv}' includes '{name}', which is not there"
                ),
            }
        }
        Ok(())
    }

    /// Records a file's sections, and returns its includes.
    fn render(&mut self, file: &SlsFile, found_in: &str) -> Vec<String> {
        let template = file.template(found_in, None);
        let document = match self.cx.render_data(&self.cx.config().render.renderer, &template) {
            Ok(document) => document,
            Err(error) => {
                for failure in error.into_diagnostics() {
                    let message = format!("Unable to render top file: {}", failure.message);
                    self.problems.push(Diagnostic { message, ..failure });
                }
                return Vec::new();
            }
        };
        let top = Place::top_of(document.source);
        let Ok(mut body) = document.value.to::<Map>() else {
            self.error("Top data was not formed as a dict".into(), &top);
            return Vec::new();
        };
        let includes = body.remove("include").and_then(|it| it.to().ok()).unwrap_or_default();
        for (saltenv, targets) in body {
            let (place, saltenv) = (top.child(&saltenv), saltenv.to_string());
            match targets.to() {
                Ok(targets) => self.sections.push(Section {
                    found_in: found_in.into(),
                    saltenv,
                    targets,
                    place,
                }),
                Err(_) => self.error(
                    format!(
                        "The top file matches for saltenv {saltenv} are not formatted as a dict"
                    ),
                    &place,
                ),
            }
        }
        includes
    }

    /// Adds the list's SLS names if the target matches.
    fn consider(
        &mut self,
        saltenv: &str,
        target: &Value,
        items: &Value,
        place: &Place,
    ) -> Result<()> {
        let Some(items) = items.as_list() else {
            let message = format!(
                "Malformed topfile: state declarations for matcher {target:?} in saltenv \
                 '{saltenv}' are not formed as a list (got {})",
                items.type_name()
            );
            self.error(message, place);
            return Ok(());
        };
        match sls::top_entry_matches(self.cx, target, items) {
            Ok(true) => self.add(saltenv, items, place)?,
            Ok(false) => {}
            Err(error) => {
                let message =
                    format!("The target {target:?} in the top file matches no minion: {error}");
                self.problems.warning(message, |warning| warning.at(place.locate()));
            }
        }
        Ok(())
    }

    fn add(&mut self, saltenv: &str, items: &[Value], place: &Place) -> Result<()> {
        self.matches.entry(saltenv.into()).or_default();
        for (position, item) in items.iter().enumerate() {
            let subfilter = item.get("subfilter").map(|targets| ("subfilter", targets));
            let (saltenv, name) = match subfilter.or(entry(item)) {
                Some(("subfilter", Value::Map(targets))) => {
                    let place = place.child(position).child("subfilter");
                    for (target, items) in targets {
                        let items = items.as_str().map_or(items.clone(), |one| value::list![one]);
                        self.consider(saltenv, target, &items, &place.child(target))?;
                    }
                    continue;
                }
                Some(("match", _)) => continue,
                Some((other, name)) if self.index.has_env(other)? => (other, name),
                Some(_) => continue,
                None => (saltenv, item),
            };
            match name.to::<String>() {
                Ok(name) if !name.is_empty() => {
                    self.matches.entry(saltenv.into()).or_default().push(name)
                }
                _ => self.error(
                    format!("Environment {saltenv} contains an empty sls index"),
                    &place.child(position),
                ),
            }
        }
        Ok(())
    }

    fn error(&mut self, message: String, place: &Place) {
        self.problems.error(message, |error| error.at(place.locate()));
    }
}
