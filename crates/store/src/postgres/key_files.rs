//! The files of `pki_dir` that masters share. Each write gets the next version, and a deleted file
//! keeps its row, so that a master with an old copy does not bring it back.

use super::{News, Postgres};
use crate::Result;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct KeyFile {
    /// Its folder and name.
    pub path: String,
    /// `None` once it has been deleted.
    pub contents: Option<Vec<u8>>,
}

pub struct KeyFiles {
    /// Differs in a database that was made afresh.
    pub identity: String,
    /// Of the latest write.
    pub version: i64,
    pub changed: Vec<KeyFile>,
}

impl Postgres {
    pub fn key_files(&self, after: i64) -> Result<KeyFiles> {
        self.read(|db| {
            let identity = db.value("SELECT identity FROM format", &[])?;
            let version = db.value("SELECT coalesce(max(version), 0) FROM key_files", &[])?;
            let sql = "SELECT path, contents FROM key_files WHERE version > $1 AND version <= $2
                       ORDER BY version";
            let changed = db.select(sql, &[&after, &version], |row| {
                Ok(KeyFile { path: row.try_get(0)?, contents: row.try_get(1)? })
            })?;
            Ok(KeyFiles { identity, version, changed })
        })
    }

    /// Writes the files, unless any of them has changed since the version `known`.
    pub fn put_key_files(&self, files: &[KeyFile], known: i64) -> Result<bool> {
        let paths: Vec<_> = files.iter().map(|file| &file.path).collect();
        let contents: Vec<_> = files.iter().map(|file| &file.contents).collect();
        self.write(|db| {
            let sql = "SELECT EXISTS (SELECT FROM key_files WHERE path = ANY($1) AND version > $2)";
            if db.value(sql, &[&paths, &known])? {
                return Ok(false);
            }
            let sql = "INSERT INTO key_files SELECT * FROM unnest($1::text[], $2::bytea[])
                       ON CONFLICT (path)
                       DO UPDATE SET contents = excluded.contents, version = excluded.version";
            db.run(sql, &[&paths, &contents])?;
            News::Keys.spread(db).map(|()| true)
        })
    }
}
