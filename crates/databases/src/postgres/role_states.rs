//! `postgres_user` and `postgres_group`.

use api::{Args, Ctx, Module, Outcome, Plan, Probe, Result, State};
use value::{Map, Value, map};

use super::connection::Login;
use super::literal;
use super::role::{Attributes, Definition, has_role, roles, user_remove};
use crate::common::{Change, found, nothing_to_remove};

pub const USER_STATES: Module =
    super::module("postgres_user", &[UserPresent::STATE, UserAbsent::STATE]);
pub const GROUP_STATES: Module =
    super::module("postgres_group", &[GroupPresent::STATE, GroupAbsent::STATE]);

#[derive(Args)]
struct Wanted {
    /// The role.
    name: String,
    #[flatten]
    attributes: Attributes,
    /// Its password, plain or as a verifier.
    password: Option<String>,
    /// The password for a new role when `password` is not given.
    default_password: Option<String>,
    /// Set the password on every run, without reading the stored one. Hosted servers need that.
    refresh_password: bool,
    #[flatten]
    login: Login,
}

impl Wanted {
    fn plan(&self, cx: &Probe, kind: &str) -> Result<Plan<'_>> {
        let (name, connection, noun) = (&self.name, self.login.connection(), kind.to_lowercase());
        let compare_password = self.password.is_some() && !self.refresh_password;
        let Some(now) = found(cx, roles(cx, &connection, compare_password))?.remove(name) else {
            let role = self.definition(self.password.as_ref().or(self.default_password.as_ref()));
            let would = format!("{kind} {name} is set to be created");
            let change =
                Change::new(name, "Present", would, format!("The {noun} {name} has been created"));
            return Ok(change.by(move |cx| role.create(cx, &connection, name, noun == "user")));
        };
        let differences = self.differences(cx, &now)?;
        if differences.is_empty() {
            return Ok(Plan::satisfied(format!("{kind} {name} is already present")));
        }
        let role = self
            .definition(self.password.as_ref().filter(|_| differences.contains_key("password")));
        let changes = map! { name => differences };
        let preview = Outcome::pending(format!("{kind} {name} is set to be updated"));
        Ok(Plan::change(preview.with_changes(changes.clone()), move |cx| {
            role.update(cx, &connection, name, &now)?;
            Ok(Outcome::success(format!("The {noun} {name} has been updated"))
                .with_changes(changes))
        }))
    }

    fn definition(&self, password: Option<&String>) -> Definition {
        Definition {
            attributes: self.attributes.clone(),
            rolepassword: password.into(),
            connlimit: None,
        }
    }

    fn differences(&self, cx: &Probe, now: &Value) -> Result<Map> {
        let (wanted, column) =
            (&self.attributes, |name| now.get(name).cloned().unwrap_or_default());
        let wrong = wanted.switches().filter(|it| column(it.column) != Value::from(it.on));
        let mut differences: Map = wrong.map(|it| (it.argument, it.on)).collect();
        if let Some(password) = self.password.as_ref().filter(|it| !it.is_empty())
            && (self.refresh_password
                || !wanted.encrypted.matches(
                    &self.name,
                    password,
                    &column("password").to_string(),
                )?)
        {
            differences.insert("password", true);
        }
        if let Some(until) = &wanted.valid_until
            && self.as_stored(cx, until)? != column("expiry time")
        {
            differences.insert("valid_until", until);
        }
        let groups: Vec<String> = column("groups").to()?;
        let missing: Vec<_> =
            wanted.groups().filter(|group| !groups.iter().any(|it| it == group)).collect();
        differences.extend((!missing.is_empty()).then_some(("groups", missing)));
        Ok(differences)
    }

    /// Only the server knows every way of writing a time.
    fn as_stored(&self, cx: &Probe, time: &str) -> Result<Value> {
        let select = format!(
            "SELECT 1, nullif({}::timestamptz, 'infinity')::timestamp(0) AS time",
            literal(time)
        );
        let rows = self.login.connection().rows(cx, &select)?;
        Ok(rows.first().and_then(|row| row.get("time")).filter(|it| it.is_truthy()).into())
    }
}

#[derive(Args)]
struct Unwanted {
    /// The role.
    name: String,
    #[flatten]
    login: Login,
}

impl Unwanted {
    fn plan(&self, cx: &Probe, kind: &str) -> Result<Plan<'_>> {
        if !found(cx, has_role(cx, &self.name, &self.login.connection()))? {
            return Ok(nothing_to_remove(kind, &self.name));
        }
        let remove =
            |cx: &Ctx| user_remove(cx, self.name.clone(), self.login.connection()).map(drop);
        Ok(Change::removal(kind, &self.name).by(remove))
    }
}

macro_rules! role_state {
    ($(#[$attribute:meta])+ $state:ident($arguments:ident, $kind:literal)) => {
        #[derive(Args)]
        $(#[$attribute])+
        struct $state {
            #[flatten]
            role: $arguments,
        }

        impl State for $state {
            fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
                self.role.plan(cx, $kind)
            }
        }
    };
}

role_state! {
    /// Creates a role that may log in, or corrects it.
    #[args(state = "postgres_user.present")]
    UserPresent(Wanted, "User")
}

role_state! {
    /// Creates a role that may not log in, or corrects it.
    #[args(state = "postgres_group.present")]
    GroupPresent(Wanted, "Group")
}

role_state! {
    /// Drops a role.
    #[args(state = "postgres_user.absent")]
    UserAbsent(Unwanted, "User")
}

role_state! {
    /// Drops a role.
    #[args(state = "postgres_group.absent")]
    GroupAbsent(Unwanted, "Group")
}
