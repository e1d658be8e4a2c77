//! The DER of each plain extension, from what the user wrote.

use api::{Context, Result, bail};
use der::Encode;
use der::asn1::{GeneralizedTime, Null, ObjectIdentifier, OctetString};
use der::flagset::FlagSet;
use value::Value;
use x509_cert::ext::pkix::constraints::name::GeneralSubtree;
use x509_cert::ext::pkix::name::GeneralName;
use x509_cert::ext::pkix::{
    AccessDescription, AuthorityKeyIdentifier, BasicConstraints, KeyUsage, NameConstraints,
    PolicyConstraints,
};

use super::written::{Written, position};
use super::{Parties, find};
use crate::text::{oid, parse_hex, parse_oid, parse_time};
use crate::{general_name, key};

/// In the order of their bits.
pub const KEY_USAGES: [&str; 9] = [
    "digitalSignature",
    "nonRepudiation",
    "keyEncipherment",
    "dataEncipherment",
    "keyAgreement",
    "keyCertSign",
    "cRLSign",
    "encipherOnly",
    "decipherOnly",
];

pub const PURPOSES: &[(&str, ObjectIdentifier)] = &[
    ("serverAuth", oid("1.3.6.1.5.5.7.3.1")),
    ("clientAuth", oid("1.3.6.1.5.5.7.3.2")),
    ("codeSigning", oid("1.3.6.1.5.5.7.3.3")),
    ("emailProtection", oid("1.3.6.1.5.5.7.3.4")),
    ("timeStamping", oid("1.3.6.1.5.5.7.3.8")),
    ("OCSPSigning", oid("1.3.6.1.5.5.7.3.9")),
    ("ipsecIKE", oid("1.3.6.1.5.5.7.3.17")),
    ("pkInitKDC", oid("1.3.6.1.5.2.3.5")),
    ("msSmartcardLogin", oid("1.3.6.1.4.1.311.20.2.2")),
    ("msCodeInd", oid("1.3.6.1.4.1.311.2.1.21")),
    ("msCodeCom", oid("1.3.6.1.4.1.311.2.1.22")),
    ("msCTLSign", oid("1.3.6.1.4.1.311.10.3.1")),
    ("msEFS", oid("1.3.6.1.4.1.311.10.3.4")),
];

pub const ACCESS_METHODS: &[(&str, ObjectIdentifier)] = &[
    ("OCSP", oid("1.3.6.1.5.5.7.48.1")),
    ("caIssuers", oid("1.3.6.1.5.5.7.48.2")),
    ("caRepository", oid("1.3.6.1.5.5.7.48.5")),
];

pub const TLS_FEATURES: [(&str, u16); 2] = [("status_request", 5), ("status_request_v2", 17)];

fn named_or_dotted(table: &[(&str, ObjectIdentifier)], word: &str) -> Result<ObjectIdentifier> {
    table
        .iter()
        .find(|(name, _)| *name == word)
        .map_or_else(|| parse_oid(word), |known| Ok(known.1))
}

pub fn basic_constraints(written: &Written, _: &Parties<'_>) -> Result<Vec<u8>> {
    let fields = written.fields(&["ca", "pathlen"])?;
    // Only a plain yes makes an authority.
    let ca = fields
        .get::<Option<String>>("ca")?
        .context(|| "it needs CA:true or CA:false")?
        .eq_ignore_ascii_case("true");
    let path_len_constraint: Option<u8> = fields.get("pathlen")?;
    if path_len_constraint.is_some() && !ca {
        bail!("pathlen needs CA:true");
    }
    Ok(BasicConstraints { ca, path_len_constraint }.to_der()?)
}

pub fn key_usage(written: &Written, _: &Parties<'_>) -> Result<Vec<u8>> {
    let words = written.words().collect::<Vec<_>>().join(" ");
    let bits = words
        .split_whitespace()
        .try_fold(0, |bits, word| position(&KEY_USAGES, word).map(|at| bits | 1 << at))?;
    Ok(KeyUsage(FlagSet::new_truncated(bits)).to_der()?)
}

pub fn extended_key_usage(written: &Written, _: &Parties<'_>) -> Result<Vec<u8>> {
    let purposes = written.words().map(|word| named_or_dotted(PURPOSES, &word));
    Ok(purposes.collect::<Result<Vec<_>>>()?.to_der()?)
}

pub fn subject_key_identifier(written: &Written, parties: &Parties<'_>) -> Result<Vec<u8>> {
    let identifier = match written.words().collect::<String>().as_str() {
        "hash" => parties.subject_key.map(key::identifier),
        hex => parse_hex(hex),
    };
    Ok(OctetString::new(identifier.context(|| "it must be 'hash' or hex digits")?)?.to_der()?)
}

pub fn authority_key_identifier(written: &Written, parties: &Parties<'_>) -> Result<Vec<u8>> {
    let fields = written.fields(&["keyid", "issuer"])?;
    let (keyid, issuer): (Option<String>, Option<String>) =
        (fields.get("keyid")?, fields.get("issuer")?);
    let mut identifier = AuthorityKeyIdentifier::default();
    if keyid.is_some() {
        let stated = parties.issuer.and_then(|it| find(it.extensions(), "subjectKeyIdentifier"));
        let derived = || OctetString::new(key::identifier(parties.issuer_key?)).ok();
        identifier.key_identifier = stated.or_else(derived);
    }
    if issuer.is_some_and(|when| when == "always" || identifier.key_identifier.is_none()) {
        let authority = parties.issuer.context(|| "'issuer' needs a signing_cert")?;
        identifier.authority_cert_issuer =
            Some(vec![GeneralName::DirectoryName(authority.issuer.clone())]);
        identifier.authority_cert_serial_number = Some(authority.serial_number.clone());
    }
    Ok(identifier.to_der()?)
}

/// `issuer:copy` stands for the signer's own alternative names.
pub fn names(written: &Written, parties: &Parties<'_>) -> Result<Vec<u8>> {
    let mut names = Vec::new();
    for (kind, value) in written.pairs(':') {
        if kind == "issuer" && value == "copy" {
            let own = parties
                .issuer
                .and_then(|it| find::<Vec<GeneralName>>(it.extensions(), "subjectAltName"));
            names.extend(own.context(|| "the signing_cert has no subjectAltName to copy")?);
        } else {
            names.push(general_name::parse(&kind, &value)?);
        }
    }
    Ok(names.to_der()?)
}

pub fn authority_info_access(written: &Written, _: &Parties<'_>) -> Result<Vec<u8>> {
    let describe = |(method, location): (String, Value)| {
        let access_method = named_or_dotted(ACCESS_METHODS, &method)?;
        Ok(AccessDescription {
            access_method,
            access_location: general_name::parse_joined(&location.to_string())?,
        })
    };
    Ok(written.pairs(';').into_iter().map(describe).collect::<Result<Vec<_>>>()?.to_der()?)
}

pub fn policy_constraints(written: &Written, _: &Parties<'_>) -> Result<Vec<u8>> {
    let fields = written.fields(&["requireExplicitPolicy", "inhibitPolicyMapping"])?;
    let constraints = PolicyConstraints {
        require_explicit_policy: fields.get("requireExplicitPolicy")?,
        inhibit_policy_mapping: fields.get("inhibitPolicyMapping")?,
    };
    Ok(constraints.to_der()?)
}

pub fn number(written: &Written, _: &Parties<'_>) -> Result<Vec<u8>> {
    let [item] = written.items.as_slice() else { bail!("it must be one whole number") };
    Ok(item.get("value").unwrap_or(item).to::<u64>()?.to_der()?)
}

pub fn name_constraints(written: &Written, _: &Parties<'_>) -> Result<Vec<u8>> {
    let mut subtrees = [Vec::new(), Vec::new()];
    for (scope, names) in written.pairs(';') {
        let scope = position(&["permitted", "excluded"], &scope)?;
        for (kind, value) in Written::new(&names).pairs(':') {
            subtrees[scope].push(GeneralSubtree {
                base: general_name::parse(&kind, &value)?,
                minimum: 0,
                maximum: None,
            });
        }
    }
    let [permitted_subtrees, excluded_subtrees] =
        subtrees.map(|it| Some(it).filter(|it| !it.is_empty()));
    if permitted_subtrees.is_none() && excluded_subtrees.is_none() {
        bail!("it needs at least one definition");
    }
    Ok(NameConstraints { permitted_subtrees, excluded_subtrees }.to_der()?)
}

pub fn no_check(_: &Written, _: &Parties<'_>) -> Result<Vec<u8>> {
    Ok(Null.to_der()?)
}

pub fn tls_feature(written: &Written, _: &Parties<'_>) -> Result<Vec<u8>> {
    let number =
        |word: String| position(&TLS_FEATURES.map(|it| it.0), &word).map(|at| TLS_FEATURES[at].1);
    Ok(written.words().map(number).collect::<Result<Vec<_>>>()?.to_der()?)
}

pub fn invalidity_date(written: &Written, _: &Parties<'_>) -> Result<Vec<u8>> {
    let time = parse_time(&written.words().collect::<String>())?;
    Ok(GeneralizedTime::from_date_time(time.to_date_time()).to_der()?)
}
