//! The traits that the binary plugs into a context.

mod data;
mod fate;
mod files;
mod fleet;
mod render;
mod uplink;

use std::sync::Arc;

pub use data::*;
pub use fate::*;
pub use files::*;
pub use fleet::*;
pub use render::*;
pub use uplink::*;

use crate::Registry;

#[derive(Clone)]
pub struct Services {
    pub registry: Registry,
    pub files: Arc<dyn Files>,
    pub render: Arc<dyn Render>,
    pub grains: Arc<dyn Grains>,
    pub pillar: Arc<dyn PillarSource>,
    /// On a minion that has a master.
    pub uplink: Option<Arc<dyn Uplink>>,
    /// On a master.
    pub fleet: Option<Arc<dyn Fleet>>,
    /// On a master: the hosts of its roster.
    pub ssh: Option<Arc<dyn Fleet>>,
    pub master: Option<MasterContext>,
}

/// No functions, files, renderers, grains or pillar: fill in those that the work needs.
impl Default for Services {
    fn default() -> Self {
        Self {
            registry: Registry::default(),
            files: Arc::new(Absent),
            render: Arc::new(Absent),
            grains: Arc::new(value::Map::new()),
            pillar: Arc::new(value::Map::new()),
            uplink: None,
            fleet: None,
            ssh: None,
            master: None,
        }
    }
}

/// Stands for a service that a context does not have.
struct Absent;
