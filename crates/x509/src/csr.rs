//! Certificate signing requests.

use api::{Context, Result};
use der::oid::AssociatedOid;
use value::{Map, map};
use x509_cert::attr::Attributes;
use x509_cert::ext::Extension;
use x509_cert::request::{CertReqInfo, ExtensionReq, Version};

use crate::extension::{self, Parties, Place};
use crate::key::{self, PublicKey};
use crate::name;
use crate::request::Request;
use crate::signed::{Contents, Pen, Signed};
use crate::text::pretty_hex;

pub type Csr = Signed<CertReqInfo>;

impl Contents for CertReqInfo {
    const LABELS: &[&str] = &["CERTIFICATE REQUEST", "NEW CERTIFICATE REQUEST"];
    const NOUN: &str = "certificate signing request";
}

pub fn create(request: &Request) -> Result<Csr> {
    let key = request.private_key("private_key")?.context(|| "A request needs a private_key")?;
    let (public_key, mut attributes) = (key.public().info()?, Attributes::new());
    let parties = Parties { subject_key: Some(&public_key), ..Parties::default() };
    let extensions = extension::build_all(Place::Request, &request.0, &parties)?;
    if !extensions.is_empty() {
        attributes.insert(ExtensionReq(extensions).try_into()?)?;
    }
    let contents =
        CertReqInfo { version: Version::V1, subject: request.subject()?, public_key, attributes };
    Pen { key, digest: request.digest()? }.sign(contents)
}

pub fn extensions(csr: &Csr) -> Result<Vec<Extension>> {
    let attribute =
        csr.contents.attributes.iter().find(|attribute| attribute.oid == ExtensionReq::OID);
    let value = attribute.and_then(|attribute| attribute.values.iter().next());
    Ok(value.map(|value| value.decode_as()).transpose()?.unwrap_or_default())
}

pub fn describe(csr: &Csr) -> Result<Map> {
    let CertReqInfo { subject, public_key, .. } = &csr.contents;
    let kind = PublicKey::of(public_key).ok().map(|key| key.kind());
    Ok(map! {
        "key_size" => kind.and_then(|kind| kind.size),
        "key_type" => kind.map(|kind| kind.algo),
        "subject" => name::to_map(subject),
        "subject_hash" => name::hash(subject)?,
        "subject_str" => name::show(subject),
        "public_key_hash" => pretty_hex(&key::identifier(public_key)),
        "extensions" => extension::describe_all(&extensions(csr)?)?,
    })
}
