//! Merges the key folders with the database's copy, file by file.
//!
//! The folders stay the truth for this host, so `salt-key`, `cp` and `rm` work as ever, even while
//! the daemon or the database is down. What the two last agreed on tells which has changed since.

mod agreed;
mod folders;

use std::collections::BTreeSet;
use std::path::Path;

use api::Result;
use store::postgres::KeyFile;
use store::{KeyDir, Postgres};

use self::agreed::{Agreed, fingerprint};
use self::folders::Folders;
use crate::native::marks;

pub struct KeyMirror {
    keys: KeyDir,
    folders: Folders,
    agreed: Agreed,
    /// The paths that may differ from what was agreed.
    suspects: BTreeSet<String>,
    /// The ids whose native marks have come from another master.
    pub newly_marked: Vec<String>,
}

/// What to do about a file that the database reports as changed.
#[derive(Debug, PartialEq, Eq)]
enum Merge {
    Keep,
    Take,
    /// Both have changed, and this master's change is lost.
    Yield,
}

/// Each argument is a fingerprint, or `None` for no file. A deletion beats any other change, and
/// otherwise the first to reach the database stays. A master that `is_new` has agreed on nothing,
/// and must not bring back what the others have deleted.
fn merge(here: Option<&str>, agreed: Option<&str>, there: Option<&str>, is_new: bool) -> Merge {
    match here {
        _ if here == there => Merge::Keep,
        _ if here == agreed => Merge::Take,
        Some(_) if there != agreed || (is_new && agreed.is_none()) => Merge::Yield,
        _ => Merge::Keep,
    }
}

impl KeyMirror {
    pub fn open(pki_dir: &Path) -> Result<Self> {
        Ok(Self {
            keys: KeyDir::new(pki_dir),
            folders: Folders::watch(pki_dir),
            agreed: Agreed::load(pki_dir)?,
            suspects: BTreeSet::new(),
            newly_marked: Vec::new(),
        })
    }

    /// It does not block.
    pub fn has_local_changes(&mut self) -> bool {
        self.folders.collect(&mut self.suspects);
        !self.suspects.is_empty()
    }

    /// It blocks.
    pub fn exchange(&mut self, database: &Postgres) -> Result<()> {
        self.pull(database)?;
        self.folders.collect(&mut self.suspects);
        if let Some(all) = self.folders.survey_if_due()? {
            self.suspects.extend(all.into_iter().chain(self.agreed.paths()));
        }
        let pushed = self.push(database);
        self.agreed.save().and(pushed)
    }

    fn pull(&mut self, database: &Postgres) -> Result<()> {
        let mut there = database.key_files(self.agreed.version())?;
        if !self.agreed.holds_for(&there) {
            self.agreed.forget();
            self.folders.want_survey();
            there = database.key_files(0)?;
        }
        // For all at once, or a sign-in could find a key that is moving in neither folder.
        let _alone = (!there.changed.is_empty()).then(|| self.keys.lock()).transpose()?;
        there.changed.iter().try_for_each(|file| self.take(file))?;
        self.agreed.reach(there.identity, there.version);
        Ok(())
    }

    fn take(&mut self, KeyFile { path, contents }: &KeyFile) -> Result<()> {
        // A later release may share more.
        let Some((folder, id)) = folders::split(path) else { return Ok(()) };
        let (here, there) = (fingerprint(&self.folders.read(path)?), fingerprint(contents));
        let is_new = self.agreed.version() == 0;
        let choice = merge(here.as_deref(), self.agreed.get(path), there.as_deref(), is_new);
        if choice == Merge::Yield {
            let change = if contents.is_some() { "replaced" } else { "deleted" };
            tracing::warn!("The key file {path} is {change}, as it has been on another master");
        }
        if choice != Merge::Keep {
            self.folders.write(path, contents.as_deref())?;
            self.newly_marked.extend((folder == marks::FOLDER).then(|| id.into()));
        }
        self.agreed.set(path, there);
        self.suspects.insert(path.clone());
        Ok(())
    }

    /// If another master has changed one of the files meanwhile, all wait for the next exchange.
    fn push(&mut self, database: &Postgres) -> Result<()> {
        let mut files = Vec::new();
        let alone = (!self.suspects.is_empty()).then(|| self.keys.lock()).transpose()?;
        // Now no key is half-way from one folder to another.
        self.folders.collect(&mut self.suspects);
        for path in &self.suspects {
            match self.folders.read(path) {
                Ok(contents) if fingerprint(&contents).as_deref() == self.agreed.get(path) => {}
                Ok(contents) => files.push(KeyFile { path: path.clone(), contents }),
                // It must not hold up the deletion of another. The next survey tries it again.
                Err(error) => tracing::error!("A key file is not shared: {error}"),
            }
        }
        drop(alone);
        if files.is_empty() || database.put_key_files(&files, self.agreed.version())? {
            files.iter().for_each(|file| self.agreed.set(&file.path, fingerprint(&file.contents)));
            self.suspects.clear();
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_deletion_wins_and_otherwise_the_database() {
        let (old, mine, theirs) = (Some("old"), Some("mine"), Some("theirs"));
        for (here, agreed, there, is_new, expected) in [
            (old, old, theirs, false, Merge::Take),
            (old, old, None, false, Merge::Take),
            (None, None, theirs, true, Merge::Take),
            (mine, old, old, false, Merge::Keep),
            (None, old, theirs, false, Merge::Keep),
            (mine, old, None, false, Merge::Yield),
            (mine, None, theirs, false, Merge::Yield),
            // A new key under an id whose deletion we have passed on ourselves.
            (mine, None, None, false, Merge::Keep),
            // An old copy of the folders on a master that joins.
            (old, None, None, true, Merge::Yield),
        ] {
            assert_eq!(
                merge(here, agreed, there, is_new),
                expected,
                "{here:?} {agreed:?} {there:?}"
            );
        }
    }
}
