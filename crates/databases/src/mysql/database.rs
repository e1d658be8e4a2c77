//! Databases.

use api::{Args, Ctx, Module, Outcome, Plan, Probe, Result, State, bail, function};
use value::{Map, Value, map};

use super::connection::Connection;
use super::{identifier, literal};
use crate::common::{Change, clause, found, nothing_to_remove, when};

pub const STATES: Module = super::module("mysql_database", &[Present::STATE, Absent::STATE]);

#[derive(Args)]
pub struct Database {
    /// The database.
    name: String,
    /// Its default character set.
    character_set: Option<String>,
    /// Its default sort order.
    collate: Option<String>,
}

impl Database {
    fn execute(&self, cx: &Ctx, connection: &Connection, verb: &str) -> Result<()> {
        let clauses = clause("CHARACTER SET", &self.character_set, literal)
            + &clause("COLLATE", &self.collate, literal);
        connection.execute(cx, &format!("{verb} DATABASE {}{clauses}", identifier(&self.name)))
    }
}

/// Empty when there is no such database.
fn properties(cx: &Probe, connection: &Connection, name: &str) -> Result<Map> {
    let select = format!(
        "SELECT DEFAULT_CHARACTER_SET_NAME AS character_set, DEFAULT_COLLATION_NAME AS `collate`
         FROM information_schema.SCHEMATA WHERE SCHEMA_NAME = {}",
        literal(name)
    );
    Ok(connection.select(cx, &select)?.into_maps().pop().unwrap_or_default())
}

fn remove(cx: &Ctx, connection: &Connection, name: &str) -> Result<()> {
    if matches!(name, "mysql" | "information_schema") {
        bail!("The server needs the database {name}");
    }
    connection.execute(cx, &format!("DROP DATABASE {}", identifier(name)))
}

/// Returns the databases.
#[function("mysql.db_list", open)]
pub fn db_list(cx: &Probe, #[flatten] connection: Connection) -> Result<Vec<String>> {
    Ok(connection.select(cx, "SHOW DATABASES")?.first_column())
}

/// Returns a database's character set and sort order.
#[function("mysql.db_get", open)]
pub fn db_get(cx: &Probe, name: String, #[flatten] connection: Connection) -> Result<Map> {
    properties(cx, &connection, &name)
}

/// Returns whether the database exists.
#[function("mysql.db_exists", open)]
pub fn db_exists(cx: &Probe, name: String, #[flatten] connection: Connection) -> Result<bool> {
    Ok(!properties(cx, &connection, &name)?.is_empty())
}

/// Returns a database's tables, or `False` if there is no such database.
#[function("mysql.db_tables", open)]
pub fn db_tables(cx: &Probe, name: String, #[flatten] connection: Connection) -> Result<Value> {
    if properties(cx, &connection, &name)?.is_empty() {
        return Ok(false.into());
    }
    Ok(connection
        .select(cx, &format!("SHOW TABLES IN {}", identifier(&name)))?
        .first_column()
        .into())
}

/// Creates a database. Returns `False` if it exists.
#[function("mysql.db_create", open)]
pub fn db_create(
    cx: &Ctx,
    #[flatten] database: Database,
    #[flatten] connection: Connection,
) -> Result<bool> {
    when(properties(cx, &connection, &database.name)?.is_empty(), || {
        database.execute(cx, &connection, "CREATE")
    })
}

/// Changes a database's character set or sort order.
#[function("mysql.alter_db", open)]
pub fn alter_db(
    cx: &Ctx,
    #[flatten] database: Database,
    #[flatten] connection: Connection,
) -> Result<bool> {
    database.execute(cx, &connection, "ALTER").map(|()| true)
}

/// Drops a database. Returns `False` if there is none.
#[function("mysql.db_remove", open)]
pub fn db_remove(cx: &Ctx, name: String, #[flatten] connection: Connection) -> Result<bool> {
    when(!properties(cx, &connection, &name)?.is_empty(), || remove(cx, &connection, &name))
}

/// Creates a database, or corrects its character set and sort order.
#[derive(Args)]
#[args(state = "mysql_database.present", open)]
struct Present {
    #[flatten]
    database: Database,
    #[flatten]
    connection: Connection,
}

impl Present {
    fn complaints(&self, now: &Map) -> Vec<String> {
        // Servers report `utf8` under its newer name.
        let plain = |name: &str| name.to_lowercase().replace("utf8mb3", "utf8");
        let complaint = |column, what, wanted: &Option<String>| {
            let (wanted, found) = (wanted.as_deref()?, now.get_str(column)?);
            (plain(wanted) != plain(found))
                .then(|| format!("Database {what} {wanted} != {found} needs to be updated"))
        };
        let Database { character_set, collate, .. } = &self.database;
        let both = [
            complaint("character_set", "character set", character_set),
            complaint("collate", "collate", collate),
        ];
        both.into_iter().flatten().collect()
    }
}

impl State for Present {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let (name, connection) = (&self.database.name, &self.connection);
        let before = found(cx, properties(cx, connection, name))?;
        if before.is_empty() {
            let would = format!("Database {name} is not present and needs to be created");
            let change = Change::new(
                name,
                "Present",
                would,
                format!("The database {name} has been created"),
            );
            return Ok(change.by(|cx| self.database.execute(cx, connection, "CREATE")));
        }
        let comment = self.complaints(&before).join("\n");
        if comment.is_empty() {
            return Ok(Plan::satisfied(format!("Database {name} is already present")));
        }
        let preview =
            Outcome::pending(format!("{comment}\nDatabase {name} is going to be updated"));
        Ok(Plan::change(preview, move |cx| {
            self.database.execute(cx, connection, "ALTER")?;
            let changed = properties(cx, connection, name)?
                .into_iter()
                .filter(|(key, now)| before.get(key) != Some(now));
            let changes = changed.map(|(key, now)| {
                (key.clone(), map! { "before" => before.get(&key), "now" => now })
            });
            Ok(Outcome::success(comment).with_changes(changes.collect()))
        }))
    }
}

/// Drops a database.
#[derive(Args)]
#[args(state = "mysql_database.absent", open)]
struct Absent {
    /// The database.
    name: String,
    #[flatten]
    connection: Connection,
}

impl State for Absent {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let Self { name, connection } = self;
        if found(cx, properties(cx, connection, name))?.is_empty() {
            return Ok(nothing_to_remove("Database", name));
        }
        let would = format!("Database {name} is present and needs to be removed");
        Ok(Change { would, ..Change::removal("Database", name) }
            .by(|cx| remove(cx, connection, name)))
    }
}
