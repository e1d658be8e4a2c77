//! What any database behind the master must do.

use std::path::PathBuf;
use std::sync::Arc;

use config::Config;
use value::Map;

use crate::{
    Bank, Change, Deliveries, Delivery, Job, MineEntry, Packed, Postgres, Result, Return, Sqlite,
    Token,
};

const FILE: &str = "store.sqlite3";

/// Every call blocks.
pub trait Store: Send + Sync {
    /// Makes all the changes or none, and tells for each whether it changed anything.
    fn apply(&self, changes: &[Change]) -> Result<Vec<bool>>;

    fn job(&self, jid: &str) -> Result<Option<Job>>;

    /// Every job that is kept, in the order of their ids.
    fn jobs(&self) -> Result<Vec<Job>>;

    /// A job's returns, in the order in which they came.
    fn returns(&self, jid: &str) -> Result<Vec<Return>>;

    /// One minion's return, as in [`Return::data`].
    fn return_of(&self, jid: &str, minion: &str) -> Result<Option<Map>>;

    /// The job id and the details of the publication with this number.
    fn publication(&self, number: i64) -> Result<Option<(String, Map)>>;

    /// The same for the one that was made for this request.
    fn publication_for(&self, request: &str) -> Result<Option<(String, Map)>>;

    fn deliveries(&self, which: Deliveries<'_>) -> Result<Vec<Delivery>>;

    /// When each minion's return to a job was kept.
    fn arrivals(&self, jid: &str) -> Result<Vec<(String, std::time::SystemTime)>>;

    fn minion_data(&self, minion: &str, bank: Bank) -> Result<Option<Packed>>;

    /// One bank's data for every minion that has any, by id.
    fn all_minion_data(&self, bank: Bank) -> Result<Vec<(String, Packed)>>;

    /// Rises whenever minion data is forgotten, which tells the daemon that its copy is stale.
    fn minion_data_epoch(&self) -> Result<u64>;

    /// Every minion's entry under one name, by id.
    fn mine(&self, function: &str) -> Result<Vec<MineEntry>>;

    /// All of one minion's entries, by name.
    fn mine_of(&self, minion: &str) -> Result<Vec<MineEntry>>;

    /// `None` too for a token that has expired.
    fn token(&self, secret: &str) -> Result<Option<Token>>;

    /// The database, if other masters can use it too.
    fn shared(self: Arc<Self>) -> Option<Arc<Postgres>> {
        None
    }
}

/// Opens the store of the master that `config` describes, making it if need be.
pub fn open(config: &Config) -> Result<Arc<dyn Store>> {
    Ok(match &config.master.store_url {
        Some(url) => Arc::new(Postgres::open(url)?),
        None => Arc::new(Sqlite::open(&sqlite_file(config))?),
    })
}

/// Where the store is without `store_url`.
pub fn sqlite_file(config: &Config) -> PathBuf {
    config.common.cachedir.join(FILE)
}

/// For a program that may be running beside Salt's master, which has no store.
pub fn open_if_there(config: &Config) -> Result<Option<Arc<dyn Store>>> {
    let is_there = config.master.store_url.is_some() || sqlite_file(config).exists();
    is_there.then(|| open(config)).transpose()
}
