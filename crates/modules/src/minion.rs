//! `minion.list`: the keys of a master on this host.

use std::path::Path;

use api::{Module, Probe, Result, function};
use value::Map;

pub const MODULE: Module = Module::new("minion", &[LIST]);

/// Returns the ids that a master on this host has accepted, holds, has rejected and has denied.
#[function("minion.list")]
fn list(cx: &Probe) -> Result<Map> {
    let own = cx.config().opts().get("pki_dir").map(|dir| dir.to_string()).unwrap_or_default();
    let masters = own.replace("minion", "master");
    let ids = |folder: &str| {
        let entries = Path::new(&masters).join(folder).read_dir().into_iter().flatten().flatten();
        let names = entries
            .filter(|entry| entry.path().is_file())
            .filter_map(|entry| entry.file_name().into_string().ok());
        let mut ids: Vec<_> = names.filter(|name| !name.starts_with('.')).collect();
        ids.sort_by_key(|id| id.to_lowercase());
        ids
    };
    Ok(["minions", "minions_pre", "minions_rejected", "minions_denied"]
        .into_iter()
        .map(|folder| (folder, ids(folder)))
        .collect())
}
