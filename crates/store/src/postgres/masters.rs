//! Which masters there are and whom each serves, and which of them does what must be done once.

use std::time::Duration;

use value::Map;

use super::session::{Fault, unpack};
use super::{News, Postgres};
use crate::Result;
use crate::columns::{digest, pack};

/// Each master draws job ids from a lane of its own, so this many can run at once.
pub const LANES: i64 = 64;

/// A master that is silent for this long has gone. Until then its minions count as connected, so a
/// job for one of them is handed over when it turns up elsewhere.
pub const SILENCE: Duration = Duration::from_secs(10);

/// What a master says of itself, again and again.
pub struct Pulse {
    /// For the log.
    pub name: String,
    /// A fingerprint of its public key.
    pub key: String,
    pub lane: i64,
    /// The last message that it needs no more.
    pub read_up_to: i64,
    /// Rises whenever `minions` changes.
    pub edition: i64,
    pub minions: Map,
}

/// Another master, which may have gone.
pub struct Colleague {
    pub instance: i64,
    pub name: String,
    pub key: String,
    pub edition: i64,
    /// Since its last pulse, by the database's clock.
    silence: Duration,
}

impl Colleague {
    pub fn has_gone(&self) -> bool {
        self.silence >= SILENCE
    }
}

impl Postgres {
    /// Enters this master, in a lane that no other has used lately.
    pub fn enrol(&self, name: String, key: String, read_up_to: i64) -> Result<Pulse> {
        let sql = "SELECT free FROM generate_series(0, $1::bigint - 1) AS free WHERE free NOT IN (
                       SELECT lane FROM masters WHERE seen > now() - interval '30 seconds')
                   ORDER BY random() LIMIT 1";
        self.write(|db| {
            let lane = db.select(sql, &[&LANES], |row| Ok(row.try_get(0)?))?.pop();
            let lane = lane.ok_or_else(|| Fault(format!("it serves {LANES} masters already")))?;
            let pulse = Pulse { name, key, lane, read_up_to, edition: 0, minions: Map::new() };
            self.enter(db, &pulse).map(|()| pulse)
        })
    }

    /// It takes no lock, so no long write makes this master seem dead.
    pub fn beat(&self, pulse: &Pulse) -> Result<()> {
        let sql = "UPDATE masters SET seen = now(), read_up_to = $2
                   WHERE instance = $1 AND edition = $3";
        self.read(|db| match db.run(sql, &[&self.instance, &pulse.read_up_to, &pulse.edition])? {
            true => Ok(()),
            false => self.enter(db, pulse),
        })
    }

    fn enter(&self, db: &mut super::Session, pulse: &Pulse) -> super::Outcome<()> {
        let Pulse { name, key, lane, read_up_to, edition, minions } = pulse;
        db.run(
            "INSERT INTO masters VALUES ($1, $2, $3, $4, now(), $5, $6, $7) ON CONFLICT (instance)
             DO UPDATE SET seen = now(), read_up_to = $5, edition = $6, minions = $7",
            &[&self.instance, name, key, lane, read_up_to, edition, &pack(minions)],
        )?;
        News::Masters.spread(db)
    }

    /// The oldest comes first.
    pub fn colleagues(&self) -> Result<Vec<Colleague>> {
        let sql = "SELECT instance, name, key, edition, extract(epoch FROM now() - seen)::float8
                   FROM masters WHERE instance != $1 ORDER BY instance";
        self.select(sql, &[&self.instance], |row| {
            Ok(Colleague {
                instance: row.try_get(0)?,
                name: row.try_get(1)?,
                key: row.try_get(2)?,
                edition: row.try_get(3)?,
                silence: Duration::try_from_secs_f64(row.try_get(4)?).unwrap_or_default(),
            })
        })
    }

    /// As in its [`Pulse`].
    pub fn minions_of(&self, instance: i64) -> Result<Map> {
        let sql = "SELECT minions FROM masters WHERE instance = $1";
        Ok(self.select(sql, &[&instance], |row| unpack(row, 0))?.pop().unwrap_or_default())
    }

    /// Forgets the masters that have long been silent, the messages that all others have read, and
    /// old claims. After an outage all seem silent, so give them time first.
    pub fn tidy(&self) -> Result<()> {
        self.write(|db| {
            db.script(
                "DELETE FROM masters WHERE seen < now() - interval '10 minutes';
                 DELETE FROM messages WHERE number IN (
                     SELECT number FROM messages
                     WHERE number <= (SELECT min(read_up_to) FROM masters) LIMIT 200000);
                 DELETE FROM claims WHERE until < extract(epoch FROM now() - interval '1 day') * 1e6",
            )
        })
    }

    /// Of all who ask for `name` with a `now` before the first one's `until`, that one alone gets
    /// it. It may ask again in the same words, if it has not heard the answer. Times are microseconds
    /// since 1970.
    pub fn claim(&self, name: &str, now: i64, until: i64) -> Result<bool> {
        let holder = self.instance ^ now;
        let sql = "INSERT INTO claims VALUES ($1, $2, $4) ON CONFLICT (name)
                   DO UPDATE SET holder = $2, until = $4 WHERE claims.until <= $3 OR claims.holder = $2";
        self.write(|db| db.run(sql, &[&digest(name), &holder, &now, &until]))
    }
}
