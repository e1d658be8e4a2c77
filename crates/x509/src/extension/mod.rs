//! Extensions: their names, and what it takes to write, show and compare each.

mod build;
mod describe;
mod points;
mod policies;
mod written;

use api::{Context, Result};
use der::DecodeOwned;
use der::asn1::{ObjectIdentifier, OctetString};
use value::{Map, Value, map};
use x509_cert::SubjectPublicKeyInfo;
use x509_cert::ext::Extension;

use self::written::Written;
use crate::certificate::Body;
use crate::text::oid;

/// What some extensions are made from.
#[derive(Default)]
pub struct Parties<'a> {
    pub subject_key: Option<&'a SubjectPublicKeyInfo>,
    /// The signer's key, and its certificate unless that is the one being made.
    pub issuer_key: Option<&'a SubjectPublicKeyInfo>,
    pub issuer: Option<&'a Body>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Certificate,
    Request,
    List,
    ListEntry,
}

pub struct Kind {
    /// The argument's name.
    pub name: &'static str,
    pub oid: ObjectIdentifier,
    /// What the argument was called before `x509_v2`.
    pub old_name: &'static str,
    places: &'static [Place],
    build: fn(&Written, &Parties<'_>) -> Result<Vec<u8>>,
    describe: fn(&[u8]) -> Result<Map>,
}

macro_rules! kinds {
    ($($name:literal $oid:literal $old:literal [$($place:ident),+] $build:path, $describe:path;)+) => {
        /// In the order that they take in a certificate.
        pub const KINDS: &[Kind] = &[$(Kind {
            name: $name, oid: oid($oid), old_name: $old, places: &[$(Place::$place),+], build: $build, describe: $describe,
        }),+];
    };
}

kinds! {
    "basicConstraints" "2.5.29.19" "X509v3 Basic Constraints" [Certificate, Request]
        build::basic_constraints, describe::basic_constraints;
    "keyUsage" "2.5.29.15" "X509v3 Key Usage" [Certificate, Request]
        build::key_usage, describe::key_usage;
    "extendedKeyUsage" "2.5.29.37" "X509v3 Extended Key Usage" [Certificate, Request]
        build::extended_key_usage, describe::extended_key_usage;
    "subjectKeyIdentifier" "2.5.29.14" "X509v3 Subject Key Identifier" [Certificate, Request]
        build::subject_key_identifier, describe::subject_key_identifier;
    "authorityKeyIdentifier" "2.5.29.35" "X509v3 Authority Key Identifier" [Certificate, List]
        build::authority_key_identifier, describe::authority_key_identifier;
    "issuerAltName" "2.5.29.18" "X509v3 Issuer Alternative Name" [Certificate, List]
        build::names, describe::names;
    "authorityInfoAccess" "1.3.6.1.5.5.7.1.1" "Authority Information Access" [Certificate, List]
        build::authority_info_access, describe::authority_info_access;
    "subjectAltName" "2.5.29.17" "X509v3 Subject Alternative Name" [Certificate, Request]
        build::names, describe::names;
    "crlDistributionPoints" "2.5.29.31" "X509v3 CRL Distribution Points" [Certificate]
        points::build_all, points::describe_all;
    "issuingDistributionPoint" "2.5.29.28" "X509v3 Issuing Distribution Point" [List]
        points::build_issuing, points::describe_issuing;
    "certificatePolicies" "2.5.29.32" "X509v3 Certificate Policies" [Certificate, Request]
        policies::build, policies::describe;
    "policyConstraints" "2.5.29.36" "X509v3 Policy Constraints" [Certificate, Request]
        build::policy_constraints, describe::policy_constraints;
    "inhibitAnyPolicy" "2.5.29.54" "X509v3 Inhibit Any Policy" [Certificate, Request]
        build::number, describe::number;
    "nameConstraints" "2.5.29.30" "X509v3 Name Constraints" [Certificate, Request]
        build::name_constraints, describe::name_constraints;
    "noCheck" "1.3.6.1.5.5.7.48.1.5" "OCSP No Check" [Certificate, Request]
        build::no_check, describe::no_check;
    "tlsfeature" "1.3.6.1.5.5.7.1.24" "TLS Feature" [Certificate, Request]
        build::tls_feature, describe::tls_feature;
    "cRLNumber" "2.5.29.20" "X509v3 CRLNumber" [List] build::number, describe::number;
    "deltaCRLIndicator" "2.5.29.27" "X509v3 Delta CRL Indicator" [List] build::number, describe::number;
    "freshestCRL" "2.5.29.46" "x509v3 Freshest CRL" [List] points::build_all, points::describe_all;
    "certificateIssuer" "2.5.29.29" "" [ListEntry] build::names, describe::names;
    "CRLReason" "2.5.29.21" "" [ListEntry] points::build_reason, points::describe_reason;
    "invalidityDate" "2.5.29.24" "" [ListEntry] build::invalidity_date, describe::invalidity_date;
}

/// RFC 5280 forbids marking these as critical.
const NEVER_CRITICAL: [&str; 5] = [
    "subjectKeyIdentifier",
    "authorityKeyIdentifier",
    "authorityInfoAccess",
    "freshestCRL",
    "cRLNumber",
];

impl Kind {
    pub fn fits(&self, place: Place) -> bool {
        self.places.contains(&place)
    }

    fn build(&self, value: &Value, parties: &Parties<'_>) -> Result<Extension> {
        let written = Written::new(value);
        let der = (self.build)(&written, parties).context(|| self.name)?;
        let critical = written.critical && !NEVER_CRITICAL.contains(&self.name);
        Ok(Extension { extn_id: self.oid, critical, extn_value: OctetString::new(der)? })
    }
}

/// The extensions for this place that `arguments` have a value for.
pub fn build_all(place: Place, arguments: &Map, parties: &Parties<'_>) -> Result<Vec<Extension>> {
    let given =
        |kind: &'static Kind| Some((kind, arguments.get(kind.name).filter(|it| !it.is_null())?));
    let kinds = KINDS.iter().filter(|kind| kind.fits(place));
    kinds.filter_map(given).map(|(kind, value)| kind.build(value, parties)).collect()
}

/// Those that we know, by name.
pub fn describe_all(extensions: &[Extension]) -> Result<Map> {
    let mut described = Map::new();
    for kind in KINDS {
        let Some(extension) = extensions.iter().find(|it| it.extn_id == kind.oid) else { continue };
        let mut fields = map! { "critical" => extension.critical };
        fields.extend((kind.describe)(extension.extn_value.as_bytes()).context(|| kind.name)?);
        described.insert(kind.name, fields);
    }
    Ok(described)
}

pub fn find<T: DecodeOwned>(extensions: &[Extension], name: &str) -> Option<T> {
    let kind = KINDS.iter().find(|kind| kind.name == name)?;
    T::from_der(extensions.iter().find(|it| it.extn_id == kind.oid)?.extn_value.as_bytes()).ok()
}

/// A state's report of those that are `added`, `changed` and `removed`, if there are any.
pub fn differences(current: &[Extension], wanted: &[Extension]) -> Option<Map> {
    let like = |others: &[Extension], it: &Extension| {
        others.iter().find(|o| o.extn_id == it.extn_id).cloned()
    };
    let names = |all: &[Extension], test: &dyn Fn(&Extension) -> bool| -> Value {
        all.iter().filter(|it| test(it)).map(name_in_changes).collect()
    };
    let report = map! {
        "added" => names(wanted, &|it| like(current, it).is_none()),
        "changed" => names(wanted, &|it| like(current, it).is_some_and(|old| old != *it)),
        "removed" => names(current, &|it| like(wanted, it).is_none()),
    };
    report.values().any(Value::is_truthy).then_some(report)
}

/// Salt's changes spell three of them differently from its arguments.
fn name_in_changes(extension: &Extension) -> String {
    match KINDS.iter().find(|kind| kind.oid == extension.extn_id).map(|kind| kind.name) {
        Some("crlDistributionPoints") => "cRLDistributionPoints".into(),
        Some("noCheck") => "OCSPNoCheck".into(),
        Some("tlsfeature") => "TLSFeature".into(),
        Some(name) => name.into(),
        None => extension.extn_id.to_string(),
    }
}
