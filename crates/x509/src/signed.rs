//! The envelope that certificates, requests and revocation lists share, and its signature.

use api::{Context, Result, bail};
use der::asn1::{Any, BitString, ObjectIdentifier};
use der::{Decode, DecodeOwned, Encode, Sequence};
use getrandom::SysRng;
use p256::ecdsa::signature::hazmat::{PrehashSigner, PrehashVerifier};
use p256::ecdsa::signature::{Signer, Verifier};
use sha2::Digest as _;
use value::Value;
use x509_cert::{AlgorithmIdentifier, SubjectPublicKeyInfo};

use crate::input::{self, Encoded, Encoding};
use crate::key::{PrivateKey, PublicKey};
use crate::text::oid;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Digest {
    Sha1,
    Sha224,
    Sha256,
    Sha384,
    Sha512,
}

/// Evaluates an expression with `$hash` as the digest's type.
macro_rules! with_hash {
    ($digest:expr, $hash:ident => $body:expr) => {
        match $digest {
            Digest::Sha1 => {
                type $hash = sha1::Sha1;
                $body
            }
            Digest::Sha224 => {
                type $hash = sha2::Sha224;
                $body
            }
            Digest::Sha256 => {
                type $hash = sha2::Sha256;
                $body
            }
            Digest::Sha384 => {
                type $hash = sha2::Sha384;
                $body
            }
            Digest::Sha512 => {
                type $hash = sha2::Sha512;
                $body
            }
        }
    };
}

impl Digest {
    pub fn named(name: &str) -> Result<Self> {
        Ok(match name.to_lowercase().as_str() {
            "sha1" => Self::Sha1,
            "sha224" => Self::Sha224,
            "sha256" => Self::Sha256,
            "sha384" => Self::Sha384,
            "sha512" => Self::Sha512,
            _ => bail!(
                "Invalid value '{name}' for digest. Valid: sha1, sha224, sha256, sha384, sha512"
            ),
        })
    }

    /// With zeros before it up to a curve's size, which leaves the number that is signed as it is.
    fn padded(self, message: &[u8], size: usize) -> Vec<u8> {
        let hash = with_hash!(self, Hash => Hash::digest(message).to_vec());
        [vec![0; size.saturating_sub(hash.len())], hash].concat()
    }
}

/// Each signature algorithm, with its name, its kind of key and its digest.
#[rustfmt::skip]
const SCHEMES: [(ObjectIdentifier, &str, &str, Option<Digest>); 11] = [
    (oid("1.2.840.113549.1.1.5"), "sha1WithRSAEncryption", "rsa", Some(Digest::Sha1)),
    (oid("1.2.840.113549.1.1.14"), "sha224WithRSAEncryption", "rsa", Some(Digest::Sha224)),
    (oid("1.2.840.113549.1.1.11"), "sha256WithRSAEncryption", "rsa", Some(Digest::Sha256)),
    (oid("1.2.840.113549.1.1.12"), "sha384WithRSAEncryption", "rsa", Some(Digest::Sha384)),
    (oid("1.2.840.113549.1.1.13"), "sha512WithRSAEncryption", "rsa", Some(Digest::Sha512)),
    (oid("1.2.840.10045.4.1"), "ecdsa-with-SHA1", "ec", Some(Digest::Sha1)),
    (oid("1.2.840.10045.4.3.1"), "ecdsa-with-SHA224", "ec", Some(Digest::Sha224)),
    (oid("1.2.840.10045.4.3.2"), "ecdsa-with-SHA256", "ec", Some(Digest::Sha256)),
    (oid("1.2.840.10045.4.3.3"), "ecdsa-with-SHA384", "ec", Some(Digest::Sha384)),
    (oid("1.2.840.10045.4.3.4"), "ecdsa-with-SHA512", "ec", Some(Digest::Sha512)),
    (oid("1.3.101.112"), "ed25519", "ed25519", None),
];

/// A key, and the digest that it signs with.
pub struct Pen {
    pub key: PrivateKey,
    pub digest: Digest,
}

impl Pen {
    pub fn algorithm(&self) -> Result<AlgorithmIdentifier> {
        let algo = self.key.public().kind().algo;
        let scheme =
            SCHEMES.iter().find(|it| it.2 == algo && it.3.is_none_or(|it| it == self.digest));
        let oid = scheme.context(|| format!("A key of type {algo} cannot sign"))?.0;
        Ok(AlgorithmIdentifier { oid, parameters: (algo == "rsa").then(Any::null) })
    }

    pub fn sign<T: Contents>(&self, contents: T) -> Result<Signed<T>> {
        let message = contents.to_der()?;
        let signature = BitString::from_bytes(&self.signature(&message)?)?;
        let envelope = Envelope {
            contents: Any::from_der(&message)?,
            algorithm: self.algorithm()?,
            signature,
        };
        Ok(Signed { contents, envelope })
    }

    fn signature(&self, message: &[u8]) -> Result<Vec<u8>> {
        macro_rules! ecdsa {
            ($curve:ident, $key:expr, $size:literal) => {{
                let hash = self.digest.padded(message, $size);
                let signature: $curve::ecdsa::Signature =
                    $curve::ecdsa::SigningKey::from($key).sign_prehash(&hash)?;
                signature.to_der().as_bytes().to_vec()
            }};
        }
        Ok(match &self.key {
            PrivateKey::Rsa(key) => {
                with_hash!(self.digest, Hash => key.pkcs1v15_sign_with_rng::<Hash, _>(&mut SysRng, message))?
            }
            PrivateKey::P256(key) => ecdsa!(p256, key, 32),
            PrivateKey::P384(key) => ecdsa!(p384, key, 48),
            PrivateKey::P521(key) => ecdsa!(p521, key, 64),
            PrivateKey::Ed25519(key) => key.sign(message).to_bytes().into(),
        })
    }
}

/// What is signed.
pub trait Contents: Encode + DecodeOwned<Error = der::Error> {
    /// Its PEM labels; the first is written.
    const LABELS: &[&str];
    const NOUN: &str;
}

#[derive(Clone, PartialEq, Sequence)]
struct Envelope {
    /// Kept as it came, since the signature is over these bytes.
    contents: Any,
    algorithm: AlgorithmIdentifier,
    signature: BitString,
}

#[derive(Clone, PartialEq)]
pub struct Signed<T> {
    pub contents: T,
    envelope: Envelope,
}

impl<T: Contents> Signed<T> {
    pub fn from_der(der: &[u8]) -> Option<Self> {
        let envelope = Envelope::from_der(der).ok()?;
        Some(Self { contents: T::from_der(&envelope.contents.to_der().ok()?).ok()?, envelope })
    }

    pub fn decode(bytes: &[u8]) -> Result<(Self, Encoding)> {
        let decoded = input::unwrap(bytes, T::LABELS)
            .and_then(|(der, how)| Some((Self::from_der(&der)?, how)));
        decoded.ok_or_else(|| input::unreadable(bytes, T::NOUN))
    }

    pub fn load(given: &Value) -> Result<Self> {
        Ok(Self::decode(&input::bytes(given)?)?.0)
    }

    pub fn der(&self) -> Result<Vec<u8>> {
        Ok(self.envelope.to_der()?)
    }

    pub fn encode(&self, encoding: Encoding) -> Result<Encoded> {
        Ok(encoding.wrap(T::LABELS[0], self.der()?))
    }

    fn scheme(&self) -> Option<(&'static str, &'static str, Option<Digest>)> {
        let scheme = SCHEMES.iter().find(|scheme| scheme.0 == self.envelope.algorithm.oid)?;
        Some((scheme.1, scheme.2, scheme.3))
    }

    pub fn algorithm_name(&self) -> String {
        self.scheme().map_or_else(|| self.envelope.algorithm.oid.to_string(), |it| it.0.into())
    }

    pub fn has_other_digest(&self, wanted: Digest) -> bool {
        self.scheme().and_then(|scheme| scheme.2).is_some_and(|digest| digest != wanted)
    }

    pub fn is_signed_by(&self, signer: &SubjectPublicKeyInfo) -> Result<bool> {
        let unsupported = || {
            format!("Sylvite does not support the signature algorithm {}", self.algorithm_name())
        };
        let (_, algo, digest) = self.scheme().context(unsupported)?;
        let (key, message) = (PublicKey::of(signer)?, self.envelope.contents.to_der()?);
        let (digest, signature) =
            (digest.unwrap_or(Digest::Sha512), self.envelope.signature.raw_bytes());
        macro_rules! ecdsa {
            ($curve:ident, $key:expr, $size:literal) => {
                $curve::ecdsa::Signature::from_der(signature).is_ok_and(|signature| {
                    let hash = digest.padded(&message, $size);
                    $curve::ecdsa::VerifyingKey::from($key)
                        .verify_prehash(&hash, &signature)
                        .is_ok()
                })
            };
        }
        Ok(match &key {
            _ if key.kind().algo != algo => false,
            PublicKey::Rsa(key) => {
                with_hash!(digest, Hash => key.pkcs1v15_verify::<Hash>(&message, signature).is_ok())
            }
            PublicKey::P256(key) => ecdsa!(p256, key, 32),
            PublicKey::P384(key) => ecdsa!(p384, key, 48),
            PublicKey::P521(key) => ecdsa!(p521, key, 64),
            PublicKey::Ed25519(key) => {
                signature.try_into().is_ok_and(|it| key.verify(&message, &it).is_ok())
            }
        })
    }
}
