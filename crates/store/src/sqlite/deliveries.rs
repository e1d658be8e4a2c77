//! Publications and deliveries as SQL.

use std::time::SystemTime;

use rusqlite::types::FromSqlError;
use rusqlite::{Connection, Result, Row, params};
use value::Map;

use super::Sqlite;
use super::columns::{Unpacked, micros, pack, time};
use super::write::{add_minions, run};
use crate::{Deliveries, Delivery, Publication, Stage};

const SELECT: &str =
    "SELECT jid, minion, publication, key, stage, deadline, away_since FROM deliveries";
/// Word for word as in the index, or SQLite would not use that.
const IS_OPEN: &str = "stage IN ('kept', 'sent', 'received')";

/// A job that is published again under its id gets a new chance only where it was never sent.
const INSERT: &str = "
    INSERT INTO deliveries SELECT ?1, ?2, ?3, ?4, ?5, ?6, ?7
    WHERE NOT EXISTS (SELECT 1 FROM returns WHERE jid = ?1 AND minion = ?2)
    ON CONFLICT DO UPDATE SET publication = ?3, key = ?4, stage = ?5, deadline = ?6, away_since = ?7
    WHERE stage IN ('kept', 'away', 'expired', 'revoked', 'declined')";

pub fn save(db: &Connection, publication: &Publication, now: SystemTime) -> Result<bool> {
    let Publication { job, request, details, deliveries, kept_for, .. } = publication;
    if db.prepare_cached("SELECT 1 FROM publications WHERE request = ?")?.exists([request])? {
        return Ok(false);
    }
    let row = params![job.jid, micros(now + *kept_for), pack(&job.load), pack(&job.minions[..])];
    if !run(db, "INSERT OR IGNORE INTO jobs VALUES (?, ?, ?, ?)", row)? {
        add_minions(db, &job.jid, &job.minions)?;
    }
    let row = params![job.jid, request, pack(details)];
    run(db, "INSERT INTO publications (jid, request, details) VALUES (?, ?, ?)", row)?;
    let (number, mut insert) = (db.last_insert_rowid(), db.prepare_cached(INSERT)?);
    for Delivery { minion, key, stage, deadline, away_since, .. } in deliveries {
        let (deadline, away_since) = (micros(*deadline), away_since.map(micros));
        insert.execute(params![
            job.jid,
            minion,
            number,
            key,
            stage.name(),
            deadline,
            away_since
        ])?;
    }
    Ok(true)
}

pub fn advance(db: &Connection, jid: &str, minion: &str, from: Stage, to: Stage) -> Result<bool> {
    let sql = "UPDATE deliveries SET stage = ? WHERE jid = ? AND minion = ? AND stage = ?";
    run(db, sql, [to.name(), jid, minion, from.name()])
}

pub fn select(store: &Sqlite, which: Deliveries<'_>) -> crate::Result<Vec<Delivery>> {
    match which {
        Deliveries::OfJob(jid) => store.select(&format!("{SELECT} WHERE jid = ?"), [jid], read),
        Deliveries::OpenFor { minion, after, most } => {
            let sql = format!(
                "{SELECT} WHERE {IS_OPEN} AND minion = ? AND publication > ?
                 ORDER BY publication LIMIT ?"
            );
            store.select(&sql, params![minion, after, most], read)
        }
        Deliveries::Open => store.select(&format!("{SELECT} WHERE {IS_OPEN}"), [], read),
        Deliveries::KeptUntil(deadline) => {
            let sql = format!("{SELECT} WHERE stage = 'kept' AND deadline <= ?");
            store.select(&sql, [micros(deadline)], read)
        }
        Deliveries::NextToExpire => {
            let sql = format!("{SELECT} WHERE stage = 'kept' ORDER BY deadline LIMIT 1");
            store.select(&sql, [], read)
        }
    }
}

fn read(row: &Row<'_>) -> Result<Delivery> {
    let (jid, minion, publication, key, stage, deadline, away_since) = row.try_into()?;
    let stage = Stage::named(String::as_str(&stage)).ok_or(FromSqlError::InvalidType)?;
    let (deadline, away_since) = (time(deadline), Option::map(away_since, time));
    Ok(Delivery { jid, minion, publication, key, stage, deadline, away_since })
}

pub fn read_publication(row: &Row<'_>) -> Result<(String, Map)> {
    let (jid, Unpacked(details)) = row.try_into()?;
    Ok((jid, details))
}
