//! `x509.certificate_managed`.

use api::{Args, Ctx, Plan, Probe, Result, State};
use value::{Map, OneOrMany, Value, map};

use super::file::{Finding, ManagedFile, anew, changes, only};
use crate::certificate::{self, Certificate, Chain};
use crate::extension::{self, Place};
use crate::input::Encoding;
use crate::name;
use crate::policy::{self, Authority};
use crate::request::Request;
use crate::text::{is_within, parse_serial};

/// Keeps a certificate in a file, and has it signed anew when it differs or is about to expire.
#[derive(Args)]
#[args(
    state = "x509.certificate_managed",
    unsupported("pkcs12_passphrase", "pkcs12_encryption_compat", "pkcs12_friendlyname")
)]
pub struct CertificateManaged {
    /// The file.
    name: String,
    /// Renews it when it expires within this many days.
    #[default(90)]
    days_remaining: f64,
    #[flatten]
    authority: Authority,
    /// `pem`, `der`, `pkcs7_pem` or `pkcs7_der`.
    #[default("pem")]
    encoding: String,
    /// Certificates to put after it, such as the authority's.
    #[default]
    append_certs: OneOrMany<Value>,
    #[flatten]
    terms: Terms,
    /// The subject's attributes (`CN`, `O`, `C` …), extensions (`subjectAltName`, `keyUsage`,
    /// `basicConstraints` …), and arguments of `file.managed` (`user`, `mode`, `makedirs` …).
    #[keywords]
    others: Map,
}

#[derive(Args)]
struct Terms {
    /// The digest to sign with: `sha256`, `sha384`, `sha512` ….
    #[default("sha256")]
    digest: String,
    /// The key to sign with, here and below a path or the thing itself.
    signing_private_key: Option<Value>,
    /// That key's passphrase.
    signing_private_key_passphrase: Option<String>,
    /// The signer's certificate. Without one, the certificate signs itself.
    signing_cert: Option<Value>,
    /// The key to certify.
    public_key: Option<Value>,
    /// Its private key, in place of `public_key`. It never leaves this host.
    private_key: Option<Value>,
    /// That key's passphrase.
    private_key_passphrase: Option<String>,
    /// A signing request, which gives the key and any extensions that are not set here.
    csr: Option<Value>,
    /// The whole subject: an RFC 4514 string, a list of its parts, or a map of attributes.
    subject: Option<Value>,
    /// A number, or hex digits. Without one it is random.
    serial_number: Option<Value>,
    /// When it becomes valid, in UTC, such as `2030-01-31 23:59:00`. Without it, now.
    not_before: Option<String>,
    /// When it expires, in place of `days_valid`.
    not_after: Option<String>,
    /// For how many days it is valid. Without it, 365.
    days_valid: Option<Value>,
}

impl Terms {
    fn to_map(&self) -> Map {
        let mut terms = map! {
            "digest" => &self.digest,
            "signing_private_key" => self.signing_private_key.as_ref(),
            "signing_private_key_passphrase" => self.signing_private_key_passphrase.as_ref(),
            "signing_cert" => self.signing_cert.as_ref(),
            "public_key" => self.public_key.as_ref(),
            "private_key" => self.private_key.as_ref(),
            "private_key_passphrase" => self.private_key_passphrase.as_ref(),
            "csr" => self.csr.as_ref(),
            "subject" => self.subject.as_ref(),
            "serial_number" => self.serial_number.as_ref(),
            "not_before" => self.not_before.as_ref(),
            "not_after" => self.not_after.as_ref(),
            "days_valid" => self.days_valid.as_ref(),
        };
        terms.retain(|_, value| !value.is_null());
        terms
    }
}

impl State for CertificateManaged {
    fn plan(&self, _: &Probe) -> Result<Plan<'_>> {
        let (file, others) = ManagedFile::split(&self.name, &self.others);
        let request = Request::new(
            self.terms.to_map().into_iter().chain(others).collect(),
            Place::Certificate,
        )?;
        let encoding = Encoding::named(&self.encoding, Encoding::ALL)?;
        Ok(Plan::delegate(move |cx| {
            file.manage(cx, "certificate", |it| self.examine(cx, it, &request, encoding))
        }))
    }
}

impl CertificateManaged {
    fn examine<'a>(
        &'a self,
        cx: &'a Ctx,
        content: Option<&[u8]>,
        request: &'a Request,
        encoding: Encoding,
    ) -> Result<Finding<'a>> {
        // A dry run must not need what earlier states have yet to make.
        let appended =
            || self.append_certs.iter().map(certificate::load).collect::<Result<Vec<_>>>();
        let current = content.and_then(|bytes| Chain::decode(bytes).ok());
        let mut found = anew(&self.name, content);
        if let Some((Chain { first, rest }, found_in)) = &current {
            found = changes([
                (*found_in != encoding, "encoding", encoding.name().into()),
                (
                    is_within(first.contents.validity.not_after, self.days_remaining)?,
                    "expiration",
                    true.into(),
                ),
                (*rest != appended()?, "additional_certs", true.into()),
            ]);
            found.extend(compare(
                first,
                &policy::under(self.authority.policy(cx)?, request.clone()),
            )?);
        }
        let replaces = current.is_some();
        let kept = current
            .map(|it| it.0.first)
            .filter(|_| only(&found, &["encoding", "additional_certs"]));
        let make = move || {
            let rest = appended()?;
            Chain { first: kept.map_or_else(|| self.authority.issue(cx, request), Ok)?, rest }
                .encode(encoding)
        };
        Ok(Finding { changes: found, replaces, make: Box::new(make) })
    }
}

fn compare(current: &Certificate, request: &Request) -> Result<Map> {
    let (wanted, body) = (request.draft()?, &current.contents);
    let serial = request.given("serial_number").map(parse_serial).transpose()?;
    let signer =
        wanted.authority.as_ref().map(|authority| current.is_signed_by(&authority.contents.key));
    let (subject, issuer) = (name::show(&wanted.subject), name::show(wanted.issuer()));
    let extensions = extension::differences(body.extensions(), &wanted.extensions);
    Ok(changes([
        (current.has_other_digest(request.digest()?), "digest", request.given("digest").into()),
        (
            serial.is_some_and(|it| it != body.serial_number),
            "serial_number",
            request.given("serial_number").into(),
        ),
        (wanted.key != body.key, "private_key", true.into()),
        (signer.transpose()? == Some(false), "signing_private_key", true.into()),
        (name::show(&body.subject) != subject, "subject_name", subject.into()),
        (name::show(&body.issuer) != issuer, "issuer_name", issuer.into()),
        (extensions.is_some(), "extensions", extensions.into()),
    ]))
}
