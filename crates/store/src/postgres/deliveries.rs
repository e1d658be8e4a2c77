//! Publications and deliveries as SQL.

use tokio_postgres::Row;

use super::session::{Fault, Outcome, Session};
use crate::columns::{micros, time};
use crate::{Deliveries, Delivery, Stage};

const SELECT: &str =
    "SELECT jid, minion, publication, key, stage, deadline, away_since FROM deliveries";
const IS_OPEN: &str = "stage IN ('kept', 'sent', 'received')";

/// A job that is published again under its id gets a new chance only where it was never sent.
const INSERT: &str = "
    INSERT INTO deliveries
    SELECT DISTINCT ON (minion) $1::text, minion, $2::bigint, key, stage, deadline, away_since
    FROM unnest($3::text[], $4::text[], $5::text[], $6::bigint[], $7::bigint[])
        AS given (minion, key, stage, deadline, away_since)
    WHERE NOT EXISTS (SELECT FROM returns WHERE jid = $1 AND returns.minion = given.minion)
    ON CONFLICT (jid, minion) DO UPDATE SET publication = $2, key = excluded.key,
        stage = excluded.stage, deadline = excluded.deadline, away_since = excluded.away_since
    WHERE deliveries.stage IN ('kept', 'away', 'expired', 'revoked', 'declined')";

/// Adds a publication to a job that is known. `request` is a digest.
pub fn save(
    db: &mut Session,
    jid: &str,
    request: Option<&str>,
    details: &[u8],
    deliveries: &[Delivery],
) -> Outcome<()> {
    let sql = "WITH counted AS (UPDATE jobs SET bytes = bytes + length($3::bytea) WHERE jid = $1)
               INSERT INTO publications (jid, request, details) VALUES ($1, $2, $3) RETURNING number";
    let number: i64 = db.value(sql, &[&jid, &request, &details])?;
    let minions: Vec<_> = deliveries.iter().map(|it| &it.minion).collect();
    let keys: Vec<_> = deliveries.iter().map(|it| &it.key).collect();
    let stages: Vec<_> = deliveries.iter().map(|it| it.stage.name()).collect();
    let deadlines: Vec<_> = deliveries.iter().map(|it| micros(it.deadline)).collect();
    let away: Vec<_> = deliveries.iter().map(|it| it.away_since.map(micros)).collect();
    db.run(INSERT, &[&jid, &number, &minions, &keys, &stages, &deadlines, &away]).map(drop)
}

/// `jid` is a minion's word, and a NUL in it would fail every write that shares the transaction.
pub fn advance(db: &mut Session, jid: &str, minion: &str, from: Stage, to: Stage) -> Outcome<bool> {
    let sql = "UPDATE deliveries SET stage = $1 WHERE jid = $2 AND minion = $3 AND stage = $4";
    Ok(!jid.contains('\0') && db.run(sql, &[&to.name(), &jid, &minion, &from.name()])?)
}

pub fn select(db: &mut Session, which: Deliveries<'_>) -> Outcome<Vec<Delivery>> {
    match which {
        Deliveries::OfJob(jid) => db.select(&format!("{SELECT} WHERE jid = $1"), &[&jid], read),
        Deliveries::OpenFor { minion, after, most } => {
            let sql = format!(
                "{SELECT} WHERE {IS_OPEN} AND minion = $1 AND publication > $2
                 ORDER BY publication LIMIT $3"
            );
            db.select(&sql, &[&minion, &after, &i64::from(most)], read)
        }
        Deliveries::Open => db.select(&format!("{SELECT} WHERE {IS_OPEN}"), &[], read),
        Deliveries::KeptUntil(deadline) => {
            let sql = format!("{SELECT} WHERE stage = 'kept' AND deadline <= $1");
            db.select(&sql, &[&micros(deadline)], read)
        }
        Deliveries::NextToExpire => db.select(
            &format!("{SELECT} WHERE stage = 'kept' ORDER BY deadline LIMIT 1"),
            &[],
            read,
        ),
    }
}

fn read(row: &Row) -> Outcome<Delivery> {
    let stage = row.try_get(4)?;
    Ok(Delivery {
        jid: row.try_get(0)?,
        minion: row.try_get(1)?,
        publication: row.try_get(2)?,
        key: row.try_get(3)?,
        stage: Stage::named(stage).ok_or_else(|| Fault(format!("'{stage}' is no stage")))?,
        deadline: time(row.try_get(5)?),
        away_since: row.try_get::<_, Option<i64>>(6)?.map(time),
    })
}
