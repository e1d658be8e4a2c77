//! Functions that make keys, certificates, requests and lists, or encode them anew.

use std::path::PathBuf;

use api::{Args, Ctx, Module, Probe, Result, function};
use value::{Map, OneOrMany, Value, list, map};

use crate::certificate::{self, Chain};
use crate::crl::{Crl, ListRequest};
use crate::csr::{self, Csr};
use crate::extension::Place;
use crate::input::{Encoded, Encoding};
use crate::key::{Kind, PrivateKey};
use crate::policy::{self, Authority};
use crate::request::Request;

#[rustfmt::skip]
pub const MODULE: Module = Module::new("x509", &[
    CREATE_CERTIFICATE, CREATE_CRL, CREATE_CSR, CREATE_PRIVATE_KEY, ENCODE_CERTIFICATE,
    ENCODE_CRL, ENCODE_CSR, ENCODE_PRIVATE_KEY, GET_SIGNING_POLICY, SIGN_REMOTE_CERTIFICATE,
]);

/// Where a new thing goes.
#[derive(Args)]
struct Destination {
    /// Writes it to this file, in place of returning it.
    path: Option<PathBuf>,
    /// Returns bytes, in place of text or base64.
    raw: bool,
}

impl Destination {
    fn deliver(&self, cx: &Ctx, noun: &str, encoded: Encoded) -> Result<Value> {
        let Some(path) = &self.path else { return Ok(encoded.into_value(self.raw)) };
        let noun = if matches!(encoded, Encoded::Text(_)) { "PEM" } else { noun };
        super::write_private(cx, path, encoded.into_bytes())?;
        Ok(format!("{noun} written to {}", path.display()).into())
    }
}

/// Makes a private key: `rsa` of 2048, 3072 or 4096 bits, `ec` of 256, 384 or 521, or `ed25519`.
#[function(
    "x509.create_private_key",
    unsupported("pkcs12_encryption_compat"),
    inert("cipher", "verbose", "text")
)]
fn create_private_key(
    cx: &Ctx,
    #[default("rsa")] algo: String,
    keysize: Option<usize>,
    passphrase: Option<String>,
    #[default("pem")] encoding: String,
    #[flatten] destination: Destination,
    bits: Option<usize>,
) -> Result<Value> {
    let encoding = Encoding::named(&encoding, Encoding::PLAIN)?;
    let key = PrivateKey::generate(Kind::named(&algo, bits.or(keysize))?)?;
    destination.deliver(cx, "Private key", key.encode(encoding, passphrase.as_deref())?)
}

/// Makes a certificate, here or on `ca_server`. Further keyword arguments describe it, as in the
/// state `x509.certificate_managed`.
#[function(
    "x509.create_certificate",
    unsupported("pkcs12_passphrase", "pkcs12_encryption_compat", "pkcs12_friendlyname")
)]
fn create_certificate(
    cx: &Ctx,
    #[flatten] authority: Authority,
    #[default("pem")] encoding: String,
    #[default] append_certs: OneOrMany<Value>,
    #[flatten] destination: Destination,
    #[default(true)] overwrite: bool,
    #[keywords] arguments: Map,
) -> Result<Value> {
    let encoding = Encoding::named(&encoding, Encoding::ALL)?;
    if let Some(path) = destination.path.as_ref().filter(|path| !overwrite && path.is_file()) {
        return Ok(
            format!("The file at {} exists and overwrite was set to false", path.display()).into()
        );
    }
    let rest = append_certs.iter().map(certificate::load).collect::<Result<_>>()?;
    let first = authority.issue(cx, &Request::new(arguments, Place::Certificate)?)?;
    destination.deliver(cx, "Certificate", Chain { first, rest }.encode(encoding)?)
}

/// Makes a signing request. Further keyword arguments are its subject and extensions.
#[function("x509.create_csr")]
fn create_csr(
    cx: &Ctx,
    private_key: Value,
    private_key_passphrase: Option<String>,
    #[default("sha256")] digest: String,
    #[default("pem")] encoding: String,
    #[flatten] destination: Destination,
    #[keywords] others: Map,
) -> Result<Value> {
    let mut arguments = map! { "private_key" => private_key, "private_key_passphrase" => private_key_passphrase, "digest" => digest };
    arguments.extend(others);
    let request = csr::create(&Request::new(arguments, Place::Request)?)?;
    destination.deliver(cx, "CSR", request.encode(Encoding::named(&encoding, Encoding::PLAIN)?)?)
}

/// Makes a revocation list.
#[function("x509.create_crl", inert("text"))]
fn create_crl(
    cx: &Ctx,
    #[flatten] request: ListRequest,
    #[flatten] destination: Destination,
) -> Result<Value> {
    let encoding = Encoding::named(&request.encoding, Encoding::PLAIN)?;
    destination.deliver(cx, "CRL", request.issue(None, 1)?.encode(encoding)?)
}

/// Returns a private key in another encoding, or under another passphrase.
#[function("x509.encode_private_key", unsupported("pkcs12_encryption_compat"))]
fn encode_private_key(
    _: &Probe,
    private_key: Value,
    #[default("pem")] encoding: String,
    passphrase: Option<String>,
    private_key_passphrase: Option<String>,
    raw: bool,
) -> Result<Value> {
    let key = PrivateKey::load(&private_key, private_key_passphrase.as_deref())?;
    Ok(key
        .encode(Encoding::named(&encoding, Encoding::PLAIN)?, passphrase.as_deref())?
        .into_value(raw))
}

/// Returns a certificate, and any others after it, as `pem`, `der`, `pkcs7_pem` or `pkcs7_der`.
#[function(
    "x509.encode_certificate",
    unsupported(
        "private_key",
        "private_key_passphrase",
        "pkcs12_passphrase",
        "pkcs12_encryption_compat",
        "pkcs12_friendlyname"
    )
)]
fn encode_certificate(
    _: &Probe,
    certificate: Value,
    #[default("pem")] encoding: String,
    #[default] append_certs: OneOrMany<Value>,
    raw: bool,
) -> Result<Value> {
    let rest = append_certs.iter().map(certificate::load).collect::<Result<_>>()?;
    let chain = Chain { first: certificate::load(&certificate)?, rest };
    Ok(chain.encode(Encoding::named(&encoding, Encoding::ALL)?)?.into_value(raw))
}

/// Returns a signing request as `pem` or `der`.
#[function("x509.encode_csr")]
fn encode_csr(
    _: &Probe,
    csr: Value,
    #[default("pem")] encoding: String,
    raw: bool,
) -> Result<Value> {
    Ok(Csr::load(&csr)?.encode(Encoding::named(&encoding, Encoding::PLAIN)?)?.into_value(raw))
}

/// Returns a revocation list as `pem` or `der`.
#[function("x509.encode_crl")]
fn encode_crl(
    _: &Probe,
    crl: Value,
    #[default("pem")] encoding: String,
    raw: bool,
) -> Result<Value> {
    Ok(Crl::load(&crl)?.encode(Encoding::named(&encoding, Encoding::PLAIN)?)?.into_value(raw))
}

/// Returns a signing policy of this minion's, or without its secrets one of `ca_server`'s.
#[function("x509.get_signing_policy")]
fn get_signing_policy(
    cx: &Ctx,
    signing_policy: Option<String>,
    ca_server: Option<String>,
) -> Result<Map> {
    let is_remote = ca_server.is_some();
    let mut policy = Authority { ca_server, signing_policy }.policy(cx)?;
    if let Some(authority) = policy.given("signing_cert").filter(|_| is_remote) {
        policy.0.insert(
            "signing_cert",
            certificate::load(authority)?.encode(Encoding::Pem)?.into_value(false),
        );
    }
    Ok(policy.0)
}

/// Signs a certificate for the minion that calls it through `peer`, within a signing policy.
/// Returns `data`, or else `errors`.
#[function("x509.sign_remote_certificate", open)]
fn sign_remote_certificate(
    cx: &Ctx,
    signing_policy: String,
    kwargs: Map,
    get_signing_policy_only: bool,
) -> Result<Map> {
    Ok(match policy::serve(cx, &signing_policy, kwargs, get_signing_policy_only) {
        Ok(data) => map! { "data" => data, "errors" => list![] },
        Err(error) => map! { "data" => (), "errors" => list![error.to_string()] },
    })
}
