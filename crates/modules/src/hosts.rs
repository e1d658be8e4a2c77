//! The `hosts` functions.

use api::{Ctx, Module, Probe, Result, function};
use host::hosts::{Host, Hosts};
use value::{Map, OneOrMany, map};

pub const MODULE: Module = Module::new(
    "hosts",
    &[LIST_HOSTS, GET_IP, GET_ALIAS, HAS_PAIR, ADD_HOST, SET_HOST, RM_HOST, SET_COMMENT],
);

/// Returns each address with its names and comment.
#[function("hosts.list_hosts")]
fn list_hosts(cx: &Probe) -> Result<Map> {
    let mut all = Map::new();
    for Host { address, names, comment } in Hosts::read(cx)?.all() {
        let Some(entry) =
            all.get_or_insert(address, map! { "aliases" => value::list![] }).as_map_mut()
        else {
            continue;
        };
        if let Some(aliases) = entry.get_mut("aliases").and_then(|it| it.as_list_mut()) {
            aliases.extend(names.into_iter().map(Into::into));
        }
        entry.extend(comment.map(|comment| ("comment", comment)));
    }
    Ok(all)
}

/// Returns a name's first address, or empty text.
#[function("hosts.get_ip")]
fn get_ip(cx: &Probe, host: String) -> Result<String> {
    Ok(Hosts::read(cx)?.all().find(|it| it.names.contains(&host)).unwrap_or_default().address)
}

/// Returns an address's names.
#[function("hosts.get_alias")]
fn get_alias(cx: &Probe, ip: String) -> Result<Vec<String>> {
    Ok(Hosts::read(cx)?.get(&ip).names)
}

/// Says whether an address has a name, or all of a list of names.
#[function("hosts.has_pair")]
fn has_pair(cx: &Probe, ip: String, alias: OneOrMany<String>) -> Result<bool> {
    Hosts::read(cx).map(|hosts| alias.iter().all(|name| hosts.has(&ip, name)))
}

/// Adds a name to an address.
#[function("hosts.add_host")]
fn add_host(cx: &Ctx, ip: String, alias: String) -> Result<bool> {
    edit(cx, |hosts| hosts.add(&ip, &alias))
}

/// Gives an address these names and no others.
#[function("hosts.set_host")]
fn set_host(cx: &Ctx, ip: String, alias: String, comment: Option<String>) -> Result<bool> {
    edit(cx, |hosts| {
        hosts.set(&Host {
            address: ip,
            names: alias.split_whitespace().map(Into::into).collect(),
            comment,
        })
    })
}

/// Takes a name from an address.
#[function("hosts.rm_host")]
fn rm_host(cx: &Ctx, ip: String, alias: String) -> Result<bool> {
    let mut hosts = Hosts::read(cx)?;
    if hosts.has(&ip, &alias) {
        hosts.remove(&ip, &alias);
    }
    hosts.save(cx).map(|()| true)
}

/// Sets an address's comment, and says whether the file has that address.
#[function("hosts.set_comment")]
fn set_comment(cx: &Ctx, ip: String, comment: String) -> Result<bool> {
    Ok(!Hosts::read(cx)?.get(&ip).names.is_empty()
        && edit(cx, |hosts| hosts.set_comment(&ip, &comment))?)
}

fn edit(cx: &Ctx, change: impl FnOnce(&mut Hosts) -> Result<()>) -> Result<bool> {
    let mut hosts = Hosts::read(cx)?;
    change(&mut hosts)?;
    hosts.save(cx).map(|()| true)
}
