//! Runs SQL through the `mariadb` or `mysql` client.

use std::path::PathBuf;

use api::{Args, Context, Ctx, Probe, Result, bail};
use host::file::{Content, Scratch};
use host::process::{Command, Output, which};
use value::{Map, Value};

use crate::common::setting;

/// Makes backslashes mean in our statements what `literal` takes them to.
const PREAMBLE: &str = "SET sql_mode = REPLACE(@@sql_mode, 'NO_BACKSLASH_ESCAPES', '');\n";

/// Where to connect. What is left out comes from the settings `mysql.host`, `.user`, `.pass`,
/// `.port`, `.db`, `.unix_socket` and `.default_file`.
#[derive(Args, Clone, Default)]
#[args(inert("connection_charset"), unsupported("connection_default_group", "client_flags"))]
pub struct Connection {
    /// The server.
    connection_host: Option<String>,
    /// The user to connect as.
    pub connection_user: Option<String>,
    /// The password to connect with.
    pub connection_pass: Option<String>,
    /// The server's port.
    connection_port: Option<String>,
    /// The database to connect to.
    pub connection_db: Option<String>,
    /// The server's socket.
    connection_unix_socket: Option<String>,
    /// An option file with all of this. With it, the `mysql.*` settings are not used.
    connection_default_file: Option<String>,
}

pub fn client() -> Result<PathBuf> {
    which("mariadb")
        .or_else(|| which("mysql"))
        .context(|| "Neither the mariadb nor the mysql client was found")
}

/// The result of a query, with every value as text or `None`.
#[derive(Default)]
pub struct Table {
    pub columns: Vec<Value>,
    pub rows: Vec<Vec<Value>>,
}

impl Table {
    pub fn into_maps(self) -> Vec<Map> {
        self.rows.into_iter().map(|row| self.columns.iter().zip(row).collect()).collect()
    }

    pub fn first_column(self) -> Vec<String> {
        self.rows.iter().filter_map(|row| row.first()).map(Value::to_string).collect()
    }

    /// The client's batch format: a header, tabs between values, and backslash escapes.
    fn parse(output: &[u8]) -> Self {
        let lines = output
            .strip_suffix(b"\n")
            .into_iter()
            .flat_map(|text| text.split(|&byte| byte == b'\n'));
        let mut rows = lines.map(|line| line.split(|&byte| byte == b'\t').map(unescape).collect());
        Self { columns: rows.next().unwrap_or_default(), rows: rows.collect() }
    }
}

fn unescape(field: &[u8]) -> Value {
    if field == b"NULL" {
        return Value::Null;
    }
    let (mut bytes, mut plain) = (field.iter().copied(), Vec::new());
    while let Some(byte) = bytes.next() {
        plain.push(match (byte == b'\\').then(|| bytes.next()).flatten() {
            Some(b'n') => b'\n',
            Some(b't') => b'\t',
            Some(b'0') => 0,
            escaped => escaped.unwrap_or(byte),
        });
    }
    Value::text_or_bytes(&plain)
}

impl Connection {
    pub fn select(&self, cx: &Probe, sql: &str) -> Result<Table> {
        self.with_client(cx, &format!("{PREAMBLE}{sql}"), |client| client.query(cx))
    }

    /// Runs statements up to the first that fails.
    pub fn execute(&self, cx: &Ctx, sql: &str) -> Result<()> {
        self.run_as_written(cx, &format!("{PREAMBLE}{sql}")).map(drop)
    }

    /// Runs a user's own SQL, under the server's own mode.
    pub fn run_as_written(&self, cx: &Ctx, sql: &str) -> Result<Table> {
        self.with_client(cx, sql, |client| client.run(cx))
    }

    fn with_client(
        &self,
        cx: &Probe,
        sql: &str,
        run: impl FnOnce(Command) -> Result<Output>,
    ) -> Result<Table> {
        let options =
            Scratch::new(cx, &Content::Bytes(self.option_file(cx)?.into()), None, ".cnf")?;
        let command = Command::new(client()?)
            .arg(format!("--defaults-file={}", options.path().display()))
            // In binary mode the client runs none of its own commands, such as `system`.
            .args(["--batch", "--binary-mode", "--default-character-set=utf8mb4"]);
        let output = run(command.stdin(sql))?;
        if !output.success() {
            // Some clients print the statement first, and it may hold a password.
            let said = output.error_text();
            bail!("MySQL {}", said.lines().find(|line| line.starts_with("ERROR")).unwrap_or(&said));
        }
        Ok(Table::parse(&output.stdout))
    }

    fn option_file(&self, cx: &Probe) -> Result<String> {
        let given = |value: &Option<String>, name| match (value, &self.connection_default_file) {
            (None, None) => setting(cx, &format!("mysql.{name}")),
            _ => Ok(value.clone().filter(|it| !it.is_empty())),
        };
        let included = given(&self.connection_default_file, "default_file")?;
        if included.as_ref().is_some_and(|path| path.contains('\n')) {
            bail!("The name of MySQL's option file has a line break in it");
        }
        let mut text =
            included.map(|path| format!("!include {path}\n")).unwrap_or_default() + "[client]\n";
        for (option, value) in [
            ("host", given(&self.connection_host, "host")?),
            ("user", given(&self.connection_user, "user")?),
            ("password", given(&self.connection_pass, "pass")?),
            ("port", given(&self.connection_port, "port")?),
            ("database", given(&self.connection_db, "db")?),
            ("socket", given(&self.connection_unix_socket, "unix_socket")?),
        ] {
            let escaped =
                |it: String| it.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
            text.extend(value.map(|value| format!("{option}=\"{}\"\n", escaped(value))));
        }
        Ok(text)
    }
}
