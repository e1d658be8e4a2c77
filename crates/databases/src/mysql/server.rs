//! Queries, and facts about the server.

use std::time::Instant;

use api::{Ctx, Probe, Result, function};
use value::{Map, Value, map};

use super::connection::Connection;

/// Returns the server's version.
#[function("mysql.version", open)]
pub fn version(cx: &Probe, #[flatten] connection: Connection) -> Result<String> {
    Ok(connection.select(cx, "SELECT VERSION()")?.first_column().concat())
}

/// Runs one statement in a database, and returns its rows or how many it changed.
#[function("mysql.query", open)]
pub fn query(
    cx: &Ctx,
    database: String,
    query: String,
    #[flatten] mut connection: Connection,
) -> Result<Map> {
    connection.connection_db = Some(database);
    let reads =
        ["SELECT", "SHOW", "DESC"].iter().any(|word| query.trim().to_uppercase().starts_with(word));
    let sql = if reads {
        query
    } else {
        format!("{}\n; SELECT ROW_COUNT()", query.trim().trim_end_matches(';'))
    };
    let started = Instant::now();
    let table = connection.run_as_written(cx, &sql)?;
    let seconds = started.elapsed().as_secs_f64();
    let human =
        if seconds < 0.2 { format!("{:.1}ms", seconds * 1000.0) } else { format!("{seconds:.2}s") };
    let mut result =
        map! { "query time" => map! { "human" => human, "raw" => format!("{seconds:.5}") } };
    if reads {
        result.insert("rows returned", table.rows.len());
        result.insert("columns", Value::tuple(table.columns));
        result.insert("results", Value::tuple(table.rows.into_iter().map(Value::tuple)));
    } else {
        result.insert(
            "rows affected",
            table.first_column().last().and_then(|it| it.parse::<u64>().ok()).unwrap_or(0),
        );
    }
    Ok(result)
}

/// Returns whether `user` can log in with `password`.
#[function("mysql.verify_login", open)]
pub fn verify_login(
    cx: &Probe,
    user: String,
    password: Option<String>,
    #[flatten] mut connection: Connection,
) -> Result<bool> {
    (connection.connection_user, connection.connection_pass) =
        (Some(user), Some(password.unwrap_or_default()));
    Ok(connection.select(cx, "SELECT 1").is_ok())
}

/// Returns the server's counters.
#[function("mysql.status", open)]
pub fn status(cx: &Probe, #[flatten] connection: Connection) -> Result<Map> {
    let rows = connection.select(cx, "SHOW STATUS")?.rows;
    Ok(rows.iter().map(|row| (row.first(), row.last())).collect())
}

/// Returns the session's variables.
#[function("mysql.showvariables", open)]
pub fn showvariables(cx: &Probe, #[flatten] connection: Connection) -> Result<Vec<Map>> {
    Ok(connection.select(cx, "SHOW VARIABLES")?.into_maps())
}

/// Returns the server's variables.
#[function("mysql.showglobal", open)]
pub fn showglobal(cx: &Probe, #[flatten] connection: Connection) -> Result<Vec<Map>> {
    Ok(connection.select(cx, "SHOW GLOBAL VARIABLES")?.into_maps())
}

/// Returns the server's connections and what each is doing.
#[function("mysql.processlist", open)]
pub fn processlist(cx: &Probe, #[flatten] connection: Connection) -> Result<Vec<Map>> {
    Ok(connection.select(cx, "SHOW FULL PROCESSLIST")?.into_maps())
}

/// Returns the position of the binary log.
#[function("mysql.get_master_status", open)]
pub fn get_master_status(cx: &Probe, #[flatten] connection: Connection) -> Result<Value> {
    first_row(cx, &connection, "SHOW MASTER STATUS")
}

/// Returns the state of replication.
#[function("mysql.get_slave_status", open)]
pub fn get_slave_status(cx: &Probe, #[flatten] connection: Connection) -> Result<Value> {
    first_row(cx, &connection, "SHOW SLAVE STATUS")
}

fn first_row(cx: &Probe, connection: &Connection, sql: &str) -> Result<Value> {
    Ok(connection
        .select(cx, sql)?
        .into_maps()
        .into_iter()
        .next()
        .map_or(value::list![], Value::from))
}
