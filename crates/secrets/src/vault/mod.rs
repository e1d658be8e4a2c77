//! HashiCorp Vault's key-value stores, versions 1 and 2.

mod client;
mod functions;
mod login;
mod settings;

use api::{Context, Ctx, Probe, Result, bail};
use config::Role;
use decrypt::tenants::Tenancy;
pub use functions::MODULE;
pub use login::keep_alive;
use value::{Map, Value, map};

use self::client::Client;

/// The path without its outer slashes. One that Vault would tidy could get past a tenant's globs.
pub fn plain_path(path: &str) -> Result<&str> {
    let path = path.trim_matches('/');
    if path.split('/').any(|part| matches!(part, "" | "." | "..")) {
        bail!("{path:?} is not a path in Vault");
    }
    Ok(path)
}

/// `None` if there is no such secret. A minion with no Vault of its own asks its master.
pub fn read(cx: &Probe, path: &str) -> Result<Option<Map>> {
    let secret = match cx.uplink().filter(|_| !is_configured(cx)) {
        Some(master) => master.read_secret(path)?,
        None => read_version(cx, path, None)?.map(|(data, _)| data),
    };
    secret.iter().for_each(|secret| cx.note_secret("vault", &secret.into()));
    Ok(secret)
}

/// The secret and its metadata.
fn read_version(cx: &Probe, path: &str, version: Option<u64>) -> Result<Option<(Map, Value)>> {
    let (client, path) = (Client::new(cx)?, permitted(cx, path)?);
    let place = client.locate(path, "data")?;
    let query = version.map(|it| format!("?version={it}")).unwrap_or_default();
    let Some(answer) = client.send("GET", &format!("{}{query}", place.route), None)? else {
        return Ok(None);
    };
    let mut data = answer.get("data").cloned().unwrap_or_default();
    let metadata = Value::from(data.get("metadata").filter(|_| place.is_versioned));
    if place.is_versioned {
        data = data.get("data").cloned().unwrap_or_default();
    }
    let secret = data.as_map().context(|| format!("Vault's answer for {path} holds no secret"))?;
    cx.note_secret("vault", &data);
    Ok(Some((secret.clone(), metadata)))
}

/// Replaces the secret, and gives the new version's metadata where there is any.
pub fn write(cx: &Ctx, path: &str, secret: Map) -> Result<Option<Value>> {
    cx.note_secret("vault", &Value::from(&secret));
    let (client, path) = (Client::new(cx)?, permitted(cx, path)?);
    let place = client.locate(path, "data")?;
    let body = if place.is_versioned {
        map! { "data" => secret }
    } else {
        secret
    };
    let answer = client.send("POST", &place.route, Some(body))?;
    Ok(answer.context(|| format!("Vault has no store at {path}"))?.get("data").cloned())
}

fn is_configured(cx: &Probe) -> bool {
    cx.config().role == Role::Master || settings::url(&cx.config().secrets.vault).is_some()
}

fn permitted<'a>(cx: &Probe, path: &'a str) -> Result<&'a str> {
    let path = plain_path(path)?;
    if !Tenancy::of(cx.config())?.may_read(path) {
        bail!(
            "{path} is not among the vault_paths of any tenant that {} is in",
            cx.config().common.id
        );
    }
    Ok(path)
}
