//! The tables, and the steps from each released format to the next.

use rusqlite::{Connection, Result, TransactionBehavior};

/// Step `n` takes format `n` to `n + 1`. A released step is never edited: add another.
///
/// Blobs are msgpack, and times are microseconds since 1970.
pub const MIGRATIONS: &[&str] = &[
    "
    CREATE TABLE jobs (
        jid     TEXT NOT NULL UNIQUE,
        saved   INTEGER NOT NULL,
        load    BLOB NOT NULL,
        minions BLOB NOT NULL
    );
    CREATE TABLE returns (
        jid    TEXT NOT NULL REFERENCES jobs (jid) ON DELETE CASCADE,
        minion TEXT NOT NULL,
        saved  INTEGER NOT NULL,
        data   BLOB NOT NULL,
        UNIQUE (jid, minion)
    );
    CREATE INDEX jobs_by_age ON jobs (saved);
    CREATE TABLE minion_data (
        bank   TEXT NOT NULL,
        minion TEXT NOT NULL,
        data   BLOB NOT NULL,
        UNIQUE (bank, minion)
    );
    CREATE TABLE mine (
        minion   TEXT NOT NULL,
        function TEXT NOT NULL,
        data     BLOB NOT NULL,
        UNIQUE (minion, function)
    );
    CREATE INDEX mine_by_function ON mine (function, minion);
    CREATE TABLE tokens (
        digest  TEXT NOT NULL UNIQUE,
        expires INTEGER NOT NULL,
        record  BLOB NOT NULL
    );

    CREATE TABLE counters (history_bytes INTEGER NOT NULL, minion_data_epoch INTEGER NOT NULL);
    INSERT INTO counters VALUES (0, 0);
    CREATE TRIGGER job_saved AFTER INSERT ON jobs BEGIN
        UPDATE counters SET history_bytes = history_bytes + length(new.load) + length(new.minions);
    END;
    CREATE TRIGGER job_dropped AFTER DELETE ON jobs BEGIN
        UPDATE counters SET history_bytes = history_bytes - length(old.load) - length(old.minions);
    END;
    CREATE TRIGGER return_saved AFTER INSERT ON returns BEGIN
        UPDATE counters SET history_bytes = history_bytes + length(new.data);
    END;
    CREATE TRIGGER return_dropped AFTER DELETE ON returns BEGIN
        UPDATE counters SET history_bytes = history_bytes - length(old.data);
    END;
    CREATE TRIGGER minion_data_dropped AFTER DELETE ON minion_data BEGIN
        UPDATE counters SET minion_data_epoch = minion_data_epoch + 1;
    END;
",
    "
    CREATE TABLE publications (
        number  INTEGER PRIMARY KEY,
        jid     TEXT NOT NULL REFERENCES jobs (jid) ON DELETE CASCADE,
        request TEXT UNIQUE,
        details BLOB NOT NULL
    );
    CREATE INDEX publications_by_job ON publications (jid);
    CREATE TRIGGER publication_saved AFTER INSERT ON publications BEGIN
        UPDATE counters SET history_bytes = history_bytes + length(new.details);
    END;
    CREATE TRIGGER publication_dropped AFTER DELETE ON publications BEGIN
        UPDATE counters SET history_bytes = history_bytes - length(old.details);
    END;
    CREATE TABLE deliveries (
        jid         TEXT NOT NULL REFERENCES jobs (jid) ON DELETE CASCADE,
        minion      TEXT NOT NULL,
        publication INTEGER NOT NULL,
        key         TEXT NOT NULL,
        stage       TEXT NOT NULL,
        deadline    INTEGER NOT NULL,
        away_since  INTEGER,
        PRIMARY KEY (jid, minion)
    ) WITHOUT ROWID;
    CREATE INDEX open_deliveries ON deliveries (minion, publication)
        WHERE stage IN ('kept', 'sent', 'received');
    CREATE INDEX kept_deliveries ON deliveries (deadline) WHERE stage = 'kept';
    CREATE TRIGGER delivery_ended AFTER INSERT ON returns BEGIN
        DELETE FROM deliveries WHERE jid = new.jid AND minion = new.minion;
    END;
",
];

pub const LATEST: u32 = MIGRATIONS.len() as u32;

pub fn version(db: &Connection) -> Result<u32> {
    db.pragma_query_value(None, "user_version", |row| row.get(0))
}

pub fn migrate(db: &mut Connection) -> Result<()> {
    let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
    // Read under the lock: another process may have got here first.
    let steps = MIGRATIONS.iter().zip(1_u32..).skip(version(&transaction)? as usize);
    for (step, reached) in steps {
        transaction.execute_batch(step)?;
        transaction.pragma_update(None, "user_version", reached)?;
    }
    transaction.commit()
}
