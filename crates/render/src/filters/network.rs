//! Filters on IP and MAC addresses.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, TcpStream, ToSocketAddrs};
use std::time::Duration;

use ipnet::IpNet;

use super::{Table, plain};
use crate::call::{Arg, Call};
use crate::eval::Vm;
use crate::fault::{Fault, Res, fail};
use crate::limits;
use crate::obj::{Dict, Obj};

pub const FILTERS: Table = &[
    ("is_ip", |vm, value, call| is_address(vm, &value, call, None)),
    ("is_ipv4", |vm, value, call| is_address(vm, &value, call, Some(4))),
    ("is_ipv6", |vm, value, call| is_address(vm, &value, call, Some(6))),
    ("ipaddr", |vm, value, call| addresses(vm, &value, call, None)),
    ("ipv4", |vm, value, call| addresses(vm, &value, call, Some(4))),
    ("ipv6", |vm, value, call| addresses(vm, &value, call, Some(6))),
    ("ip_host", |vm, value, call| describe(vm, &value, call, |net| Ok(net.to_string().into()))),
    ("network_hosts", |vm, value, call| describe(vm, &value, call, hosts)),
    ("network_size", |vm, value, call| describe(vm, &value, call, |net| Ok(Obj::Int(size(net))))),
    (
        "ipwrap",
        plain!(|value| Ok(value
            .sequence()
            .map_or_else(|| wrapped(&value), |it| it.iter().map(wrapped).collect()))),
    ),
    ("filter_by_networks", by_networks),
    ("mac_str_to_bytes", plain!(|value| mac_bytes(value.expect_str()?))),
    ("dns_check", dns_check),
];

#[rustfmt::skip]
const RESERVED: &[&str] = &[
    "240.0.0.0/4", "::/3", "4000::/2", "8000::/2", "c000::/3", "e000::/4", "f000::/5", "f800::/6",
    "fe00::/9",
];

/// An address, perhaps with a prefix length or a netmask.
struct Address {
    net: IpNet,
    has_prefix: bool,
}

impl Address {
    fn of(value: &Obj) -> Option<Self> {
        if let Some(number) = value.as_int() {
            let v4 = u32::try_from(number).map(|it| IpAddr::from(Ipv4Addr::from(it)));
            let address = v4.or(u128::try_from(number).map(|it| Ipv6Addr::from(it).into())).ok()?;
            return Some(Self { net: address.into(), has_prefix: false });
        }
        let text = value.as_str()?;
        Some(Self { net: target::parse_network(text)?, has_prefix: text.contains('/') })
    }

    fn version(&self) -> i128 {
        if self.net.addr().is_ipv4() { 4 } else { 6 }
    }

    fn is_in(&self, networks: &[&str]) -> bool {
        networks
            .iter()
            .filter_map(|it| it.parse::<IpNet>().ok())
            .any(|it| it.contains(&self.net.addr()))
    }

    fn is_private(&self, vm: &Vm) -> bool {
        let args = api::Args::new().arg(self.net.addr().to_string());
        vm.cx.query("network.is_private", args).is_ok_and(|answer| answer.is_truthy())
    }

    /// An option that Salt does not know rules nothing out.
    fn is(&self, vm: &Vm, option: &str) -> bool {
        match option {
            "global" | "public" => !self.is_private(vm),
            "private" => self.is_private(vm),
            "reserved" => self.is_in(RESERVED),
            "link-local" | "linklocal" | "ll" | "link_local" => {
                self.is_in(&["169.254.0.0/16", "fe80::/10"])
            }
            "site-local" | "sl" | "site_local" => self.is_in(&["fec0::/10"]),
            "loopback" | "lo" => self.net.addr().is_loopback(),
            "multicast" => self.net.addr().is_multicast(),
            "unspecified" => self.net.addr().is_unspecified(),
            _ => true,
        }
    }

    fn text(&self) -> Obj {
        if self.has_prefix { self.net.to_string() } else { self.net.addr().to_string() }.into()
    }
}

/// Those that are addresses of the wanted kind, IPv4 first.
fn matching(
    vm: &Vm,
    values: &[Obj],
    options: &Arg<'_>,
    version: Option<i128>,
) -> Res<Vec<Address>> {
    let options = options.str_or("")?;
    let mut found = Vec::new();
    for value in values {
        found.extend(Address::of(value.usable()?).filter(|address| {
            version.is_none_or(|it| it == address.version())
                && options.split(',').all(|it| address.is(vm, it.trim()))
        }));
    }
    found.sort_by_key(Address::version);
    Ok(found)
}

/// The items of a list, or a lone text, and which of the two it was.
fn candidates(value: &Obj) -> Res<(Vec<Obj>, bool)> {
    match value {
        Obj::List(_) | Obj::Tuple(_) | Obj::Generator(_) => Ok((value.to_vec()?, true)),
        _ => Ok((value.usable()?.as_str().into_iter().map(Obj::from).collect(), false)),
    }
}

fn is_address(vm: &Vm, value: &Obj, call: Call<'_>, version: Option<i128>) -> Res<Obj> {
    let [options] = call.bind(["options"])?;
    Ok((!matching(vm, std::slice::from_ref(value), &options, version)?.is_empty()).into())
}

fn addresses(vm: &Vm, value: &Obj, call: Call<'_>, version: Option<i128>) -> Res<Obj> {
    let ([options], (values, is_list)) = (call.bind(["options"])?, candidates(value)?);
    let mut found =
        matching(vm, &values, &options, version)?.into_iter().map(|address| address.text());
    Ok(if is_list { found.collect() } else { found.next().into() })
}

fn describe(vm: &Vm, value: &Obj, call: Call<'_>, describe: fn(IpNet) -> Res<Obj>) -> Res<Obj> {
    let ([options, version], (values, is_list)) =
        (call.bind(["options", "version"])?, candidates(value)?);
    let found = matching(vm, &values, &options, version.some().and_then(Obj::as_int))?;
    match found.first() {
        None => Ok(Obj::None),
        Some(only) if !is_list => describe(only.net),
        Some(_) => found.iter().map(|address| describe(address.net)).collect(),
    }
}

fn size(net: IpNet) -> i128 {
    2i128.saturating_pow((net.max_prefix_len() - net.prefix_len()).into())
}

fn hosts(net: IpNet) -> Res<Obj> {
    limits::items(usize::try_from(size(net)).unwrap_or(usize::MAX))?;
    // An IPv6 network's first address is its routers', unless it is a link of two.
    let skipped = usize::from(net.addr().is_ipv6() && size(net) > 2);
    Ok(net.hosts().skip(skipped).map(|host| host.to_string()).collect())
}

fn wrapped(value: &Obj) -> Obj {
    match Address::of(value).filter(|address| address.version() == 6) {
        Some(address) => format!("[{}]", address.net.addr()).into(),
        None => value.clone(),
    }
}

fn by_networks(_: &Vm, value: Obj, call: Call<'_>) -> Res<Obj> {
    let parsed = |item: &Obj| match Address::of(item) {
        Some(address) => Ok(address.net),
        None => fail!(
            "{} does not appear to be an IPv4 or IPv6 address or network",
            item.usable()?.repr()?
        ),
    };
    let networks = match call.one("networks")? {
        Obj::None => return Ok(value),
        networks => networks.to_vec()?.iter().map(parsed).collect::<Res<Vec<_>>>()?,
    };
    let filtered = |addresses: &Obj| {
        let mut kept = Vec::new();
        for item in addresses.to_vec()? {
            let address = parsed(&item)?;
            kept.extend(networks.iter().filter(|net| net.contains(&address)).map(|_| item.clone()));
        }
        Ok(Obj::list(kept))
    };
    let Some(interfaces) = value.as_dict() else { return filtered(&value) };
    let entries = interfaces.entries().into_iter().map(|(name, it)| Ok((name, filtered(&it)?)));
    entries.collect::<Res<Dict>>().map(Obj::Dict)
}

fn mac_bytes(text: &str) -> Res<Obj> {
    let separator = text.chars().nth(2).filter(|_| text.len() == 17);
    let bytes =
        hex::decode(text.replace(|c| Some(c) == separator, "")).ok().filter(|it| it.len() == 6);
    bytes.map(|bytes| Obj::Bytes(bytes.into())).ok_or_else(|| Fault::new("Invalid MAC address"))
}

/// The name's first address that takes a connection on the port, or else its first address.
fn dns_check(_: &Vm, value: Obj, call: Call<'_>) -> Res<Obj> {
    const PATIENCE: Duration = Duration::from_secs(2);
    let [port, _, ipv6] = call.bind(["port", "safe", "ipv6"])?;
    let (name, port) =
        (value.expect_str()?, port.required()?.text()?.parse().map_err(crate::fault::plain)?);
    let mut found = Vec::from_iter((name, port).to_socket_addrs().into_iter().flatten());
    match ipv6.some().map(Obj::is_true).transpose()? {
        Some(true) => found.sort_by_key(|address| address.is_ipv4()),
        Some(false) => found.retain(|address| address.is_ipv4()),
        None => {}
    }
    let answering =
        found.iter().find(|address| TcpStream::connect_timeout(address, PATIENCE).is_ok());
    match answering.or(found.first()) {
        Some(address) => Ok(wrapped(&address.ip().to_string().into())),
        None => fail!("DNS lookup or connection check of '{name}' failed."),
    }
}
