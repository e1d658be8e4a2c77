//! `postgres.*` and the `postgres_*` states.

pub mod cluster;
mod connection;
pub mod database;
pub mod extension;
pub mod language;
mod object;
mod password;
pub mod privileges;
mod role;
pub mod role_states;
pub mod schema;
pub mod tablespace;

use api::{Function, Module};

#[rustfmt::skip]
pub const MODULE: Module = module("postgres", &[
    cluster::CLUSTER_CREATE, cluster::CLUSTER_EXISTS, cluster::CLUSTER_LIST, cluster::CLUSTER_REMOVE,
    cluster::DATADIR_EXISTS, cluster::DATADIR_INIT,
    connection::PSQL_QUERY, connection::VERSION,
    database::DB_ALTER, database::DB_CREATE, database::DB_EXISTS, database::DB_LIST,
    database::DB_REMOVE, database::OWNER_TO,
    extension::AVAILABLE_EXTENSIONS, extension::CREATE_EXTENSION, extension::DROP_EXTENSION,
    extension::GET_AVAILABLE_EXTENSION, extension::GET_INSTALLED_EXTENSION,
    extension::INSTALLED_EXTENSIONS, extension::IS_AVAILABLE_EXTENSION,
    extension::IS_INSTALLED_EXTENSION,
    language::LANGUAGE_CREATE, language::LANGUAGE_EXISTS, language::LANGUAGE_LIST,
    language::LANGUAGE_REMOVE,
    privileges::HAS_PRIVILEGES, privileges::PRIVILEGES_GRANT, privileges::PRIVILEGES_LIST,
    privileges::PRIVILEGES_REVOKE,
    role::GROUP_CREATE, role::GROUP_REMOVE, role::GROUP_UPDATE, role::ROLE_GET, role::USER_CREATE,
    role::USER_EXISTS, role::USER_LIST, role::USER_REMOVE, role::USER_UPDATE,
    schema::SCHEMA_CREATE, schema::SCHEMA_EXISTS, schema::SCHEMA_GET, schema::SCHEMA_LIST,
    schema::SCHEMA_REMOVE,
    tablespace::TABLESPACE_ALTER, tablespace::TABLESPACE_CREATE, tablespace::TABLESPACE_EXISTS,
    tablespace::TABLESPACE_LIST, tablespace::TABLESPACE_REMOVE,
]);

const fn module(name: &'static str, functions: &'static [Function]) -> Module {
    Module::new(name, functions).available_if(|cx| connection::program(cx, "psql").map(drop))
}

fn identifier(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// In the form that reads the same whatever `standard_conforming_strings` is.
fn literal(text: &str) -> String {
    format!("E'{}'", text.replace('\\', "\\\\").replace('\'', "''"))
}
