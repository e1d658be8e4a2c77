//! Host names, through the system's resolver. These calls can wait for DNS.

use std::collections::BTreeSet;
use std::net::IpAddr;

use dns_lookup::{AddrInfo, AddrInfoHints, getaddrinfo, lookup_addr};
use nix::libc;

use super::{addresses, interfaces};

/// How many reverse lookups run at once.
const LOOKUP_THREADS: usize = 8;

/// The kernel's name for this host. It never waits.
pub fn hostname() -> String {
    nix::unistd::gethostname().map(|name| name.to_string_lossy().into()).unwrap_or_default()
}

fn ask(name: &str, family: i32, flags: i32) -> impl Iterator<Item = AddrInfo> + use<> {
    let hints = AddrInfoHints { flags, address: family, socktype: libc::SOCK_STREAM, protocol: 0 };
    getaddrinfo(Some(name), None, Some(hints)).into_iter().flatten().flatten()
}

/// The IPv4 or IPv6 addresses of `name`, in the resolver's order; none if it is unknown.
pub fn resolve(name: &str, ipv6: bool) -> Vec<IpAddr> {
    let mut seen = BTreeSet::new();
    let found = ask(name, if ipv6 { libc::AF_INET6 } else { libc::AF_INET }, 0);
    found.map(|info| info.sockaddr.ip()).filter(|address| seen.insert(*address)).collect()
}

pub fn reverse(address: IpAddr) -> Option<String> {
    lookup_addr(&address).ok().filter(|name| name.parse::<IpAddr>().is_err())
}

/// This host's canonical name, or else its own.
pub fn canonical() -> String {
    let name = hostname();
    ask(&name, libc::AF_UNSPEC, libc::AI_CANONNAME).find_map(|info| info.canonname).unwrap_or(name)
}

/// Python's `socket.getfqdn()`: the name of this host's address, preferring one with a dot.
pub fn qualified() -> String {
    let name = hostname();
    let Some(info) = ask(&name, libc::AF_UNSPEC, libc::AI_CANONNAME).next() else { return name };
    let found = reverse(info.sockaddr.ip());
    let dotted = found.iter().chain(&info.canonname).find(|name| name.contains('.')).cloned();
    dotted.or(found).unwrap_or(name)
}

/// The names of this host's addresses, loopback aside.
pub fn of_addresses() -> BTreeSet<String> {
    let own: Vec<_> = addresses(&interfaces()).into_iter().filter(|ip| !ip.is_loopback()).collect();
    let look_up = |part: &[IpAddr]| part.iter().copied().filter_map(reverse).collect::<Vec<_>>();
    std::thread::scope(|scope| {
        let parts = own.chunks(own.len().div_ceil(LOOKUP_THREADS).max(1));
        let threads: Vec<_> = parts.map(|part| scope.spawn(|| look_up(part))).collect();
        threads.into_iter().flat_map(|thread| thread.join().unwrap_or_default()).collect()
    })
}
