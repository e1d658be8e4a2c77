//! Looking records up with `dig`.

use std::collections::BTreeSet;
use std::net::IpAddr;

use api::{Probe, Result, function};
use host::process::Command;
use value::Value;

/// The lines of the answer. A failed query is logged and has none, as in Salt.
fn ask(cx: &Probe, name: &str, kind: &str, nameserver: Option<&str>) -> Result<Vec<String>> {
    let question: &[&str] = if kind == "PTR" { &["-x", name] } else { &["-q", name, "-t", kind] };
    let output = Command::new("dig")
        .arg("+short")
        .args(question)
        .args(nameserver.map(|server| format!("@{server}")))
        .query(cx)?;
    if !output.success() {
        tracing::warn!(
            "dig returned exit code '{}'. Returning empty list as fallback.",
            output.code
        );
        return Ok(Vec::new());
    }
    Ok(output.text().split('\n').map(String::from).collect())
}

pub fn addresses(
    cx: &Probe,
    name: &str,
    kind: &str,
    nameserver: Option<&str>,
) -> Result<Vec<String>> {
    Ok(ask(cx, name, kind, nameserver)?.into_iter().filter(|line| is_address(line)).collect())
}

fn is_address(text: &str) -> bool {
    let (address, length) = text.split_once('/').unwrap_or((text, "32"));
    let lengths = |address: IpAddr| if address.is_ipv4() { 1..=32 } else { 8..=128 };
    address.parse().is_ok_and(|address| {
        length.parse::<u8>().is_ok_and(|length| lengths(address).contains(&length))
    })
}

/// Whether a text is an address, with or without a prefix length.
#[function("dig.check_ip")]
pub fn check_ip(_: &Probe, addr: Value) -> Result<bool> {
    Ok(addr.as_str().is_some_and(is_address))
}

/// Returns a name's IPv4 addresses.
#[function("dig.A")]
pub fn a(cx: &Probe, host: String, nameserver: Option<String>) -> Result<Vec<String>> {
    addresses(cx, &host, "A", nameserver.as_deref())
}

/// Returns a name's IPv6 addresses.
#[function("dig.AAAA")]
pub fn aaaa(cx: &Probe, host: String, nameserver: Option<String>) -> Result<Vec<String>> {
    addresses(cx, &host, "AAAA", nameserver.as_deref())
}

/// Returns an address's names.
#[function("dig.PTR")]
pub fn ptr(cx: &Probe, host: String, nameserver: Option<String>) -> Result<Vec<String>> {
    ask(cx, &host, "PTR", nameserver.as_deref())
}

/// Returns the name that a name is an alias of.
#[function("dig.CNAME")]
pub fn cname(cx: &Probe, host: String, nameserver: Option<String>) -> Result<String> {
    Ok(ask(cx, &host, "CNAME", nameserver.as_deref())?.join("\n"))
}

/// Returns a name's text records, in quotes.
#[function("dig.TXT")]
pub fn txt(cx: &Probe, host: String, nameserver: Option<String>) -> Result<Vec<String>> {
    ask(cx, &host, "TXT", nameserver.as_deref())
}

/// Returns the addresses of a domain's name servers, or with `resolve=False` their names.
#[function("dig.NS")]
pub fn ns(
    cx: &Probe,
    domain: String,
    #[default(true)] resolve: bool,
    nameserver: Option<String>,
) -> Result<Vec<String>> {
    let names = ask(cx, &domain, "NS", nameserver.as_deref())?;
    if !resolve {
        return Ok(names);
    }
    let found = names
        .iter()
        .filter(|name| !name.is_empty())
        .map(|name| addresses(cx, name, "A", nameserver.as_deref()));
    Ok(found.collect::<Result<Vec<_>>>()?.concat())
}

/// Returns a domain's mail servers as pairs of a preference and a name, or with `resolve` an address.
#[function("dig.MX")]
pub fn mx(
    cx: &Probe,
    domain: String,
    resolve: bool,
    nameserver: Option<String>,
) -> Result<Vec<Vec<String>>> {
    let server = |line: &String| {
        let mut words: Vec<String> = line.split_whitespace().map(String::from).collect();
        if let ([_, name], true) = (&mut words[..], resolve) {
            *name =
                addresses(cx, name, "A", nameserver.as_deref())?.first().unwrap_or(name).clone();
        }
        Ok(words)
    };
    ask(cx, &domain, "MX", nameserver.as_deref())?.iter().map(server).collect()
}

/// Returns the networks that may send a domain's mail, following includes and redirects.
#[function("dig.SPF")]
pub fn spf(
    cx: &Probe,
    domain: String,
    #[default("SPF")] record: String,
    nameserver: Option<String>,
) -> Result<Vec<String>> {
    senders(cx, &domain, &record, nameserver.as_deref(), &mut BTreeSet::new())
}

/// RFC 7208 allows ten lookups; this only stops a loop or a flood.
const MAX_SPF_DOMAINS: usize = 100;

fn senders(
    cx: &Probe,
    domain: &str,
    kind: &str,
    nameserver: Option<&str>,
    seen: &mut BTreeSet<String>,
) -> Result<Vec<String>> {
    if !seen.insert(domain.into()) || seen.len() > MAX_SPF_DOMAINS {
        return Ok(Vec::new());
    }
    let mut records = ask(cx, domain, kind, nameserver)?;
    if kind == "SPF" && records.concat().is_empty() {
        records = ask(cx, domain, "TXT", nameserver)?;
    }
    let mut texts = records.iter().map(|record| record.replace("\" \"", "").replace('"', ""));
    let policy = texts.find(|text| text.starts_with("v=spf1")).unwrap_or_default();
    let mut networks = Vec::new();
    for term in policy.split_whitespace() {
        match term.trim_start_matches(['+', '~']).split_once([':', '=']) {
            Some(("include" | "redirect", other)) => {
                networks.extend(senders(cx, other, "SPF", nameserver, seen)?)
            }
            Some(("ip4" | "ip6", network)) if is_address(network) => networks.push(network.into()),
            _ => {}
        }
    }
    Ok(networks)
}
