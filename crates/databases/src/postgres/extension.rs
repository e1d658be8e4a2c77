//! Extensions.

use api::{Args, Ctx, Module, Plan, Probe, Result, State, function};
use value::{Map, Value};

use super::connection::{Connection, Login};
use super::database::own_is_reachable;
use super::{identifier, literal};
use crate::common::{Change, clause, differs, found, nothing_to_remove};

pub const STATES: Module = super::module("postgres_extension", &[Present::STATE, Absent::STATE]);

fn by_name(rows: Vec<Map>, column: &str) -> Map {
    rows.into_iter().map(|row| (row.get(column).cloned(), row)).collect()
}

/// Returns the extensions that the server could install.
#[function("postgres.available_extensions")]
pub fn available_extensions(cx: &Probe, #[flatten] connection: Connection) -> Result<Map> {
    Ok(by_name(connection.rows(cx, "SELECT * FROM pg_available_extensions")?, "name"))
}

/// Returns the extensions of a database.
#[function("postgres.installed_extensions")]
pub fn installed_extensions(cx: &Probe, #[flatten] connection: Connection) -> Result<Map> {
    let select = "SELECT it.*, nspname AS schema_name FROM pg_extension it
                  JOIN pg_namespace space ON space.oid = extnamespace";
    Ok(by_name(connection.rows(cx, select)?, "extname"))
}

/// Returns what the server knows of an extension that it could install, or `None`.
#[function("postgres.get_available_extension")]
pub fn get_available_extension(
    cx: &Probe,
    name: String,
    #[flatten] connection: Connection,
) -> Result<Option<Value>> {
    Ok(available_extensions(cx, connection)?.remove(&name))
}

/// Returns an installed extension's version and schema, or `None`.
#[function("postgres.get_installed_extension")]
pub fn get_installed_extension(
    cx: &Probe,
    name: String,
    #[flatten] connection: Connection,
) -> Result<Option<Value>> {
    Ok(installed_extensions(cx, connection)?.remove(&name))
}

/// Returns whether the server could install the extension.
#[function("postgres.is_available_extension")]
pub fn is_available_extension(
    cx: &Probe,
    name: String,
    #[flatten] connection: Connection,
) -> Result<bool> {
    Ok(available_extensions(cx, connection)?.contains_key(&name))
}

/// Returns whether a database has the extension.
#[function("postgres.is_installed_extension")]
pub fn is_installed_extension(
    cx: &Probe,
    name: String,
    #[flatten] connection: Connection,
) -> Result<bool> {
    Ok(installed_extensions(cx, connection)?.contains_key(&name))
}

/// Installs an extension, or upgrades or moves it.
#[function("postgres.create_extension")]
pub fn create_extension(
    cx: &Ctx,
    #[flatten] wanted: Wanted,
    #[flatten] connection: Connection,
) -> Result<bool> {
    let now = get_installed_extension(cx, wanted.name.clone(), connection.clone())?;
    connection.execute(cx, &wanted.statements(now.as_ref())).map(|()| true)
}

/// Removes an extension, if it is there.
#[function("postgres.drop_extension")]
pub fn drop_extension(
    cx: &Ctx,
    #[flatten] unwanted: Unwanted,
    #[flatten] connection: Connection,
) -> Result<bool> {
    connection.execute(cx, &unwanted.statement()).map(|()| true)
}

#[derive(Args)]
pub struct Wanted {
    /// The extension.
    name: String,
    /// Do not fail if someone else installs it meanwhile.
    #[default(true)]
    if_not_exists: Option<bool>,
    /// The schema that its objects go in.
    schema: Option<String>,
    /// The least version.
    ext_version: Option<String>,
    /// The loose objects' version, on servers before PostgreSQL 13.
    from_version: Option<String>,
}

impl Wanted {
    /// Nothing when it is as wanted.
    fn statements(&self, now: Option<&Value>) -> String {
        let (name, schema) = (identifier(&self.name), clause("SCHEMA", &self.schema, identifier));
        let Some(now) = now else {
            let lenient = if self.if_not_exists == Some(false) { "" } else { "IF NOT EXISTS " };
            let versions = clause("VERSION", &self.ext_version, literal)
                + &clause("FROM", &self.from_version, literal);
            return format!("CREATE EXTENSION {lenient}{name}{schema}{versions};");
        };
        let movable = now.get("extrelocatable").is_some_and(|it| *it == "t");
        let moved =
            (movable && differs(now, "schema_name", &self.schema)).then(|| format!(" SET{schema}"));
        let installed = now.get("extversion").map(|it| numbers(&it.to_string()));
        let newer = self.ext_version.as_deref().filter(|wanted| Some(numbers(wanted)) > installed);
        let upgraded = newer.map(|version| format!(" UPDATE TO {}", literal(version)));
        moved
            .into_iter()
            .chain(upgraded)
            .map(|change| format!("ALTER EXTENSION {name}{change};"))
            .collect()
    }
}

fn numbers(version: &str) -> Vec<u64> {
    version.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse().ok()).collect()
}

#[derive(Args)]
#[args(inert("if_exists"))]
pub struct Unwanted {
    /// The extension.
    name: String,
    /// Refuse if anything depends on it.
    restrict: bool,
    /// Also drop what depends on it.
    #[default(true)]
    cascade: Option<bool>,
}

impl Unwanted {
    fn statement(&self) -> String {
        let how = if self.restrict || self.cascade == Some(false) { "RESTRICT" } else { "CASCADE" };
        format!("DROP EXTENSION IF EXISTS {} {how};", identifier(&self.name))
    }
}

/// Installs an extension in the database `maintenance_db`, or upgrades or moves it.
#[derive(Args)]
#[args(state = "postgres_extension.present")]
struct Present {
    #[flatten]
    wanted: Wanted,
    #[flatten]
    login: Login,
}

impl State for Present {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let (name, connection) = (&self.wanted.name, self.login.connection());
        let now = found(cx, get_installed_extension(cx, name.clone(), connection.clone()))?;
        let statements = self.wanted.statements(now.as_ref());
        if statements.is_empty() {
            return Ok(Plan::satisfied(format!("Extension {name} is already present")));
        }
        let done = if now.is_none() { "Installed" } else { "Upgraded" };
        let would = format!("Extension {name} is set to be {}", done.to_lowercase());
        let did = format!("The extension {name} has been {}", done.to_lowercase());
        Ok(Change::new(name, done, would, did).by(move |cx| connection.execute(cx, &statements)))
    }
}

/// Removes an extension from the database `maintenance_db`.
#[derive(Args)]
#[args(state = "postgres_extension.absent")]
struct Absent {
    #[flatten]
    unwanted: Unwanted,
    #[flatten]
    login: Login,
}

impl State for Absent {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let (name, connection) = (&self.unwanted.name, self.login.connection());
        if !(own_is_reachable(cx, &connection)?
            && found(cx, is_installed_extension(cx, name.clone(), connection.clone()))?)
        {
            return Ok(nothing_to_remove("Extension", name));
        }
        Ok(Change::removal("Extension", name)
            .by(move |cx| connection.execute(cx, &self.unwanted.statement())))
    }
}
