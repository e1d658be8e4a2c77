//! What a job on a minion asks of its master, besides files and pillar.

use value::Map;

use crate::Result;

pub trait Uplink: Send + Sync {
    /// The master's settings for compiling states, which override the minion's own.
    fn state_settings(&self) -> Result<Map>;

    /// The SLS names, by environment, that the master adds to the top file's.
    fn master_tops(&self) -> Result<Map>;

    /// Puts an event on the master's bus.
    fn fire_event(&self, tag: &str, data: Map) -> Result<()>;
}
