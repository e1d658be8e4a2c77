//! The things that privileges are held on.

use api::{Context, Probe, Result, bail};
use value::{Map, json};

use super::connection::Connection;
use super::{identifier, literal};

struct Kind {
    name: &'static str,
    privileges: &'static [&'static str],
    catalog: &'static str,
    /// What the catalog's columns start with.
    prefix: &'static str,
    /// For kinds that live in a schema, which of the catalog's rows are of this kind.
    in_schema: Option<&'static str>,
}

const TABLE_PRIVILEGES: &[&str] =
    &["INSERT", "SELECT", "UPDATE", "DELETE", "TRUNCATE", "REFERENCES", "TRIGGER", "MAINTAIN"];

#[rustfmt::skip]
const KINDS: [Kind; 8] = [
    Kind { name: "database", privileges: &["CREATE", "TEMPORARY", "CONNECT"], catalog: "pg_database", prefix: "dat", in_schema: None },
    Kind { name: "function", privileges: &["EXECUTE"], catalog: "pg_proc", prefix: "pro", in_schema: Some("prokind <> 'p'") },
    Kind { name: "group", privileges: &[], catalog: "pg_roles", prefix: "rol", in_schema: None },
    Kind { name: "language", privileges: &["USAGE"], catalog: "pg_language", prefix: "lan", in_schema: None },
    Kind { name: "schema", privileges: &["USAGE", "CREATE"], catalog: "pg_namespace", prefix: "nsp", in_schema: None },
    Kind { name: "sequence", privileges: &["SELECT", "UPDATE", "USAGE"], catalog: "pg_class", prefix: "rel", in_schema: Some("relkind = 'S'") },
    Kind { name: "table", privileges: TABLE_PRIVILEGES, catalog: "pg_class", prefix: "rel", in_schema: Some("relkind IN ('r', 'p', 'v', 'm', 'f')") },
    Kind { name: "tablespace", privileges: &["CREATE"], catalog: "pg_tablespace", prefix: "spc", in_schema: None },
];

pub struct Object<'a> {
    kind: &'static Kind,
    name: &'a str,
    schema: &'a str,
}

/// Who may do what to one object.
pub struct Acl {
    pub owner: String,
    /// Each role's privileges, each with whether it may be passed on. For a group: each member,
    /// with whether it may add others.
    pub roles: Map,
}

impl<'a> Object<'a> {
    pub fn new(kind: &str, name: &'a str, schema: &'a str) -> Result<Self> {
        let known = KINDS.iter().find(|known| known.name.eq_ignore_ascii_case(kind));
        Ok(Self {
            kind: known.context(|| format!("Invalid object_type: {kind} provided"))?,
            name,
            schema,
        })
    }

    /// What can be granted on it. For a group that is nothing but membership.
    pub fn privileges(&self) -> &'static [&'static str] {
        self.kind.privileges
    }

    pub fn means_all(&self) -> bool {
        self.kind.in_schema.is_some() && self.name.eq_ignore_ascii_case("ALL")
    }

    /// What follows `ON`.
    pub fn in_grant(&self) -> Result<String> {
        let (kind, schema) = (self.kind.name, identifier(self.schema));
        Ok(match (self.kind.in_schema, self.signature()?) {
            _ if self.means_all() => format!("ALL {kind}s IN SCHEMA {schema}"),
            (Some(_), (name, arguments)) => {
                format!("{kind} {schema}.{}{arguments}", identifier(name))
            }
            (None, _) => format!("{kind} {}", identifier(self.name)),
        })
    }

    /// A function's name and its argument types, which cannot be quoted and so are checked.
    fn signature(&self) -> Result<(&str, &str)> {
        let Some(open) = self.name.find('(').filter(|_| self.kind.name == "function") else {
            return Ok((self.name, ""));
        };
        let types = self.name[open + 1..].strip_suffix(')');
        if !types.is_some_and(|it| it.chars().all(|c| c.is_alphanumeric() || " _,.[]".contains(c)))
        {
            bail!("'{}' is not a function with a list of types", self.name);
        }
        Ok(self.name.split_at(open))
    }

    /// One entry for each object that the name stands for.
    pub fn acls(&self, cx: &Probe, connection: &Connection) -> Result<Vec<Acl>> {
        let Kind { name: kind, catalog, prefix, .. } = self.kind;
        let (owner, roles) = match *kind {
            "group" => (
                "NULL".into(),
                "SELECT json_object_agg(pg_get_userbyid(member), admin_option)
                                        FROM pg_auth_members WHERE roleid = it.oid"
                    .into(),
            ),
            _ => {
                let owner =
                    if *kind == "database" { "datdba".into() } else { format!("{prefix}owner") };
                // No list at all stands for the defaults, under which `public` may do some things.
                let letter = match *kind {
                    "schema" => "n",
                    "table" => "r",
                    _ => &kind[..1],
                };
                let roles = format!(
                    "SELECT json_object_agg(role, granted) FROM (
                       SELECT CASE grantee WHEN 0 THEN 'public' ELSE pg_get_userbyid(grantee) END AS role,
                              json_object_agg(privilege_type, is_grantable ORDER BY is_grantable) AS granted
                       FROM aclexplode(coalesce({prefix}acl, acldefault('{letter}', {owner}))) GROUP BY grantee) each"
                );
                (format!("pg_get_userbyid({owner})"), roles)
            }
        };
        let select = format!(
            "SELECT {owner} AS owner, coalesce(({roles}), '{{}}') AS roles FROM {catalog} it WHERE {}",
            self.condition()?
        );
        let acl = |row: Map| {
            let column = |name| row.get_str(name).unwrap_or_default();
            Ok(Acl { owner: column("owner").into(), roles: json::load(column("roles"))?.to()? })
        };
        connection.rows(cx, &select)?.into_iter().map(acl).collect()
    }

    fn condition(&self) -> Result<String> {
        let prefix = self.kind.prefix;
        let named = match self.signature()? {
            _ if self.means_all() => "true".into(),
            (name, "") => format!("{prefix}name = {}", literal(name)),
            (name, types) => {
                let full = format!("{}.{}{types}", identifier(self.schema), identifier(name));
                format!("it.oid = to_regprocedure({})", literal(&full))
            }
        };
        let Some(of_kind) = self.kind.in_schema else { return Ok(named) };
        let schema =
            format!("(SELECT oid FROM pg_namespace WHERE nspname = {})", literal(self.schema));
        Ok(format!("{named} AND {of_kind} AND {prefix}namespace = {schema}"))
    }
}
