//! Procedural languages.

use api::{Args, Ctx, Module, Plan, Probe, Result, State, function};
use value::Map;

use super::connection::{Connection, Login};
use super::database::own_is_reachable;
use super::identifier;
use crate::common::{Change, found, when};

pub const STATES: Module = super::module("postgres_language", &[Present::STATE, Absent::STATE]);

fn languages(cx: &Probe, connection: &Connection) -> Result<Map> {
    let rows = connection.rows(cx, "SELECT lanname FROM pg_language")?;
    Ok(rows.iter().flat_map(Map::values).map(|name| (name, name)).collect())
}

fn create(cx: &Ctx, connection: &Connection, name: &str) -> Result<()> {
    connection.execute(cx, &format!("CREATE LANGUAGE {};", identifier(name)))
}

/// Today's languages are extensions, which `DROP LANGUAGE` refuses.
fn remove(cx: &Ctx, connection: &Connection, name: &str) -> Result<()> {
    let name = identifier(name);
    connection
        .execute(cx, &format!("DROP EXTENSION IF EXISTS {name}; DROP LANGUAGE IF EXISTS {name};"))
}

/// Returns the languages of a database.
#[function("postgres.language_list")]
pub fn language_list(
    cx: &Probe,
    maintenance_db: String,
    #[flatten] connection: Connection,
) -> Result<Map> {
    languages(cx, &connection.in_database(&maintenance_db))
}

/// Returns whether a database has the language.
#[function("postgres.language_exists")]
pub fn language_exists(
    cx: &Probe,
    name: String,
    maintenance_db: String,
    #[flatten] connection: Connection,
) -> Result<bool> {
    Ok(language_list(cx, maintenance_db, connection)?.contains_key(&name))
}

/// Adds a language to a database. Returns `False` if it is there.
#[function("postgres.language_create")]
pub fn language_create(
    cx: &Ctx,
    name: String,
    maintenance_db: String,
    #[flatten] connection: Connection,
) -> Result<bool> {
    let connection = connection.in_database(&maintenance_db);
    when(!languages(cx, &connection)?.contains_key(&name), || create(cx, &connection, &name))
}

/// Takes a language out of a database. Returns `False` if it is not there.
#[function("postgres.language_remove")]
pub fn language_remove(
    cx: &Ctx,
    name: String,
    maintenance_db: String,
    #[flatten] connection: Connection,
) -> Result<bool> {
    let connection = connection.in_database(&maintenance_db);
    when(languages(cx, &connection)?.contains_key(&name), || remove(cx, &connection, &name))
}

/// Adds a language to the database `maintenance_db`.
#[derive(Args)]
#[args(state = "postgres_language.present")]
struct Present {
    /// The language.
    name: String,
    #[flatten]
    login: Login,
}

impl State for Present {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let (name, connection) = (&self.name, self.login.connection());
        if found(cx, languages(cx, &connection))?.contains_key(name) {
            return Ok(Plan::satisfied(format!("Language {name} is already installed")));
        }
        let would = format!("Language {name} is set to be installed");
        let change =
            Change::new(name, "Present", would, format!("Language {name} has been installed"));
        Ok(change.by(move |cx| create(cx, &connection, name)))
    }
}

/// Takes a language out of the database `maintenance_db`.
#[derive(Args)]
#[args(state = "postgres_language.absent")]
struct Absent {
    /// The language.
    name: String,
    #[flatten]
    login: Login,
}

impl State for Absent {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let (name, connection) = (&self.name, self.login.connection());
        if !(own_is_reachable(cx, &connection)?
            && found(cx, languages(cx, &connection))?.contains_key(name))
        {
            return Ok(Plan::satisfied(format!(
                "Language {name} is not present so it cannot be removed"
            )));
        }
        Ok(Change::removal("Language", name).by(move |cx| remove(cx, &connection, name)))
    }
}
