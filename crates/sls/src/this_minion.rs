//! The minion of a context, as a target sees it.

use api::Probe;
use target::Minion;
use value::{Map, Value};

pub struct ThisMinion<'a> {
    pub cx: &'a Probe,
    /// The `match` functions may ask on behalf of another id.
    pub id: &'a str,
    /// Compiling it is costly and can fail, so the caller does that, if the target needs it.
    pub pillar: Map,
}

impl Minion for ThisMinion<'_> {
    fn id(&self) -> &str {
        self.id
    }

    fn grains(&self) -> Map {
        self.cx.grains()
    }

    fn grain(&self, name: &str) -> Option<Value> {
        self.cx.grain(name)
    }

    fn pillar(&self) -> Map {
        self.pillar.clone()
    }
}
