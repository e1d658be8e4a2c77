//! Each change as SQL.

use std::collections::BTreeSet;
use std::time::SystemTime;

use value::Map;

use super::session::{Outcome, Session, unpack};
use super::{Message, Postgres, deliveries};
use crate::columns::{bank_name, digest, micros, pack};
use crate::{Bank, Change, Job, Packed, Publication, Retention};

impl Postgres {
    pub(super) fn make(&self, db: &mut Session, change: &Change, now: SystemTime) -> Outcome<bool> {
        match change {
            Change::SaveJob(job) => save_job(db, job, now),
            Change::SavePublication(publication) => self.publish(db, publication, now),
            Change::Advance { jid, minion, from, to } => {
                deliveries::advance(db, jid, minion, *from, *to)
            }
            Change::AddMinions { jid, minions } => add_minions(db, jid, minions),
            Change::SaveReturn { jid, answer } => {
                save_return(db, jid, &answer.minion, micros(now), &pack(&answer.data))
            }
            Change::SaveMinionData { minion, bank, data } => {
                self.save_data(db, minion, *bank, data)
            }
            Change::ForgetMinionData { minion, bank } => db.run(
                "WITH gone AS (DELETE FROM minion_data WHERE bank = $1 AND minion = $2 RETURNING 1)
                 UPDATE counters SET minion_data_epoch = minion_data_epoch + 1 FROM gone",
                &[&bank_name(*bank), minion],
            ),
            Change::SaveMine { minion, entries, replace } => {
                save_mine(db, minion, entries, *replace)
            }
            Change::ForgetMine { minion, function } => forget_mine(db, minion, function.as_deref()),
            Change::SaveToken { secret, token } => db.run(
                "INSERT INTO tokens VALUES ($1, $2, $3)
                 ON CONFLICT (digest) DO UPDATE SET expires = $2, record = $3",
                &[&digest(secret), &micros(token.expires), &pack(&token.record)],
            ),
            Change::ForgetToken { secret } => {
                db.run("DELETE FROM tokens WHERE digest = $1", &[&digest(secret)])
            }
            Change::Prune(retention) => prune(db, *retention, now),
        }
    }

    fn publish(
        &self,
        db: &mut Session,
        publication: &Publication,
        now: SystemTime,
    ) -> Outcome<bool> {
        let Publication { job, request, details, deliveries, kept_for, notice } = publication;
        let request = request.as_deref().map(digest);
        if db.value("SELECT EXISTS (SELECT FROM publications WHERE request = $1)", &[&request])? {
            return Ok(false);
        }
        if !save_job(db, job, now + *kept_for)? {
            add_minions(db, &job.jid, &job.minions)?;
        }
        deliveries::save(db, &job.jid, request.as_deref(), &pack(details), deliveries)?;
        if let Some(notice) = notice {
            self.post(db, &Message::Job(notice.clone()))?;
        }
        Ok(true)
    }

    fn save_data(
        &self,
        db: &mut Session,
        minion: &str,
        bank: Bank,
        data: &Packed,
    ) -> Outcome<bool> {
        let sql = "INSERT INTO minion_data VALUES ($1, $2, $3)
                   ON CONFLICT (bank, minion) DO UPDATE SET data = $3 WHERE minion_data.data != $3";
        let has_changed = db.run(sql, &[&bank_name(bank), &minion, &&*data.0])?;
        if has_changed {
            self.post(db, &Message::Refreshed(minion.into()))?;
        }
        Ok(has_changed)
    }
}

pub fn save_job(db: &mut Session, job: &Job, saved: SystemTime) -> Outcome<bool> {
    db.run(
        "INSERT INTO jobs VALUES ($1, $2, $3, $4, length($3::bytea) + length($4::bytea))
         ON CONFLICT DO NOTHING",
        &[&job.jid, &micros(saved), &pack(&job.load), &pack(&job.minions[..])],
    )
}

/// A return ends its delivery, and counts towards its job's size.
pub fn save_return(
    db: &mut Session,
    jid: &str,
    minion: &str,
    saved: i64,
    data: &[u8],
) -> Outcome<bool> {
    let sql = "
        WITH kept AS (
            INSERT INTO returns SELECT jid, $2::text, $3, $4 FROM jobs WHERE jid = $1
            ON CONFLICT DO NOTHING RETURNING length(data) AS size
        ), ended AS (DELETE FROM deliveries WHERE jid = $1 AND minion = $2::text)
        UPDATE jobs SET bytes = bytes + size FROM kept WHERE jid = $1";
    db.run(sql, &[&jid, &minion, &saved, &data])
}

fn add_minions(db: &mut Session, jid: &str, more: &[String]) -> Outcome<bool> {
    let sql = "SELECT minions FROM jobs WHERE jid = $1";
    let known = db.select(sql, &[&jid], |row| unpack::<Vec<String>>(row, 0))?.pop();
    let Some(known) = known else { return Ok(false) };
    db.run(
        "UPDATE jobs SET minions = $2, bytes = bytes + length($2::bytea) - length(minions)
         WHERE jid = $1",
        &[&jid, &pack(known.iter().chain(more).collect::<BTreeSet<_>>())],
    )
}

fn save_mine(db: &mut Session, minion: &str, entries: &Map, replace: bool) -> Outcome<bool> {
    let mut changed = replace && forget_mine(db, minion, None)?;
    for (function, data) in entries {
        let function = function.to_string();
        changed |= db.run(
            "INSERT INTO mine VALUES ($1, $2, $3, $4)
             ON CONFLICT (minion, digest) DO UPDATE SET data = $4",
            &[&minion, &digest(&function), &function.as_bytes(), &pack(data)],
        )?;
    }
    Ok(changed)
}

fn forget_mine(db: &mut Session, minion: &str, function: Option<&str>) -> Outcome<bool> {
    let sql = "DELETE FROM mine WHERE minion = $1 AND ($2::text IS NULL OR digest = $2)";
    db.run(sql, &[&minion, &function.map(digest)])
}

fn prune(db: &mut Session, retention: Retention, now: SystemTime) -> Outcome<bool> {
    let mut changed = db.run("DELETE FROM tokens WHERE expires <= $1", &[&micros(now)])?;
    let mut oldest = retention.age.and_then(|age| now.checked_sub(age)).map_or(0, micros);
    if let Some(bytes) = retention.bytes.and_then(|bytes| i64::try_from(bytes).ok()) {
        let sql = "SELECT coalesce(max(saved) + 1, 0)
                   FROM (SELECT saved, sum(bytes) OVER (ORDER BY saved DESC) AS total FROM jobs) AS it
                   WHERE total > $1::bigint";
        oldest = oldest.max(db.value(sql, &[&bytes])?);
    }
    // In portions, so that no statement outlasts our patience.
    let sql = "DELETE FROM jobs WHERE jid IN (SELECT jid FROM jobs WHERE saved < $1 LIMIT 100)";
    while db.run(sql, &[&oldest])? {
        changed = true;
    }
    Ok(changed)
}
