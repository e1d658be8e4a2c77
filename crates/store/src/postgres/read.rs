//! Each of the store's questions as SQL.

use std::sync::Arc;
use std::time::SystemTime;

use tokio_postgres::Row;
use value::Map;

use super::Postgres;
use super::deliveries;
use super::session::{Outcome, unpack};
use crate::columns::{bank_name, digest, micros, time};
use crate::{
    Bank, Change, Deliveries, Delivery, Job, MineEntry, Packed, Result, Return, Store, Token,
};

const SELECT_JOBS: &str = "SELECT jid, load, minions,
    (SELECT max(saved) FROM returns WHERE returns.jid = jobs.jid) FROM jobs";

fn read_job(row: &Row) -> Outcome<Job> {
    let ended = row.try_get::<_, Option<i64>>(3)?.map(time);
    Ok(Job { jid: row.try_get(0)?, load: unpack(row, 1)?, minions: unpack(row, 2)?, ended })
}

fn read_publication(row: &Row) -> Outcome<(String, Map)> {
    Ok((row.try_get(0)?, unpack(row, 1)?))
}

fn read_minion_data(row: &Row) -> Outcome<(String, Packed)> {
    Ok((row.try_get(0)?, Packed(row.try_get::<_, &[u8]>(1)?.into())))
}

fn read_mine_entry(row: &Row) -> Outcome<MineEntry> {
    let function = String::from_utf8(row.try_get(1)?)?;
    Ok(MineEntry::from_stored(row.try_get(0)?, function, unpack(row, 2)?))
}

impl Store for Postgres {
    fn apply(&self, changes: &[Change]) -> Result<Vec<bool>> {
        if changes.is_empty() {
            return Ok(Vec::new());
        }
        self.write(|db| {
            let now = SystemTime::now();
            changes.iter().map(|change| self.make(db, change, now)).collect()
        })
    }

    fn job(&self, jid: &str) -> Result<Option<Job>> {
        Ok(self.select(&format!("{SELECT_JOBS} WHERE jid = $1"), &[&jid], read_job)?.pop())
    }

    fn jobs(&self) -> Result<Vec<Job>> {
        self.select(&format!("{SELECT_JOBS} ORDER BY jid"), &[], read_job)
    }

    fn returns(&self, jid: &str) -> Result<Vec<Return>> {
        let sql = "SELECT minion, data FROM returns WHERE jid = $1 ORDER BY number";
        self.select(sql, &[&jid], |row| {
            Ok(Return { minion: row.try_get(0)?, data: unpack(row, 1)? })
        })
    }

    fn return_of(&self, jid: &str, minion: &str) -> Result<Option<Map>> {
        let sql = "SELECT data FROM returns WHERE jid = $1 AND minion = $2";
        Ok(self.select(sql, &[&jid, &minion], |row| unpack(row, 0))?.pop())
    }

    fn publication(&self, number: i64) -> Result<Option<(String, Map)>> {
        let sql = "SELECT jid, details FROM publications WHERE number = $1";
        Ok(self.select(sql, &[&number], read_publication)?.pop())
    }

    fn publication_for(&self, request: &str) -> Result<Option<(String, Map)>> {
        let sql = "SELECT jid, details FROM publications WHERE request = $1";
        Ok(self.select(sql, &[&digest(request)], read_publication)?.pop())
    }

    fn deliveries(&self, which: Deliveries<'_>) -> Result<Vec<Delivery>> {
        self.read(|db| deliveries::select(db, which))
    }

    fn arrivals(&self, jid: &str) -> Result<Vec<(String, SystemTime)>> {
        let sql = "SELECT minion, saved FROM returns WHERE jid = $1";
        self.select(sql, &[&jid], |row| Ok((row.try_get(0)?, time(row.try_get(1)?))))
    }

    fn minion_data(&self, minion: &str, bank: Bank) -> Result<Option<Packed>> {
        let sql = "SELECT minion, data FROM minion_data WHERE bank = $1 AND minion = $2";
        Ok(self.select(sql, &[&bank_name(bank), &minion], read_minion_data)?.pop().map(|row| row.1))
    }

    fn all_minion_data(&self, bank: Bank) -> Result<Vec<(String, Packed)>> {
        let sql = "SELECT minion, data FROM minion_data WHERE bank = $1 ORDER BY minion";
        self.select(sql, &[&bank_name(bank)], read_minion_data)
    }

    fn minion_data_epoch(&self) -> Result<u64> {
        self.read(|db| db.value("SELECT minion_data_epoch FROM counters", &[]))
            .map(i64::unsigned_abs)
    }

    fn mine(&self, function: &str) -> Result<Vec<MineEntry>> {
        let sql = "SELECT minion, function, data FROM mine WHERE digest = $1 ORDER BY minion";
        self.select(sql, &[&digest(function)], read_mine_entry)
    }

    fn mine_of(&self, minion: &str) -> Result<Vec<MineEntry>> {
        let sql = "SELECT minion, function, data FROM mine WHERE minion = $1 ORDER BY function";
        self.select(sql, &[&minion], read_mine_entry)
    }

    fn token(&self, secret: &str) -> Result<Option<Token>> {
        let sql = "SELECT expires, record FROM tokens WHERE digest = $1 AND expires > $2";
        let found = self.select(sql, &[&digest(secret), &micros(SystemTime::now())], |row| {
            Ok(Token { expires: time(row.try_get(0)?), record: unpack(row, 1)? })
        });
        Ok(found?.pop())
    }

    fn shared(self: Arc<Self>) -> Option<Arc<Postgres>> {
        Some(self)
    }
}
