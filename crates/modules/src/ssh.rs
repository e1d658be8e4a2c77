//! The `ssh` functions: authorized keys and known hosts.

use api::{Args, Ctx, Module, Probe, Result, function};
use digest::HashType;
use host::known_hosts::{self, KnownHosts, describe, host_name};
use host::ssh::{self, AuthorizedKeys, Key, Standing};
use value::{Map, OneOrMany, Value, map};

#[rustfmt::skip]
pub const MODULE: Module = Module::new("ssh", &[
    AUTH_KEYS, CHECK_KEY, SET_AUTH_KEY, SET_AUTH_KEY_FROM_FILE, RM_AUTH_KEY, GET_KNOWN_HOST_ENTRIES,
    RECV_KNOWN_HOST_ENTRIES, RM_KNOWN_HOST,
]);

#[derive(Args)]
struct KeyFile {
    /// The file, relative to the user's home directory.
    #[default(".ssh/authorized_keys")]
    config: String,
    /// The digest for fingerprints.
    #[default("sha256")]
    fingerprint_hash_type: HashType,
}

#[derive(Args)]
struct GivenKey {
    /// The key in Base64.
    key: String,
    /// Its type.
    #[default("ssh-rsa")]
    enc: String,
    /// Its comment.
    #[default("")]
    comment: String,
    /// Its options.
    #[default]
    options: OneOrMany<String>,
}

impl GivenKey {
    fn key(&self) -> Key {
        Key::new(&self.enc, &self.key, &self.comment, &self.options)
    }
}

/// Returns the keys that may log in as a user.
#[function("ssh.auth_keys")]
fn auth_keys(_: &Probe, user: String, #[flatten] file: KeyFile) -> Result<Map> {
    let entry = |key: Key| {
        let options: Value = key.options.split(',').filter(|it| !it.is_empty()).collect();
        let fingerprint = key.fingerprint(file.fingerprint_hash_type);
        (
            key.data,
            map! { "enc" => key.kind, "comment" => key.comment, "options" => options, "fingerprint" => fingerprint },
        )
    };
    Ok(AuthorizedKeys::read(&user, &file.config)?.keys().map(entry).collect())
}

/// Says whether a key `exists` for a user, or is one to `add` or `update`.
#[function("ssh.check_key")]
fn check_key(
    _: &Probe,
    user: String,
    #[flatten] given: GivenKey,
    #[flatten] file: KeyFile,
) -> Result<&'static str> {
    Ok(AuthorizedKeys::read(&user, &file.config)?.standing(&given.key()).name())
}

/// Lets a key log in as a user. Returns `new`, `replace` or `no change`.
#[function("ssh.set_auth_key")]
fn set_auth_key(
    cx: &Ctx,
    user: String,
    #[flatten] given: GivenKey,
    #[flatten] file: KeyFile,
) -> Result<&'static str> {
    if given.key().is_valid() {
        authorize(cx, &user, &file, &[given.key()])
    } else {
        Ok("Invalid public key")
    }
}

/// Lets the keys in a file log in as a user.
#[function("ssh.set_auth_key_from_file")]
fn set_auth_key_from_file(
    cx: &Ctx,
    user: String,
    source: String,
    #[flatten] file: KeyFile,
    #[default("base")] saltenv: String,
    #[default] options: OneOrMany<String>,
) -> Result<&'static str> {
    authorize(cx, &user, &file, &ssh::keys_in(cx, &source, &saltenv, &options)?)
}

fn authorize(cx: &Ctx, user: &str, file: &KeyFile, keys: &[Key]) -> Result<&'static str> {
    let held = AuthorizedKeys::read(user, &file.config)?;
    held.change(cx, keys, &[])?;
    Ok(["no change", "new", "replace"]
        [keys.iter().map(|key| held.standing(key)).max().unwrap_or(Standing::Exists) as usize])
}

/// Stops a key from logging in as a user.
#[function("ssh.rm_auth_key")]
fn rm_auth_key(
    cx: &Ctx,
    user: String,
    key: String,
    #[flatten] file: KeyFile,
) -> Result<&'static str> {
    let held = AuthorizedKeys::read(&user, &file.config)?;
    if held.keys().all(|it| it.data != key) {
        return Ok("Key not present");
    }
    held.change(cx, &[], &[&key]).map(|()| "Key removed")
}

fn described(entries: &[Key], kind: HashType) -> Value {
    if entries.is_empty() {
        Value::Null
    } else {
        entries.iter().map(|entry| describe(entry, kind)).collect()
    }
}

/// Returns the keys that a user, or else the system, knows for a host.
#[function("ssh.get_known_host_entries")]
fn get_known_host_entries(
    _: &Probe,
    user: Option<String>,
    hostname: String,
    config: Option<String>,
    port: Option<u16>,
    #[default("sha256")] fingerprint_hash_type: HashType,
) -> Result<Value> {
    Ok(described(
        &KnownHosts::read(user.as_deref(), config.as_deref())?
            .entries(&host_name(&hostname, port)?),
        fingerprint_hash_type,
    ))
}

/// Asks a host for its keys.
#[function("ssh.recv_known_host_entries")]
fn recv_known_host_entries(
    cx: &Probe,
    hostname: String,
    enc: Option<String>,
    port: Option<u16>,
    #[default(true)] hash_known_hosts: bool,
    #[default(5)] timeout: u32,
    #[default("sha256")] fingerprint_hash_type: HashType,
) -> Result<Value> {
    Ok(described(
        &known_hosts::scan(cx, &hostname, port, enc.as_deref(), hash_known_hosts, timeout)?,
        fingerprint_hash_type,
    ))
}

/// Forgets a host's keys.
#[function("ssh.rm_known_host")]
fn rm_known_host(
    cx: &Ctx,
    user: Option<String>,
    hostname: String,
    config: Option<String>,
    port: Option<u16>,
) -> Result<Map> {
    let known = KnownHosts::read(user.as_deref(), config.as_deref())?;
    if !known.path().is_file() {
        return Ok(
            map! { "status" => "error", "error" => format!("Known hosts file {} does not exist", known.path().display()) },
        );
    }
    known.exchange(cx, &known.entries(&host_name(&hostname, port)?), &[])?;
    Ok(map! { "status" => "removed", "comment" => format!("{} updated.", known.path().display()) })
}
