//! Which keys are syndics, and who is below each. As in Salt, a file `syndics/<id>` in the cache
//! marks a syndic. Salt leaves it empty and never reads it, so ours can hold more.

use std::fs;
use std::io::ErrorKind;
use std::path::PathBuf;

use config::Config;
use proto::MinionId;
use value::msgpack::{self, Strings};
use value::{FromValue, Map, Value, map};

use crate::{Error, KeyDir, Result, write_as_folder_owner};

const VERSION: u32 = 1;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct SyndicRecord {
    /// It has told us of every minion below it. Salt's syndics tell of none.
    pub is_complete: bool,
    /// Its host has a minion with the same key, which is attached to this master too.
    pub is_minion: bool,
    /// The minions that it speaks for, each with its public key.
    pub minions: Vec<(MinionId, String)>,
}

pub struct SyndicDir(PathBuf);

impl SyndicDir {
    pub fn of(config: &Config) -> Self {
        Self(config.common.cachedir.join("syndics"))
    }

    pub fn all(&self) -> Result<Vec<(MinionId, SyndicRecord)>> {
        let entries = match fs::read_dir(&self.0) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            listed => listed.map_err(|error| Error::at(&self.0, error))?,
        };
        let ids = entries.flatten().filter_map(|it| KeyDir::id_of(it.file_name().to_str()?));
        let mut ids: Vec<_> = ids.collect();
        ids.sort();
        ids.into_iter().map(|id| self.read(&id).map(|record| (id, record))).collect()
    }

    fn read(&self, id: &MinionId) -> Result<SyndicRecord> {
        let path = self.0.join(id);
        let bytes = fs::read(&path).map_err(|error| Error::at(&path, error))?;
        decode(&bytes).map_err(|fault| Error::at(&path, fault))
    }

    pub fn save(&self, id: &MinionId, record: &SyndicRecord) -> Result<()> {
        let SyndicRecord { is_complete, is_minion, minions } = record;
        let minions: Map = minions.iter().map(|(id, key)| (id, key)).collect();
        let stored = map! {
            "version" => VERSION,
            "complete" => *is_complete,
            "minion" => *is_minion,
            "minions" => minions,
        };
        fs::create_dir_all(&self.0).map_err(|error| Error::at(&self.0, error))?;
        write_as_folder_owner(&self.0.join(id), &msgpack::encode(&stored.into()), 0o644)
    }

    pub fn remove(&self, id: &MinionId) -> Result<()> {
        let path = self.0.join(id);
        match fs::remove_file(&path) {
            Err(error) if error.kind() != ErrorKind::NotFound => Err(Error::at(&path, error)),
            _ => Ok(()),
        }
    }
}

fn decode(bytes: &[u8]) -> Result<SyndicRecord, String> {
    if bytes.is_empty() {
        return Ok(SyndicRecord::default());
    }
    let stored = msgpack::decode(bytes, Strings::Strict).map_err(|error| error.to_string())?;
    let version: u32 = field(&stored, "version")?;
    if version != VERSION {
        return Err(format!("it is in format {version}, from a later release"));
    }
    let entry = |(id, key): (Value, Value)| Some((id.to().ok()?, key.to().ok()?));
    Ok(SyndicRecord {
        is_complete: field(&stored, "complete")?,
        is_minion: field(&stored, "minion")?,
        minions: field::<Map>(&stored, "minions")?.into_iter().filter_map(entry).collect(),
    })
}

fn field<T: FromValue>(stored: &Value, name: &str) -> Result<T, String> {
    stored.get(name).unwrap_or(&Value::Null).to().map_err(|error| format!("'{name}': {error}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn salts_marker_and_format_1_are_read_and_a_later_one_named() {
        assert_eq!(decode(b""), Ok(SyndicRecord::default()));
        let stored = b"\x84\xa7version\x01\xa8complete\xc3\xa6minion\xc2\xa7minions\x81\xa1m\xa1k";
        let minions = vec![(MinionId::new("m").unwrap(), "k".into())];
        assert_eq!(
            decode(stored),
            Ok(SyndicRecord { is_complete: true, is_minion: false, minions })
        );
        assert_eq!(
            decode(b"\x81\xa7version\x02"),
            Err("it is in format 2, from a later release".into())
        );
    }
}
