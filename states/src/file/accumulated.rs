//! `file.accumulated`: text that states gather during a run for a file that comes later.

use std::sync::{Mutex, PoisonError};

use api::{Args, Plan, Probe, Result, State, bail};
use value::{Map, OneOrMany, Value};

/// Adds text to a list that a later `file.managed` template sees in `accumulator`, and that a
/// later `file.blockreplace` puts in its block. It must name that state in `require_in` or
/// `watch_in`.
#[derive(Args)]
#[args(state = "file.accumulated", open)]
pub struct Accumulated {
    /// The list's name.
    name: String,
    /// The file that it is for.
    filename: String,
    /// One item, or several.
    text: OneOrMany<Value>,
}

struct Accumulator {
    file: String,
    name: String,
    items: Vec<Value>,
    /// The states that it is meant for.
    states: Vec<Value>,
}

#[derive(Default)]
pub struct Accumulators(Mutex<Vec<Accumulator>>);

impl State for Accumulated {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let (Self { name, filename, text }, states) = (self, dependent_file_states(cx));
        if text.is_empty() {
            bail!("No text supplied for accumulator");
        }
        if states.is_empty() {
            bail!(
                "Orphaned accumulator {name}: no file state is named in its require_in or watch_in"
            );
        }
        let charged = Accumulators::with(cx, |all| {
            let found = all.iter().position(|it| it.file == *filename && it.name == *name);
            let index = found.unwrap_or_else(|| {
                let (file, name) = (filename.clone(), name.clone());
                all.push(Accumulator { file, name, items: Vec::new(), states: Vec::new() });
                all.len() - 1
            });
            all[index].add(text, states)
        });
        Ok(Plan::satisfied(match charged {
            true => format!("Accumulator {name} for file {filename} was charged by text"),
            false => String::new(),
        }))
    }
}

fn dependent_file_states(cx: &Probe) -> Vec<Value> {
    let Some(state) = &cx.scope.state else { return Vec::new() };
    let lists =
        ["require_in", "watch_in"].into_iter().filter_map(|it| state.low().get(it)?.as_list());
    lists.flatten().filter_map(|target| target.get("file").cloned()).collect()
}

impl Accumulator {
    /// Says whether any item was new.
    fn add(&mut self, items: &[Value], states: Vec<Value>) -> bool {
        let before = self.items.len();
        self.states.extend(states);
        for item in items {
            if !self.items.contains(item) {
                self.items.push(item.clone());
            }
        }
        self.items.len() > before
    }
}

impl Accumulators {
    /// Each list for this file, by name.
    pub fn of_file(cx: &Probe, file: &str) -> Option<Map> {
        let lists: Map = Self::with(cx, |all| {
            all.iter().filter(|it| it.file == file).map(|it| (&it.name, it.items.clone())).collect()
        });
        (!lists.is_empty()).then_some(lists)
    }

    /// The items that are meant for the running state, or else all of the file's.
    pub fn for_block(cx: &Probe, file: &str) -> Vec<String> {
        let id = cx.scope.state.as_ref().and_then(|state| state.low().get("__id__"));
        let meant = |it: &Accumulator| id.is_some_and(|id| it.states.contains(id));
        Self::with(cx, |all| {
            let lists = || all.iter().filter(|it| it.file == file);
            let choosy = lists().any(meant);
            let lists = lists().filter(|it| !choosy || meant(it));
            lists.flat_map(|it| &it.items).map(Value::to_string).collect()
        })
    }

    fn with<T>(cx: &Probe, work: impl FnOnce(&mut Vec<Accumulator>) -> T) -> T {
        work(&mut cx.job().shared::<Self>().0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}
