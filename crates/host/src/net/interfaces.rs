//! Network interfaces and their addresses.

use std::collections::BTreeSet;
use std::net::IpAddr;

use ipnet::IpNet;
use nix::ifaddrs::{InterfaceAddress, getifaddrs};
use nix::net::if_::InterfaceFlags;
use nix::sys::socket::SockaddrStorage;

pub struct Interface {
    pub name: String,
    pub index: usize,
    pub up: bool,
    pub hardware_address: Option<String>,
    /// IPv4 first, then IPv6, then the secondary ones.
    pub addresses: Vec<Address>,
}

pub struct Address {
    /// The address itself, with its prefix length.
    pub net: IpNet,
    pub broadcast: Option<IpAddr>,
    /// The interface's name, or an alias such as `eth0:1`.
    pub label: String,
    /// A further IPv4 address in a network that the interface is already in.
    pub secondary: bool,
}

/// In the kernel's order.
pub fn interfaces() -> Vec<Interface> {
    let mut interfaces: Vec<Interface> = Vec::new();
    for entry in getifaddrs().into_iter().flatten() {
        let name = entry.interface_name.split(':').next().unwrap_or_default();
        match interfaces.iter_mut().find(|known| known.name == name) {
            Some(interface) => interface.add(&entry),
            None => interfaces.push(Interface::new(name, &entry)),
        }
    }
    for interface in &mut interfaces {
        interface.addresses.sort_by_key(|address| address.secondary);
    }
    interfaces
}

/// Every address of these interfaces, once each and in order.
pub fn addresses(interfaces: &[Interface]) -> BTreeSet<IpAddr> {
    interfaces
        .iter()
        .flat_map(|interface| &interface.addresses)
        .map(|address| address.net.addr())
        .collect()
}

fn ip(address: Option<&SockaddrStorage>) -> Option<IpAddr> {
    let v4 = address?.as_sockaddr_in().map(|address| address.ip().into());
    v4.or_else(|| Some(address?.as_sockaddr_in6()?.ip().into()))
}

impl Interface {
    fn new(name: &str, entry: &InterfaceAddress) -> Self {
        let link = entry.address.as_ref().and_then(SockaddrStorage::as_link_addr);
        let bytes = link.filter(|link| link.halen() == 6).and_then(|link| link.addr());
        let mut interface = Self {
            name: name.into(),
            index: link.map_or(0, |link| link.ifindex()),
            up: entry.flags.contains(InterfaceFlags::IFF_UP),
            hardware_address: bytes.map(|bytes| bytes.map(|byte| format!("{byte:02x}")).join(":")),
            addresses: Vec::new(),
        };
        interface.add(entry);
        interface
    }

    fn add(&mut self, entry: &InterfaceAddress) {
        let pair = ip(entry.address.as_ref()).zip(ip(entry.netmask.as_ref()));
        let Some(Ok(net)) = pair.map(|(address, mask)| IpNet::with_netmask(address, mask)) else {
            return;
        };
        // Where none is set, the C library gives the address itself.
        let broadcast =
            ip(entry.broadcast.as_ref()).filter(|ip| *ip != net.addr() && !ip.is_unspecified());
        let secondary = net.addr().is_ipv4()
            && self.addresses.iter().any(|known| known.net.trunc() == net.trunc());
        self.addresses.push(Address {
            net,
            broadcast,
            label: entry.interface_name.clone(),
            secondary,
        });
    }

    /// The index of the interface that a VLAN or the like sits on.
    pub fn parent_index(&self) -> Option<usize> {
        let link = std::fs::read_to_string(format!("/sys/class/net/{}/iflink", self.name)).ok()?;
        link.trim().parse().ok().filter(|index| *index != self.index)
    }
}
