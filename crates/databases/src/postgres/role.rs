//! Roles, which Salt calls users when they may log in and groups when they may not.

use api::{Args, Ctx, Probe, Result, function};
use value::{Map, OneOrMany, Value};

use super::connection::Connection;
use super::password::Method;
use super::{identifier, literal};
use crate::common::{clause, keyed, or_empty, when};

/// What a role may do. Whatever is left out stays as it is.
#[derive(Args, Clone)]
pub struct Attributes {
    /// It may create databases.
    createdb: Option<bool>,
    /// It has the privileges of its groups.
    inherit: Option<bool>,
    /// It may log in.
    login: Option<bool>,
    /// It may create roles.
    createroles: Option<bool>,
    /// It may replicate.
    replication: Option<bool>,
    /// It may do anything.
    superuser: Option<bool>,
    /// How its password is stored: `md5` or `scram-sha-256`.
    #[default]
    pub encrypted: Method,
    /// When its password stops working.
    pub valid_until: Option<String>,
    /// Roles to make it a member of, as a list or with commas.
    #[default]
    groups: OneOrMany<String>,
}

/// One of a role's switches, under each of its names.
pub struct Switch {
    pub argument: &'static str,
    pub column: &'static str,
    keyword: &'static str,
    pub on: bool,
}

impl Attributes {
    pub fn switches(&self) -> impl Iterator<Item = Switch> {
        let all = [
            ("createdb", "can create databases", "CREATEDB", self.createdb),
            ("inherit", "inherits privileges", "INHERIT", self.inherit),
            ("login", "can login", "LOGIN", self.login),
            ("createroles", "can create roles", "CREATEROLE", self.createroles),
            ("replication", "replication", "REPLICATION", self.replication),
            ("superuser", "superuser", "SUPERUSER", self.superuser),
        ];
        all.into_iter().filter_map(|(argument, column, keyword, on)| {
            Some(Switch { argument, column, keyword, on: on? })
        })
    }

    pub fn groups(&self) -> impl Iterator<Item = &str> {
        self.groups.iter().flat_map(|groups| groups.split(',')).filter(|group| !group.is_empty())
    }
}

#[derive(Args)]
pub struct Definition {
    #[flatten]
    pub attributes: Attributes,
    /// Its password, or `False` for none.
    #[default]
    pub rolepassword: Value,
    /// How many connections it may have.
    pub connlimit: Option<i32>,
}

impl Definition {
    pub fn create(
        mut self,
        cx: &Ctx,
        connection: &Connection,
        name: &str,
        logs_in: bool,
    ) -> Result<()> {
        self.attributes.login.get_or_insert(logs_in);
        connection.execute(cx, &self.statements("CREATE", name, &Value::Null)?)
    }

    pub fn update(&self, cx: &Ctx, connection: &Connection, name: &str, now: &Value) -> Result<()> {
        connection.execute(cx, &self.statements("ALTER", name, now)?)
    }

    /// Switches that are right already are left out: only a superuser may so much as name some.
    fn statements(&self, verb: &str, name: &str, now: &Value) -> Result<String> {
        let (role, attributes) = (identifier(name), &self.attributes);
        let wrong = attributes.switches().filter(|it| now.get(it.column) != Some(&it.on.into()));
        let switches: String =
            wrong.map(|it| format!(" {}{}", if it.on { "" } else { "NO" }, it.keyword)).collect();
        let password = match &self.rolepassword {
            Value::Bool(false) => " PASSWORD NULL".into(),
            empty if !empty.is_truthy() => String::new(),
            password => format!(
                " PASSWORD {}",
                literal(&attributes.encrypted.verifier(name, &password.to_string())?)
            ),
        };
        let limit =
            self.connlimit.map(|limit| format!(" CONNECTION LIMIT {limit}")).unwrap_or_default();
        let until = clause("VALID UNTIL", &attributes.valid_until, literal);
        let grants: String =
            attributes.groups().map(|it| format!("GRANT {} TO {role};", identifier(it))).collect();
        Ok(format!(
            "BEGIN; {verb} ROLE {role} WITH{switches}{limit}{password}{until}; {grants} COMMIT;"
        ))
    }
}

pub fn roles(cx: &Probe, connection: &Connection, with_passwords: bool) -> Result<Map> {
    // Only superusers may read `pg_authid`.
    let (password, table) =
        if with_passwords { ("rolpassword AS password,", "pg_authid") } else { ("", "pg_roles") };
    let select = format!(
        r#"SELECT rolname AS name, rolsuper AS superuser, rolinherit AS "inherits privileges",
                  rolcreaterole AS "can create roles", rolcreatedb AS "can create databases",
                  NULL AS "can update system catalogs", rolcanlogin AS "can login",
                  rolreplication AS replication, nullif(rolconnlimit, -1) AS connections,
                  nullif(rolvaliduntil, 'infinity')::timestamp(0) AS "expiry time",
                  (SELECT rolconfig FROM pg_roles WHERE oid = it.oid) AS "defaults variables", {password}
                  to_json(ARRAY(SELECT pg_get_userbyid(roleid) FROM pg_auth_members WHERE member = it.oid)) AS groups
           FROM {table} it"#
    );
    let rows = connection.rows(cx, &select)?.into_iter().map(typed);
    Ok(keyed(rows.collect::<Result<_>>()?, "name"))
}

fn typed(mut row: Map) -> Result<Map> {
    for (column, value) in row.iter_mut() {
        let text = value.to_string();
        *value = match (column.as_str().unwrap_or_default(), text.as_str()) {
            ("name" | "password" | "defaults variables", _) => continue,
            (_, "") => Value::Null,
            (_, "t" | "f") => (text == "t").into(),
            ("groups" | "connections", _) => value::json::load(&text)?,
            _ => continue,
        };
    }
    Ok(row)
}

/// Returns each role with its attributes.
#[function("postgres.user_list")]
pub fn user_list(
    cx: &Probe,
    #[flatten] connection: Connection,
    return_password: bool,
) -> Result<Map> {
    roles(cx, &connection, return_password)
}

/// Returns a role's attributes, or `None`.
#[function("postgres.role_get")]
pub fn role_get(
    cx: &Probe,
    name: String,
    #[flatten] connection: Connection,
    return_password: bool,
) -> Result<Option<Value>> {
    Ok(roles(cx, &connection, return_password)?.remove(&name))
}

/// Returns whether the role exists.
#[function("postgres.user_exists")]
pub fn user_exists(cx: &Probe, name: String, #[flatten] connection: Connection) -> Result<bool> {
    or_empty(has_role(cx, &name, &connection))
}

pub fn has_role(cx: &Probe, name: &str, connection: &Connection) -> Result<bool> {
    Ok(roles(cx, connection, false)?.contains_key(name))
}

/// Creates a role that may log in. Returns `False` if it exists.
#[function("postgres.user_create")]
pub fn user_create(
    cx: &Ctx,
    username: String,
    #[flatten] connection: Connection,
    #[flatten] role: Definition,
) -> Result<bool> {
    let missing = !roles(cx, &connection, false)?.contains_key(&username);
    when(missing, || role.create(cx, &connection, &username, true))
}

/// Creates a role that may not log in. Returns `False` if it exists.
#[function("postgres.group_create")]
pub fn group_create(
    cx: &Ctx,
    groupname: String,
    #[flatten] connection: Connection,
    #[flatten] role: Definition,
) -> Result<bool> {
    let missing = !roles(cx, &connection, false)?.contains_key(&groupname);
    when(missing, || role.create(cx, &connection, &groupname, false))
}

/// Changes a role. Returns `False` if there is none.
#[function("postgres.user_update")]
pub fn user_update(
    cx: &Ctx,
    username: String,
    #[flatten] connection: Connection,
    #[flatten] role: Definition,
) -> Result<bool> {
    let now = roles(cx, &connection, false)?.remove(&username).unwrap_or_default();
    when(!now.is_null(), || role.update(cx, &connection, &username, &now))
}

/// Changes a role. Returns `False` if there is none.
#[function("postgres.group_update")]
pub fn group_update(
    cx: &Ctx,
    groupname: String,
    #[flatten] connection: Connection,
    #[flatten] role: Definition,
) -> Result<bool> {
    user_update(cx, groupname, connection, role)
}

/// Drops a role. Returns `False` if there is none.
#[function("postgres.user_remove")]
pub fn user_remove(cx: &Ctx, username: String, #[flatten] connection: Connection) -> Result<bool> {
    let exists = roles(cx, &connection, false)?.contains_key(&username);
    when(exists, || connection.execute(cx, &format!("DROP ROLE {};", identifier(&username))))
}

/// Drops a role. Returns `False` if there is none.
#[function("postgres.group_remove")]
pub fn group_remove(
    cx: &Ctx,
    groupname: String,
    #[flatten] connection: Connection,
) -> Result<bool> {
    user_remove(cx, groupname, connection)
}
