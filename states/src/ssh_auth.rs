//! The `ssh_auth` states.

use api::{Args, Module, Outcome, Plan, Probe, Result, State, bail};
use host::account::User;
use host::source::Source;
use host::ssh::{self, AuthorizedKeys, Key, Standing};
use value::{Map, OneOrMany, map};

pub const MODULE: Module = Module::new("ssh_auth", &[Present::STATE, Absent::STATE, Manage::STATE]);

#[derive(Args)]
#[args(inert("fingerprint_hash_type"))]
struct Keys {
    /// The key, alone or as a whole line. With `source`, any name.
    name: String,
    /// The user whom it lets in.
    user: String,
    /// The key's type.
    #[default("ssh-rsa")]
    enc: String,
    /// The key's comment.
    #[default("")]
    comment: String,
    /// The URL or path of a file of keys.
    #[default("")]
    source: String,
    /// The key's options.
    #[default]
    options: OneOrMany<String>,
    /// The file, relative to the home directory. `%h` and `%u` stand for that and the user.
    #[default(".ssh/authorized_keys")]
    config: String,
}

impl Keys {
    fn given(&self, cx: &Probe) -> Result<Vec<Key>> {
        if self.source.is_empty() {
            Ok(vec![self.key(&self.name)])
        } else {
            ssh::keys_in(cx, &self.source, cx.saltenv(), &self.options)
        }
    }

    fn source_is_missing(&self, cx: &Probe) -> Result<bool> {
        let fetch = || Source::parse(&self.source, cx.saltenv())?.fetch(cx, Default::default());
        Ok(self.source.starts_with("salt://") && fetch()?.is_none())
    }

    /// What `text` leaves out comes from the other arguments.
    fn key(&self, text: &str) -> Key {
        let (data, comment) = text.trim().split_once(' ').unwrap_or((text.trim(), ""));
        let mut key = Key::parse(text).unwrap_or_else(|| Key::new(&self.enc, data, comment, &[]));
        key.options = if key.options.is_empty() { self.options.join(",") } else { key.options };
        key.comment = if key.comment.is_empty() { self.comment.trim().into() } else { key.comment };
        key
    }

    /// `None` in a dry run when there is no such user yet.
    fn held(&self, cx: &Probe) -> Result<Option<AuthorizedKeys>> {
        let postponed = cx.scope.test && User::by_name(&self.user).is_none();
        (!postponed).then(|| AuthorizedKeys::read(&self.user, &self.config)).transpose()
    }

    /// What the result calls the keys.
    fn title(&self, keys: &[Key]) -> String {
        keys.first().filter(|_| self.source.is_empty()).map_or(&self.name, |key| &key.data).clone()
    }
}

fn standing(held: &Option<AuthorizedKeys>, key: &Key) -> Standing {
    held.as_ref().map_or(Standing::Add, |held| held.standing(key))
}

/// Keeps a public key among those that may log in as a user.
#[derive(Args)]
#[args(state = "ssh_auth.present", open)]
struct Present {
    #[flatten]
    keys: Keys,
}

impl State for Present {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        if self.keys.source_is_missing(cx)? {
            bail!("Failed to add the ssh key. Source file {} is missing", self.keys.source);
        }
        let (Keys { user, source, .. }, keys, held) =
            (&self.keys, self.keys.given(cx)?, self.keys.held(cx)?);
        if !keys.iter().all(Key::is_valid) {
            bail!("Invalid public ssh key, most likely has spaces or invalid syntax");
        }
        let (title, standings) =
            (self.keys.title(&keys), keys.iter().map(|key| (standing(&held, key), key)));
        let (change, verb) = match standings.clone().map(|it| it.0).max() {
            Some(Standing::Update) => ("Updated", "updated"),
            Some(Standing::Add) => ("New", "added"),
            _ if cx.scope.test && !source.is_empty() => {
                return Ok(Plan::satisfied(format!(
                    "All host keys in file {source} are already present"
                )));
            }
            _ => {
                return Ok(Plan::satisfied(format!(
                    "The authorized host key {title} is already present for user {user}"
                )));
            }
        };
        let preview = match source.is_empty() {
            true => format!("Key {title} for user {user} is set to be {verb}"),
            false => standings
                .filter(|it| it.0 != Standing::Exists)
                .map(|(it, key)| format!("Set to {}: {}\n", it.name(), key.data))
                .collect(),
        };
        Ok(Plan::change(Outcome::pending(preview), move |cx| {
            held.iter().try_for_each(|held| held.change(cx, &keys, &[]))?;
            Ok(Outcome::success(format!(
                "The authorized host key {title} for user {user} was {verb}"
            ))
            .with_changes(map! { title => change }))
        }))
    }
}

/// Removes a public key from those that may log in as a user.
#[derive(Args)]
#[args(state = "ssh_auth.absent")]
struct Absent {
    #[flatten]
    keys: Keys,
}

impl State for Absent {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let Keys { user, source, .. } = &self.keys;
        if self.keys.source_is_missing(cx)? {
            tracing::warn!("No key of {user} is removed: {source} does not exist");
            return Ok(Plan::satisfied(""));
        }
        let mut keys = self.keys.given(cx)?;
        let (title, held) =
            (self.keys.title(&keys), User::by_name(user).map_or(Ok(None), |_| self.keys.held(cx))?);
        keys.retain(|key| standing(&held, key) != Standing::Add);
        let preview = match (keys.is_empty(), source.is_empty()) {
            (true, _) if !cx.scope.test => return Ok(Plan::satisfied("Key not present")),
            (true, true) => return Ok(Plan::satisfied("Key is already absent")),
            (true, false) => {
                return Ok(Plan::satisfied(format!(
                    "All host keys in file {source} are already absent"
                )));
            }
            (false, true) => format!("Key {title} for user {user} is set for removal"),
            (false, false) => {
                keys.iter().map(|key| format!("Set to remove: {}\n", key.data)).collect()
            }
        };
        Ok(Plan::change(Outcome::pending(preview), move |cx| {
            let unwanted: Vec<_> = keys.iter().map(|key| &*key.data).collect();
            held.iter().try_for_each(|held| held.change(cx, &[], &unwanted))?;
            Ok(Outcome::success("Key removed").with_changes(map! { title => "Removed" }))
        }))
    }
}

/// Keeps exactly these public keys as those that may log in as a user.
#[derive(Args)]
#[args(state = "ssh_auth.manage", open)]
struct Manage {
    #[flatten]
    keys: Keys,
    /// The keys, each alone or as a whole line.
    ssh_keys: OneOrMany<String>,
}

impl State for Manage {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let (held, mut wanted) = (
            self.keys.held(cx)?,
            self.ssh_keys.iter().map(|it| self.keys.key(it)).collect::<Vec<_>>(),
        );
        if !self.keys.source.is_empty() {
            wanted = self.keys.given(cx)?;
        }
        let others = held
            .iter()
            .flat_map(AuthorizedKeys::keys)
            .filter(|key| wanted.iter().all(|it| it.data != key.data));
        let unwanted: Vec<_> = others.map(|key| key.data).collect();
        let word = |key| [None, Some("New"), Some("Updated")][standing(&held, key) as usize];
        let mut changes: Map =
            wanted.iter().filter_map(|key| Some((&key.data, word(key)?))).collect();
        changes.extend(unwanted.iter().map(|data| (data, "Removed")));
        if changes.is_empty() {
            return Ok(Plan::satisfied(""));
        }
        Ok(Plan::change(Outcome::pending("").with_changes(changes.clone()), move |cx| {
            let unwanted: Vec<_> = unwanted.iter().map(String::as_str).collect();
            held.iter().try_for_each(|held| held.change(cx, &wanted, &unwanted))?;
            Ok(Outcome::success("").with_changes(changes))
        }))
    }
}
