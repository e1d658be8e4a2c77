//! Arithmetic on addresses and networks.

use std::net::{IpAddr, Ipv4Addr};

use api::{Context, Probe, Result, function};
use ipnet::IpNet;
use target::parse_network;
use value::{Map, OneOrMany, map};

/// What Python's `ipaddress` calls private: everything that is not routed on the internet.
const PRIVATE: &str = "0.0.0.0/8 10.0.0.0/8 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/29 \
    192.0.0.170/31 192.0.2.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 \
    240.0.0.0/4 ::/127 100::/64 2001::/23 2001:db8::/32 fc00::/7 fe80::/10";

pub fn address(text: &str) -> Result<IpAddr> {
    text.parse().ok().context(|| format!("'{text}' does not appear to be an IPv4 or IPv6 address"))
}

fn network(text: &str) -> Result<IpNet> {
    let network = parse_network(text).map(|network| network.trunc());
    network.context(|| format!("'{text}' does not appear to be an IPv4 or IPv6 network"))
}

pub fn private(address: IpAddr) -> bool {
    PRIVATE
        .split(' ')
        .filter_map(parse_network)
        .any(|network| network.contains(&address.to_canonical()))
}

/// As in Salt, a malformed network, or one with host bits set, is logged and holds nothing.
pub fn within(cidr: &str, address: IpAddr) -> bool {
    let network = parse_network(cidr).filter(|network| network.trunc() == *network);
    if network.is_none() {
        tracing::error!("Invalid CIDR '{cidr}'");
    }
    network.is_some_and(|network| network.contains(&address))
}

/// Returns the network that an address is in, such as `10.0.0.0/24`.
#[function("network.calc_net")]
pub fn calc_net(_: &Probe, ip_addr: String, netmask: Option<String>) -> Result<String> {
    Ok(network(&netmask.map(|mask| format!("{ip_addr}/{mask}")).unwrap_or(ip_addr))?.to_string())
}

/// Returns a network's address, mask and broadcast address.
#[function("network.convert_cidr")]
pub fn convert_cidr(_: &Probe, cidr: String) -> Result<Map> {
    let network = network(&cidr)?;
    Ok(map! {
        "network" => network.network().to_string(),
        "netmask" => network.netmask().to_string(),
        "broadcast" => network.broadcast().to_string(),
    })
}

/// Whether an address, or any of a list, is in a network.
#[function("network.ip_in_subnet")]
pub fn ip_in_subnet(_: &Probe, ip_addr: OneOrMany<String>, cidr: String) -> Result<bool> {
    let addresses = ip_addr.iter().map(|text| address(text)).collect::<Result<Vec<_>>>()?;
    Ok(addresses.into_iter().any(|address| within(&cidr, address)))
}

/// Returns an IPv4 address in hexadecimal, as PXE names its files.
#[function("network.iphexval")]
pub fn iphexval(_: &Probe, ip: String) -> Result<String> {
    let address: Ipv4Addr = ip.parse().ok().context(|| format!("'{ip}' is not an IPv4 address"))?;
    Ok(hex::encode_upper(address.octets()))
}

/// Whether an address is a loopback one.
#[function("network.is_loopback")]
pub fn is_loopback(_: &Probe, ip_addr: String) -> Result<bool> {
    Ok(address(&ip_addr)?.is_loopback())
}

/// Whether an address is not routed on the internet.
#[function("network.is_private")]
pub fn is_private(_: &Probe, ip_addr: String) -> Result<bool> {
    Ok(private(address(&ip_addr)?))
}

/// Returns the name of an address's PTR record.
#[function("network.reverse_ip")]
pub fn reverse_ip(_: &Probe, ip_addr: String) -> Result<String> {
    Ok(match address(&ip_addr)? {
        IpAddr::V4(address) => {
            format!("{}.in-addr.arpa", Ipv4Addr::from(address.to_bits().swap_bytes()))
        }
        IpAddr::V6(address) => {
            hex::encode(address.octets())
                .chars()
                .rev()
                .flat_map(|digit| [digit, '.'])
                .collect::<String>()
                + "ip6.arpa"
        }
    })
}
