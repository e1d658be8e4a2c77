//! What `docker login` has stored for a registry. The engine keeps no credentials of its own.

use std::path::PathBuf;
use std::time::Duration;

use api::{Context, Probe, Result};
use host::process::{Command, Environment};
use value::{Map, Value, base64, json, map};

use super::reference::HUB;
use crate::data::{Fields, printed};

const HUB_ADDRESS: &str = "https://index.docker.io/v1/";
const HELPER_PATIENCE: Duration = Duration::from_secs(30);

/// The value of the header `X-Registry-Auth`, if there is a login.
pub fn header(cx: &Probe, registry: &str) -> Result<Option<String>> {
    let address = if registry == HUB { HUB_ADDRESS } else { registry };
    let config = client_config(cx)?;
    let helper = config.at("credHelpers").get(address).unwrap_or(config.at("credsStore"));
    let login = match helper.as_str().filter(|name| !name.is_empty()) {
        Some(helper) => from_helper(cx, helper, address)?,
        None => from_file(&config, address),
    };
    Ok(login.map(|mut login| {
        login.insert("serveraddress", address);
        base64::encode(json::dump(&login.into()).as_bytes()).replace('+', "-").replace('/', "_")
    }))
}

fn client_config(cx: &Probe) -> Result<Value> {
    let environment = Environment::of(cx);
    let home = environment.get("HOME").map(PathBuf::from).or_else(std::env::home_dir);
    let folder = environment.get("DOCKER_CONFIG").map(PathBuf::from);
    let path = folder.or(home.map(|it| it.join(".docker"))).map(|it| it.join("config.json"));
    let Some(path) = path.filter(|path| path.exists()) else { return Ok(Value::Null) };
    json::load(&String::from_utf8_lossy(&host::file::read(&path)?)).context(|| path.display())
}

fn from_helper(cx: &Probe, helper: &str, address: &str) -> Result<Option<Map>> {
    let command = Command::new(format!("docker-credential-{helper}")).arg("get").stdin(address);
    let output = command.timeout(Some(HELPER_PATIENCE)).query(cx)?;
    if !output.success() && output.text().contains("credentials not found") {
        return Ok(None);
    }
    let login = printed(output)?;
    Ok(Some(match (login.text("Username"), login.text("Secret")) {
        ("<token>", token) => map! { "identitytoken" => token },
        (user, password) => map! { "username" => user, "password" => password },
    }))
}

fn from_file(config: &Value, address: &str) -> Option<Map> {
    fn host(address: &str) -> Option<&str> {
        address.rsplit("://").next()?.split('/').next()
    }
    let logins = config.at("auths").as_map()?;
    let (_, login) = logins.iter().find(|(key, _)| key.as_str().and_then(host) == host(address))?;
    if login.at("identitytoken").is_truthy() {
        return Some(map! { "identitytoken" => login.text("identitytoken") });
    }
    let pair = String::from_utf8(base64::decode(login.text("auth").as_bytes())?).ok()?;
    let (user, password) = pair.split_once(':')?;
    Some(map! { "username" => user, "password" => password })
}
