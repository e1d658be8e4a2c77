//! Schemas.

use api::{Args, Ctx, Module, Outcome, Plan, Probe, Result, State, function};
use value::{Map, Value, map};

use super::connection::Login;
use super::identifier;
use crate::common::{clause, found, keyed, when};

pub const STATES: Module = super::module("postgres_schema", &[Present::STATE, Absent::STATE]);

#[derive(Args)]
pub struct Schema {
    /// The database that it is in.
    dbname: String,
    /// The schema.
    name: String,
}

impl Schema {
    fn get(&self, cx: &Probe, login: &Login) -> Result<Option<Value>> {
        Ok(schemas(cx, &self.dbname, login)?.remove(&self.name))
    }

    fn execute(&self, cx: &Ctx, login: &Login, verb: &str, owner: &Option<String>) -> Result<()> {
        let owner = clause("AUTHORIZATION", owner, identifier);
        let statement = format!("{verb} SCHEMA {}{owner};", identifier(&self.name));
        login.connection().in_database(&self.dbname).execute(cx, &statement)
    }

    fn says(&self, result: Option<bool>, comment: String) -> Outcome {
        Outcome::new(result, comment).with_extra("dbname", &self.dbname)
    }
}

fn schemas(cx: &Probe, dbname: &str, login: &Login) -> Result<Map> {
    let select =
        "SELECT nspname, pg_get_userbyid(nspowner) AS owner, nspacl AS acl FROM pg_namespace";
    Ok(keyed(login.connection().in_database(dbname).rows(cx, select)?, "nspname"))
}

/// Returns each schema of a database, with its owner and privileges.
#[function("postgres.schema_list")]
pub fn schema_list(cx: &Probe, dbname: String, #[flatten] login: Login) -> Result<Map> {
    schemas(cx, &dbname, &login)
}

/// Returns a schema's owner and privileges, or `None`.
#[function("postgres.schema_get")]
pub fn schema_get(
    cx: &Probe,
    #[flatten] schema: Schema,
    #[flatten] login: Login,
) -> Result<Option<Value>> {
    schema.get(cx, &login)
}

/// Returns whether the schema exists.
#[function("postgres.schema_exists")]
pub fn schema_exists(
    cx: &Probe,
    #[flatten] schema: Schema,
    #[flatten] login: Login,
) -> Result<bool> {
    Ok(schema.get(cx, &login)?.is_some())
}

/// Creates a schema. Returns `False` if it exists.
#[function("postgres.schema_create")]
pub fn schema_create(
    cx: &Ctx,
    #[flatten] schema: Schema,
    owner: Option<String>,
    #[flatten] login: Login,
) -> Result<bool> {
    when(schema.get(cx, &login)?.is_none(), || schema.execute(cx, &login, "CREATE", &owner))
}

/// Drops an empty schema. Returns `False` if there is none.
#[function("postgres.schema_remove")]
pub fn schema_remove(cx: &Ctx, #[flatten] schema: Schema, #[flatten] login: Login) -> Result<bool> {
    when(schema.get(cx, &login)?.is_some(), || schema.execute(cx, &login, "DROP", &None))
}

/// Creates a schema.
#[derive(Args)]
#[args(state = "postgres_schema.present")]
struct Present {
    #[flatten]
    schema: Schema,
    /// The role that owns it when it is created.
    owner: Option<String>,
    #[flatten]
    login: Login,
}

impl State for Present {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let schema @ Schema { dbname, name } = &self.schema;
        if found(cx, schema.get(cx, &self.login))?.is_some() {
            return Ok(Plan::Done(
                schema
                    .says(Some(true), format!("Schema {name} already exists in database {dbname}")),
            ));
        }
        let preview =
            schema.says(None, format!("Schema {name} is set to be created in database {dbname}."));
        Ok(Plan::change(preview, move |cx| {
            schema.execute(cx, &self.login, "CREATE", &self.owner)?;
            let did = schema
                .says(Some(true), format!("Schema {name} has been created in database {dbname}"));
            Ok(did.with_changes(map! { name => "Present" }))
        }))
    }
}

/// Drops an empty schema.
#[derive(Args)]
#[args(state = "postgres_schema.absent")]
struct Absent {
    #[flatten]
    schema: Schema,
    #[flatten]
    login: Login,
}

impl State for Absent {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let schema @ Schema { dbname, name } = &self.schema;
        let there = super::database::reachable(cx, &self.login.connection(), dbname)?;
        if !there || schema.get(cx, &self.login)?.is_none() {
            let comment = format!(
                "Schema {name} is not present in database {dbname}, so it cannot be removed"
            );
            return Ok(Plan::Done(schema.says(Some(true), comment)));
        }
        let preview =
            schema.says(None, format!("Schema {name} is set to be removed from database {dbname}"));
        Ok(Plan::change(preview, move |cx| {
            schema.execute(cx, &self.login, "DROP", &None)?;
            let did = schema
                .says(Some(true), format!("Schema {name} has been removed from database {dbname}"));
            Ok(did.with_changes(map! { name => "Absent" }))
        }))
    }
}
