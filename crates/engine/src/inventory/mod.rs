//! What this host's highstates have created, and what the last of them was.
//!
//! This is the one part of the engine that knows states by name. It errs one way only: what it is
//! not sure that it made, or that nobody has changed since, it leaves alone.

mod declared;
pub mod last_run;
mod removal;
mod resource;
mod witness;

use std::path::PathBuf;

use api::{Context, Probe, Result};
pub use declared::Declared;
pub use removal::{Pruner, Verdict};
pub use resource::{Kind, Resource};
use value::{Map, Value, map};
pub use witness::Witness;

use crate::stored;

/// Oldest first.
pub struct Inventory(pub Vec<Resource>);

impl Inventory {
    pub fn read(cx: &Probe) -> Result<Self> {
        let path = path(cx);
        let kept = stored::read(&path)?.unwrap_or_default();
        let resources: Vec<Map> = Value::from(kept.get("resources")).to()?;
        let resources = resources.iter().map(Resource::read).collect::<Option<_>>();
        resources.map(Self).context(|| format!("{} is damaged", path.display()))
    }

    pub fn write(&self, cx: &Probe) -> Result<()> {
        let resources: Value = self.0.iter().map(Resource::to_map).collect();
        stored::write(&path(cx), map! { "resources" => resources })
    }
}

fn path(cx: &Probe) -> PathBuf {
    cx.config().common.cachedir.join("inventory.p")
}
