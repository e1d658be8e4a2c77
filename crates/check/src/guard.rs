//! Stands between templates and the registry, so that a check changes nothing.

use std::collections::BTreeSet;
use std::sync::Arc;

use api::{Args, Callable, Ctx, Error, ErrorKind, Kind, Lookup, Probe, Registry, Result};
use api::{Signature, Source, State};
use parking_lot::Mutex;
use value::Value;

use crate::names::Names;
use crate::python::NotImported;

/// The starts of names of functions that are not marked read-only, because they render or fill the
/// cache, and that change nothing else. Whatever they call comes through here again.
const HARMLESS: &[&str] = &[
    "cp.cache_",
    "cp.get_file_str",
    "defaults.",
    "log.",
    "pillar.",
    "slsutil.",
    "state.id_exists",
    "state.show_",
    "state.sls_exists",
];

/// Modules whose answers follow from the tree, the grains and the pillar. The others ask the host,
/// which is not the minion.
const HOST_INDEPENDENT: &[&str] = &[
    "config", "cp", "defaults", "grains", "hashutil", "log", "match", "pillar", "random",
    "slsutil", "state", "test",
];

/// What templates have run into.
#[derive(Default)]
pub struct Notes {
    /// Functions that Salt has.
    pub lacking: BTreeSet<String>,
    /// The messages of failures that are no mistake of the template's.
    pub excuses: BTreeSet<String>,
}

pub struct Guard {
    registry: Registry,
    names: Arc<Names>,
    run_commands: bool,
    notes: Arc<Mutex<Notes>>,
}

impl Guard {
    pub fn new(registry: Registry, names: Arc<Names>, run_commands: bool) -> Self {
        Self { registry, names, run_commands, notes: Arc::default() }
    }

    pub fn take_notes(&self) -> Notes {
        std::mem::take(&mut self.notes.lock())
    }

    /// Looks a name up without taking note of it.
    pub fn peek(&self, cx: &Probe, kind: Kind, name: &str) -> Lookup {
        self.registry.lookup(cx, kind, name)
    }

    /// Stands in for a name that only the tree's Python may have, while that is not to be run.
    pub fn not_imported(&self, cx: &Probe, kind: Kind, name: &str) -> Option<NotImported> {
        let is_unknown = || matches!(self.peek(cx, kind, name), Lookup::Unknown);
        (!self.run_commands && self.names.tree_has(kind, name) && is_unknown())
            .then(|| NotImported(name.into()))
    }
}

impl Source for Guard {
    fn find(&self, cx: &Probe, kind: Kind, name: &str) -> Lookup {
        if let Some(standin) = self.not_imported(cx, kind, name) {
            self.notes.lock().excuses.insert(standin.refusal());
            return Lookup::Found(Arc::new(standin));
        }
        let found = self.peek(cx, kind, name);
        match &found {
            Lookup::Found(function) => {
                let harmless = function.signature().read_only
                    || HARMLESS.iter().any(|it| name.starts_with(it));
                let (function, notes) = (function.clone(), self.notes.clone());
                return Lookup::Found(Arc::new(Guarded {
                    function,
                    notes,
                    allowed: harmless || self.run_commands,
                }));
            }
            _ if kind != Kind::Module => {}
            Lookup::Unavailable { .. } => {
                self.notes.lock().excuses.insert(format!("'{name}'"));
            }
            Lookup::Unknown if self.names.salt_has(kind, name) => {
                self.notes.lock().lacking.insert(name.into());
            }
            Lookup::Unknown => {}
        }
        found
    }

    fn list(&self, cx: &Probe, kind: Kind) -> Vec<Signature> {
        self.registry.list(cx, kind)
    }

    fn reload(&self, cx: &Probe) {
        self.registry.reload(cx);
    }
}

struct Guarded {
    function: Arc<dyn Callable>,
    allowed: bool,
    notes: Arc<Mutex<Notes>>,
}

impl Guarded {
    fn excuse(&self, error: Error) -> Error {
        self.notes.lock().excuses.insert(error.to_string());
        error
    }
}

impl Callable for Guarded {
    fn signature(&self) -> &Signature {
        self.function.signature()
    }

    fn is_builtin(&self) -> bool {
        self.function.is_builtin()
    }

    fn call(&self, cx: &Ctx, args: Args) -> Result<Value> {
        let name = self.signature().name;
        if !self.allowed {
            let refusal =
                format!("'{name}' may change this host, so it is called only with --run-commands");
            return Err(self.excuse(Error::new(refusal)));
        }
        let asks_host = !HOST_INDEPENDENT.contains(&name.split('.').next().unwrap_or_default());
        self.function.call(cx, args).map_err(|error| match error.kind() {
            ErrorKind::Execution if asks_host => self.excuse(error),
            _ => error,
        })
    }

    fn bind_state(&self, args: Args) -> Result<Box<dyn State>> {
        self.function.bind_state(args)
    }
}
