//! The tables, and the steps from each released format to the next.

use super::session::{Fault, Outcome, Session};

/// Step `n` takes format `n` to `n + 1`. A released step is never edited: add another.
///
/// Blobs are msgpack, and times in a `bigint` are microseconds since 1970. Names that a minion or a
/// client chooses freely are indexed by digest, since text can hold no NUL and an index no long key.
const MIGRATIONS: &[&str] = &[r#"
    CREATE TABLE format (version integer NOT NULL, identity text NOT NULL);
    INSERT INTO format VALUES (0, md5(random()::text || clock_timestamp()::text));

    CREATE TABLE jobs (
        jid     text COLLATE "C" PRIMARY KEY,
        saved   bigint NOT NULL,
        load    bytea NOT NULL,
        minions bytea NOT NULL,
        bytes   bigint NOT NULL
    );
    CREATE INDEX jobs_by_age ON jobs (saved);
    CREATE TABLE returns (
        jid    text COLLATE "C" NOT NULL REFERENCES jobs ON DELETE CASCADE,
        minion text COLLATE "C" NOT NULL,
        saved  bigint NOT NULL,
        data   bytea NOT NULL,
        number bigserial,
        PRIMARY KEY (jid, minion)
    );
    CREATE TABLE publications (
        number  bigserial PRIMARY KEY,
        jid     text COLLATE "C" NOT NULL REFERENCES jobs ON DELETE CASCADE,
        request text UNIQUE,
        details bytea NOT NULL
    );
    CREATE INDEX publications_by_job ON publications (jid);
    CREATE TABLE deliveries (
        jid         text COLLATE "C" NOT NULL REFERENCES jobs ON DELETE CASCADE,
        minion      text COLLATE "C" NOT NULL,
        publication bigint NOT NULL,
        key         text NOT NULL,
        stage       text NOT NULL,
        deadline    bigint NOT NULL,
        away_since  bigint,
        PRIMARY KEY (jid, minion)
    );
    CREATE INDEX open_deliveries ON deliveries (minion, publication)
        WHERE stage IN ('kept', 'sent', 'received');
    CREATE INDEX kept_deliveries ON deliveries (deadline) WHERE stage = 'kept';
    CREATE TABLE minion_data (
        bank   text NOT NULL,
        minion text COLLATE "C" NOT NULL,
        data   bytea NOT NULL,
        PRIMARY KEY (bank, minion)
    );
    CREATE TABLE counters (minion_data_epoch bigint NOT NULL);
    INSERT INTO counters VALUES (0);
    CREATE TABLE mine (
        minion   text COLLATE "C" NOT NULL,
        digest   text NOT NULL,
        function bytea NOT NULL,
        data     bytea NOT NULL,
        PRIMARY KEY (minion, digest)
    );
    CREATE INDEX mine_by_function ON mine (digest, minion);
    CREATE TABLE tokens (digest text PRIMARY KEY, expires bigint NOT NULL, record bytea NOT NULL);

    CREATE TABLE masters (
        instance   bigint PRIMARY KEY,
        name       text NOT NULL,
        key        text NOT NULL,
        lane       bigint NOT NULL,
        seen       timestamptz NOT NULL,
        read_up_to bigint NOT NULL,
        edition    bigint NOT NULL,
        minions    bytea NOT NULL
    );
    CREATE TABLE messages (
        number bigserial PRIMARY KEY,
        sender bigint NOT NULL,
        serial bigint,
        body   bytea NOT NULL,
        UNIQUE (sender, serial)
    );
    CREATE TABLE claims (name text PRIMARY KEY, holder bigint NOT NULL, until bigint NOT NULL);
    CREATE TABLE key_files (path text PRIMARY KEY, contents bytea, version bigserial);
    CREATE INDEX key_files_by_version ON key_files (version);
"#];

const LATEST: usize = MIGRATIONS.len();

/// Asks the catalogue's tables, since its caches would not show what others have just made.
fn version(db: &mut Session) -> Outcome<usize> {
    let sql = "SELECT EXISTS (
                   SELECT FROM pg_tables WHERE schemaname = 'sylvite' AND tablename = 'format')";
    let found = match db.value(sql, &[])? {
        true => db.value::<i32>("SELECT version FROM format", &[])?.try_into()?,
        false => 0,
    };
    match found {
        ..=LATEST => Ok(found),
        _ => Err(Fault(format!(
            "it has format {found}, but this release knows formats up to {LATEST}; \
             a later release wrote it"
        ))),
    }
}

pub fn is_current(db: &mut Session) -> Outcome<bool> {
    Ok(version(db)? == LATEST)
}

/// Call it under the write lock: another process may have got here first.
pub fn migrate(db: &mut Session) -> Outcome<()> {
    // Even with IF NOT EXISTS, making it would need a right that its owner may lack.
    if !db.value("SELECT EXISTS (SELECT FROM pg_namespace WHERE nspname = 'sylvite')", &[])? {
        db.script("CREATE SCHEMA sylvite")?;
    }
    for (step, reached) in MIGRATIONS.iter().zip(1_i32..).skip(version(db)?) {
        db.script(step)?;
        db.run("UPDATE format SET version = $1", &[&reached])?;
    }
    Ok(())
}
