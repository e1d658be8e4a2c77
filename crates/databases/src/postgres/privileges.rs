//! Privileges on objects, and membership of groups.

use api::{Args, Ctx, Module, Plan, Probe, Result, State, bail, function};
use value::{Map, OneOrMany, Value};

use super::connection::{Connection, Login};
use super::database::own_is_reachable;
use super::identifier;
use super::object::Object;
use crate::common::{Change, found, when};

pub const STATES: Module = super::module("postgres_privileges", &[Present::STATE, Absent::STATE]);

#[derive(Args)]
pub struct Grant {
    /// The role that has the privileges, or `public`.
    name: String,
    /// The object. For tables, sequences and functions, `ALL` means all in the schema.
    object_name: String,
    /// `database`, `schema`, `table`, `sequence`, `function`, `language`, `tablespace` or `group`.
    object_type: String,
    /// Such as `SELECT`, or `ALL`. A group takes none.
    #[default]
    privileges: OneOrMany<String>,
    /// The role may pass them on.
    grant_option: bool,
    /// The schema of a table, sequence or function.
    #[default("public")]
    prepend: String,
}

impl Grant {
    fn object(&self) -> Result<Object<'_>> {
        Object::new(&self.object_type, &self.object_name, &self.prepend)
    }

    /// The privileges as keywords that are safe in a statement.
    fn keywords(&self) -> Result<Vec<String>> {
        let known = self.object()?.privileges();
        let words = self.privileges.iter().flat_map(|words| words.split(','));
        let keywords: Vec<_> = words.map(|word| word.trim().to_uppercase()).collect();
        let valid = |keyword: &String| keyword == "ALL" || known.contains(&keyword.as_str());
        match (known.is_empty(), keywords.is_empty()) {
            (true, false) => bail!("The privileges option should not be set for object_type group"),
            (false, none) if none || !keywords.iter().all(valid) => {
                bail!(
                    "Invalid privilege(s): {} provided for object {}",
                    self.label(),
                    self.object_type
                )
            }
            _ => Ok(keywords),
        }
    }

    fn label(&self) -> String {
        if self.privileges.is_empty() {
            self.object_name.clone()
        } else {
            self.privileges.join(",")
        }
    }

    /// For each privilege on each object, whether the role has it. Owners are left out.
    fn held(&self, cx: &Probe, connection: &Connection) -> Result<Vec<bool>> {
        let (object, keywords) = (self.object()?, self.keywords()?);
        let all = keywords.iter().any(|it| it == "ALL");
        // Servers before 17 have no MAINTAIN, so ALL cannot be made to depend on it.
        let named = |it: &&&str| {
            keywords.iter().any(|keyword| keyword == **it) || (all && **it != "MAINTAIN")
        };
        let wanted: Vec<_> = object.privileges().iter().filter(named).collect();
        let enough = |grantable: Option<&Value>| {
            grantable.is_some_and(|it| it.is_truthy() || !self.grant_option)
        };
        let acls = object.acls(cx, connection)?;
        if acls.is_empty() && !object.means_all() {
            return Ok(vec![false]);
        }
        let mut held = Vec::new();
        for acl in acls.iter().filter(|acl| acl.owner != self.name) {
            let own = acl.roles.get(&self.name);
            match wanted.is_empty() {
                true => held.push(enough(own)),
                false => {
                    held.extend(wanted.iter().map(|it| enough(own.and_then(|own| own.get(**it)))))
                }
            }
        }
        Ok(held)
    }

    fn statement(&self, verb: &str, preposition: &str) -> Result<String> {
        let (object, role) = (self.object()?, identifier(&self.name));
        let (what, option) = match self.keywords()?.join(", ") {
            none if none.is_empty() => (identifier(&self.object_name), " WITH ADMIN OPTION"),
            privileges => (format!("{privileges} ON {}", object.in_grant()?), " WITH GRANT OPTION"),
        };
        let option = if verb == "GRANT" && self.grant_option { option } else { "" };
        Ok(format!("{verb} {what} {preposition} {role}{option};"))
    }
}

/// Returns each role's privileges on an object, each with whether it may be passed on.
#[function("postgres.privileges_list")]
pub fn privileges_list(
    cx: &Probe,
    name: String,
    object_type: String,
    #[default("public")] prepend: String,
    #[flatten] connection: Connection,
) -> Result<Map> {
    let acls = Object::new(&object_type, &name, &prepend)?.acls(cx, &connection)?;
    Ok(acls.into_iter().flat_map(|acl| acl.roles).collect())
}

/// Returns whether a role has all of the privileges, or owns the object.
#[function("postgres.has_privileges")]
pub fn has_privileges(
    cx: &Probe,
    #[flatten] grant: Grant,
    #[flatten] connection: Connection,
) -> Result<bool> {
    Ok(!grant.held(cx, &connection)?.contains(&false))
}

/// Grants privileges. Returns `False` if the role has them.
#[function("postgres.privileges_grant")]
pub fn privileges_grant(
    cx: &Ctx,
    #[flatten] grant: Grant,
    #[flatten] connection: Connection,
) -> Result<bool> {
    when(grant.held(cx, &connection)?.contains(&false), || {
        connection.execute(cx, &grant.statement("GRANT", "TO")?)
    })
}

/// Revokes privileges. Returns `False` if the role has none of them.
#[function("postgres.privileges_revoke")]
pub fn privileges_revoke(
    cx: &Ctx,
    #[flatten] grant: Grant,
    #[flatten] connection: Connection,
) -> Result<bool> {
    when(grant.held(cx, &connection)?.contains(&true), || {
        connection.execute(cx, &grant.statement("REVOKE", "FROM")?)
    })
}

/// Grants privileges, or membership of a group.
#[derive(Args)]
#[args(state = "postgres_privileges.present")]
struct Present {
    #[flatten]
    grant: Grant,
    #[flatten]
    login: Login,
}

impl State for Present {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let (grant, connection) = (&self.grant, self.login.connection());
        let statement = grant.statement("GRANT", "TO")?;
        if found(cx, grant.held(cx, &connection).map(|held| !held.contains(&false)))? {
            return Ok(Plan::satisfied("The requested privilege(s) are already set"));
        }
        let says = |tense| {
            format!("The privilege(s): {} {tense} granted to {}", grant.label(), grant.name)
        };
        let change = Change::new(&grant.name, "Present", says("are set to be"), says("have been"));
        Ok(change.by(move |cx| connection.execute(cx, &statement)))
    }
}

/// Revokes privileges, or membership of a group.
#[derive(Args)]
#[args(state = "postgres_privileges.absent")]
struct Absent {
    #[flatten]
    grant: Grant,
    #[flatten]
    login: Login,
}

impl State for Absent {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let (grant, connection) = (&self.grant, self.login.connection());
        let statement = grant.statement("REVOKE", "FROM")?;
        if !(own_is_reachable(cx, &connection)?
            && found(cx, grant.held(cx, &connection))?.contains(&true))
        {
            return Ok(Plan::satisfied(
                "The requested privilege(s) are not set so cannot be revoked",
            ));
        }
        let says = |tense| {
            format!("The privilege(s): {} {tense} revoked from {}", grant.label(), grant.name)
        };
        let change = Change::new(&grant.name, "Absent", says("are set to be"), says("have been"));
        Ok(change.by(move |cx| connection.execute(cx, &statement)))
    }
}
