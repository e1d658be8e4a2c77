//! Users and how they log in.

use api::{Args, Ctx, Module, Plan, Probe, Result, State, bail, function};
use digest::HashType;
use value::{Map, map};

use super::connection::Connection;
use super::{account, identifier, literal};
use crate::common::{Change, found, nothing_to_remove, when};

pub const STATES: Module = super::module("mysql_user", &[Present::STATE, Absent::STATE]);

const NATIVE: &str = "mysql_native_password";

#[derive(Args)]
#[args(inert("password_column"))]
pub struct Credentials {
    /// The hosts that the user may connect from.
    #[default("localhost")]
    host: String,
    /// The password.
    password: Option<String>,
    /// The password as the server stores it.
    password_hash: Option<String>,
    /// With no password, let the user in without one.
    allow_passwordless: bool,
    /// Let the account of the same name in through the socket.
    unix_socket: bool,
    /// The server's plugin that checks the password.
    #[default(NATIVE)]
    auth_plugin: String,
}

/// A user's row, or `None`.
pub fn stored(cx: &Probe, connection: &Connection, user: &str, host: &str) -> Result<Option<Map>> {
    let select = format!(
        "SELECT * FROM mysql.user WHERE User = {} AND Host = {}",
        literal(user),
        literal(host)
    );
    Ok(connection.select(cx, &select)?.into_maps().pop())
}

fn native_hash(password: &str) -> Result<String> {
    let once = hex::decode(HashType::Sha1.hex(password.as_bytes()))?;
    Ok(format!("*{}", HashType::Sha1.hex(&once).to_uppercase()))
}

impl Credentials {
    fn password(&self) -> Option<&str> {
        self.password.as_deref().filter(|it| !it.is_empty())
    }

    fn hash(&self) -> Option<&str> {
        self.password_hash.as_deref().filter(|it| !it.is_empty())
    }

    fn passwordless(&self) -> bool {
        self.password().or(self.hash()).is_none()
    }

    fn check(&self) -> Result<()> {
        if self.passwordless() && !(self.allow_passwordless || self.unix_socket) {
            bail!(
                "Either password or password_hash must be specified, unless allow_passwordless is True"
            );
        }
        Ok(())
    }

    /// Whether the user in `row` logs in like this. A salted hash can only be taken on trust.
    fn match_row(&self, row: &Map) -> Result<bool> {
        let column = |name| row.get_str(name).filter(|it| !it.is_empty());
        let (plugin, hash) = (
            column("plugin").unwrap_or(NATIVE),
            column("authentication_string").or(column("Password")),
        );
        Ok(match (self.password(), self.hash()) {
            _ if self.unix_socket => plugin.ends_with("_socket") || hash == Some("invalid"),
            (Some(password), _) if self.auth_plugin == NATIVE => {
                hash == Some(&native_hash(password)?)
            }
            (Some(_), _) => plugin == self.auth_plugin,
            (None, wanted) => hash == wanted,
        })
    }

    /// `verb` is `CREATE` or `ALTER`.
    fn execute(&self, cx: &Ctx, connection: &Connection, verb: &str, user: &str) -> Result<()> {
        self.check()?;
        let mariadb = super::server::version(cx, connection.clone())?.contains("MariaDB");
        let plugin = identifier(&self.auth_plugin);
        let method = match (self.password(), self.hash()) {
            _ if self.unix_socket => (if mariadb { "unix_socket" } else { "auth_socket" }).into(),
            (Some(password), _) if self.auth_plugin == NATIVE => {
                format!("{plugin} AS {}", literal(&native_hash(password)?))
            }
            (Some(password), _) if mariadb => {
                format!("{plugin} AS PASSWORD({})", literal(password))
            }
            (Some(password), _) => format!("{plugin} BY {}", literal(password)),
            (None, hash) => format!("{plugin} AS {}", literal(hash.unwrap_or_default())),
        };
        connection.execute(
            cx,
            &format!("{verb} USER {} IDENTIFIED WITH {method}", account(user, &self.host)),
        )
    }
}

/// Returns each user with its hosts.
#[function("mysql.user_list", open)]
pub fn user_list(cx: &Probe, #[flatten] connection: Connection) -> Result<Vec<Map>> {
    Ok(connection.select(cx, "SELECT User, Host FROM mysql.user")?.into_maps())
}

/// Returns a user's row in `mysql.user`, or `None`.
#[function("mysql.user_info", open)]
pub fn user_info(
    cx: &Probe,
    user: String,
    #[default("localhost")] host: String,
    #[flatten] connection: Connection,
) -> Result<Option<Map>> {
    stored(cx, &connection, &user, &host)
}

/// Returns whether the user exists, with this password if one is given, or with none if
/// `passwordless`.
#[function("mysql.user_exists", open)]
pub fn user_exists(
    cx: &Probe,
    user: String,
    #[flatten] login: Credentials,
    passwordless: bool,
    #[flatten] connection: Connection,
) -> Result<bool> {
    match stored(cx, &connection, &user, &login.host)? {
        Some(row) if passwordless || !login.passwordless() => login.match_row(&row),
        row => Ok(row.is_some()),
    }
}

/// Creates a user. Returns `False` if it exists.
#[function("mysql.user_create", open)]
pub fn user_create(
    cx: &Ctx,
    user: String,
    #[flatten] login: Credentials,
    #[flatten] connection: Connection,
) -> Result<bool> {
    when(stored(cx, &connection, &user, &login.host)?.is_none(), || {
        login.execute(cx, &connection, "CREATE", &user)
    })
}

/// Changes how a user logs in. Returns `False` if there is none.
#[function("mysql.user_chpass", open)]
pub fn user_chpass(
    cx: &Ctx,
    user: String,
    #[flatten] login: Credentials,
    #[flatten] connection: Connection,
) -> Result<bool> {
    when(stored(cx, &connection, &user, &login.host)?.is_some(), || {
        login.execute(cx, &connection, "ALTER", &user)
    })
}

/// Drops a user. Returns `False` if there is none.
#[function("mysql.user_remove", open)]
pub fn user_remove(
    cx: &Ctx,
    user: String,
    #[default("localhost")] host: String,
    #[flatten] connection: Connection,
) -> Result<bool> {
    let exists = stored(cx, &connection, &user, &host)?.is_some();
    when(exists, || connection.execute(cx, &format!("DROP USER {}", account(&user, &host))))
}

/// Creates a user, or corrects how it logs in.
#[derive(Args)]
#[args(state = "mysql_user.present", open)]
struct Present {
    /// The user.
    name: String,
    #[flatten]
    login: Credentials,
    #[flatten]
    connection: Connection,
}

impl Present {
    fn already(&self) -> &'static str {
        match (self.login.password(), self.login.hash()) {
            (None, None) if self.login.allow_passwordless => " with passwordless login",
            (None, None) => "",
            _ if self.login.auth_plugin != NATIVE => ". Unable to verify password.",
            (Some(_), _) => " with the desired password",
            (None, Some(_)) => " with the desired password hash",
        }
    }

    /// A state that has changed the password that it connects with still finds its user.
    fn row(&self, cx: &Probe) -> Result<Option<Map>> {
        stored(cx, &self.connection, &self.name, &self.login.host).or_else(|error| {
            let mut connection = self.connection.clone();
            connection.connection_pass = Some(self.login.password().ok_or(error.clone())?.into());
            stored(cx, &connection, &self.name, &self.login.host).map_err(|_| error)
        })
    }
}

impl State for Present {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let Self { name, login, connection } = self;
        login.check()?;
        let user = format!("{name}@{}", login.host);
        let (verb, change) = match found(cx, self.row(cx))? {
            Some(row) if login.match_row(&row)? => {
                return Ok(Plan::satisfied(format!(
                    "User {user} is already present{}",
                    self.already()
                )));
            }
            Some(_) => {
                let done = if login.passwordless() { "cleared" } else { "changed" };
                let says = |tense| format!("Password for user {user} {tense} {done}");
                ("ALTER", Change::new(name, "Updated", says("is set to be"), says("has been")))
            }
            None => {
                let ways = [
                    (login.allow_passwordless, " with passwordless login"),
                    (login.unix_socket, " using unix_socket"),
                ];
                let how: String =
                    ways.into_iter().filter_map(|(on, words)| on.then_some(words)).collect();
                let would = format!("User {user} is set to be added{how}");
                (
                    "CREATE",
                    Change::new(
                        name,
                        "Present",
                        would,
                        format!("The user {user} has been added{how}"),
                    ),
                )
            }
        };
        Ok(change.by(move |cx| login.execute(cx, connection, verb, name)))
    }
}

/// Drops a user.
#[derive(Args)]
#[args(state = "mysql_user.absent", open)]
struct Absent {
    /// The user.
    name: String,
    /// The hosts that the user may connect from.
    #[default("localhost")]
    host: String,
    #[flatten]
    connection: Connection,
}

impl State for Absent {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let Self { name, host, connection } = self;
        let user = format!("{name}@{host}");
        if found(cx, stored(cx, connection, name, host))?.is_none() {
            return Ok(nothing_to_remove("User", &user));
        }
        let change =
            Change { changes: map! { name => "Absent" }, ..Change::removal("User", &user) };
        Ok(change.by(|cx| connection.execute(cx, &format!("DROP USER {}", account(name, host)))))
    }
}
