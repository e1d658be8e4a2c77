//! This host's interfaces and their addresses.

use std::collections::BTreeSet;
use std::net::IpAddr;

use api::{Probe, Result, function};
use host::arguments::CommaList;
use host::net::{self, Address, Interface};
use ipnet::IpNet;
use pattern::glob;
use value::{Map, Value, list, map};

use super::addresses::{private, within};

fn describe_address(address: &Address) -> Map {
    let mut entry: Map = address.secondary.then_some(("type", "inet")).into_iter().collect();
    entry.insert("address", address.net.addr().to_string());
    entry.extend(match address.net.addr() {
        IpAddr::V4(_) => map! {
            "netmask" => address.net.netmask().to_string(),
            "broadcast" => address.broadcast.map(|ip| ip.to_string()),
            "label" => &address.label,
        },
        IpAddr::V6(ip) => {
            let scope = if ip.is_unicast_link_local() { "link" } else { "global" };
            map! { "prefixlen" => address.net.prefix_len().to_string(), "scope" => if ip.is_loopback() { "host" } else { scope } }
        }
    });
    entry
}

fn describe(interface: &Interface, all: &[Interface]) -> Map {
    let mut entry = map! { "up" => interface.up };
    if let Some(index) = interface.parent_index() {
        let parent = all.iter().find(|other| other.index == index);
        entry.insert(
            "parent",
            parent.map_or_else(|| format!("if{index}"), |parent| parent.name.clone()),
        );
    }
    entry.extend(interface.hardware_address.as_ref().map(|address| ("hwaddr", address)));
    for address in &interface.addresses {
        let family = if address.net.addr().is_ipv4() { "inet" } else { "inet6" };
        if let Some(listed) = entry
            .get_or_insert(if address.secondary { "secondary" } else { family }, list![])
            .as_list_mut()
        {
            listed.push(describe_address(address).into());
        }
    }
    entry
}

/// Returns every interface, with its state and addresses.
#[function("network.interfaces")]
pub fn interfaces(_: &Probe) -> Result<Map> {
    let all = net::interfaces();
    Ok(all.iter().map(|interface| (&interface.name, describe(interface, &all))).collect())
}

/// A part of one interface's entry, or empty text. For an unknown name Salt returns a message.
fn detail(cx: &Probe, name: &str, part: impl Fn(&Value) -> Option<&Value>) -> Result<Value> {
    let all = interfaces(cx)?;
    let names: Vec<_> = all.keys().map(Value::to_string).collect();
    Ok(match all.get(name) {
        Some(entry) => part(entry).cloned().unwrap_or_else(|| "".into()),
        None => format!(
            "Interface \"{name}\" not in available interfaces: \"{}\"",
            names.join("\", \"")
        )
        .into(),
    })
}

/// Returns an interface's hardware address.
#[function("network.hw_addr")]
pub fn hw_addr(cx: &Probe, iface: String) -> Result<Value> {
    detail(cx, &iface, |entry| entry.get("hwaddr"))
}

/// Returns an interface's IPv4 addresses, with their masks.
#[function("network.interface")]
pub fn interface(cx: &Probe, iface: String) -> Result<Value> {
    detail(cx, &iface, |entry| entry.get("inet"))
}

/// Returns an interface's first IPv4 address.
#[function("network.interface_ip")]
pub fn interface_ip(cx: &Probe, iface: String) -> Result<Value> {
    detail(cx, &iface, |entry| entry.get("inet")?.as_list()?.first()?.get("address"))
}

/// The addresses of one family, with their prefixes, on the interfaces that match any of `globs`.
fn own(globs: Option<CommaList>, ipv6: bool, loopback: bool) -> impl Iterator<Item = IpNet> {
    let chosen = move |interface: &Interface| {
        globs
            .as_ref()
            .is_none_or(|globs| globs.0.iter().any(|it| glob::matches(it, &interface.name)))
    };
    let all = net::interfaces()
        .into_iter()
        .filter(chosen)
        .flat_map(|interface| interface.addresses)
        .map(|address| address.net);
    all.filter(move |net| net.addr().is_ipv6() == ipv6 && (loopback || !net.addr().is_loopback()))
}

fn sorted_texts<T: Ord + ToString>(items: impl Iterator<Item = T>) -> Value {
    items.collect::<BTreeSet<_>>().iter().map(T::to_string).collect()
}

/// Returns this host's IPv4 addresses: those in `cidr`, or of the `type` `public` or `private`.
#[function("network.ip_addrs")]
pub fn ip_addrs(
    _: &Probe,
    interface: Option<CommaList>,
    include_loopback: bool,
    cidr: Option<String>,
    r#type: Option<String>,
) -> Result<Value> {
    let wanted = |address: &IpAddr| match (cidr.as_deref(), r#type.as_deref()) {
        (Some(cidr), _) if !cidr.is_empty() => within(cidr, *address),
        (_, Some("public")) => !private(*address),
        (_, Some("private")) => private(*address),
        _ => true,
    };
    Ok(sorted_texts(own(interface, false, include_loopback).map(|net| net.addr()).filter(wanted)))
}

/// Returns this host's IPv6 addresses, or those in `cidr`.
#[function("network.ip_addrs6")]
pub fn ip_addrs6(
    _: &Probe,
    interface: Option<CommaList>,
    include_loopback: bool,
    cidr: Option<String>,
) -> Result<Value> {
    let wanted = |address: &IpAddr| {
        cidr.as_ref().is_none_or(|cidr| cidr.is_empty() || within(cidr, *address))
    };
    Ok(sorted_texts(own(interface, true, include_loopback).map(|net| net.addr()).filter(wanted)))
}

fn networks(own: impl Iterator<Item = IpNet>, verbose: bool) -> Value {
    let details = |net: IpNet| {
        let size = 1i128
            .checked_shl((net.max_prefix_len() - net.prefix_len()).into())
            .filter(|size| *size > 0);
        let (address, mask) = (net.addr().to_string(), net.netmask().to_string());
        (
            net.to_string(),
            map! { "address" => address, "netmask" => mask, "num_addresses" => size, "prefixlen" => net.prefix_len() },
        )
    };
    let networks = own.map(|net| net.trunc());
    if verbose { networks.map(details).collect::<Map>().into() } else { sorted_texts(networks) }
}

/// Returns the IPv4 networks that this host is in.
#[function("network.ip_networks")]
pub fn ip_networks(
    _: &Probe,
    interface: Option<CommaList>,
    include_loopback: bool,
    verbose: bool,
) -> Result<Value> {
    Ok(networks(own(interface, false, include_loopback), verbose))
}

/// Returns the IPv6 networks that this host is in.
#[function("network.ip_networks6")]
pub fn ip_networks6(
    _: &Probe,
    interface: Option<CommaList>,
    include_loopback: bool,
    verbose: bool,
) -> Result<Value> {
    Ok(networks(own(interface, true, include_loopback), verbose))
}

/// Returns the IPv4 networks that this host is in, loopback aside.
#[function("network.subnets")]
pub fn subnets(_: &Probe, interfaces: Option<CommaList>) -> Result<Value> {
    Ok(networks(own(interfaces, false, false), false))
}

/// Returns the IPv6 networks that this host is in, loopback aside.
#[function("network.subnets6")]
pub fn subnets6(_: &Probe) -> Result<Value> {
    Ok(networks(own(None, true, false), false))
}

/// Whether this host has an address in a network, loopback aside.
#[function("network.in_subnet")]
pub fn in_subnet(_: &Probe, cidr: String) -> Result<bool> {
    Ok(net::addresses(&net::interfaces())
        .into_iter()
        .any(|address| !address.is_loopback() && within(&cidr, address)))
}

/// Returns the interfaces with an IPv4 address that starts with some text, such as `10.0`.
#[function("network.ifacestartswith")]
pub fn ifacestartswith(_: &Probe, cidr: String) -> Result<Value> {
    let wanted = |it: &Address| {
        it.net.addr().is_ipv4() && !it.secondary && it.net.addr().to_string().starts_with(&cidr)
    };
    Ok(net::interfaces()
        .into_iter()
        .flat_map(|it| it.addresses)
        .filter(wanted)
        .map(|it| it.label)
        .collect())
}
