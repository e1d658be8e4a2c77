//! Where grains and pillar come from.

use value::{Map, Value};

use crate::{Ctx, Result};

/// Facts about one host.
pub trait Grains: Send + Sync {
    fn all(&self) -> Map;

    /// One top-level grain, at no more cost than it takes to find that one.
    fn get(&self, name: &str) -> Option<Value>;

    /// Forgets what was collected, and reads the `grains` file again.
    fn reload(&self) {}
}

/// Grains that were collected elsewhere.
impl Grains for Map {
    fn all(&self) -> Map {
        self.clone()
    }

    fn get(&self, name: &str) -> Option<Value> {
        Map::get(self, name).cloned()
    }
}

#[derive(Clone, Default)]
pub struct PillarRequest {
    /// `None` means the configured one, here and in `pillarenv`.
    pub saltenv: Option<String>,
    pub pillarenv: Option<String>,
    /// Pillar from the command line, which is merged over the rest.
    pub overrides: Map,
}

/// Compiles a minion's pillar, locally or by asking the master.
pub trait PillarSource: Send + Sync {
    /// As in Salt, mistakes in the pillar tree are listed under `_errors` in the result.
    fn compile(&self, cx: &Ctx, request: &PillarRequest) -> Result<Map>;
}

/// A fixed pillar. Overrides replace whole top-level keys.
impl PillarSource for Map {
    fn compile(&self, _: &Ctx, request: &PillarRequest) -> Result<Map> {
        Ok(self.iter().chain(&request.overrides).collect())
    }
}
