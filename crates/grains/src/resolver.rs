//! The `dns` grain, from `resolv.conf`.

use std::net::{IpAddr, Ipv4Addr};

use config::Config;
use value::{Map, Value, map};

use crate::read;

pub fn settings(_: &Config) -> Map {
    // Under systemd-resolved, the usual file names only its local stub.
    let text =
        read::file("/run/systemd/resolve/resolv.conf").or_else(|| read::file("/etc/resolv.conf"));
    text.map(|text| map! { "dns" => parse(&text) }).unwrap_or_default()
}

fn distinct<T: PartialEq>(items: impl Iterator<Item = T>) -> Vec<T> {
    items.fold(Vec::new(), |mut kept, item| {
        if !kept.contains(&item) {
            kept.push(item);
        }
        kept
    })
}

fn parse(text: &str) -> Map {
    let arguments = |directive: &'static str| {
        text.lines().filter_map(move |line| {
            let mut words =
                line.split_whitespace().take_while(|word| !word.starts_with(['#', ';']));
            words.next()?.eq_ignore_ascii_case(directive).then(|| words.collect::<Vec<_>>())
        })
    };
    let firsts = |directive| arguments(directive).filter_map(|words| words.first().copied());
    let servers: Vec<IpAddr> = distinct(firsts("nameserver").filter_map(|word| word.parse().ok()));
    let servers = |wanted: fn(&IpAddr) -> bool| {
        servers.iter().copied().filter(wanted).map(|ip| ip.to_string()).collect::<Value>()
    };
    map! {
        "nameservers" => servers(|_| true),
        "ip4_nameservers" => servers(IpAddr::is_ipv4),
        "ip6_nameservers" => servers(IpAddr::is_ipv6),
        "sortlist" => distinct(arguments("sortlist").flatten().filter_map(network)),
        "domain" => firsts("domain").next_back().unwrap_or_default(),
        "search" => arguments("search").next_back().unwrap_or_default(),
        "options" => distinct(arguments("options").flatten()),
    }
}

/// `address/mask`. An address alone has the mask of its class.
fn network(word: &str) -> Option<String> {
    if word.contains('/') {
        return Some(word.into());
    }
    let address: Ipv4Addr = word.parse().ok()?;
    let mask = Ipv4Addr::from(match address.octets()[0] {
        ..128 => [255, 0, 0, 0],
        128..192 => [255, 255, 0, 0],
        _ => [255, 255, 255, 0],
    });
    Some(format!("{}/{mask}", address & mask))
}

#[cfg(test)]
mod tests {
    #[test]
    fn reads_every_directive() {
        let text = "# note\nnameserver 10.0.0.1 # x\nnameserver ::1\nnameserver 10.0.0.1\nsearch a\nsearch b c ;d\nsortlist 130.155.1.0\noptions edns0 ndots:2";
        assert_eq!(
            format!("{:?}", super::parse(text)),
            "{'nameservers': ['10.0.0.1', '::1'], 'ip4_nameservers': ['10.0.0.1'], 'ip6_nameservers': ['::1'], \
             'sortlist': ['130.155.0.0/255.255.0.0'], 'domain': '', 'search': ['b', 'c'], 'options': ['edns0', 'ndots:2']}"
        );
    }
}
