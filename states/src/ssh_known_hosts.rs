//! The `ssh_known_hosts` states.

use api::{Args, Module, Outcome, Plan, Probe, Result, State, bail};
use digest::HashType;
use host::known_hosts::{self, KnownHosts, describe, host_name};
use host::ssh::Key;
use value::{Value, list, map};

pub const MODULE: Module = Module::new("ssh_known_hosts", &[Present::STATE, Absent::STATE]);

#[derive(Args)]
struct Place {
    /// The host's name.
    name: String,
    /// Whose file it is. Without it, the system's.
    user: Option<String>,
    /// The file, relative to the user's home directory.
    config: Option<String>,
    /// The host's SSH port.
    port: Option<u16>,
    /// The digest for fingerprints.
    #[default("sha256")]
    fingerprint_hash_type: HashType,
}

impl Place {
    fn read(&self) -> Result<(KnownHosts, Vec<Key>)> {
        let known = KnownHosts::read(self.user.as_deref(), self.config.as_deref())?;
        let entries = known.entries(&host_name(&self.name, self.port)?);
        Ok((known, entries))
    }

    fn described(&self, entries: &[Key]) -> Value {
        if entries.is_empty() {
            Value::Null
        } else {
            entries.iter().map(|it| describe(it, self.fingerprint_hash_type)).collect()
        }
    }
}

/// Keeps a host's key in a file of known hosts.
#[derive(Args)]
#[args(state = "ssh_known_hosts.present")]
struct Present {
    #[flatten]
    place: Place,
    /// The fingerprint that the host's key must have, in pairs of hexadecimal digits.
    fingerprint: Option<String>,
    /// The key itself, so that the host is not asked. It overrules `fingerprint`.
    key: Option<String>,
    /// The key's type.
    enc: Option<String>,
    /// Whether the host's name is hashed in the file.
    #[default(true)]
    hash_known_hosts: bool,
    /// Seconds to wait for the host.
    #[default(5)]
    timeout: u32,
}

impl State for Present {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        if self.key.is_some() && self.enc.is_none() {
            bail!("Required argument \"enc\" if using \"key\" argument.");
        }
        let (name, (known, mut held)) = (&self.place.name, self.place.read()?);
        let config = known.config.clone();
        if held.iter().any(|entry| self.accepts(entry)) {
            return Ok(Plan::satisfied(match cx.scope.test {
                true => format!("Host {name} is already in {config}"),
                false => format!("{name} already exists in {config}"),
            }));
        }
        let verb = if held.is_empty() { "added to" } else { "updated in" };
        Ok(Plan::change(
            Outcome::pending(format!("Key for {name} is set to be {verb} {config}")),
            move |cx| {
                let new = self.entries(cx)?;
                held.retain(|old| new.iter().any(|it| it.kind == old.kind));
                known.exchange(cx, &held, &new)?;
                let comment = match (&self.key, &self.fingerprint, &self.enc) {
                    (Some(key), ..) => format!("{name}'s key saved to {config} (key: {key})"),
                    (_, Some(print), _) => {
                        format!("{name}'s key saved to {config} (fingerprint: {print})")
                    }
                    (.., Some(kind)) => {
                        format!("{name}'s {kind} key saved to {config} (key: {})", new[0].data)
                    }
                    _ => format!("{name}'s key(s) saved to {config}"),
                };
                let new = match &self.key {
                    Some(key) => {
                        list![map! { "hostname" => name, "enc" => &new[0].kind, "key" => key }]
                    }
                    None => self.place.described(&new),
                };
                let changes = map! { "old" => self.place.described(&held), "new" => new };
                Ok(Outcome::success(comment).with_changes(changes))
            },
        ))
    }
}

impl Present {
    fn accepts(&self, entry: &Key) -> bool {
        self.key.as_ref().is_none_or(|key| *key == entry.data)
            && self.enc.as_ref().is_none_or(|kind| entry.kind.contains(kind))
            && (self.key.is_some()
                || self.fingerprint.is_none()
                || self.fingerprint == entry.fingerprint(self.place.fingerprint_hash_type))
    }

    /// At least one.
    fn entries(&self, cx: &Probe) -> Result<Vec<Key>> {
        let Place { name, port, .. } = &self.place;
        let mut entries = match (&self.key, &self.enc) {
            (Some(key), Some(kind)) => {
                vec![Key::new(kind, key, "", &[])].into_iter().filter(Key::is_one_line).collect()
            }
            _ => known_hosts::scan(cx, name, *port, self.enc.as_deref(), false, self.timeout)?,
        };
        entries.retain(|entry| self.accepts(entry));
        if entries.is_empty() {
            bail!(
                "No valid key for {name} that matches the arguments was given, nor received from it"
            );
        }
        for entry in &mut entries {
            entry.options = host_name(name, *port).and_then(|it| {
                if self.hash_known_hosts { known_hosts::hashed(&it) } else { Ok(it) }
            })?;
        }
        Ok(entries)
    }
}

/// Removes a host from a file of known hosts.
#[derive(Args)]
#[args(state = "ssh_known_hosts.absent")]
struct Absent {
    #[flatten]
    place: Place,
}

impl State for Absent {
    fn plan(&self, _: &Probe) -> Result<Plan<'_>> {
        let (known, held) = self.place.read()?;
        if held.is_empty() {
            return Ok(Plan::satisfied("Host is already absent"));
        }
        let preview = Outcome::pending(format!(
            "Key for {} is set to be removed from {}",
            self.place.name, known.config
        ));
        Ok(Plan::change(preview, move |cx| {
            known.exchange(cx, &held, &[])?;
            Ok(Outcome::success(format!("{} updated.", known.path().display()))
                .with_changes(map! { "old" => self.place.described(&held), "new" => () }))
        }))
    }
}
