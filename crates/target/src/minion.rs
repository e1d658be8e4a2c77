//! What a target can ask about a minion.

use value::{Map, Value};

/// One minion. Only what a target needs is asked for, so grains and pillar can stay lazy.
pub trait Minion {
    fn id(&self) -> &str;

    /// Every grain. Only a target that starts with `*:` needs them all.
    fn grains(&self) -> Map;

    fn grain(&self, name: &str) -> Option<Value> {
        self.grains().get(name).cloned()
    }

    fn pillar(&self) -> Map;
}

/// A minion whose data is at hand.
#[derive(Clone, Copy)]
pub struct Known<'a> {
    pub id: &'a str,
    pub grains: &'a Map,
    pub pillar: &'a Map,
}

impl Minion for Known<'_> {
    fn id(&self) -> &str {
        self.id
    }

    fn grains(&self) -> Map {
        self.grains.clone()
    }

    fn pillar(&self) -> Map {
        self.pillar.clone()
    }
}
