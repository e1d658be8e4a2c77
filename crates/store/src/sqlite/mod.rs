//! The store as one SQLite file.

mod columns;
mod deliveries;
pub(crate) mod schema;
mod write;

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;
use rusqlite::{Connection, Params, Row, TransactionBehavior};
use value::{Map, Value};

use self::columns::{Unpacked, bank_name, digest, micros, time};
use crate::owned::create_private;
use crate::{
    Bank, Change, Deliveries, Delivery, Error, Job, MineEntry, Packed, Result, Return, Store, Token,
};

/// How long a write waits for another process's.
const PATIENCE: Duration = Duration::from_secs(30);

const SELECT_JOBS: &str = "SELECT jid, load, minions,
    (SELECT max(saved) FROM returns WHERE returns.jid = jobs.jid) FROM jobs";

/// Two connections, so that in WAL mode a read never waits for a write.
pub struct Sqlite {
    path: PathBuf,
    reader: Mutex<Connection>,
    writer: Mutex<Connection>,
}

impl Sqlite {
    pub fn open(path: &Path) -> Result<Self> {
        // It holds pillar. SQLite gives its journal files the same mode and owner.
        create_private(path).map_err(|error| Error::at(path, error))?;
        let failed = |error| Error::at(path, error);
        let mut writer = connect(path).map_err(failed)?;
        match schema::version(&writer).map_err(failed)? {
            schema::LATEST => {}
            found if found > schema::LATEST => {
                return Err(Error::Newer { path: path.into(), found, known: schema::LATEST });
            }
            _ => {
                writer.pragma_update(None, "journal_mode", "WAL").map_err(failed)?;
                schema::migrate(&mut writer).map_err(failed)?;
            }
        }
        let reader = connect(path).map_err(failed)?;
        Ok(Self { path: path.into(), reader: reader.into(), writer: writer.into() })
    }

    pub(crate) fn select<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: fn(&Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        let db = self.reader.lock();
        let rows = db.prepare_cached(sql).and_then(|mut it| it.query_map(params, read)?.collect());
        rows.map_err(|error| Error::at(&self.path, error))
    }
}

fn connect(path: &Path) -> rusqlite::Result<Connection> {
    let db = Connection::open(path)?;
    db.busy_timeout(PATIENCE)?;
    // With `NORMAL` a commit outlives a crash of the master. A power cut may lose the last few,
    // but never damages the file.
    db.execute_batch(
        "PRAGMA foreign_keys = ON; PRAGMA synchronous = NORMAL;
         PRAGMA journal_size_limit = 67108864",
    )?;
    Ok(db)
}

fn read_job(row: &Row<'_>) -> rusqlite::Result<Job> {
    let (jid, Unpacked(load), Unpacked(minions), ended) = row.try_into()?;
    Ok(Job { jid, load, minions, ended: Option::map(ended, time) })
}

fn read_minion_data(row: &Row<'_>) -> rusqlite::Result<(String, Packed)> {
    Ok((row.get(0)?, Packed(row.get_ref(1)?.as_blob()?.into())))
}

fn read_mine_entry(row: &Row<'_>) -> rusqlite::Result<MineEntry> {
    let (minion, function, Unpacked::<Value>(stored)) = row.try_into()?;
    Ok(MineEntry::from_stored(minion, function, stored))
}

impl Store for Sqlite {
    fn apply(&self, changes: &[Change]) -> Result<Vec<bool>> {
        let apply_all = |db: &mut Connection| -> rusqlite::Result<Vec<bool>> {
            let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let now = SystemTime::now();
            let outcomes = changes.iter().map(|change| write::apply(&transaction, change, now));
            let outcomes = outcomes.collect::<rusqlite::Result<_>>()?;
            transaction.commit().map(|()| outcomes)
        };
        apply_all(&mut self.writer.lock()).map_err(|error| Error::at(&self.path, error))
    }

    fn job(&self, jid: &str) -> Result<Option<Job>> {
        Ok(self.select(&format!("{SELECT_JOBS} WHERE jid = ?"), [jid], read_job)?.pop())
    }

    fn jobs(&self) -> Result<Vec<Job>> {
        self.select(&format!("{SELECT_JOBS} ORDER BY jid"), [], read_job)
    }

    fn returns(&self, jid: &str) -> Result<Vec<Return>> {
        self.select("SELECT minion, data FROM returns WHERE jid = ? ORDER BY rowid", [jid], |row| {
            let (minion, Unpacked(data)) = row.try_into()?;
            Ok(Return { minion, data })
        })
    }

    fn return_of(&self, jid: &str, minion: &str) -> Result<Option<Map>> {
        let sql = "SELECT data FROM returns WHERE jid = ? AND minion = ?";
        Ok(self.select(sql, [jid, minion], |row| row.get(0).map(|Unpacked(data)| data))?.pop())
    }

    fn publication(&self, number: i64) -> Result<Option<(String, Map)>> {
        let sql = "SELECT jid, details FROM publications WHERE number = ?";
        Ok(self.select(sql, [number], deliveries::read_publication)?.pop())
    }

    fn publication_for(&self, request: &str) -> Result<Option<(String, Map)>> {
        let sql = "SELECT jid, details FROM publications WHERE request = ?";
        Ok(self.select(sql, [request], deliveries::read_publication)?.pop())
    }

    fn deliveries(&self, which: Deliveries<'_>) -> Result<Vec<Delivery>> {
        deliveries::select(self, which)
    }

    fn arrivals(&self, jid: &str) -> Result<Vec<(String, SystemTime)>> {
        let sql = "SELECT minion, saved FROM returns WHERE jid = ?";
        self.select(sql, [jid], |row| Ok((row.get(0)?, time(row.get(1)?))))
    }

    fn minion_data(&self, minion: &str, bank: Bank) -> Result<Option<Packed>> {
        let sql = "SELECT minion, data FROM minion_data WHERE bank = ? AND minion = ?";
        Ok(self.select(sql, [bank_name(bank), minion], read_minion_data)?.pop().map(|row| row.1))
    }

    fn all_minion_data(&self, bank: Bank) -> Result<Vec<(String, Packed)>> {
        let sql = "SELECT minion, data FROM minion_data WHERE bank = ? ORDER BY minion";
        self.select(sql, [bank_name(bank)], read_minion_data)
    }

    fn minion_data_epoch(&self) -> Result<u64> {
        let rows = self.select("SELECT minion_data_epoch FROM counters", [], |row| row.get(0))?;
        Ok(rows.into_iter().next().map_or(0, i64::unsigned_abs))
    }

    fn mine(&self, function: &str) -> Result<Vec<MineEntry>> {
        let sql = "SELECT minion, function, data FROM mine WHERE function = ? ORDER BY minion";
        self.select(sql, [function], read_mine_entry)
    }

    fn mine_of(&self, minion: &str) -> Result<Vec<MineEntry>> {
        let sql = "SELECT minion, function, data FROM mine WHERE minion = ? ORDER BY function";
        self.select(sql, [minion], read_mine_entry)
    }

    fn token(&self, secret: &str) -> Result<Option<Token>> {
        let sql = "SELECT expires, record FROM tokens WHERE digest = ? AND expires > ?";
        let found = self.select(sql, (digest(secret), micros(SystemTime::now())), |row| {
            let (expires, Unpacked(record)) = row.try_into()?;
            Ok(Token { expires: time(expires), record })
        });
        Ok(found?.pop())
    }
}
