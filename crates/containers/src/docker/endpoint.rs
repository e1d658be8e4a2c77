//! A container's place on a network.

use api::{Context, Ctx, Result, bail};
use host::arguments::Pairs;
use value::{Map, Value, map};

use super::engine::{Engine, escaped};
use super::shapes;
use crate::data::{Fields, alike, change, insert_under};

const SETTINGS: [&str; 3] = ["Aliases", "Links", "IPAMConfig"];

/// Salt's `networks` argument as a map from each network to the API's settings for it.
pub fn wanted(networks: &Value) -> Result<Map> {
    let networks = if networks.as_str().is_some() { &shapes::words(networks)? } else { networks };
    let network = |(name, written): (Value, Value)| {
        let settings = settings(&written).context(|| format!("Network '{name}'"))?;
        Ok((name.to_string(), settings))
    };
    networks.to::<Pairs>()?.0.into_iter().map(network).collect()
}

fn settings(written: &Value) -> Result<Map> {
    let (mut settings, addresses) = (Map::new(), "IPAMConfig");
    for (key, value) in &written.to::<Pairs>()?.0 {
        match key.to_string().as_str() {
            "aliases" => settings.extend([("Aliases", shapes::words(value)?)]),
            "links" => settings.extend([("Links", shapes::words(value)?)]),
            "ipv4_address" => insert_under(&mut settings, addresses, "IPv4Address", value),
            "ipv6_address" => insert_under(&mut settings, addresses, "IPv6Address", value),
            _ => bail!("Sylvite does not support the option '{key}'"),
        }
    }
    Ok(settings)
}

/// Each network that a container is on, with the settings that were chosen for it.
pub fn current(container: &Value) -> Map {
    let short_id = container.text("Id").get(..12).unwrap_or_default();
    let is_automatic =
        |alias: &Value| *alias == short_id || alias == container.at("Config/Hostname");
    let chosen = |endpoint: &Value| {
        let aliases: Value =
            endpoint.items("Aliases").iter().filter(|it| !is_automatic(it)).collect();
        let mut settings: Map = SETTINGS.iter().map(|key| (*key, endpoint.at(key))).collect();
        settings.insert("Aliases", aliases);
        settings.retain(|_, value| value.is_truthy());
        settings
    };
    let networks = container.entries("NetworkSettings/Networks");
    networks.iter().map(|(name, endpoint)| (name, chosen(endpoint))).collect()
}

/// `{network: {setting: {old, new}}}` for each network that must be joined, left or joined anew.
pub fn differences(container: &Value, wanted: &Map) -> Map {
    let (current, mut differences) = (current(container), Map::new());
    let hostname = container.at("Config/Hostname");
    let connection = |settings: Option<&Value>| match settings {
        None => "not connected",
        Some(settings) if settings.at("IPAMConfig").is_truthy() => "static",
        Some(_) => "automatic",
    };
    for name in current.keys().chain(wanted.keys()) {
        let (old, new, name) = (current.get(name), wanted.get(name), name.to_string());
        if old.is_some() != new.is_some() {
            let connection = change(connection(old), connection(new));
            insert_under(&mut differences, &name, "IPConfiguration", connection);
        }
        for key in SETTINGS {
            let [old, mut new] = [old, new].map(|it| Value::from(it.map(|it| it.at(key))));
            if let Some(aliases) = new.as_list_mut().filter(|_| key == "Aliases") {
                aliases.retain(|alias| alias != hostname);
            }
            if !alike(&old, &new) {
                insert_under(&mut differences, &name, key, change(old, new));
            }
        }
    }
    differences
}

pub fn connect(cx: &Ctx, engine: &Engine, id: &str, network: &str, settings: &Value) -> Result<()> {
    let body = map! { "Container" => id, "EndpointConfig" => settings };
    let reply = engine.post(cx, &format!("/networks/{}/connect", escaped(network)), body);
    reply.map(drop).context(|| format!("Failed to connect to network '{network}'"))
}

pub fn disconnect(cx: &Ctx, engine: &Engine, id: &str, network: &str) -> Result<()> {
    let body = map! { "Container" => id };
    let reply = engine.post(cx, &format!("/networks/{}/disconnect", escaped(network)), body);
    reply.map(drop).context(|| format!("Failed to disconnect from network '{network}'"))
}
