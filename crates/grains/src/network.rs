//! Addresses, gateways and names.

use std::net::IpAddr;

use config::Config;
use host::net::{self, Interface, names};
use value::{Map, Value, map};

fn texts(addresses: impl IntoIterator<Item = IpAddr>) -> Value {
    addresses.into_iter().map(|address| address.to_string()).collect()
}

pub fn addresses(_: &Config) -> Map {
    let interfaces = net::interfaces();
    let by_interface = |wanted: fn(&IpAddr) -> bool| -> Map {
        let own = |interface: &Interface| {
            texts(interface.addresses.iter().map(|address| address.net.addr()).filter(wanted))
        };
        interfaces.iter().map(|interface| (&interface.name, own(interface))).collect()
    };
    let all =
        |wanted: fn(&IpAddr) -> bool| texts(net::addresses(&interfaces).into_iter().filter(wanted));
    let hardware =
        interfaces.iter().filter_map(|it| Some((&it.name, it.hardware_address.as_ref()?)));
    map! {
        "hwaddr_interfaces" => hardware.collect::<Map>(),
        "ip4_interfaces" => by_interface(IpAddr::is_ipv4),
        "ip6_interfaces" => by_interface(IpAddr::is_ipv6),
        "ipv4" => all(IpAddr::is_ipv4),
        "ipv6" => all(IpAddr::is_ipv6),
        "ip_interfaces" => by_interface(|_| true),
    }
}

/// Each is the gateway's address, true for a default route that has none, or false.
pub fn gateways(_: &Config) -> Map {
    let mut defaults = net::routes();
    defaults.retain(|route| route.destination.prefix_len() == 0);
    let gateway = |ipv6: bool| match defaults
        .iter()
        .map(|route| route.gateway)
        .find(|gateway| gateway.is_ipv6() == ipv6)
    {
        Some(gateway) if !gateway.is_unspecified() => Value::from(gateway.to_string()),
        found => found.is_some().into(),
    };
    map! { "ip_gw" => !defaults.is_empty(), "ip4_gw" => gateway(false), "ip6_gw" => gateway(true) }
}

pub fn names(_: &Config) -> Map {
    let fqdn = names::canonical();
    let (host, domain) = fqdn.split_once('.').unwrap_or((&fqdn, ""));
    map! { "fqdn" => &fqdn, "host" => host, "domain" => domain }
}

pub fn addresses_of_name(_: &Config) -> Map {
    let (fqdn, own) = (names::canonical(), net::addresses(&net::interfaces()));
    // A family that the host does not use is not worth waiting on DNS for.
    let resolve = |ipv6: bool| {
        texts(
            own.iter()
                .find(|address| address.is_ipv6() == ipv6)
                .into_iter()
                .flat_map(|_| names::resolve(&fqdn, ipv6)),
        )
    };
    map! { "fqdn_ip4" => resolve(false), "fqdn_ip6" => resolve(true) }
}

pub fn reverse_names(config: &Config) -> Map {
    map! { "fqdns" => config.grains.enable_fqdns_grains.then(names::of_addresses).unwrap_or_default() }
}
