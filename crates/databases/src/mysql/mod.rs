//! `mysql.*` and the `mysql_*` states, for MariaDB and MySQL.

mod connection;
pub mod database;
pub mod grants;
mod privileges;
mod server;
pub mod user;

use api::{Function, Module};

#[rustfmt::skip]
pub const MODULE: Module = module("mysql", &[
    database::ALTER_DB, database::DB_CREATE, database::DB_EXISTS, database::DB_GET,
    database::DB_LIST, database::DB_REMOVE, database::DB_TABLES,
    grants::GRANT_ADD, grants::GRANT_EXISTS, grants::GRANT_REVOKE, grants::USER_GRANTS,
    server::GET_MASTER_STATUS, server::GET_SLAVE_STATUS, server::PROCESSLIST, server::QUERY,
    server::SHOWGLOBAL, server::SHOWVARIABLES, server::STATUS, server::VERIFY_LOGIN, server::VERSION,
    user::USER_CHPASS, user::USER_CREATE, user::USER_EXISTS, user::USER_INFO, user::USER_LIST,
    user::USER_REMOVE,
]);

const fn module(name: &'static str, functions: &'static [Function]) -> Module {
    Module::new(name, functions).available_if(|_| connection::client().map(drop))
}

fn identifier(name: &str) -> String {
    format!("`{}`", name.replace('`', "``"))
}

/// It stays one string whether or not the server takes backslashes for escapes.
fn literal(text: &str) -> String {
    format!("'{}'", text.replace('\\', "\\\\").replace('\'', "''"))
}

fn account(user: &str, host: &str) -> String {
    format!("{}@{}", literal(user), literal(host))
}
