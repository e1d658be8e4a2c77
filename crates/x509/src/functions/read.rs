//! Functions that show and check keys, certificates, requests and lists.

use api::{Context, Module, Probe, Result, function};
use value::{Map, Value};
use x509_cert::SubjectPublicKeyInfo;

use crate::certificate::{self, Chain};
use crate::crl::{self, Crl};
use crate::csr::{self, Csr};
use crate::key::{self, PrivateKey, PublicKey, Unreadable};
use crate::text::is_within;
use crate::{input, name};

#[rustfmt::skip]
pub const MODULE: Module = Module::new("x509", &[
    EXPIRED, EXPIRES, GET_PRIVATE_KEY_SIZE, GET_PUBLIC_KEY, READ_CERTIFICATE,
    READ_CERTIFICATES, READ_CRL, READ_CSR, VERIFY_CRL, VERIFY_PRIVATE_KEY,
    VERIFY_SIGNATURE, WILL_EXPIRE,
]);

/// Returns a certificate's names, dates, key, fingerprints and extensions.
#[function("x509.read_certificate")]
fn read_certificate(_: &Probe, certificate: Value) -> Result<Map> {
    certificate::describe(&certificate::load(&certificate)?)
}

/// Reads each certificate among the files that a glob matches.
#[function("x509.read_certificates")]
fn read_certificates(_: &Probe, glob_path: String) -> Result<Map> {
    let files = pattern::glob::expand(&glob_path).into_iter().map(Value::from);
    let found = files.filter_map(|path| Some((certificate::load(&path).ok()?, path)));
    found.map(|(certificate, path)| Ok((path, certificate::describe(&certificate)?))).collect()
}

/// Returns a signing request's subject, key and extensions.
#[function("x509.read_csr")]
fn read_csr(_: &Probe, csr: Value) -> Result<Map> {
    csr::describe(&Csr::load(&csr)?)
}

/// Returns a revocation list's issuer, dates, entries and extensions.
#[function("x509.read_crl")]
fn read_crl(_: &Probe, crl: Value) -> Result<Map> {
    crl::describe(&Crl::load(&crl)?)
}

/// Tells whether a certificate will have expired in this many days.
#[function("x509.expires")]
fn expires(_: &Probe, certificate: Value, #[default(0)] days: f64) -> Result<bool> {
    is_within(certificate::load(&certificate)?.contents.validity.not_after, days)
}

/// Tells whether a certificate has `expired`, with its `path` and `cn`.
#[function("x509.expired")]
fn expired(_: &Probe, certificate: Value) -> Result<Map> {
    expiry(Map::new(), &certificate, "expired", 0.0)
}

/// Tells whether a certificate `will_expire` within this many days, with its `path` and `cn`.
#[function("x509.will_expire")]
fn will_expire(_: &Probe, certificate: Value, days: Value) -> Result<Map> {
    expiry(value::map! { "check_days" => &days }, &certificate, "will_expire", days.to()?)
}

fn expiry(mut report: Map, given: &Value, verdict: &str, days: f64) -> Result<Map> {
    let body = certificate::load(given)?.contents;
    report.extend(input::file(given).map(|path| ("path", path)));
    report.extend(name::to_map(&body.subject).remove("CN").map(|name| ("cn", name)));
    report.insert(verdict, is_within(body.validity.not_after, days)?);
    Ok(report)
}

/// The public key in a key of either kind, a certificate or a request.
fn public_key_in(given: &Value, passphrase: Option<&str>) -> Result<SubjectPublicKeyInfo> {
    let bytes = input::bytes(given)?;
    let certified = || Some(Chain::decode(&bytes).ok()?.0.first.contents.key);
    let requested = || Some(Csr::decode(&bytes).ok()?.0.contents.public_key);
    if let Some(key) = PublicKey::decode(&bytes)
        .and_then(|it| it.info())
        .ok()
        .or_else(certified)
        .or_else(requested)
    {
        return Ok(key);
    }
    match PrivateKey::decode(&bytes, passphrase) {
        Err(Unreadable::NoKey) => {
            None.context(|| "Could not load key as certificate, public key, private key or CSR")
        }
        private => private?.0.public().info(),
    }
}

/// Returns as PEM the public key of a private key, a certificate or a request.
#[function("x509.get_public_key", inert("asObj"))]
fn get_public_key(_: &Probe, key: Value, passphrase: Option<String>) -> Result<String> {
    key::public_pem(&public_key_in(&key, passphrase.as_deref())?)
}

/// Returns a private key's size in bits, or `None` for a kind that has only one size.
#[function("x509.get_private_key_size")]
fn get_private_key_size(
    _: &Probe,
    private_key: Value,
    passphrase: Option<String>,
) -> Result<Option<usize>> {
    Ok(PrivateKey::load(&private_key, passphrase.as_deref())?.public().kind().size)
}

/// Tells whether a private key belongs to a public key, a certificate or a request.
#[function("x509.verify_private_key")]
fn verify_private_key(
    _: &Probe,
    private_key: Value,
    public_key: Value,
    passphrase: Option<String>,
) -> Result<bool> {
    Ok(PrivateKey::load(&private_key, passphrase.as_deref())?.public().info()?
        == public_key_in(&public_key, None)?)
}

/// Tells whether a certificate was signed by this key, or without one by its own.
#[function("x509.verify_signature")]
fn verify_signature(
    _: &Probe,
    certificate: Value,
    signing_pub_key: Option<Value>,
    signing_pub_key_passphrase: Option<String>,
) -> Result<bool> {
    let signer = public_key_in(
        signing_pub_key.as_ref().unwrap_or(&certificate),
        signing_pub_key_passphrase.as_deref(),
    )?;
    certificate::load(&certificate)?.is_signed_by(&signer)
}

/// Tells whether a revocation list was signed by this certificate's key.
#[function("x509.verify_crl")]
fn verify_crl(_: &Probe, crl: Value, cert: Value) -> Result<bool> {
    Crl::load(&crl)?.is_signed_by(&public_key_in(&cert, None)?)
}
