//! Where revocation lists are found, and the reasons for revoking.

use api::{Result, bail};
use der::asn1::Any;
use der::{Decode, Encode, Tag};
use value::{Map, OneOrMany, Value, map};
use x509_cert::ext::pkix::crl::dp::{DistributionPoint, IssuingDistributionPoint, ReasonFlags};
use x509_cert::ext::pkix::name::{DistributionPointName, GeneralNames};

use super::Parties;
use super::written::{Fields, Written, position};
use crate::general_name::{self, show_all};
use crate::name;

/// By their bits in a distribution point.
const REASON_FLAGS: [&str; 9] = [
    "",
    "keyCompromise",
    "cACompromise",
    "affiliationChanged",
    "superseded",
    "cessationOfOperation",
    "certificateHold",
    "privilegeWithdrawn",
    "aACompromise",
];

/// By their codes in a list's entry.
const REASON_CODES: [&str; 11] = [
    "unspecified",
    "keyCompromise",
    "cACompromise",
    "affiliationChanged",
    "superseded",
    "cessationOfOperation",
    "certificateHold",
    "",
    "removeFromCRL",
    "privilegeWithdrawn",
    "aACompromise",
];

pub fn build_all(written: &Written, _: &Parties<'_>) -> Result<Vec<u8>> {
    let point = |item: &Value| {
        let described =
            if item.as_map().is_some() { item.clone() } else { map! { "fullname" => item }.into() };
        let fields = Written::new(&described).fields(&[
            "fullname",
            "relativename",
            "crlissuer",
            "reasons",
        ])?;
        let (distribution_point, crl_issuer) = (point_name(&fields)?, names(&fields, "crlissuer")?);
        Ok(DistributionPoint {
            distribution_point,
            reasons: flags(&fields, "reasons")?,
            crl_issuer,
        })
    };
    Ok(written.items.iter().map(point).collect::<Result<Vec<_>>>()?.to_der()?)
}

pub fn build_issuing(written: &Written, _: &Parties<'_>) -> Result<Vec<u8>> {
    let known = [
        "fullname",
        "relativename",
        "onlysomereasons",
        "onlyuser",
        "onlyCA",
        "onlyAA",
        "indirectCRL",
    ];
    let fields = written.fields(&known)?;
    let point = IssuingDistributionPoint {
        distribution_point: point_name(&fields)?,
        only_contains_user_certs: fields.get("onlyuser")?,
        only_contains_ca_certs: fields.get("onlyCA")?,
        only_some_reasons: flags(&fields, "onlysomereasons")?,
        indirect_crl: fields.get("indirectCRL")?,
        only_contains_attribute_certs: fields.get("onlyAA")?,
    };
    Ok(point.to_der()?)
}

pub fn build_reason(written: &Written, _: &Parties<'_>) -> Result<Vec<u8>> {
    let code = position(&REASON_CODES, &written.words().next().unwrap_or("none".into()))?;
    Ok(Any::new(Tag::Enumerated, [code as u8])?.to_der()?)
}

fn point_name(fields: &Fields) -> Result<Option<DistributionPointName>> {
    Ok(match (names(fields, "fullname")?, fields.get::<Option<String>>("relativename")?) {
        (Some(_), Some(_)) => bail!("a point has a fullname or a relativename, not both"),
        (None, Some(part)) => {
            Some(DistributionPointName::NameRelativeToCRLIssuer(name::parse_part(&part)?))
        }
        (full, None) => full.map(DistributionPointName::FullName),
    })
}

fn names(fields: &Fields, field: &str) -> Result<Option<GeneralNames>> {
    let written: OneOrMany<String> = fields.get(field)?;
    (!written.is_empty())
        .then(|| written.iter().map(|it| general_name::parse_joined(it)).collect())
        .transpose()
}

fn flags(fields: &Fields, field: &str) -> Result<Option<ReasonFlags>> {
    let words: OneOrMany<String> = fields.get(field)?;
    let bits = words
        .iter()
        .try_fold(0, |bits, word| position(&REASON_FLAGS, word).map(|at| bits | 1 << at))?;
    Ok((bits != 0).then(|| ReasonFlags::new_truncated(bits)))
}

pub fn describe_all(der: &[u8]) -> Result<Map> {
    let describe = |point: DistributionPoint| {
        let (full, relative) = show_point_name(point.distribution_point);
        map! {
            "crlissuer" => show_all(point.crl_issuer.iter().flatten()),
            "fullname" => full,
            "reasons" => show_flags(point.reasons),
            "relativename" => relative,
        }
    };
    Ok(map! { "value" => Vec::from_der(der)?.into_iter().map(describe).collect::<Value>() })
}

pub fn describe_issuing(der: &[u8]) -> Result<Map> {
    let point = IssuingDistributionPoint::from_der(der)?;
    let (full, relative) = show_point_name(point.distribution_point);
    Ok(map! {
        "fullname" => full,
        // Salt's spelling, which scripts match.
        "onysomereasons" => show_flags(point.only_some_reasons),
        "relativename" => relative,
        "onlyuser" => point.only_contains_user_certs,
        "onlyCA" => point.only_contains_ca_certs,
        "onlyAA" => point.only_contains_attribute_certs,
        "indirectCRL" => point.indirect_crl,
    })
}

pub fn describe_reason(der: &[u8]) -> Result<Map> {
    let code = Any::from_der(der)?.value().last().copied();
    Ok(map! { "value" => code.and_then(|code| REASON_CODES.get(usize::from(code)).copied()) })
}

fn show_point_name(name: Option<DistributionPointName>) -> (Value, Option<String>) {
    match name {
        Some(DistributionPointName::FullName(names)) => (show_all(&names), None),
        Some(DistributionPointName::NameRelativeToCRLIssuer(part)) => {
            (show_all([]), Some(name::show_part(&part)))
        }
        None => (show_all([]), None),
    }
}

fn show_flags(flags: Option<ReasonFlags>) -> Vec<&'static str> {
    let bits = flags.map_or(0, |flags| flags.bits());
    let set = REASON_FLAGS.iter().enumerate().skip(1).filter(|(at, _)| bits & 1 << at != 0);
    let mut names: Vec<_> = set.map(|(_, name)| *name).collect();
    names.sort_unstable();
    names
}
