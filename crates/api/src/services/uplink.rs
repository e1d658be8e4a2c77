//! What a job on a minion asks of its master, besides files and pillar.

use std::sync::Arc;
use std::time::Duration;

use value::{Map, Value};

use crate::Result;

pub trait Uplink: Send + Sync {
    /// The master's settings for compiling states, which override the minion's own.
    fn state_settings(&self) -> Result<Map>;

    /// The SLS names, by environment, that the master adds to the top file's.
    fn master_tops(&self) -> Result<Map>;

    /// Puts an event on the master's bus.
    fn fire_event(&self, tag: &str, data: Map) -> Result<()> {
        self.send_event(tag, data.into(), Map::new())
    }

    /// The same, for data of any type, and with `beside` as further fields of the event.
    fn send_event(&self, tag: &str, data: Value, beside: Map) -> Result<()>;

    fn change_mine(&self, change: MineChange) -> Result<()>;

    /// The entries of matching minions under `fun`, which is a name or a list of them.
    fn read_mine(&self, tgt: &Value, tgt_type: &str, fun: &Value) -> Result<Map>;

    /// Runs a job on other minions and gives `{minion: {ret: …}}` for those that answer in time.
    /// `None` means that the master refused, or that nobody matched.
    fn publish(&self, job: &PeerJob<'_>) -> Result<Option<Map>>;

    /// Has the master run a runner, and gives its result.
    fn run_runner(&self, fun: &str, arg: Vec<Value>, timeout: Duration) -> Result<Value>;

    /// Uploads the part of a file that starts at `offset`, and tells whether the master took it.
    fn push(&self, path: &[String], offset: u64, size: u64, data: &[u8]) -> Result<bool>;

    /// Has the master read a secret from Vault. `None` if there is none.
    fn read_secret(&self, _path: &str) -> Result<Option<Map>> {
        crate::bail!("There is no Vault: neither the setting 'vault' nor a master that reads it")
    }

    /// Asks the master to delete this minion's key, and tells whether it did.
    fn revoke_key(&self, keep_cached_data: bool) -> Result<bool>;

    /// Says or asks something about the `remote` requisites of the job `jid`. It tries once.
    fn rendezvous(&self, jid: &str, message: Map, wait: Duration) -> Result<Value>;

    /// The same master over a connection of its own, so that a slow request holds up no other.
    fn another_line(&self) -> Arc<dyn Uplink>;
}

/// A change to this minion's own entries.
pub enum MineChange {
    Update(Map),
    Replace(Map),
    Delete(String),
    Flush,
}

pub struct PeerJob<'a> {
    pub tgt: &'a Value,
    pub tgt_type: &'a str,
    pub fun: &'a str,
    pub arg: Vec<Value>,
    pub returner: &'a str,
    pub timeout: Duration,
}
