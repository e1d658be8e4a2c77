//! Tablespaces.

use api::{Args, Ctx, Module, Plan, Probe, Result, State, bail, function};
use value::{Map, Value};

use super::connection::{Connection, Login};
use super::{identifier, literal};
use crate::common::{Change, clause, differs, found, keyed, nothing_to_remove};

pub const STATES: Module = super::module("postgres_tablespace", &[Present::STATE, Absent::STATE]);

/// ` KEYWORD (a = 1, b = 2)`, or nothing for no options.
fn option_list(keyword: &str, options: &Map) -> String {
    let pair = |(name, value): (&Value, &Value)| {
        format!("{} = {}", identifier(&name.to_string()), literal(&value.to_string()))
    };
    let list =
        (!options.is_empty()).then(|| options.iter().map(pair).collect::<Vec<_>>().join(", "));
    clause(keyword, &list, |list| format!("({list})"))
}

fn alter(cx: &Ctx, connection: &Connection, name: &str, clauses: &[String]) -> Result<()> {
    let statement = |clause| format!("ALTER TABLESPACE {}{clause};", identifier(name));
    connection
        .execute(cx, &clauses.iter().filter(|it| !it.is_empty()).map(statement).collect::<String>())
}

/// Returns each tablespace with its properties.
#[function("postgres.tablespace_list")]
pub fn tablespace_list(cx: &Probe, #[flatten] connection: Connection) -> Result<Map> {
    let select = r#"SELECT spcname, pg_get_userbyid(spcowner) AS "Owner", spcacl AS "ACL",
                           spcoptions AS "Opts", pg_tablespace_location(oid) AS "Location"
                    FROM pg_tablespace"#;
    Ok(keyed(connection.rows(cx, select)?, "spcname"))
}

/// Returns whether the tablespace exists.
#[function("postgres.tablespace_exists")]
pub fn tablespace_exists(
    cx: &Probe,
    name: String,
    #[flatten] connection: Connection,
) -> Result<bool> {
    Ok(tablespace_list(cx, connection)?.contains_key(&name))
}

/// Creates a tablespace in the folder `location`.
#[function("postgres.tablespace_create")]
pub fn tablespace_create(
    cx: &Ctx,
    name: String,
    location: String,
    #[default] options: Map,
    owner: Option<String>,
    #[flatten] connection: Connection,
) -> Result<bool> {
    let (owner, options) = (clause("OWNER", &owner, identifier), option_list("WITH", &options));
    let statement = format!(
        "CREATE TABLESPACE {}{owner} LOCATION {}{options};",
        identifier(&name),
        literal(&location)
    );
    connection.execute(cx, &statement).map(|()| true)
}

/// Changes a tablespace's name, owner or options.
#[function("postgres.tablespace_alter")]
pub fn tablespace_alter(
    cx: &Ctx,
    name: String,
    #[flatten] connection: Connection,
    new_name: Option<String>,
    new_owner: Option<String>,
    #[default] set_option: Map,
    reset_option: Option<String>,
) -> Result<bool> {
    let clauses = [
        clause("OWNER TO", &new_owner, identifier),
        option_list("SET", &set_option),
        clause("RESET", &reset_option, |option| format!("({})", identifier(option))),
        clause("RENAME TO", &new_name, identifier),
    ];
    alter(cx, &connection, &name, &clauses).map(|()| true)
}

/// Drops an empty tablespace.
#[function("postgres.tablespace_remove")]
pub fn tablespace_remove(
    cx: &Ctx,
    name: String,
    #[flatten] connection: Connection,
) -> Result<bool> {
    connection.execute(cx, &format!("DROP TABLESPACE {};", identifier(&name))).map(|()| true)
}

/// Creates a tablespace, or corrects its owner and options.
#[derive(Args)]
#[args(state = "postgres_tablespace.present")]
struct Present {
    /// The tablespace.
    name: String,
    /// Its folder, which must exist and belong to the server's account.
    directory: String,
    /// Options such as `seq_page_cost`.
    #[default]
    options: Map,
    /// The role that owns it.
    owner: Option<String>,
    #[flatten]
    login: Login,
}

impl State for Present {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let Self { name, directory, options, owner, .. } = self;
        let connection = self.login.connection();
        let Some(now) = found(cx, tablespace_list(cx, connection.clone()))?.remove(name) else {
            let would = format!("Tablespace {name} is set to be created");
            let change = Change::new(
                name,
                "Present",
                would,
                format!("The tablespace {name} has been created"),
            );
            return Ok(change.by(|cx| {
                tablespace_create(
                    cx,
                    name.clone(),
                    directory.clone(),
                    options.clone(),
                    owner.clone(),
                    connection,
                )
                .map(drop)
            }));
        };
        if differs(&now, "Location", &Some(directory.trim_end_matches('/').into())) {
            bail!(
                "Tablespace {name} is not at the right location. To move it, drop it and create it again."
            );
        }
        let stored = now.get("Opts").map(Value::to_string).unwrap_or_default();
        let is_set = |pair: String| stored.split(['{', ',', '}']).any(|it| it == pair);
        let options: Map =
            options.iter().filter(|(name, value)| !is_set(format!("{name}={value}"))).collect();
        let owner = owner.clone().filter(|_| differs(&now, "Owner", owner));
        let mut changes: Map = owner.iter().map(|owner| ("owner", owner)).collect();
        changes.extend((!options.is_empty()).then_some(("options", &options)));
        let (what, short) = match (&owner, options.is_empty()) {
            (None, true) => {
                return Ok(Plan::satisfied(format!("Tablespace {name} is already present")));
            }
            (Some(_), true) => ("owner", "owner"),
            (_, false) => ("options", "opts"),
        };
        let (would, did) = (
            format!("Tablespace {name} {what} to be altered"),
            format!("Tablespace {name} {short} changed"),
        );
        let clauses = [clause("OWNER TO", &owner, identifier), option_list("SET", &options)];
        Ok(Change::new(name, changes, would, did)
            .by(move |cx| alter(cx, &connection, name, &clauses)))
    }
}

/// Drops an empty tablespace.
#[derive(Args)]
#[args(state = "postgres_tablespace.absent")]
struct Absent {
    /// The tablespace.
    name: String,
    #[flatten]
    login: Login,
}

impl State for Absent {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        if !found(cx, tablespace_exists(cx, self.name.clone(), self.login.connection()))? {
            return Ok(nothing_to_remove("Tablespace", &self.name));
        }
        let remove =
            |cx: &Ctx| tablespace_remove(cx, self.name.clone(), self.login.connection()).map(drop);
        Ok(Change::removal("Tablespace", &self.name).by(remove))
    }
}
