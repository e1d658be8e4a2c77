//! Runs SQL through `psql`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use api::{Args, Context, Ctx, Probe, Result, bail, function};
use host::process::{Command, Output, which};
use value::{Map, Value};

use crate::common::{or_empty, setting};

/// How functions are told where to connect. What is left out comes from the settings
/// `postgres.user`, `.host`, `.port`, `.maintenance_db` and `.pass`.
#[derive(Args, Clone, Default)]
pub struct Connection {
    /// The role to connect as.
    pub user: Option<String>,
    /// The server, or the folder of its socket.
    pub host: Option<String>,
    /// The server's port.
    pub port: Option<String>,
    /// The database to connect to.
    pub maintenance_db: Option<String>,
    /// The password to connect with.
    pub password: Option<String>,
    /// The account that runs `psql`. For a local server it is `postgres`.
    pub runas: Option<String>,
}

/// The same, under the names that states have for it.
#[derive(Args)]
pub struct Login {
    /// The account that runs `psql`. For a local server it is `postgres`.
    user: Option<String>,
    /// The role to connect as.
    db_user: Option<String>,
    /// The password to connect with.
    db_password: Option<String>,
    /// The server, or the folder of its socket.
    db_host: Option<String>,
    /// The server's port.
    db_port: Option<String>,
    /// The database to connect to.
    maintenance_db: Option<String>,
}

impl Login {
    pub fn connection(&self) -> Connection {
        Connection {
            user: self.db_user.clone(),
            host: self.db_host.clone(),
            port: self.db_port.clone(),
            maintenance_db: self.maintenance_db.clone(),
            password: self.db_password.clone(),
            runas: self.user.clone(),
        }
    }
}

pub fn program(cx: &Probe, name: &str) -> Result<PathBuf> {
    let configured = setting(cx, "postgres.bins_dir")?.map(|folder| Path::new(&folder).join(name));
    configured
        .filter(|path| path.is_file())
        .or_else(|| which(name))
        .context(|| format!("{name} was not found"))
}

impl Connection {
    #[must_use]
    pub fn in_database(&self, name: &str) -> Self {
        Self { maintenance_db: Some(name.into()), ..self.clone() }
    }

    /// The rows of a `SELECT`, with every value as text.
    pub fn rows(&self, cx: &Probe, select: &str) -> Result<Vec<Map>> {
        parse_rows(&checked(self.psql(cx, &as_csv(select))?.query(cx)?)?)
    }

    /// Runs statements one by one, up to the first that fails.
    pub fn execute(&self, cx: &Ctx, statements: &str) -> Result<()> {
        checked(self.psql(cx, statements)?.run(cx)?).map(drop)
    }

    fn psql(&self, cx: &Probe, sql: &str) -> Result<Command> {
        // psql would drop the rest of the line, and with it a closing quote.
        if sql.contains('\0') {
            bail!("PostgreSQL cannot take a zero byte in a name or a value");
        }
        let given = |value: &Option<String>, name| match value.clone().filter(|it| !it.is_empty()) {
            None => setting(cx, &format!("postgres.{name}")),
            value => Ok(value),
        };
        let host = given(&self.host, "host")?;
        let local = host.as_ref().is_none_or(|host| host.starts_with('/'));
        // As an argument, a database's name could be taken for a whole connection string.
        let variables = [
            (
                "PGDATABASE",
                given(&self.maintenance_db, "maintenance_db")?.or(Some("postgres".into())),
            ),
            ("PGHOST", host),
            ("PGPORT", given(&self.port, "port")?),
            ("PGUSER", given(&self.user, "user")?),
            ("PGPASSWORD", given(&self.password, "pass")?),
            ("PGCLIENTENCODING", Some("UTF8".into())),
            ("PGDATESTYLE", Some("ISO,MDY".into())),
        ];
        let timeout: Option<Duration> = Value::from(setting(cx, "postgres.timeout")?).to()?;
        Ok(Command::new(program(cx, "psql")?)
            .args([
                "--no-psqlrc",
                "--no-password",
                "--quiet",
                "--set=ON_ERROR_STOP=1",
                "--set=VERBOSITY=terse",
            ])
            .clean_env(true)
            .envs(variables.into_iter().filter_map(|(name, value)| Some((name, value?))))
            .runas(self.runas.as_deref().or(local.then_some("postgres")))
            .cwd("/")
            .timeout(timeout)
            .stdin(sql))
    }
}

fn checked(output: Output) -> Result<Vec<u8>> {
    if !output.success() {
        bail!("PostgreSQL: {}", output.complaint());
    }
    Ok(output.stdout)
}

fn as_csv(select: &str) -> String {
    format!("COPY ({}\n) TO STDOUT WITH CSV HEADER;", select.trim().trim_end_matches(';'))
}

fn parse_rows(csv: &[u8]) -> Result<Vec<Map>> {
    let mut reader = csv::Reader::from_reader(csv);
    let header = reader.headers()?.clone();
    reader.records().map(|record| Ok(header.iter().zip(record?.iter()).collect())).collect()
}

/// Returns the server's version.
#[function("postgres.version")]
pub fn version(cx: &Probe, #[flatten] connection: Connection) -> Result<Value> {
    let rows = connection.rows(cx, "SELECT current_setting('server_version') AS version")?;
    Ok(rows.first().and_then(|row| row.get("version")).into())
}

/// Returns the rows of a query. With `write`, it runs in a transaction that may write.
#[function("postgres.psql_query")]
pub fn psql_query(
    cx: &Ctx,
    query: String,
    #[flatten] connection: Connection,
    write: bool,
) -> Result<Vec<Map>> {
    let sql = match write {
        true => format!("START TRANSACTION READ WRITE; {} COMMIT;", as_csv(&query)),
        false => as_csv(&query),
    };
    let rows = checked(connection.psql(cx, &sql)?.run(cx)?).and_then(|text| parse_rows(&text));
    if write { rows } else { or_empty(rows) }
}
