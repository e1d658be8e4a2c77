//! Copies a SQLite store in. What is here already stays, so it can be repeated, and the stores of
//! several masters can be joined.

use std::path::Path;

use rusqlite::Row;

use super::session::{Outcome, Session};
use super::write::{save_job, save_return};
use super::{Message, Postgres, deliveries};
use crate::columns::{digest, time};
use crate::{Deliveries, Error, Result, Sqlite, Store};

/// How many rows share a transaction, for which the masters' writes wait.
const PORTION: usize = 64;

/// How many of each were new.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
pub struct Imported {
    pub jobs: u64,
    pub returns: u64,
    pub minion_data: u64,
    pub mine: u64,
    pub tokens: u64,
}

/// A row of three columns, of which the last is a blob.
type Triple<A, B> = (A, B, Vec<u8>);

fn whole<T>(row: &Row<'_>) -> rusqlite::Result<T>
where
    T: for<'a> TryFrom<&'a Row<'a>, Error = rusqlite::Error>,
{
    row.try_into()
}

impl Postgres {
    pub fn import(&self, file: &Path) -> Result<Imported> {
        // Opening would make an empty one.
        file.metadata().map_err(|error| Error::at(file, error))?;
        let old = Sqlite::open(file)?;
        let mut count = Imported::default();
        // In the order of their publication, which is that in which kept jobs are handed over.
        let jobs = old.select("SELECT jid, saved FROM jobs ORDER BY rowid", [], whole)?;
        count.jobs = self.copy(&jobs, |db, (jid, saved): &(String, i64)| {
            let is_new = copy_job(db, &old, jid, *saved)?;
            count.returns += copy_returns(db, &old, jid)?;
            Ok(is_new)
        })?;
        count.minion_data = self.copy_minion_data(&old)?;
        count.mine = self.copy_mine(&old)?;
        let tokens = old.select("SELECT digest, expires, record FROM tokens", [], whole)?;
        count.tokens =
            self.copy(&tokens, |db, (digest, expires, record): &Triple<String, i64>| {
                let sql = "INSERT INTO tokens VALUES ($1, $2, $3) ON CONFLICT DO NOTHING";
                db.run(sql, &[digest, expires, record])
            })?;
        Ok(count)
    }

    fn copy<T>(
        &self,
        rows: &[T],
        mut copy: impl FnMut(&mut Session, &T) -> Outcome<bool>,
    ) -> Result<u64> {
        let mut copy_all = |db: &mut Session, rows: &[T]| -> Outcome<u64> {
            rows.iter().map(|row| copy(db, row).map(u64::from)).sum()
        };
        rows.chunks(PORTION).map(|rows| self.write(|db| copy_all(db, rows))).sum()
    }

    fn copy_minion_data(&self, old: &Sqlite) -> Result<u64> {
        let rows = old.select("SELECT bank, minion, data FROM minion_data", [], whole)?;
        self.copy(&rows, |db, (bank, minion, data): &Triple<String, String>| {
            let sql = "INSERT INTO minion_data VALUES ($1, $2, $3) ON CONFLICT DO NOTHING";
            let is_new = db.run(sql, &[bank, minion, data])?;
            is_new.then(|| self.post(db, &Message::Refreshed(minion.clone()))).transpose()?;
            Ok(is_new)
        })
    }

    fn copy_mine(&self, old: &Sqlite) -> Result<u64> {
        let rows = old.select("SELECT minion, function, data FROM mine", [], whole)?;
        self.copy(&rows, |db, (minion, function, data): &Triple<String, String>| {
            let sql = "INSERT INTO mine VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING";
            db.run(sql, &[minion, &digest(function), &function.as_bytes(), data])
        })
    }
}

fn copy_job(db: &mut Session, old: &Sqlite, jid: &str, saved: i64) -> Outcome<bool> {
    let Some(job) = old.job(jid)? else { return Ok(false) };
    if !save_job(db, &job, time(saved))? {
        return Ok(false);
    }
    let all = old.deliveries(Deliveries::OfJob(jid))?;
    let sql = "SELECT number, request, details FROM publications WHERE jid = ? ORDER BY number";
    for (number, request, details) in
        old.select::<Triple<i64, Option<String>>>(sql, [jid], whole)?
    {
        let own: Vec<_> = all.iter().filter(|it| it.publication == number).cloned().collect();
        deliveries::save(db, jid, request.as_deref().map(digest).as_deref(), &details, &own)?;
    }
    Ok(true)
}

fn copy_returns(db: &mut Session, old: &Sqlite, jid: &str) -> Outcome<u64> {
    let sql = "SELECT minion, saved, data FROM returns WHERE jid = ? ORDER BY rowid";
    let returns = old.select::<Triple<String, i64>>(sql, [jid], whole)?;
    let copy =
        |(minion, saved, data): &Triple<String, i64>| save_return(db, jid, minion, *saved, data);
    returns.iter().map(copy).map(|is_new| is_new.map(u64::from)).sum()
}
