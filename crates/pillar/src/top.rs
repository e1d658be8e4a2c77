//! Pillar top files: which SLS files are meant for the minion.

use api::{Diagnostic, Result};
use indexmap::{IndexMap, IndexSet};
use sls::SlsFile;
use value::{Map, Value};

use crate::Compilation;

/// The SLS names and globs of one environment.
pub struct Assignment {
    pub saltenv: String,
    pub names: IndexSet<String>,
    /// Those that need not exist.
    pub optional: IndexSet<String>,
}

/// Each environment's targets with their lists. A later file's list replaces an earlier one's.
pub type Top = IndexMap<String, IndexMap<Value, Vec<Value>>>;

impl Compilation<'_> {
    /// All the top files as one, with each environment's targets sorted by their `order`.
    pub(crate) fn top(&mut self) -> Result<Top> {
        let mut top = Top::new();
        for saltenv in self.environments() {
            self.read_top(&saltenv, &mut top)?;
        }
        let order = |items: &[Value]| option(items, "order").and_then(|it| it.to::<i64>().ok());
        for targets in top.values_mut() {
            targets.sort_by_cached_key(|_, items| order(items).unwrap_or(0));
        }
        Ok(top)
    }

    /// In the order that they are merged.
    pub(crate) fn assignments(&mut self) -> Result<Vec<Assignment>> {
        let mut top = self.top()?;
        let config = self.cx.config();
        top.retain(|saltenv, _| {
            config.pillar.pillarenv.as_ref().is_none_or(|only| only == saltenv)
        });
        let assignments = top.into_iter().map(|(saltenv, targets)| self.assign(saltenv, targets));
        let mut assignments: Vec<_> = assignments.collect();
        let order = &config.states.env_order;
        assignments.sort_by_key(|it| {
            order.iter().position(|env| *env == it.saltenv).unwrap_or(usize::MAX)
        });
        Ok(assignments)
    }

    /// Those whose top files are read.
    fn environments(&self) -> IndexSet<String> {
        let (settings, saltenv) = (&self.cx.config().pillar, &self.cx.config().common.saltenv);
        let saltenv = saltenv.as_deref().unwrap_or("base");
        let roots = settings.pillar_roots.0.iter().map(|(name, _)| name.as_str());
        let names = match &settings.pillarenv {
            Some(only) => vec![only.as_str()],
            None if settings.pillar_source_merging_strategy == "none" => vec![saltenv],
            None => ["base"].into_iter().chain(roots).collect(),
        };
        names
            .into_iter()
            .map(|name| if name == "__env__" { saltenv } else { name }.into())
            .collect()
    }

    fn read_top(&mut self, saltenv: &str, top: &mut Top) -> Result<()> {
        let Some(file) = SlsFile::read(&**self.roots, saltenv, sls::top_path(&self.cx))? else {
            return Ok(());
        };
        for name in self.add_top(&file, saltenv, "Primary Top file", top) {
            let what = format!("Top file {name}");
            match SlsFile::find(&**self.roots, saltenv, &name)? {
                Some(file) => drop(self.add_top(&file, saltenv, &what, top)),
                None => tracing::warn!("The pillar top file includes '{name}', which is not there"),
            }
        }
        Ok(())
    }

    /// Adds a file's targets to `top`, and returns its includes.
    fn add_top(&mut self, file: &SlsFile, saltenv: &str, what: &str, top: &mut Top) -> Vec<String> {
        let Some(document) = self.render(file.template(saltenv, None), what) else {
            return Vec::new();
        };
        let mut malformed = |path: &[Value], expected: &str| {
            let error = Diagnostic::error("Error encountered while rendering pillar top file.");
            let location = document.source.as_ref().and_then(|source| source.locate(path));
            self.errors.plain(error.at(location).with_hint(format!("expected {expected}")));
        };
        let mut body = document.value.to::<Map>().unwrap_or_else(|_| {
            malformed(&[], "a dictionary of environments");
            Map::new()
        });
        let includes = body.remove("include").and_then(|it| it.to().ok()).unwrap_or_default();
        for (saltenv, targets) in body {
            let Ok(targets) = targets.to::<Map>() else {
                malformed(&[saltenv], "a dictionary of targets");
                continue;
            };
            for (target, items) in targets {
                match items.to() {
                    Ok(items) => {
                        drop(top.entry(saltenv.to_string()).or_default().insert(target, items))
                    }
                    Err(_) => malformed(&[saltenv.clone(), target], "a list of SLS names"),
                }
            }
        }
        includes
    }

    fn assign(&self, saltenv: String, targets: IndexMap<Value, Vec<Value>>) -> Assignment {
        let mut assignment =
            Assignment { saltenv, names: IndexSet::new(), optional: IndexSet::new() };
        for (target, items) in &targets {
            let names = || items.iter().filter_map(Value::as_str).map(String::from);
            match sls::top_entry_matches(&self.cx, target, items) {
                Ok(true) => assignment.names.extend(names()),
                Ok(false) => {}
                Err(error) => {
                    tracing::error!(
                        "The target {target:?} in the pillar top file matches no minion: {error}"
                    );
                }
            }
            if option(items, "ignore_missing").is_some_and(|it| it.is_truthy()) {
                assignment.optional.extend(names());
            }
        }
        assignment
    }
}

fn option<'a>(items: &'a [Value], name: &str) -> Option<&'a Value> {
    items.iter().rev().find_map(|item| item.get(name))
}
