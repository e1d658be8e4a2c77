//! Each plain extension as `x509.read_certificate` and its kin show it.

use api::Result;
use der::Decode;
use der::asn1::{GeneralizedTime, ObjectIdentifier, OctetString, Uint};
use value::{Map, Value, map};
use x509_cert::ext::pkix::constraints::name::GeneralSubtree;
use x509_cert::ext::pkix::name::GeneralNames;
use x509_cert::ext::pkix::{
    AccessDescription, AuthorityKeyIdentifier, BasicConstraints, KeyUsage, NameConstraints,
    PolicyConstraints,
};

use super::build::{ACCESS_METHODS, KEY_USAGES, PURPOSES, TLS_FEATURES};
use crate::general_name::{self, show_all};
use crate::text::{pretty_hex, show_serial, show_time};

fn name_in(table: &[(&str, ObjectIdentifier)], oid: ObjectIdentifier) -> String {
    table
        .iter()
        .find(|known| known.1 == oid)
        .map_or_else(|| oid.to_string(), |known| known.0.into())
}

pub fn basic_constraints(der: &[u8]) -> Result<Map> {
    let constraints = BasicConstraints::from_der(der)?;
    Ok(map! { "ca" => constraints.ca, "pathlen" => constraints.path_len_constraint })
}

pub fn key_usage(der: &[u8]) -> Result<Map> {
    let bits = KeyUsage::from_der(der)?.0.bits();
    let mut usages: Map =
        KEY_USAGES.iter().enumerate().map(|(at, name)| (*name, bits & 1 << at != 0)).collect();
    usages.sort_keys();
    Ok(usages)
}

pub fn extended_key_usage(der: &[u8]) -> Result<Map> {
    let purposes = Vec::<ObjectIdentifier>::from_der(der)?.into_iter();
    Ok(map! { "value" => purposes.map(|oid| name_in(PURPOSES, oid)).collect::<Value>() })
}

pub fn subject_key_identifier(der: &[u8]) -> Result<Map> {
    Ok(map! { "value" => pretty_hex(OctetString::from_der(der)?.as_bytes()) })
}

pub fn authority_key_identifier(der: &[u8]) -> Result<Map> {
    let identifier = AuthorityKeyIdentifier::from_der(der)?;
    Ok(map! {
        "keyid" => identifier.key_identifier.map(|it| pretty_hex(it.as_bytes())),
        "issuer" => identifier.authority_cert_issuer.as_ref().map(show_all),
        "issuer_sn" => identifier.authority_cert_serial_number.as_ref().map(show_serial),
    })
}

pub fn names(der: &[u8]) -> Result<Map> {
    Ok(map! { "value" => show_all(&GeneralNames::from_der(der)?) })
}

/// Unlike other names, Salt shows these without their type.
pub fn authority_info_access(der: &[u8]) -> Result<Map> {
    let show = |it: AccessDescription| {
        let location = general_name::show(&it.access_location);
        map! { name_in(ACCESS_METHODS, it.access_method) => location.split_once(':').map(|parts| parts.1) }
    };
    Ok(map! { "value" => Vec::from_der(der)?.into_iter().map(show).collect::<Value>() })
}

pub fn policy_constraints(der: &[u8]) -> Result<Map> {
    let constraints = PolicyConstraints::from_der(der)?;
    Ok(map! {
        "inhibitPolicyMapping" => constraints.inhibit_policy_mapping,
        "requireExplicitPolicy" => constraints.require_explicit_policy,
    })
}

/// One that is too large for us is shown in hex.
pub fn number(der: &[u8]) -> Result<Map> {
    let large = || Uint::from_der(der).map(|number| pretty_hex(number.as_bytes()).into());
    Ok(map! { "value" => i128::from_der(der).map(Value::from).or_else(|_| large())? })
}

pub fn name_constraints(der: &[u8]) -> Result<Map> {
    let constraints = NameConstraints::from_der(der)?;
    let show =
        |trees: Option<Vec<GeneralSubtree>>| show_all(trees.iter().flatten().map(|it| &it.base));
    Ok(
        map! { "excluded" => show(constraints.excluded_subtrees), "permitted" => show(constraints.permitted_subtrees) },
    )
}

pub fn no_check(_: &[u8]) -> Result<Map> {
    Ok(map! { "value" => true })
}

pub fn tls_feature(der: &[u8]) -> Result<Map> {
    let name = |number: u16| {
        TLS_FEATURES.iter().find(|it| it.1 == number).map_or(number.into(), |it| Value::from(it.0))
    };
    Ok(map! { "value" => Vec::from_der(der)?.into_iter().map(name).collect::<Value>() })
}

pub fn invalidity_date(der: &[u8]) -> Result<Map> {
    Ok(map! { "value" => show_time(GeneralizedTime::from_der(der)?.into()) })
}
