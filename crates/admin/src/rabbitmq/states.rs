//! The `rabbitmq_user` and `rabbitmq_vhost` states.

use std::collections::{BTreeMap, BTreeSet};

use api::{Args, Ctx, Module, Outcome, Plan, Probe, Result, State, bail};
use host::survey::found;
use value::{Map, OneOrMany, map};

use super::{Broker, module};

pub const USER_STATES: Module = module("rabbitmq_user", &[UserPresent::STATE, UserAbsent::STATE]);
pub const VHOST_STATES: Module =
    module("rabbitmq_vhost", &[VhostPresent::STATE, VhostAbsent::STATE]);

/// Creates a user, and sets its password, tags and permissions.
#[derive(Args)]
#[args(state = "rabbitmq_user.present")]
struct UserPresent {
    /// The user.
    name: String,
    /// Its password.
    password: Option<String>,
    /// Sets the password on every run, or without `password` removes it.
    force: bool,
    /// All of its tags.
    tags: Option<OneOrMany<String>>,
    /// Maps from a virtual host to three patterns: configure, write and read.
    #[default]
    perms: OneOrMany<BTreeMap<String, Vec<String>>>,
    #[flatten]
    broker: Broker,
}

type Step<'a> = (&'static str, Map, Box<dyn FnOnce(&Ctx) -> Result<String> + 'a>);

impl UserPresent {
    fn account(&self, cx: &Probe, exists: bool) -> Result<Option<Step<'_>>> {
        let (Self { name, broker, .. }, password) = (self, self.password.as_deref());
        if !exists {
            let change = map! { "old" => "", "new" => name };
            return Ok(Some((
                "user",
                change,
                Box::new(move |cx| broker.add_user(cx, name, password)),
            )));
        }
        let change = match password {
            Some(password) if self.force || !broker.accepts(cx, name, password)? => {
                map! { "old" => "", "new" => "Set password." }
            }
            None if self.force => map! { "old" => "Removed password.", "new" => "" },
            _ => return Ok(None),
        };
        Ok(Some(("password", change, Box::new(move |cx| broker.set_password(cx, name, password)))))
    }

    fn tags(&self, now: Vec<String>) -> Option<Step<'_>> {
        let wanted: Vec<String> = self
            .tags
            .as_ref()?
            .iter()
            .flat_map(|it| it.split_whitespace())
            .map(Into::into)
            .collect();
        if BTreeSet::from_iter(&wanted) == BTreeSet::from_iter(&now) {
            return None;
        }
        let change = map! { "old" => now, "new" => &wanted[..] };
        Some(("tags", change, Box::new(move |cx| self.broker.set_tags(cx, &self.name, &wanted))))
    }

    fn permissions(&self, now: &Map) -> Result<Option<Step<'_>>> {
        let (mut old, mut new, mut grants) = (Map::new(), Map::new(), Vec::new());
        for (vhost, patterns) in self.perms.iter().flatten() {
            let [configure, write, read] = &patterns[..] else {
                bail!("'perms' of {vhost} needs three patterns: configure, write and read");
            };
            let wanted = map! { "configure" => configure, "write" => write, "read" => read };
            let had = now.get(vhost).and_then(|it| it.as_map());
            if had != Some(&wanted) {
                old.extend(had.into_iter().flatten());
                new.insert(vhost, wanted);
                grants.push((vhost, [configure, write, read].map(String::as_str)));
            }
        }
        if grants.is_empty() {
            return Ok(None);
        }
        let change = if old.is_empty() {
            map! { "new" => new }
        } else {
            map! { "old" => old, "new" => new }
        };
        let grant = move |cx: &Ctx| {
            grants
                .into_iter()
                .map(|(vhost, it)| self.broker.permit(cx, vhost, &self.name, it))
                .collect()
        };
        Ok(Some(("perms", change, Box::new(grant))))
    }
}

impl State for UserPresent {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let (name, broker) = (&self.name, &self.broker);
        let tags = found(cx, broker.users(cx))?.remove(name);
        let exists = tags.is_some();
        let granted = if exists && !self.perms.is_empty() {
            broker.permissions(cx, name)?
        } else {
            Map::new()
        };
        let steps = [
            self.account(cx, exists)?,
            self.tags(tags.unwrap_or_default()),
            self.permissions(&granted)?,
        ];
        let steps: Vec<_> = steps.into_iter().flatten().collect();
        if steps.is_empty() {
            return Ok(Plan::satisfied(match self.perms.is_empty() && self.tags.is_none() {
                true => format!("User '{name}' is already present."),
                false => format!("'{name}' is already in the desired state."),
            }));
        }
        let preview = Outcome::pending(match exists {
            true => format!("Configuration for '{name}' will change."),
            false => format!("User '{name}' is set to be created."),
        });
        let changes = steps.iter().map(|(key, change, _)| (*key, change)).collect();
        Ok(Plan::change(preview.with_changes(changes), move |cx| {
            let mut changes = Map::new();
            for (key, change, act) in steps {
                act(cx).map_err(|error| error.with_changes(changes.clone()))?;
                changes.insert(key, change);
            }
            Ok(Outcome::success(format!("'{name}' was configured.")).with_changes(changes))
        }))
    }
}

/// Removes a user.
#[derive(Args)]
#[args(state = "rabbitmq_user.absent")]
struct UserAbsent {
    /// The user.
    name: String,
    #[flatten]
    broker: Broker,
}

impl State for UserAbsent {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let Self { name, broker } = self;
        if !found(cx, broker.users(cx))?.contains_key(name) {
            return Ok(Plan::satisfied(format!("The user '{name}' is not present.")));
        }
        let changes = map! { "name" => map! { "old" => name, "new" => "" } };
        let preview = Outcome::pending(format!("The user '{name}' will be removed."));
        Ok(Plan::change(preview.with_changes(changes.clone()), move |cx| {
            broker.change(cx, &["delete_user"], &[name])?;
            Ok(Outcome::success(format!("The user '{name}' was removed.")).with_changes(changes))
        }))
    }
}

fn plan_vhost<'a>(cx: &Probe, broker: &'a Broker, name: &'a str, wanted: bool) -> Result<Plan<'a>> {
    let (already, will, verb, changes) = match wanted {
        true => ("already exists", "created", "add_vhost", map! { "old" => "", "new" => name }),
        false => ("is not present", "removed", "delete_vhost", map! { "new" => "", "old" => name }),
    };
    if found(cx, broker.vhosts(cx))?.iter().any(|it| it == name) == wanted {
        return Ok(Plan::satisfied(format!("Virtual Host '{name}' {already}.")));
    }
    let preview = Outcome::pending(format!("Virtual Host '{name}' will be {will}."));
    Ok(Plan::change(preview.with_changes(changes.clone()), move |cx| {
        Ok(Outcome::success(broker.change(cx, &[verb], &[name])?).with_changes(changes))
    }))
}

/// Creates a virtual host.
#[derive(Args)]
#[args(state = "rabbitmq_vhost.present")]
struct VhostPresent {
    /// The virtual host.
    name: String,
    #[flatten]
    broker: Broker,
}

impl State for VhostPresent {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        plan_vhost(cx, &self.broker, &self.name, true)
    }
}

/// Removes a virtual host with all that is in it.
#[derive(Args)]
#[args(state = "rabbitmq_vhost.absent")]
struct VhostAbsent {
    /// The virtual host.
    name: String,
    #[flatten]
    broker: Broker,
}

impl State for VhostAbsent {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        plan_vhost(cx, &self.broker, &self.name, false)
    }
}
