//! Resolves names to functions.

use std::sync::Arc;

use crate::{Callable, Error, ErrorKind, Module, Probe, Result, Signature};

/// Salt's separate namespaces: `cmd.run` is both a function and a state.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Kind {
    Module,
    State,
    Runner,
    Wheel,
    /// `NAME.ext_pillar(minion_id, pillar, …)` gives a map to merge over the pillar. If it has also
    /// edited that pillar, it gives a tuple of the edited pillar and the map.
    Pillar,
    /// `NAME.returner(ret)` is given a job's return.
    Returner,
    /// `NAME.beacon(config)` gives a list of events, and `NAME.validate(config)` a verdict.
    Beacon,
    /// `NAME.render(input, …)` is a step of a renderer pipe, or a template engine.
    Renderer,
}

pub enum Lookup {
    Found(Arc<dyn Callable>),
    /// It exists, but cannot work on this host.
    Unavailable {
        reason: String,
    },
    Unknown,
}

/// Somewhere that functions come from.
pub trait Source: Send + Sync {
    fn find(&self, cx: &Probe, kind: Kind, name: &str) -> Lookup;

    /// Everything it has of this kind, whether or not this host can use it.
    fn list(&self, cx: &Probe, kind: Kind) -> Vec<Signature>;

    /// Whether looking for this name would run users' code, which a daemon leaves to a worker.
    fn is_custom(&self, _cx: &Probe, _kind: Kind, _name: &str) -> bool {
        false
    }

    /// Forgets what it has loaded, since the modules or what they need may have changed.
    fn reload(&self, _cx: &Probe) {}
}

/// The tables that are compiled in.
pub struct Builtins(pub &'static [(Kind, &'static [Module])]);

impl Builtins {
    pub fn modules(&self, kind: Kind) -> impl Iterator<Item = &'static Module> + use<> {
        self.0.iter().filter(move |table| table.0 == kind).flat_map(|table| table.1)
    }
}

impl Source for Builtins {
    fn find(&self, cx: &Probe, kind: Kind, name: &str) -> Lookup {
        let prefix = name.split_once('.').map_or(name, |(prefix, _)| prefix);
        let found = self.modules(kind).filter(|module| module.name == prefix).find_map(|module| {
            Some((module, module.functions.iter().find(|it| it.signature.name == name)?))
        });
        let Some((module, function)) = found else { return Lookup::Unknown };
        match (module.available)(cx) {
            Ok(()) => Lookup::Found(Arc::new(*function)),
            Err(reason) => Lookup::Unavailable { reason: reason.to_string() },
        }
    }

    fn list(&self, _: &Probe, kind: Kind) -> Vec<Signature> {
        self.modules(kind).flat_map(|module| module.functions).map(|it| it.signature).collect()
    }
}

/// Sources in order of precedence.
#[derive(Clone, Default)]
pub struct Registry(pub Vec<Arc<dyn Source>>);

impl Registry {
    pub fn lookup(&self, cx: &Probe, kind: Kind, name: &str) -> Lookup {
        let mut best = Lookup::Unknown;
        for source in &self.0 {
            match source.find(cx, kind, name) {
                found @ Lookup::Found(_) => return found,
                Lookup::Unknown => {}
                unavailable => best = unavailable,
            }
        }
        best
    }

    /// Like [`lookup`](Self::lookup), with the reason or the near name in the error.
    pub fn find(&self, cx: &Probe, kind: Kind, name: &str) -> Result<Arc<dyn Callable>> {
        let help = match self.lookup(cx, kind, name) {
            Lookup::Found(function) => return Ok(function),
            Lookup::Unavailable { reason } => format!(" {reason}"),
            Lookup::Unknown => {
                let near = self.nearest(cx, kind, name);
                near.map(|near| format!(" Did you mean '{near}'?")).unwrap_or_default()
            }
        };
        Err(Error::of_kind(ErrorKind::NotAvailable, format!("'{name}' is not available.{help}")))
    }

    /// Every signature of this kind, sorted by name, whether or not this host can use it.
    pub fn list(&self, cx: &Probe, kind: Kind) -> Vec<Signature> {
        let mut all: Vec<_> = self.0.iter().flat_map(|source| source.list(cx, kind)).collect();
        all.sort_by_key(|signature| signature.name);
        all.dedup_by_key(|signature| signature.name);
        all
    }

    /// The part of [`list`](Self::list) that this host can use.
    pub fn usable(&self, cx: &Probe, kind: Kind) -> Vec<Signature> {
        let mut all = self.list(cx, kind);
        all.retain(|it| matches!(self.lookup(cx, kind, it.name), Lookup::Found(_)));
        all
    }

    /// See [`Source::is_custom`].
    pub fn is_custom(&self, cx: &Probe, kind: Kind, name: &str) -> bool {
        self.0.iter().any(|source| source.is_custom(cx, kind, name))
    }

    /// See [`Source::reload`].
    pub fn reload(&self, cx: &Probe) {
        self.0.iter().for_each(|source| source.reload(cx));
    }

    pub fn nearest(&self, cx: &Probe, kind: Kind, typed: &str) -> Option<&'static str> {
        crate::nearest(typed, self.list(cx, kind).iter().map(|signature| signature.name))
    }
}
