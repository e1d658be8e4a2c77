//! Each change as SQL.

use std::collections::BTreeSet;
use std::time::SystemTime;

use rusqlite::{Connection, OptionalExtension, Params, Result, params};
use value::Map;

use super::columns::{Unpacked, bank_name, digest, micros, pack};
use super::deliveries;
use crate::{Change, Retention};

pub fn apply(db: &Connection, change: &Change, now: SystemTime) -> Result<bool> {
    match change {
        Change::SaveJob(job) => run(
            db,
            "INSERT OR IGNORE INTO jobs VALUES (?, ?, ?, ?)",
            params![job.jid, micros(now), pack(&job.load), pack(job.minions.as_slice())],
        ),
        Change::SavePublication(publication) => deliveries::save(db, publication, now),
        Change::Advance { jid, minion, from, to } => {
            deliveries::advance(db, jid, minion, *from, *to)
        }
        Change::AddMinions { jid, minions } => add_minions(db, jid, minions),
        Change::SaveReturn { jid, answer } => run(
            db,
            "INSERT OR IGNORE INTO returns SELECT jid, ?, ?, ? FROM jobs WHERE jid = ?",
            params![answer.minion, micros(now), pack(&answer.data), jid],
        ),
        Change::SaveMinionData { minion, bank, data } => run(
            db,
            "INSERT INTO minion_data VALUES (?, ?, ?)
             ON CONFLICT DO UPDATE SET data = excluded.data WHERE data != excluded.data",
            params![bank_name(*bank), minion, &*data.0],
        ),
        Change::ForgetMinionData { minion, bank } => run(
            db,
            "DELETE FROM minion_data WHERE bank = ? AND minion = ?",
            params![bank_name(*bank), minion],
        ),
        Change::SaveMine { minion, entries, replace } => save_mine(db, minion, entries, *replace),
        Change::ForgetMine { minion, function } => forget_mine(db, minion, function.as_deref()),
        Change::SaveToken { secret, token } => run(
            db,
            "INSERT OR REPLACE INTO tokens VALUES (?, ?, ?)",
            params![digest(secret), micros(token.expires), pack(&token.record)],
        ),
        Change::ForgetToken { secret } => {
            run(db, "DELETE FROM tokens WHERE digest = ?", [digest(secret)])
        }
        Change::Prune(retention) => prune(db, *retention, now),
    }
}

pub fn run(db: &Connection, sql: &str, params: impl Params) -> Result<bool> {
    Ok(db.prepare_cached(sql)?.execute(params)? > 0)
}

pub fn add_minions(db: &Connection, jid: &str, more: &[String]) -> Result<bool> {
    let known = db.query_row("SELECT minions FROM jobs WHERE jid = ?", [jid], |row| row.get(0));
    let Some(Unpacked::<Vec<String>>(known)) = known.optional()? else { return Ok(false) };
    let all = pack(known.iter().chain(more).collect::<BTreeSet<_>>());
    let count = "UPDATE counters SET history_bytes =
                 history_bytes + length(?) - (SELECT length(minions) FROM jobs WHERE jid = ?)";
    run(db, count, params![all, jid])?;
    run(db, "UPDATE jobs SET minions = ? WHERE jid = ?", params![all, jid])
}

fn save_mine(db: &Connection, minion: &str, entries: &Map, replace: bool) -> Result<bool> {
    let mut changed = replace && forget_mine(db, minion, None)?;
    for (function, data) in entries {
        let row = params![minion, function.to_string(), pack(data)];
        changed |= run(db, "INSERT OR REPLACE INTO mine VALUES (?, ?, ?)", row)?;
    }
    Ok(changed)
}

fn forget_mine(db: &Connection, minion: &str, function: Option<&str>) -> Result<bool> {
    let sql = "DELETE FROM mine WHERE minion = ?1 AND (?2 IS NULL OR function = ?2)";
    run(db, sql, params![minion, function])
}

fn prune(db: &Connection, retention: Retention, now: SystemTime) -> Result<bool> {
    let mut changed = run(db, "DELETE FROM tokens WHERE expires <= ?", [micros(now)])?;
    if let Some(oldest) = retention.age.and_then(|age| now.checked_sub(age)) {
        changed |= run(db, "DELETE FROM jobs WHERE saved < ?", [micros(oldest)])?;
    }
    if let Some(bytes) = retention.bytes.and_then(|bytes| i64::try_from(bytes).ok()) {
        let drop_oldest = "DELETE FROM jobs WHERE (SELECT history_bytes FROM counters) > ?
                           AND rowid = (SELECT rowid FROM jobs ORDER BY saved, rowid LIMIT 1)";
        while run(db, drop_oldest, [bytes])? {
            changed = true;
        }
    }
    Ok(changed)
}
