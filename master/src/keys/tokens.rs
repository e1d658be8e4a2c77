//! The join tokens that are in force: one file each in `pki_dir`, which holds no secret.

use std::fs::{self, DirBuilder};
use std::io::ErrorKind;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, lchown};
use std::path::PathBuf;

use api::{Context, Result, bail};
use config::Config;
use jiff::{SignedDuration, Timestamp};
use proto::join::{JoinToken, Verifier};
use store::KeyDir;
use value::{Map, Value, json, map};

use super::identity;

const FORMAT: u32 = 1;
/// How long an expired token stays listed, so that a late minion is told what is wrong.
const KEPT_AFTER_EXPIRY: SignedDuration = SignedDuration::from_hours(24);

/// What a token allows.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Terms {
    /// Globs for minion ids.
    pub ids: Vec<String>,
    pub expires: Timestamp,
    /// `None` for any number.
    pub uses: Option<u64>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TokenRecord {
    pub verifier: Verifier,
    pub terms: Terms,
    pub used: u64,
}

impl TokenRecord {
    pub fn has_expired(&self) -> bool {
        self.terms.expires <= Timestamp::now()
    }

    pub fn is_spent(&self) -> bool {
        self.terms.uses.is_some_and(|uses| self.used >= uses)
    }

    pub fn covers(&self, id: &str) -> bool {
        self.terms.ids.iter().any(|glob| pattern::glob::matches(glob, id))
    }

    fn to_map(&self) -> Map {
        map! {
            "version" => FORMAT,
            "verifier" => self.verifier.text(),
            "ids" => &self.terms.ids[..],
            "expires" => self.terms.expires.to_string(),
            "uses" => self.terms.uses,
            "used" => self.used,
        }
    }

    fn parse(text: &str) -> Result<Self> {
        let stored = json::load(text)?;
        let field =
            |name: &str| stored.get(name).cloned().context(|| format!("it has no '{name}'"));
        if field("version")? != Value::from(FORMAT) {
            bail!("its format is not version {FORMAT}, so a later release wrote it");
        }
        let terms = Terms {
            ids: field("ids")?.to()?,
            expires: field("expires")?.to::<String>()?.parse()?,
            uses: field("uses")?.to()?,
        };
        let verifier = Verifier::parse(&field("verifier")?.to::<String>()?)?;
        Ok(Self { verifier, terms, used: field("used")?.to()? })
    }
}

/// It works on the folder, whether or not the daemon is running. Whoever writes holds the lock on
/// the keys, so a use is never counted twice and a revoked token is never written back.
pub struct JoinTokens<'a> {
    config: &'a Config,
    folder: PathBuf,
}

impl<'a> JoinTokens<'a> {
    pub(crate) const FOLDER: &'static str = "join_tokens";

    pub fn new(config: &'a Config) -> Self {
        Self { config, folder: config.common.pki_dir.join(Self::FOLDER) }
    }

    pub fn create(&self, terms: Terms) -> Result<JoinToken> {
        let token = JoinToken::generate(&identity::existing_public_key(self.config)?);
        let _alone = KeyDir::new(&self.config.common.pki_dir).lock()?;
        self.make_folder().context(|| self.folder.display())?;
        self.drop_long_expired()?;
        self.save(&TokenRecord { verifier: token.verifier(), terms, used: 0 })?;
        Ok(token)
    }

    /// The first to expire comes first. A file that cannot be read is reported, and allows nothing.
    pub fn list(&self) -> Result<Vec<TokenRecord>> {
        let entries = match fs::read_dir(&self.folder) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries.context(|| self.folder.display())?,
        };
        let mut records = Vec::new();
        for entry in entries {
            match self.find(&entry?.file_name().to_string_lossy()) {
                Ok(found) => records.extend(found),
                Err(error) => tracing::error!("{error}"),
            }
        }
        records.sort_by_key(|record| record.terms.expires);
        Ok(records)
    }

    /// Returns whether there was such a token. The keys that it let in stay.
    pub fn revoke(&self, id: &str) -> Result<bool> {
        let _alone = KeyDir::new(&self.config.common.pki_dir).lock()?;
        self.remove(id)
    }

    pub(super) fn find(&self, id: &str) -> Result<Option<TokenRecord>> {
        let Some(path) = self.path(id) else { return Ok(None) };
        let place = || format!("Cannot read the join token {}", path.display());
        match fs::read_to_string(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            text => TokenRecord::parse(&text.context(place)?).context(place).map(Some),
        }
    }

    pub(super) fn save(&self, record: &TokenRecord) -> Result<()> {
        let text = json::dump(&record.to_map().into());
        let path = self.folder.join(record.verifier.id());
        Ok(store::write_as_folder_owner(&path, text.as_bytes(), 0o600)?)
    }

    fn remove(&self, id: &str) -> Result<bool> {
        let Some(path) = self.path(id) else { return Ok(false) };
        match fs::remove_file(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
            removed => removed.context(|| path.display()).map(|()| true),
        }
    }

    fn path(&self, id: &str) -> Option<PathBuf> {
        Verifier::is_id(id).then(|| self.folder.join(id))
    }

    /// A master that does not run as root has to count uses in it.
    fn make_folder(&self) -> std::io::Result<()> {
        DirBuilder::new().recursive(true).mode(0o700).create(&self.folder)?;
        if !sys::account::is_root() {
            return Ok(());
        }
        let owner = self.config.common.pki_dir.metadata()?;
        lchown(&self.folder, Some(owner.uid()), Some(owner.gid()))
    }

    fn drop_long_expired(&self) -> Result<()> {
        let now = Timestamp::now();
        let is_old = |it: &&TokenRecord| now.duration_since(it.terms.expires) > KEPT_AFTER_EXPIRY;
        self.list()?
            .iter()
            .filter(is_old)
            .try_for_each(|it| self.remove(&it.verifier.id()).map(drop))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FIRST_FORMAT: &str = r#"{"version": 1, "verifier": "11qYAYKxCrfVS_7TyWQHOg7hcvPapiMlrwIaaPcHURo",
        "ids": ["ci-*", "web?"], "expires": "2026-01-01T00:00:00Z", "uses": 2, "used": 1}"#;

    #[test]
    fn the_first_format_opens_and_a_later_one_is_refused() {
        let record = TokenRecord::parse(FIRST_FORMAT).unwrap();
        assert_eq!(Value::from(record.to_map()), json::load(FIRST_FORMAT).unwrap());
        assert_eq!(["ci-1", "web1", "web10"].map(|id| record.covers(id)), [true, true, false]);
        assert!(record.has_expired() && !record.is_spent());
        let later = TokenRecord::parse(&FIRST_FORMAT.replace("\"version\": 1", "\"version\": 2"));
        assert!(later.unwrap_err().to_string().contains("a later release"));
    }
}
