//! Databases.

use api::{Args, Ctx, Module, Plan, Probe, Result, State, bail, function};
use value::Map;

use super::connection::{Connection, Login};
use super::{identifier, literal};
use crate::common::{Change, clause, differs, found, keyed, nothing_to_remove, or_empty};

pub const STATES: Module = super::module("postgres_database", &[Present::STATE, Absent::STATE]);

#[derive(Args)]
pub struct Properties {
    /// Where its files go.
    tablespace: Option<String>,
    /// Its character encoding, which cannot be changed later.
    encoding: Option<String>,
    /// Its sort order, which cannot be changed later.
    lc_collate: Option<String>,
    /// Its character classes, which cannot be changed later.
    lc_ctype: Option<String>,
    /// The role that owns it.
    owner: Option<String>,
    /// The database to copy when creating it.
    template: Option<String>,
}

/// Returns each database with its properties.
#[function("postgres.db_list")]
pub fn db_list(cx: &Probe, #[flatten] connection: Connection) -> Result<Map> {
    let select = r#"
        SELECT datname AS "Name", pg_get_userbyid(datdba) AS "Owner",
               pg_encoding_to_char(encoding) AS "Encoding", datcollate AS "Collate",
               datctype AS "Ctype", datacl AS "Access privileges", spcname AS "Tablespace"
        FROM pg_database JOIN pg_tablespace space ON space.oid = dattablespace"#;
    Ok(keyed(connection.rows(cx, select)?, "Name"))
}

/// Returns whether the database exists.
#[function("postgres.db_exists")]
pub fn db_exists(cx: &Probe, name: String, #[flatten] connection: Connection) -> Result<bool> {
    or_empty(has_database(cx, &name, connection))
}

fn has_database(cx: &Probe, name: &str, connection: Connection) -> Result<bool> {
    Ok(db_list(cx, connection)?.contains_key(name))
}

/// Creates a database.
#[function("postgres.db_create")]
pub fn db_create(
    cx: &Ctx,
    name: String,
    #[flatten] connection: Connection,
    #[flatten] properties: Properties,
) -> Result<bool> {
    connection.execute(cx, &properties.create(&name)).map(|()| true)
}

/// Changes a database's tablespace or owner, and with `owner_recurse` the owner of what is in it.
#[function("postgres.db_alter")]
pub fn db_alter(
    cx: &Ctx,
    name: String,
    #[flatten] connection: Connection,
    tablespace: Option<String>,
    owner: Option<String>,
    owner_recurse: bool,
) -> Result<bool> {
    let clauses =
        [clause("OWNER TO", &owner, identifier), clause("SET TABLESPACE", &tablespace, identifier)];
    let alter = |clause: &String| format!("ALTER DATABASE {}{clause};", identifier(&name));
    connection
        .execute(cx, &clauses.iter().filter(|it| !it.is_empty()).map(alter).collect::<String>())?;
    owner.filter(|_| owner_recurse).map_or(Ok(true), |owner| owner_to(cx, name, owner, connection))
}

/// Gives a database to a role, with its schemas, tables, views, sequences and routines.
#[function("postgres.owner_to")]
pub fn owner_to(
    cx: &Ctx,
    dbname: String,
    ownername: String,
    #[flatten] connection: Connection,
) -> Result<bool> {
    // Sequences that belong to a table follow it, and what belongs to an extension stays with that.
    let objects = r"
        WITH own AS (SELECT oid, nspname FROM pg_namespace
                     WHERE nspname !~ '^pg_' AND nspname <> 'information_schema'),
             dependent AS (SELECT objid FROM pg_depend
                           WHERE deptype = 'e' OR (deptype IN ('a', 'i') AND refobjsubid > 0))
        SELECT 'SCHEMA ' || quote_ident(nspname) AS object FROM own
        UNION ALL
        SELECT 'TABLE ' || it.oid::regclass FROM pg_class it JOIN own ON own.oid = relnamespace
        WHERE relkind IN ('r', 'p', 'v', 'm', 'S', 'f') AND it.oid NOT IN (SELECT objid FROM dependent)
        UNION ALL
        SELECT 'ROUTINE ' || it.oid::regprocedure FROM pg_proc it JOIN own ON own.oid = pronamespace
        WHERE it.oid NOT IN (SELECT objid FROM dependent)";
    let inside = connection.in_database(&dbname);
    let rows = inside.rows(cx, objects)?;
    let database = format!("DATABASE {}", identifier(&dbname));
    let objects = rows.iter().filter_map(|row| row.get_str("object")).chain([database.as_str()]);
    let statements: String =
        objects.map(|it| format!("ALTER {it} OWNER TO {};", identifier(&ownername))).collect();
    inside.execute(cx, &format!("BEGIN; {statements} COMMIT;")).map(|()| true)
}

/// Ends the connections to a database and drops it.
#[function("postgres.db_remove")]
pub fn db_remove(cx: &Ctx, name: String, #[flatten] connection: Connection) -> Result<bool> {
    let (quoted, text) = (identifier(&name), literal(&name));
    let statements = format!(
        "REVOKE CONNECT ON DATABASE {quoted} FROM public;
         SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = {text} AND pid <> pg_backend_pid();
         DROP DATABASE {quoted};"
    );
    connection.execute(cx, &statements).map(|()| true)
}

impl Properties {
    fn create(&self, name: &str) -> String {
        let clauses = [
            clause("TABLESPACE", &self.tablespace, identifier),
            clause("OWNER", &self.owner, identifier),
            clause("TEMPLATE", &self.template, identifier),
            clause("ENCODING", &self.encoding, literal),
            clause("LC_COLLATE", &self.lc_collate, literal),
            clause("LC_CTYPE", &self.lc_ctype, literal),
        ];
        format!("CREATE DATABASE {}{};", identifier(name), clauses.concat())
    }
}

/// Creates a database, or corrects its owner and tablespace.
#[derive(Args)]
#[args(state = "postgres_database.present")]
struct Present {
    /// The database.
    name: String,
    #[flatten]
    properties: Properties,
    /// When the owner changes, change that of everything in the database too.
    owner_recurse: bool,
    #[flatten]
    login: Login,
}

impl State for Present {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let (name, wanted, connection) = (&self.name, &self.properties, self.login.connection());
        let Some(now) = found(cx, db_list(cx, connection.clone()))?.remove(name) else {
            let would = format!("Database {name} is set to be created");
            let change = Change::new(
                name,
                "Present",
                would,
                format!("The database {name} has been created"),
            );
            return Ok(change.by(move |cx| connection.execute(cx, &wanted.create(name))));
        };
        // PostgreSQL takes `utf-8` for `UTF8`.
        let plain = |name: &str| name.to_uppercase().replace(['-', '_'], "");
        let encoding = now.get("Encoding").map(|it| plain(&it.to_string()));
        if wanted.encoding.as_deref().is_some_and(|wanted| Some(plain(wanted)) != encoding)
            || differs(&now, "Collate", &wanted.lc_collate)
            || differs(&now, "Ctype", &wanted.lc_ctype)
        {
            bail!("Database {name} has wrong parameters which couldn't be changed on fly.");
        }
        let changed = |column, wanted: &Option<String>| {
            wanted.clone().filter(|_| differs(&now, column, wanted))
        };
        let (tablespace, owner) =
            (changed("Tablespace", &wanted.tablespace), changed("Owner", &wanted.owner));
        if tablespace.is_none() && owner.is_none() {
            return Ok(Plan::satisfied(format!("Database {name} is already present")));
        }
        let would = format!("Database {name} exists, but parameters need to be changed");
        let did = format!("Parameters for database {name} have been changed");
        Ok(Change::new(name, "Parameters changed", would, did).by(move |cx| {
            db_alter(cx, name.clone(), connection, tablespace, owner, self.owner_recurse).map(drop)
        }))
    }
}

/// Drops a database.
#[derive(Args)]
#[args(state = "postgres_database.absent")]
struct Absent {
    /// The database.
    name: String,
    #[flatten]
    login: Login,
}

impl State for Absent {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        if !found(cx, has_database(cx, &self.name, self.login.connection()))? {
            return Ok(nothing_to_remove("Database", &self.name));
        }
        let remove = |cx: &Ctx| db_remove(cx, self.name.clone(), self.login.connection()).map(drop);
        Ok(Change::removal("Database", &self.name).by(remove))
    }
}

/// Whether there is a database to look into. What was in a dropped one is absent, not an error.
pub fn reachable(cx: &Probe, connection: &Connection, name: &str) -> Result<bool> {
    if connection.in_database(name).rows(cx, "SELECT 1").is_ok() {
        return Ok(true);
    }
    found(cx, has_database(cx, name, Connection { maintenance_db: None, ..connection.clone() }))
}

/// Like [`reachable`], for the database that the connection names.
pub fn own_is_reachable(cx: &Probe, connection: &Connection) -> Result<bool> {
    connection.maintenance_db.as_ref().map_or(Ok(true), |name| reachable(cx, connection, name))
}
