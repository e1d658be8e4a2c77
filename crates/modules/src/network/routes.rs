//! Routes and neighbours.

use api::{Context, Probe, Result, bail, function};
use host::net::{self, Route};
use host::process::{Command, operand};
use value::{Map, map};

fn family_of(route: &Route) -> &'static str {
    if route.gateway.is_ipv4() { "inet" } else { "inet6" }
}

fn describe(route: Route) -> Map {
    let (destination, netmask) = match route.gateway.is_ipv4() {
        true => (route.destination.addr().to_string(), route.destination.netmask().to_string()),
        false => (route.destination.to_string(), String::new()),
    };
    map! {
        "addr_family" => family_of(&route),
        "destination" => destination,
        "gateway" => route.gateway.to_string(),
        "netmask" => netmask,
        "flags" => if route.gateway.is_unspecified() { "U" } else { "UG" },
        "interface" => route.interface,
    }
}

fn table(family: Option<String>) -> Result<impl Iterator<Item = Route>> {
    if let Some(family) = family.as_deref().filter(|family| !matches!(*family, "inet" | "inet6")) {
        bail!("Invalid address family {family}");
    }
    let wanted =
        move |route: &Route| family.as_ref().is_none_or(|family| family == family_of(route));
    Ok(net::routes()
        .into_iter()
        .filter(|route| !route.destination.addr().is_multicast())
        .filter(wanted))
}

/// Returns the routes, or those of the `family` `inet` or `inet6`.
#[function("network.routes")]
pub fn routes(_: &Probe, family: Option<String>) -> Result<Vec<Map>> {
    Ok(table(family)?.map(describe).collect())
}

/// Returns the default routes, or those of the `family` `inet` or `inet6`.
#[function("network.default_route")]
pub fn default_route(_: &Probe, family: Option<String>) -> Result<Vec<Map>> {
    Ok(table(family)?.filter(|route| route.destination.prefix_len() == 0).map(describe).collect())
}

fn word_after<'a>(line: &'a str, label: &str) -> Option<&'a str> {
    line.split_whitespace().skip_while(|word| *word != label).nth(1)
}

/// Returns the gateway, interface and source address that lead to an address.
#[function("network.get_route")]
pub fn get_route(cx: &Probe, ip: String) -> Result<Map> {
    let route = Command::new("ip")
        .args(["route", "get", operand("address", &ip)?])
        .query(cx)?
        .check()?
        .text();
    Ok(map! {
        "destination" => &ip,
        "gateway" => word_after(&route, "via"),
        "interface" => word_after(&route, "dev").context(|| format!("There is no route to {ip}"))?,
        "source" => word_after(&route, "src"),
    })
}

fn neighbours(cx: &Probe, family: &str) -> Result<Map> {
    let table = Command::new("ip").args([family, "neigh", "show"]).query(cx)?.check()?.text();
    Ok(table
        .lines()
        .filter_map(|line| word_after(line, "lladdr").zip(line.split(' ').next()))
        .collect())
}

/// Returns the IPv4 address of each neighbour, by hardware address.
#[function("network.ip_neighs")]
pub fn ip_neighs(cx: &Probe) -> Result<Map> {
    neighbours(cx, "-4")
}

/// Returns the IPv6 address of each neighbour, by hardware address.
#[function("network.ip_neighs6")]
pub fn ip_neighs6(cx: &Probe) -> Result<Map> {
    neighbours(cx, "-6")
}

/// Returns the ARP table: addresses by hardware address.
#[function("network.arp")]
pub fn arp(_: &Probe) -> Result<Map> {
    let table = crate::kernel::read("/proc/net/arp")?;
    let complete =
        crate::kernel::rows(&table).skip(1).filter(|row| row.len() > 3 && row[2] != "0x0");
    Ok(complete.map(|row| (row[3], row[0])).collect())
}
