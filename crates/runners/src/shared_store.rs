//! `store.*`: the PostgreSQL database that several masters share.

use std::path::PathBuf;
use std::sync::Arc;

use api::{Context, Ctx, Module, Probe, Result, function};
use store::Postgres;
use value::{Map, map};

use crate::minions::store;

pub const MODULE: Module = Module::new("store", &[IMPORT, MASTERS]);

fn database(cx: &Probe) -> Result<Arc<Postgres>> {
    store(cx)?.shared().context(|| "This needs a PostgreSQL database in the setting store_url")
}

/// Copies a SQLite store into the database of `store_url`, and counts what was new there.
///
/// Without `path` it is this master's own. The file stays, and a second run adds nothing twice.
#[function("store.import")]
fn import(cx: &Ctx, path: Option<PathBuf>) -> Result<Map> {
    let count = database(cx)?.import(&path.unwrap_or_else(|| store::sqlite_file(cx.config())))?;
    Ok(map! {
        "jobs" => count.jobs,
        "returns" => count.returns,
        "minion_data" => count.minion_data,
        "mine" => count.mine,
        "tokens" => count.tokens,
    })
}

/// Lists the running masters that share the store, each with the minions that are connected to it.
#[function("store.masters", open)]
fn masters(cx: &Probe) -> Result<Map> {
    let (database, mut masters) = (database(cx)?, Map::new());
    // Of a master that has just restarted, the newer entry comes last.
    for master in database.colleagues()?.into_iter().filter(|master| !master.has_gone()) {
        let minions = database.minions_of(master.instance)?;
        masters.insert(master.name, minions.keys().cloned().collect::<Vec<_>>());
    }
    Ok(masters)
}
