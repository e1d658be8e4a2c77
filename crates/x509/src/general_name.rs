//! Names such as `DNS:example.org` and `IP:10.0.0.1`, which extensions hold.

use std::net::IpAddr;

use api::{Context, Result, bail};
use der::asn1::{Ia5String, OctetString};
use ipnet::IpNet;
use value::Value;
use x509_cert::ext::pkix::name::GeneralName;

use crate::name;
use crate::text::{parse_oid, pretty_hex};

pub fn parse(kind: &str, value: &Value) -> Result<GeneralName> {
    let text = value.to_string();
    let ascii = || {
        let is_plain = !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_graphic());
        Ia5String::new(&text).ok().filter(|_| is_plain).context(|| {
            format!(
                "'{kind}:{text}' must be ASCII without spaces; write other letters in the xn-- form"
            )
        })
    };
    Ok(match kind.to_lowercase().as_str() {
        "dns" => GeneralName::DnsName(ascii()?),
        "email" => GeneralName::Rfc822Name(ascii()?),
        "uri" => GeneralName::UniformResourceIdentifier(ascii()?),
        "ip" => GeneralName::IpAddress(OctetString::new(address(&text)?)?),
        "rid" => GeneralName::RegisteredId(parse_oid(&text)?),
        "dirname" => GeneralName::DirectoryName(name::parse(value)?),
        other => bail!("GeneralName type {other} is invalid"),
    })
}

/// `kind:value`.
pub fn parse_joined(written: &str) -> Result<GeneralName> {
    let parts = written.split_once(':');
    let (kind, value) =
        parts.context(|| format!("'{written}' needs a type, as in DNS:{written}"))?;
    parse(kind.trim(), &value.trim().into())
}

/// A network, as name constraints have them, is its address and then its mask.
fn address(text: &str) -> Result<Vec<u8>> {
    let octets = |address| match address {
        IpAddr::V4(address) => address.octets().to_vec(),
        IpAddr::V6(address) => address.octets().to_vec(),
    };
    let network = || {
        text.parse().ok().map(|net: IpNet| [octets(net.network()), octets(net.netmask())].concat())
    };
    let bytes = text.parse().ok().map(octets).or_else(network);
    bytes.context(|| {
        format!("Provided value {text} does not seem to be an IP address or network range.")
    })
}

pub fn show(name: &GeneralName) -> String {
    match name {
        GeneralName::DnsName(name) => format!("DNS:{name}"),
        GeneralName::Rfc822Name(address) => format!("mail:{address}"),
        GeneralName::UniformResourceIdentifier(uri) => format!("URI:{uri}"),
        GeneralName::IpAddress(bytes) => format!("IP:{}", show_address(bytes.as_bytes())),
        GeneralName::RegisteredId(oid) => format!("RID:{oid}"),
        GeneralName::DirectoryName(name) => format!("dirName:{}", name::show(name)),
        GeneralName::OtherName(other) => format!("otherName:{}", other.type_id),
        GeneralName::EdiPartyName(_) => "ediPartyName".into(),
    }
}

pub fn show_all<'a>(names: impl IntoIterator<Item = &'a GeneralName>) -> Value {
    names.into_iter().map(show).collect()
}

fn show_address(bytes: &[u8]) -> String {
    match bytes.len() {
        4 => bytes.iter().map(u8::to_string).collect::<Vec<_>>().join("."),
        16 => bytes.chunks(2).map(hex::encode).collect::<Vec<_>>().join(":"),
        8 | 32 => {
            let (address, mask) = bytes.split_at(bytes.len() / 2);
            format!(
                "{}/{}",
                show_address(address),
                mask.iter().map(|it| it.count_ones()).sum::<u32>()
            )
        }
        _ => pretty_hex(bytes),
    }
}
