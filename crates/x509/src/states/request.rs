//! `x509.csr_managed`.

use api::{Args, Plan, Probe, Result, State};
use value::{Map, Value, map};

use super::file::{Finding, ManagedFile, anew, changes, only};
use crate::csr::{self, Csr};
use crate::extension::{self, Place};
use crate::input::Encoding;
use crate::name;
use crate::request::Request;

/// Keeps a certificate signing request in a file.
#[derive(Args)]
#[args(state = "x509.csr_managed")]
pub struct CsrManaged {
    /// The file.
    name: String,
    /// The key that it is for: a path, or the key itself.
    private_key: Value,
    /// That key's passphrase.
    private_key_passphrase: Option<String>,
    /// The digest to sign with.
    #[default("sha256")]
    digest: String,
    /// `pem` or `der`.
    #[default("pem")]
    encoding: String,
    /// The subject and extensions, as in `x509.certificate_managed`, and arguments of `file.managed`.
    #[keywords]
    others: Map,
}

impl State for CsrManaged {
    fn plan(&self, _: &Probe) -> Result<Plan<'_>> {
        let (file, others) = ManagedFile::split(&self.name, &self.others);
        let mut arguments = map! {
            "private_key" => &self.private_key,
            "private_key_passphrase" => self.private_key_passphrase.as_ref(),
            "digest" => &self.digest,
        };
        arguments.extend(others);
        let request = Request::new(arguments, Place::Request)?;
        let encoding = Encoding::named(&self.encoding, Encoding::PLAIN)?;
        Ok(Plan::delegate(move |cx| {
            file.manage(cx, "certificate signing request", |content| {
                let current = content.and_then(|bytes| Csr::decode(bytes).ok());
                let changes = match &current {
                    Some((current, found_in)) => {
                        compare(current, &request, (*found_in != encoding).then_some(encoding))?
                    }
                    None => anew(&self.name, content),
                };
                let (replaces, kept) =
                    (current.is_some(), current.filter(|_| only(&changes, &["encoding"])));
                let make = || {
                    kept.map_or_else(|| csr::create(&request), |kept| Ok(kept.0))?.encode(encoding)
                };
                Ok(Finding { changes, replaces, make: Box::new(make) })
            })
        }))
    }
}

fn compare(current: &Csr, request: &Request, new_encoding: Option<Encoding>) -> Result<Map> {
    let wanted = csr::create(request)?;
    let subject = name::show(&wanted.contents.subject);
    let extensions = extension::differences(&csr::extensions(current)?, &csr::extensions(&wanted)?);
    Ok(changes([
        (current.has_other_digest(request.digest()?), "digest", request.given("digest").into()),
        (new_encoding.is_some(), "encoding", new_encoding.map(Encoding::name).into()),
        (current.contents.public_key != wanted.contents.public_key, "private_key", true.into()),
        (name::show(&current.contents.subject) != subject, "subject_name", subject.into()),
        (extensions.is_some(), "extensions", extensions.into()),
    ]))
}
