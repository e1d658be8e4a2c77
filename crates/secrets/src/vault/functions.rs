//! `vault.*`.

use api::{Context, Ctx, Module, Probe, Result, function};
use value::{Map, Value, map};

use super::client::Client;
use super::{permitted, read, read_version, write};

pub const MODULE: Module = Module::new("vault", &[LIST_SECRETS, READ_SECRET, WRITE_SECRET]);

/// Tells a missing argument from an explicit `None`.
const NOT_GIVEN: &str = "<not given>";

/// Returns the secret at `path`, or one `key` of it; with `metadata`, as `data` beside that.
/// `default` stands for one that is not there, and never for a Vault that fails. With `unmask`,
/// `salt-call` prints it.
#[function("vault.read_secret", inert("unmask"))]
fn read_secret(
    cx: &Probe,
    path: String,
    key: Option<String>,
    metadata: bool,
    #[default(NOT_GIVEN)] default: Value,
    version: Option<u64>,
) -> Result<Value> {
    let found = match metadata || version.is_some() {
        true => read_version(cx, &path, version),
        false => read(cx, &path).map(|secret| secret.map(|data| (data, Value::Null))),
    };
    let found = found.context(|| "Failed to read secret")?.and_then(|(data, about)| match &key {
        Some(key) => data.get(key).cloned(),
        None if metadata && !about.is_null() => {
            Some(map! { "data" => data, "metadata" => about }.into())
        }
        None => Some(data.into()),
    });
    found.or((default != NOT_GIVEN).then_some(default)).context(|| {
        let key = key.iter().map(|key| format!(" with the key '{key}'"));
        format!("Failed to read secret: there is none at {path}{}", String::from_iter(key))
    })
}

/// Replaces the secret at `path` with the keyword arguments.
#[function("vault.write_secret")]
fn write_secret(cx: &Ctx, path: String, #[keywords] secret: Map) -> Result<Value> {
    Ok(write(cx, &path, secret)?.unwrap_or(true.into()))
}

/// Returns the names under `path`, as `{keys: […]}` unless `keys_only`.
#[function("vault.list_secrets")]
fn list_secrets(
    cx: &Probe,
    path: String,
    #[default(NOT_GIVEN)] default: Value,
    keys_only: bool,
) -> Result<Value> {
    let client = Client::new(cx)?;
    let place = client.locate(permitted(cx, &path)?, "metadata")?;
    let answer = client.send("GET", &format!("{}?list=true", place.route), None)?;
    let names = answer.and_then(|answer| answer.get("data")?.get("keys").cloned());
    let shaped = names.map(|names| if keys_only { names } else { map! { "keys" => names }.into() });
    let missing = || format!("Failed to list secrets: there are none under {path}");
    shaped.or((default != NOT_GIVEN).then_some(default)).context(missing)
}
