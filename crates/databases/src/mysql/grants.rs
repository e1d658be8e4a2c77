//! What users may do.

use api::{Args, Context, Ctx, Module, Plan, Probe, Result, State, bail, function};
use value::{Map, Value};

use super::connection::Connection;
use super::privileges::Privileges;
use super::{account, identifier, literal, user};
use crate::common::{Change, found};

pub const STATES: Module = super::module("mysql_grants", &[Present::STATE, Absent::STATE]);

#[derive(Args)]
pub struct Grant {
    /// The privileges, with commas between them.
    grant: String,
    /// What they are on: `shop.*`, `shop.orders` or `*.*`.
    database: String,
    /// Who has them.
    user: String,
    /// The hosts that the user may connect from.
    #[default("localhost")]
    host: String,
    /// The user may pass them on.
    grant_option: bool,
    /// With `False`, `_` and `%` in the database's name are wildcards.
    #[default(true)]
    escape: bool,
}

/// What a user has on one database or table.
#[derive(Default)]
struct Held {
    privileges: Privileges,
    grant_option: bool,
}

fn grant_lines(
    cx: &Probe,
    connection: &Connection,
    name: &str,
    host: &str,
) -> Result<Option<Vec<String>>> {
    let show = |_| {
        Ok(connection
            .select(cx, &format!("SHOW GRANTS FOR {}", account(name, host)))?
            .first_column())
    };
    user::stored(cx, connection, name, host)?.map(show).transpose()
}

impl Grant {
    /// What follows `ON`, exactly as `SHOW GRANTS` prints it.
    fn target(&self) -> Result<String> {
        let parts = self.database.rsplit_once('.');
        let (database, table) = parts
            .context(|| format!("'{}' must name a table too, or end in '.*'", self.database))?;
        let quoted =
            |name: &str| if name == "*" { name.into() } else { identifier(name.trim_matches('`')) };
        let literally = self.escape && table == "*";
        let database = if literally { database.replace('_', "\\_") } else { database.into() };
        Ok(format!("{}.{}", quoted(&database), quoted(table)))
    }

    fn held(&self, cx: &Probe, connection: &Connection) -> Result<Option<Held>> {
        let on = format!(" ON {} TO ", self.target()?);
        let lines = grant_lines(cx, connection, &self.user, &self.host)?.unwrap_or_default();
        let mut held = None::<Held>;
        for (privileges, rest) in
            lines.iter().filter_map(|line| line.strip_prefix("GRANT ")?.split_once(&on))
        {
            let held = held.get_or_insert_default();
            held.privileges.0.extend(Privileges::parse(privileges)?.0);
            held.grant_option |= rest.contains("WITH GRANT OPTION");
        }
        Ok(held)
    }

    fn is_within(&self, held: &Option<Held>) -> Result<bool> {
        let wanted = Privileges::parse(&self.grant)?;
        Ok(held.as_ref().is_some_and(|held| {
            let covered =
                wanted.is_only_usage() || wanted.0.iter().all(|it| held.privileges.cover(it));
            covered && (held.grant_option || !self.grant_option)
        }))
    }

    fn overlaps(&self, held: &Option<Held>) -> Result<bool> {
        let unwanted = Privileges::parse(&self.grant)?;
        Ok(held.as_ref().is_some_and(|held| {
            let any = unwanted.is_all() || unwanted.0.iter().any(|it| held.privileges.cover(it));
            (any && !held.privileges.is_only_usage()) || (held.grant_option && self.grant_option)
        }))
    }

    fn add(&self, cx: &Ctx, connection: &Connection, ssl_option: &Value) -> Result<()> {
        let (privileges, user) = (Privileges::parse(&self.grant)?, account(&self.user, &self.host));
        // MariaDB would make the user, with no password.
        if user::stored(cx, connection, &self.user, &self.host)?.is_none() {
            bail!("There is no user {}@{}", self.user, self.host);
        }
        let require = requirements(ssl_option)?
            .map(|it| format!("ALTER USER {user} REQUIRE {it};"))
            .unwrap_or_default();
        let option = if self.grant_option { " WITH GRANT OPTION" } else { "" };
        connection.execute(
            cx,
            &format!("{require} GRANT {privileges} ON {} TO {user}{option}", self.target()?),
        )
    }

    fn revoke(&self, cx: &Ctx, connection: &Connection, privileges: &Privileges) -> Result<()> {
        let from = format!("ON {} FROM {}", self.target()?, account(&self.user, &self.host));
        let option =
            if self.grant_option { format!("REVOKE GRANT OPTION {from};") } else { String::new() };
        connection.execute(cx, &format!("{option} REVOKE {privileges} {from}"))
    }

    fn describe(&self, preposition: &str) -> String {
        format!(
            "Grant {} on {} {preposition} {}@{}",
            self.grant, self.database, self.user, self.host
        )
    }
}

/// What follows `REQUIRE`, from a list such as `[{SSL: True}, {SUBJECT: …}]`.
fn requirements(ssl_option: &Value) -> Result<Option<String>> {
    let mut required = Vec::new();
    for entry in ssl_option.as_list().unwrap_or_default() {
        for (name, value) in entry.to::<Map>().context(|| "ssl_option")? {
            match name.to_string().trim().to_uppercase().as_str() {
                name @ ("CIPHER" | "ISSUER" | "SUBJECT") => {
                    required.push(format!("{name} {}", literal(&value.to_string())))
                }
                name @ ("SSL" | "X509") => required.extend(value.is_truthy().then(|| name.into())),
                _ => bail!("Invalid SSL option : '{name}'"),
            }
        }
    }
    Ok((!required.is_empty()).then(|| required.join(" AND ")))
}

/// Returns a user's `GRANT` statements without passwords, or `False` if there is no such user.
#[function("mysql.user_grants", open)]
pub fn user_grants(
    cx: &Probe,
    user: String,
    #[default("localhost")] host: String,
    #[flatten] connection: Connection,
) -> Result<Value> {
    let without_password = |line: String| match line.split_once(" IDENTIFIED ") {
        Some((grant, rest)) if rest.contains("WITH GRANT OPTION") => {
            format!("{grant} WITH GRANT OPTION")
        }
        Some((grant, _)) => grant.into(),
        None => line,
    };
    let lines = grant_lines(cx, &connection, &user, &host)?;
    Ok(lines.map_or(false.into(), |lines| lines.into_iter().map(without_password).collect()))
}

/// Returns whether a user has all of the privileges.
#[function("mysql.grant_exists", open)]
pub fn grant_exists(
    cx: &Probe,
    #[flatten] grant: Grant,
    #[flatten] connection: Connection,
) -> Result<bool> {
    grant.is_within(&grant.held(cx, &connection)?)
}

/// Grants privileges.
#[function("mysql.grant_add", open)]
pub fn grant_add(
    cx: &Ctx,
    #[flatten] grant: Grant,
    #[default(false)] ssl_option: Value,
    #[flatten] connection: Connection,
) -> Result<bool> {
    grant.add(cx, &connection, &ssl_option).map(|()| true)
}

/// Revokes privileges.
#[function("mysql.grant_revoke", open)]
pub fn grant_revoke(
    cx: &Ctx,
    #[flatten] grant: Grant,
    #[flatten] connection: Connection,
) -> Result<bool> {
    grant.revoke(cx, &connection, &Privileges::parse(&grant.grant)?).map(|()| true)
}

/// Grants privileges.
#[derive(Args)]
#[args(state = "mysql_grants.present", open)]
struct Present {
    /// A name for the grant, for the result alone.
    name: String,
    #[flatten]
    grant: Grant,
    /// When any is missing, first revoke what the user has on the same database or table.
    revoke_first: bool,
    /// What the user's connections must have: a list of `SSL`, `X509`, `CIPHER`, `ISSUER` and
    /// `SUBJECT`, each with its value.
    #[default(false)]
    ssl_option: Value,
    #[flatten]
    connection: Connection,
}

impl State for Present {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let Self { name, grant, connection, .. } = self;
        let held = found(cx, grant.held(cx, connection))?;
        if grant.is_within(&held)? {
            return Ok(Plan::satisfied(format!("{} is already present", grant.describe("to"))));
        }
        let would = format!("MySQL grant {name} is set to be created");
        Ok(Change::new(name, "Present", would, format!("{} has been added", grant.describe("to")))
            .by(move |cx| {
                if let Some(held) =
                    held.filter(|held| self.revoke_first && !held.privileges.is_only_usage())
                {
                    grant.revoke(cx, connection, &held.privileges)?;
                }
                grant.add(cx, connection, &self.ssl_option)
            }))
    }
}

/// Revokes privileges.
#[derive(Args)]
#[args(state = "mysql_grants.absent", open)]
struct Absent {
    /// A name for the grant, for the result alone.
    name: String,
    #[flatten]
    grant: Grant,
    #[flatten]
    connection: Connection,
}

impl State for Absent {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let Self { name, grant, connection } = self;
        if !grant.overlaps(&found(cx, grant.held(cx, connection))?)? {
            return Ok(Plan::satisfied(format!(
                "{} is not present, so it cannot be revoked",
                grant.describe("to")
            )));
        }
        let would = format!("MySQL grant {name} is set to be revoked");
        let change = Change::new(
            name,
            "Absent",
            would,
            format!("{} has been revoked", grant.describe("for")),
        );
        Ok(change.by(|cx| grant.revoke(cx, connection, &Privileges::parse(&grant.grant)?)))
    }
}
