//! What the key folders and the database last had in common. It is kept beside the folders, so that
//! a `pki_dir` that is wiped or restored takes it along and deletes nobody's keys.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use api::{Context, Result, bail};
use digest::HashType;
use store::postgres::KeyFiles;
use value::{Map, Value, json, map};

const FILE: &str = ".shared-keys.json";
const FORMAT: u32 = 1;

#[derive(Default)]
pub struct Agreed {
    file: PathBuf,
    /// As in [`KeyFiles`].
    identity: String,
    version: i64,
    fingerprints: BTreeMap<String, String>,
    is_unsaved: bool,
}

pub fn fingerprint(contents: &Option<Vec<u8>>) -> Option<String> {
    contents.as_ref().map(|bytes| HashType::Sha256.hex(bytes)[..32].into())
}

impl Agreed {
    pub fn load(pki_dir: &Path) -> Result<Self> {
        let file = pki_dir.join(FILE);
        let place = || format!("Cannot read {}", file.display());
        let agreed = match std::fs::read_to_string(&file) {
            Err(error) if error.kind() == ErrorKind::NotFound => Self::default(),
            text => Self::parse(&text.context(place)?).context(place)?,
        };
        Ok(Self { file, ..agreed })
    }

    fn parse(text: &str) -> Result<Self> {
        let stored = json::load(text)?;
        let field = |name: &str| Value::from(stored.get(name));
        if field("format") != Value::from(FORMAT) {
            bail!("its format is not version {FORMAT}, so a later release wrote it");
        }
        let files = field("files").to::<Map>()?.into_iter();
        Ok(Self {
            identity: field("database").to()?,
            version: field("version").to()?,
            fingerprints: files.map(|(path, it)| (path.to_string(), it.to_string())).collect(),
            ..Self::default()
        })
    }

    pub fn save(&mut self) -> Result<()> {
        if self.is_unsaved {
            let stored = map! {
                "format" => FORMAT,
                "database" => &self.identity,
                "version" => self.version,
                "files" => self.fingerprints.iter().collect::<Map>(),
            };
            store::write_as_folder_owner(&self.file, json::dump(&stored.into()).as_bytes(), 0o600)?;
            self.is_unsaved = false;
        }
        Ok(())
    }

    pub fn version(&self) -> i64 {
        self.version
    }

    /// It does not for another database, or for an older state of this one.
    pub fn holds_for(&self, there: &KeyFiles) -> bool {
        self.identity == there.identity && self.version <= there.version
    }

    pub fn forget(&mut self) {
        *self = Self { file: self.file.clone(), is_unsaved: true, ..Self::default() };
    }

    pub fn reach(&mut self, identity: String, version: i64) {
        self.is_unsaved |= version != self.version;
        (self.identity, self.version) = (identity, version);
    }

    pub fn paths(&self) -> impl Iterator<Item = String> {
        self.fingerprints.keys().cloned()
    }

    pub fn get(&self, path: &str) -> Option<&str> {
        self.fingerprints.get(path).map(String::as_str)
    }

    pub fn set(&mut self, path: &str, fingerprint: Option<String>) {
        self.is_unsaved = true;
        match fingerprint {
            Some(fingerprint) => self.fingerprints.insert(path.into(), fingerprint),
            None => self.fingerprints.remove(path),
        };
    }
}
