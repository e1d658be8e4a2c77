//! The kernel's routing table.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::IpNet;

const REJECTS: u32 = 0x200;

pub struct Route {
    pub destination: IpNet,
    /// The unspecified address if the destination is reached directly.
    pub gateway: IpAddr,
    pub interface: String,
}

/// The routes that lead somewhere, IPv4 first.
pub fn routes() -> Vec<Route> {
    let read = |file: &str, parse: fn(&[&str]) -> Option<Route>| -> Vec<Route> {
        let table = std::fs::read_to_string(file).unwrap_or_default();
        table
            .lines()
            .filter_map(|line| parse(&line.split_whitespace().collect::<Vec<_>>()))
            .collect()
    };
    let mut routes = read("/proc/net/route", ipv4);
    routes.extend(read("/proc/net/ipv6_route", ipv6));
    routes
}

fn usable(flags: &str) -> Option<()> {
    (u32::from_str_radix(flags, 16).ok()? & REJECTS == 0).then_some(())
}

fn ipv4(fields: &[&str]) -> Option<Route> {
    let [interface, destination, gateway, flags, _, _, _, mask, ..] = fields else { return None };
    let address =
        |hex| Some(IpAddr::from(Ipv4Addr::from(u32::from_str_radix(hex, 16).ok()?.to_ne_bytes())));
    usable(flags)?;
    let destination = IpNet::with_netmask(address(destination)?, address(mask)?).ok()?;
    Some(Route { destination, gateway: address(gateway)?, interface: interface.to_string() })
}

fn ipv6(fields: &[&str]) -> Option<Route> {
    let [destination, length, _, _, gateway, _, _, _, flags, interface] = fields else {
        return None;
    };
    let address = |hex| Some(IpAddr::from(Ipv6Addr::from(u128::from_str_radix(hex, 16).ok()?)));
    usable(flags)?;
    let destination =
        IpNet::new(address(destination)?, u8::from_str_radix(length, 16).ok()?).ok()?;
    Some(Route { destination, gateway: address(gateway)?, interface: interface.to_string() })
}
