//! Reads what Salt's master has cached about minions. They send it again only when they refresh,
//! so without it grain and pillar targets would find nobody after a takeover.

use std::fs;
use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

use api::Result;
use config::Config;
use proto::MinionId;
use store::{Bank, Change, KeyDir, Packed, Store};
use value::Map;

/// Its time is that of the last import. Newer files are from a Salt that has run since.
const MARKER: &str = ".salt-cache-imported";

pub fn import_minion_data(config: &Config, keys: &KeyDir, store: &dyn Store) -> Result<()> {
    let cachedir = &config.common.cachedir;
    let marker = cachedir.join(MARKER);
    let cache = SaltCache { cachedir, since: modified(&marker).unwrap_or(UNIX_EPOCH) };
    if !["grains", "minions"].iter().any(|folder| cachedir.join(folder).is_dir()) {
        return Ok(());
    }
    for ids in keys.accepted()?.chunks(256) {
        store.apply(&ids.iter().flat_map(|id| cache.changes(id)).collect::<Vec<_>>())?;
    }
    Ok(store::write_as_folder_owner(&marker, b"", 0o600)?)
}

struct SaltCache<'a> {
    cachedir: &'a Path,
    since: SystemTime,
}

impl SaltCache<'_> {
    /// Salt 3008 has a folder for each kind of data, and 3006 one for each minion.
    fn changes(&self, id: &MinionId) -> Vec<Change> {
        let both = self.read(&format!("minions/{id}/data.p")).unwrap_or_default();
        let bank = |bank, name: &str| {
            let data =
                self.read(&format!("{name}/{id}.p")).or_else(|| both.get(name)?.to().ok())?;
            Some(Change::SaveMinionData { minion: id.to_string(), bank, data: Packed::new(&data) })
        };
        let mine = [format!("mine/{id}.p"), format!("minions/{id}/mine.p")];
        let mine = mine.iter().find_map(|name| self.read(name));
        let mine =
            mine.map(|entries| Change::SaveMine { minion: id.to_string(), entries, replace: true });
        [bank(Bank::Grains, "grains"), bank(Bank::Pillar, "pillar"), mine]
            .into_iter()
            .flatten()
            .collect()
    }

    fn read(&self, name: &str) -> Option<Map> {
        let path = self.cachedir.join(name);
        modified(&path).filter(|time| *time > self.since)?;
        let read = || Result::<Map>::Ok(proto::message::unpack(&fs::read(&path)?)?.to()?);
        read().inspect_err(|error| tracing::warn!("{} is ignored: {error}", path.display())).ok()
    }
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().and_then(|status| status.modified()).ok()
}
