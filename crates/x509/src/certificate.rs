//! Certificates and their chains: reading, writing and showing them.

use api::{Error, Result};
use der::asn1::{Any, BitString, ObjectIdentifier};
use der::{Decode, Encode, Reader, Sequence, SliceReader, Tag, TagNumber, Tagged};
use digest::HashType;
use value::{Map, Value, map};
use x509_cert::ext::Extension;
use x509_cert::name::Name;
use x509_cert::serial_number::SerialNumber;
use x509_cert::time::Validity;
use x509_cert::{AlgorithmIdentifier, SubjectPublicKeyInfo, Version};

use crate::input::{self, Encoded, Encoding};
use crate::key::{self, PublicKey};
use crate::signed::{Contents, Signed};
use crate::text::{oid, parse_hex, pretty_hex, show_serial, show_time};
use crate::{extension, name, pem};

const PKCS7_DATA: ObjectIdentifier = oid("1.2.840.113549.1.7.1");
const PKCS7_SIGNED_DATA: ObjectIdentifier = oid("1.2.840.113549.1.7.2");
const PKCS7_CERTIFICATES: Tag = Tag::ContextSpecific { constructed: true, number: TagNumber(0) };

pub type Certificate = Signed<Body>;

/// RFC 5280's `TBSCertificate`. The one in `x509-cert` can be made only through its profiles, which
/// decide the extensions that Salt leaves to the user.
#[derive(Clone, PartialEq, Sequence)]
pub struct Body {
    #[asn1(context_specific = "0", default = "Default::default")]
    pub version: Version,
    pub serial_number: SerialNumber,
    pub signature: AlgorithmIdentifier,
    pub issuer: Name,
    pub validity: Validity,
    pub subject: Name,
    pub key: SubjectPublicKeyInfo,
    #[asn1(context_specific = "1", tag_mode = "IMPLICIT", optional = "true")]
    pub issuer_unique_id: Option<BitString>,
    #[asn1(context_specific = "2", tag_mode = "IMPLICIT", optional = "true")]
    pub subject_unique_id: Option<BitString>,
    #[asn1(context_specific = "3", tag_mode = "EXPLICIT", optional = "true")]
    pub extensions: Option<Vec<Extension>>,
}

impl Contents for Body {
    const LABELS: &[&str] = &["CERTIFICATE", "X509 CERTIFICATE"];
    const NOUN: &str = "certificate";
}

impl Body {
    pub fn extensions(&self) -> &[Extension] {
        self.extensions.as_deref().unwrap_or_default()
    }
}

/// A certificate with those that follow it in its file.
pub struct Chain {
    pub first: Certificate,
    pub rest: Vec<Certificate>,
}

/// A PKCS#7 message. That of a chain has certificates and nothing else.
#[derive(Sequence)]
struct Pkcs7 {
    content_type: ObjectIdentifier,
    #[asn1(context_specific = "0", tag_mode = "EXPLICIT")]
    fields: Vec<Any>,
}

impl Chain {
    pub fn decode(bytes: &[u8]) -> Result<(Self, Encoding)> {
        let blocks =
            pem::blocks(bytes).into_iter().filter(|it| Body::LABELS.contains(&it.label.as_str()));
        let (all, encoding) = match (input::unwrap(bytes, &["PKCS7"]), pem::is_pem(bytes)) {
            (Some((der, _)), true) => (from_pkcs7(&der), Encoding::Pkcs7Pem),
            (None, _) => {
                (blocks.map(|it| Certificate::from_der(&it.der().ok()?)).collect(), Encoding::Pem)
            }
            (_, false) => match Certificate::from_der(bytes) {
                Some(only) => (Some(vec![only]), Encoding::Der),
                None => (from_pkcs7(bytes), Encoding::Pkcs7Der),
            },
        };
        let mut all = all.unwrap_or_default().into_iter();
        let first = all.next().ok_or_else(|| input::unreadable(bytes, Body::NOUN))?;
        Ok((Self { first, rest: all.collect() }, encoding))
    }

    pub fn encode(&self, encoding: Encoding) -> Result<Encoded> {
        let all = std::iter::once(&self.first).chain(&self.rest);
        let all = all.map(Certificate::der).collect::<Result<Vec<_>>>()?;
        match encoding {
            Encoding::Der if all.len() > 1 => {
                Err(Error::invocation("Cannot encode a certificate chain in DER"))
            }
            Encoding::Der => Ok(Encoded::Binary(all.concat())),
            Encoding::Pem => {
                let texts: Vec<_> =
                    all.iter().map(|der| pem::Block::new(Body::LABELS[0], der).text()).collect();
                Ok(Encoded::Text(texts.join("\n")))
            }
            Encoding::Pkcs7Der | Encoding::Pkcs7Pem => {
                Ok(encoding.wrap("PKCS7", to_pkcs7(all.concat())?))
            }
        }
    }
}

/// The first certificate in a file or a text of any encoding.
pub fn load(given: &Value) -> Result<Certificate> {
    Ok(Chain::decode(&input::bytes(given)?)?.0.first)
}

fn from_pkcs7(der: &[u8]) -> Option<Vec<Certificate>> {
    let message = Pkcs7::from_der(der).ok().filter(|it| it.content_type == PKCS7_SIGNED_DATA)?;
    let field = message.fields.iter().find(|field| field.tag() == PKCS7_CERTIFICATES)?;
    let (mut reader, mut certificates) = (SliceReader::new(field.value()).ok()?, Vec::new());
    while !reader.is_finished() {
        certificates.push(Certificate::from_der(reader.tlv_bytes().ok()?)?);
    }
    Some(certificates)
}

/// The certificates keep their order, as in OpenSSL's, so that the first stays the subject's.
fn to_pkcs7(certificates: Vec<u8>) -> der::Result<Vec<u8>> {
    let (version, none) = (Any::encode_from(&1_u8)?, Any::new(Tag::Set, [])?);
    let (content, certificates) =
        (Any::encode_from(&vec![PKCS7_DATA])?, Any::new(PKCS7_CERTIFICATES, certificates)?);
    let fields = vec![version, none.clone(), content, certificates, none];
    Pkcs7 { content_type: PKCS7_SIGNED_DATA, fields }.to_der()
}

pub fn describe(certificate: &Certificate) -> Result<Map> {
    let (body, der) = (&certificate.contents, certificate.der()?);
    let kind = PublicKey::of(&body.key).ok().map(|key| key.kind());
    let fingerprint = |name: &'static str| {
        Ok((name, parse_hex(&name.parse::<HashType>()?.hex(&der)).map(|bytes| pretty_hex(&bytes))))
    };
    Ok(map! {
        "version" => body.version as u8 + 1,
        "key_size" => kind.and_then(|kind| kind.size),
        "key_type" => kind.map(|kind| kind.algo),
        "serial_number" => show_serial(&body.serial_number),
        "fingerprints" => ["sha1", "sha256", "md5"].into_iter().map(fingerprint).collect::<Result<Map>>()?,
        "subject" => name::to_map(&body.subject),
        "subject_hash" => name::hash(&body.subject)?,
        "subject_str" => name::show(&body.subject),
        "issuer" => name::to_map(&body.issuer),
        "issuer_hash" => name::hash(&body.issuer)?,
        "issuer_str" => name::show(&body.issuer),
        "not_before" => show_time(body.validity.not_before),
        "not_after" => show_time(body.validity.not_after),
        "public_key" => key::public_pem(&body.key)?,
        "extensions" => extension::describe_all(body.extensions())?,
        "signature_algorithm" => certificate.algorithm_name(),
    })
}
