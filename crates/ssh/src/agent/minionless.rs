//! Withholds the functions that speak for a fleet. Here they would answer for this host alone, and
//! a template would take that for the whole.

use std::sync::Arc;

use api::{Kind, Lookup, Probe, Registry, Signature, Source};

const NEED_A_MINION: [&str; 2] = ["mine.", "publish."];

struct Minionless(Registry);

pub fn registry(whole: Registry) -> Registry {
    Registry(vec![Arc::new(Minionless(whole))])
}

impl Source for Minionless {
    fn find(&self, cx: &Probe, kind: Kind, name: &str) -> Lookup {
        if kind == Kind::Module && NEED_A_MINION.iter().any(|module| name.starts_with(module)) {
            return Lookup::Unavailable { reason: "Sylvite does not have it over ssh.".into() };
        }
        self.0.lookup(cx, kind, name)
    }

    fn list(&self, cx: &Probe, kind: Kind) -> Vec<Signature> {
        self.0.list(cx, kind)
    }

    fn is_custom(&self, cx: &Probe, kind: Kind, name: &str) -> bool {
        self.0.is_custom(cx, kind, name)
    }

    fn reload(&self, cx: &Probe) {
        self.0.reload(cx);
    }
}
