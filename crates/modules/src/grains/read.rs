//! The functions that read grains.

use api::{Probe, Result, function};
use value::{Map, Value, map};

use crate::keys::{self, Table};

/// The grain at `a:b:c`. It collects only the top-level grain that the key starts with.
pub(crate) fn find(cx: &Probe, key: &Value, delimiter: &str) -> Option<Value> {
    let top = match key {
        Value::Str(key) => key.split(delimiter).next()?.into(),
        _ => key.as_list().and_then(<[_]>::first).unwrap_or(key).to_string(),
    };
    keys::find(&map! { &top => cx.grain(&top)? }, key, delimiter)
}

/// Returns the grain at `key`, such as `ip4_interfaces:eth0:0`, or `default` when there is none.
#[function("grains.get", inline, inert("ordered"))]
pub fn get(
    cx: &Probe,
    key: Value,
    #[default("")] default: Value,
    #[default(":")] delimiter: String,
) -> Result<Value> {
    Ok(find(cx, &key, &delimiter).unwrap_or(default))
}

/// Returns whether there is a grain at `key`.
#[function("grains.has_value", inline)]
pub fn has_value(cx: &Probe, key: Value) -> Result<bool> {
    Ok(find(cx, &key, ":").is_some())
}

/// Returns whether the grain at `key` reads the same as `value`.
#[function("grains.equals", inline)]
pub fn equals(cx: &Probe, key: Value, value: Value) -> Result<bool> {
    Ok(find(cx, &key, ":").unwrap_or("".into()).to_string() == value.to_string())
}

/// Returns the named grains. With `sanitize`, those that identify the host are blanked.
#[function("grains.item", inline, open)]
pub fn item(
    cx: &Probe,
    #[rest] keys: Vec<Value>,
    #[default("")] default: Value,
    #[default(":")] delimiter: String,
    sanitize: bool,
) -> Result<Map> {
    let entry = |key| (key, find(cx, key, &delimiter).unwrap_or_else(|| default.clone()));
    Ok(sanitized(keys.iter().map(entry).collect(), sanitize))
}

/// Returns all grains. With `sanitize`, those that identify the host are blanked.
#[function("grains.items")]
pub fn items(cx: &Probe, sanitize: bool) -> Result<Map> {
    Ok(sanitized(cx.grains(), sanitize))
}

/// Returns the names of all grains.
#[function("grains.ls")]
pub fn ls(cx: &Probe) -> Result<Value> {
    let mut grains = cx.grains();
    grains.sort_keys();
    Ok(grains.keys().collect())
}

/// Returns the entry of `lookup_dict` whose key, a glob, matches a grain. It is laid over the entry
/// named by `base`, and `merge` is laid over it.
#[function("grains.filter_by")]
pub fn filter_by(
    cx: &Probe,
    lookup_dict: Map,
    #[default("os_family")] grain: Value,
    #[flatten] table: Table,
) -> Result<Value> {
    table.choose(&lookup_dict, find(cx, &grain, ":"))
}

fn sanitized(mut grains: Map, sanitize: bool) -> Map {
    for (name, value) in grains.iter_mut().filter(|_| sanitize) {
        *value = match name.as_str().unwrap_or_default() {
            "domain" => "DOMAINNAME".into(),
            "fqdn" | "id" => "MINION.DOMAINNAME".into(),
            "host" | "localhost" | "nodename" => "MINION".into(),
            "serialnumber" => hide_last_quarter(&value.to_string()).into(),
            _ => continue,
        };
    }
    grains
}

fn hide_last_quarter(text: &str) -> String {
    let shown = text.chars().count() * 3 / 4;
    text.chars().enumerate().map(|(index, c)| if index < shown { c } else { 'X' }).collect()
}
