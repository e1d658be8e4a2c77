//! `dnsutil.*`: lookups that can do without `dig`, hosts files, and zone serials.

use std::path::PathBuf;

use api::{Args, Ctx, Probe, Result, function};
use host::arguments::CommaList;
use host::file::TextFile;
use host::net::names;
use host::process::which;
use value::{Map, Value, list};

use super::dig;

fn with_dig<T: Into<Value>>(ask: impl FnOnce() -> Result<T>) -> Result<Value> {
    match which("dig") {
        Some(_) => ask().map(Into::into),
        None => Ok("This function requires dig, which is not currently available".into()),
    }
}

fn addresses(cx: &Probe, host: &str, kind: &str, nameserver: Option<String>) -> Result<Value> {
    if nameserver.is_some() || which("dig").is_some() {
        return with_dig(|| dig::addresses(cx, host, kind, nameserver.as_deref()));
    }
    Ok(match &names::resolve(host, kind == "AAAA")[..] {
        [] => format!("Unable to resolve {host}").into(),
        found => found.iter().map(|address| address.to_string()).collect(),
    })
}

/// Returns a name's IPv4 addresses, from `dig` if it is installed and else from the resolver.
#[function("dnsutil.A")]
pub fn a(cx: &Probe, host: String, nameserver: Option<String>) -> Result<Value> {
    addresses(cx, &host, "A", nameserver)
}

/// Returns a name's IPv6 addresses, from `dig` if it is installed and else from the resolver.
#[function("dnsutil.AAAA")]
pub fn aaaa(cx: &Probe, host: String, nameserver: Option<String>) -> Result<Value> {
    addresses(cx, &host, "AAAA", nameserver)
}

/// As `dig.NS`.
#[function("dnsutil.NS")]
pub fn ns(
    cx: &Probe,
    domain: String,
    #[default(true)] resolve: bool,
    nameserver: Option<String>,
) -> Result<Value> {
    with_dig(|| dig::ns(cx, domain, resolve, nameserver))
}

/// As `dig.MX`.
#[function("dnsutil.MX")]
pub fn mx(cx: &Probe, domain: String, resolve: bool, nameserver: Option<String>) -> Result<Value> {
    with_dig(|| dig::mx(cx, domain, resolve, nameserver))
}

/// As `dig.SPF`.
#[function("dnsutil.SPF")]
pub fn spf(
    cx: &Probe,
    domain: String,
    #[default("SPF")] record: String,
    nameserver: Option<String>,
) -> Result<Value> {
    with_dig(|| dig::spf(cx, domain, record, nameserver))
}

/// The address and the names on a line of a hosts file.
fn entry(line: &str) -> Option<(&str, Vec<&str>)> {
    let mut words = line.split('#').next()?.split_whitespace();
    Some((words.next()?, words.collect()))
}

/// Returns the names of each address in a hosts file, or in the text `hosts`.
#[function("dnsutil.parse_hosts")]
pub fn parse_hosts(
    _: &Probe,
    #[default("/etc/hosts")] hostsfile: PathBuf,
    hosts: Option<String>,
) -> Result<Value> {
    let Some(text) = hosts.or_else(|| crate::kernel::read(&hostsfile).ok()) else {
        return Ok("Error: hosts data was not found".into());
    };
    let mut table = Map::new();
    for (address, names) in text.lines().filter_map(entry) {
        if let Some(known) = table.get_or_insert(address, list![]).as_list_mut() {
            known.extend(names.into_iter().map(Value::from));
        }
    }
    Ok(table.into())
}

/// Adds a line to a hosts file for those of `entries` that the address lacks.
#[function("dnsutil.hosts_append")]
pub fn hosts_append(
    cx: &Ctx,
    #[default("/etc/hosts")] hostsfile: PathBuf,
    ip_addr: String,
    entries: CommaList,
) -> Result<String> {
    let file = TextFile::read(&hostsfile)?;
    let known: Vec<_> = file
        .text()
        .lines()
        .filter_map(entry)
        .filter(|(address, _)| *address == ip_addr)
        .flat_map(|(_, names)| names)
        .collect();
    let new: Vec<_> = entries
        .0
        .iter()
        .flat_map(|name| name.split_whitespace())
        .filter(|name| !known.contains(name))
        .collect();
    if new.is_empty() {
        return Ok(format!("No additional hosts were added to {}", hostsfile.display()));
    }
    let line =
        format!("\n{} {}", ip_addr.parse::<std::net::IpAddr>().map(|_| &ip_addr)?, new.join(" "));
    file.save(cx, &format!("{}{line}", file.text()))?;
    Ok(format!("The following line was added to {}:{line}", hostsfile.display()))
}

/// Removes names from a hosts file, and any line that is left with none.
#[function("dnsutil.hosts_remove")]
pub fn hosts_remove(
    cx: &Ctx,
    #[default("/etc/hosts")] hostsfile: PathBuf,
    entries: CommaList,
) -> Result<()> {
    let file = TextFile::read(&hostsfile)?;
    let is_doomed = |name: &&str| entries.0.iter().any(|doomed| doomed == name);
    let edit = |line: &str| match entry(line) {
        Some((_, names)) if !names.is_empty() && names.iter().all(is_doomed) => String::new(),
        Some((_, names)) if names.iter().any(is_doomed) => {
            line.split_whitespace().filter(|word| !is_doomed(word)).collect::<Vec<_>>().join(" ")
                + "\n"
        }
        _ => format!("{line}\n"),
    };
    file.save(cx, &file.text().lines().map(edit).collect::<String>())
}

/// Returns a zone's serial, which is kept in a grain. With `update`, advances it first.
#[function("dnsutil.serial")]
pub fn serial(cx: &Ctx, #[default("")] zone: String, update: bool) -> Result<Value> {
    let key = if zone.is_empty() { "dnsserial".into() } else { format!("dnsserial_{zone}") };
    let stored = cx.grain(&key).filter(Value::is_truthy);
    let today = crate::clock::now("%Y%m%d01")?;
    if !update {
        return Ok(stored.unwrap_or_else(|| today.into()));
    }
    let next = stored
        .and_then(|stored| stored.to::<u64>().ok())
        .map_or(0, |stored| stored.saturating_add(1));
    let serial = next.max(today.parse()?).to_string();
    cx.call("grains.setval", Args::new().arg(key).arg(&serial))?;
    Ok(serial.into())
}
