//! Private and public keys: RSA, the NIST curves and Ed25519.

use api::{Context, Error, Result, bail};
use der::{Decode, Encode};
use ed25519_dalek::pkcs8::KeypairBytes;
use getrandom::SysRng;
use p256::elliptic_curve::Generate;
use pkcs8::pkcs5::pbes2;
use pkcs8::{DecodePrivateKey, DecodePublicKey, EncodePrivateKey, EncodePublicKey};
use pkcs8::{EncryptedPrivateKeyInfoRef, PrivateKeyInfoRef};
use rsa::pkcs1::{DecodeRsaPrivateKey, DecodeRsaPublicKey};
use rsa::traits::PublicKeyParts;
use sha1::{Digest, Sha1};
use value::Value;
use x509_cert::SubjectPublicKeyInfo;

use crate::input::{self, Encoded, Encoding};
use crate::pem;

const PRIVATE_LABELS: &[&str] =
    &["PRIVATE KEY", "ENCRYPTED PRIVATE KEY", "RSA PRIVATE KEY", "EC PRIVATE KEY"];

/// Declares an enum with one variant for each kind of key.
macro_rules! keys {
    ($name:ident: $rsa:ident, $curve:ident, $ed25519:ident) => {
        pub enum $name {
            Rsa(Box<rsa::$rsa>),
            P256(p256::$curve),
            P384(p384::$curve),
            P521(p521::$curve),
            Ed25519(Box<ed25519_dalek::$ed25519>),
        }
    };
}

keys!(PrivateKey: PrivateKey, SecretKey, SigningKey);
keys!(PublicKey: PublicKey, PublicKey, VerifyingKey);

/// Why a private key cannot be read.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Unreadable {
    #[error("Bad decrypt - is the password correct?")]
    WrongPassphrase,
    #[error("Private key is encrypted. Please provide a password.")]
    NeedsPassphrase,
    #[error("Private key is unencrypted. Please remove the password.")]
    NeedlessPassphrase,
    #[error(
        "Sylvite does not support this private key's algorithm or cipher. It reads RSA, P-256, P-384, P-521 and Ed25519 keys, in the clear or as encrypted PKCS#8."
    )]
    Unsupported,
    #[error("Could not load PEM- or DER-encoded private key")]
    NoKey,
}

/// Salt's `algo`, and its `keysize` where it has one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Kind {
    pub algo: &'static str,
    pub size: Option<usize>,
}

impl Kind {
    pub fn named(algo: &str, keysize: Option<usize>) -> Result<Self> {
        let (algo, size) = match (algo, keysize) {
            ("rsa", size) => ("rsa", size.or(Some(2048))),
            ("ec", size) => ("ec", size.or(Some(256))),
            ("ed25519", None) => ("ed25519", None),
            ("ed25519", Some(_)) => bail!("keysize is an invalid parameter for {algo}"),
            ("ed448", _) => bail!("Sylvite does not support 'algo: ed448'"),
            _ => bail!(
                "Invalid algorithm specified for generating private key: {algo}. Valid: rsa, ec, ed25519"
            ),
        };
        Ok(Self { algo, size })
    }
}

impl PrivateKey {
    pub fn generate(kind: Kind) -> Result<Self> {
        let rng = &mut SysRng;
        Ok(match (kind.algo, kind.size) {
            ("rsa", Some(bits @ (2048 | 3072 | 4096))) => {
                Self::Rsa(rsa::PrivateKey::new(rng, bits)?.into())
            }
            ("rsa", _) => bail!("RSA key size must be either 2048, 3072 or 4096 bits."),
            ("ec", Some(256)) => Self::P256(Generate::try_generate_from_rng(rng)?),
            ("ec", Some(384)) => Self::P384(Generate::try_generate_from_rng(rng)?),
            ("ec", Some(521)) => Self::P521(Generate::try_generate_from_rng(rng)?),
            ("ec", _) => bail!("EC key size must be either 256, 384, 521 bits."),
            _ => {
                let mut seed = [0; 32];
                getrandom::fill(&mut seed)?;
                Self::Ed25519(ed25519_dalek::SigningKey::from_bytes(&seed).into())
            }
        })
    }

    pub fn load(given: &Value, passphrase: Option<&str>) -> Result<Self> {
        Ok(Self::decode(&input::bytes(given)?, passphrase)?.0)
    }

    pub fn decode(bytes: &[u8], passphrase: Option<&str>) -> Result<(Self, Encoding), Unreadable> {
        if pem::blocks(bytes).iter().any(|block| !block.headers.is_empty()) {
            return Err(Unreadable::Unsupported);
        }
        let (der, encoding) = input::unwrap(bytes, PRIVATE_LABELS).ok_or(Unreadable::NoKey)?;
        let key = match (EncryptedPrivateKeyInfoRef::from_der(&der), passphrase) {
            (Ok(_), None) => Err(Unreadable::NeedsPassphrase),
            (Ok(locked), Some(passphrase)) => Self::from_der(
                locked.decrypt(passphrase).map_err(|_| Unreadable::WrongPassphrase)?.as_bytes(),
            ),
            (Err(_), None) => Self::from_der(&der),
            (Err(_), Some(_)) => Self::from_der(&der).and(Err(Unreadable::NeedlessPassphrase)),
        };
        Ok((key?, encoding))
    }

    fn from_der(der: &[u8]) -> Result<Self, Unreadable> {
        let rsa =
            rsa::PrivateKey::from_pkcs8_der(der).or_else(|_| rsa::PrivateKey::from_pkcs1_der(der));
        (rsa.ok().map(|key| Self::Rsa(key.into())))
            .or_else(|| p256::SecretKey::from_pkcs8_der(der).ok().map(Self::P256))
            .or_else(|| p384::SecretKey::from_pkcs8_der(der).ok().map(Self::P384))
            .or_else(|| p521::SecretKey::from_pkcs8_der(der).ok().map(Self::P521))
            .or_else(|| {
                ed25519_dalek::SigningKey::from_pkcs8_der(der)
                    .ok()
                    .map(|it| Self::Ed25519(it.into()))
            })
            .or_else(|| p256::SecretKey::from_sec1_der(der).ok().map(Self::P256))
            .or_else(|| p384::SecretKey::from_sec1_der(der).ok().map(Self::P384))
            .or_else(|| p521::SecretKey::from_sec1_der(der).ok().map(Self::P521))
            .ok_or_else(|| {
                PrivateKeyInfoRef::from_der(der)
                    .map_or(Unreadable::NoKey, |_| Unreadable::Unsupported)
            })
    }

    /// As PKCS#8.
    pub fn encode(&self, encoding: Encoding, passphrase: Option<&str>) -> Result<Encoded> {
        let plain = match self {
            Self::Rsa(key) => key.to_pkcs8_der(),
            Self::P256(key) => key.to_pkcs8_der(),
            Self::P384(key) => key.to_pkcs8_der(),
            Self::P521(key) => key.to_pkcs8_der(),
            // Without its public half: OpenSSL before 3.5 cannot read a key that has it.
            Self::Ed25519(key) => {
                KeypairBytes { secret_key: key.to_bytes(), public_key: None }.to_pkcs8_der()
            }
        }?;
        let Some(passphrase) = passphrase else {
            return Ok(encoding.wrap("PRIVATE KEY", plain.as_bytes().into()));
        };
        let cipher = pbes2::Parameters::generate_pbkdf2(&mut SysRng)?;
        let locked = PrivateKeyInfoRef::from_der(plain.as_bytes())?
            .encrypt_with_params(cipher, passphrase)?;
        Ok(encoding.wrap("ENCRYPTED PRIVATE KEY", locked.as_bytes().into()))
    }

    pub fn public(&self) -> PublicKey {
        match self {
            Self::Rsa(key) => PublicKey::Rsa(key.to_public_key().into()),
            Self::P256(key) => PublicKey::P256(key.public_key()),
            Self::P384(key) => PublicKey::P384(key.public_key()),
            Self::P521(key) => PublicKey::P521(key.public_key()),
            Self::Ed25519(key) => PublicKey::Ed25519(key.verifying_key().into()),
        }
    }
}

impl PublicKey {
    pub fn decode(bytes: &[u8]) -> Result<Self> {
        let der = input::unwrap(bytes, &["PUBLIC KEY", "RSA PUBLIC KEY"]);
        der.and_then(|(der, _)| Self::from_der(&der))
            .ok_or_else(|| input::unreadable(bytes, "public key"))
    }

    pub fn of(info: &SubjectPublicKeyInfo) -> Result<Self> {
        let unsupported =
            || format!("Sylvite does not support this public key of type {}", info.algorithm.oid);
        Self::from_der(&info.to_der()?).context(unsupported)
    }

    fn from_der(der: &[u8]) -> Option<Self> {
        let rsa = rsa::PublicKey::from_public_key_der(der)
            .ok()
            .or_else(|| rsa::PublicKey::from_pkcs1_der(der).ok());
        (rsa.map(|key| Self::Rsa(key.into())))
            .or_else(|| p256::PublicKey::from_public_key_der(der).ok().map(Self::P256))
            .or_else(|| p384::PublicKey::from_public_key_der(der).ok().map(Self::P384))
            .or_else(|| p521::PublicKey::from_public_key_der(der).ok().map(Self::P521))
            .or_else(|| {
                ed25519_dalek::VerifyingKey::from_public_key_der(der)
                    .ok()
                    .map(|it| Self::Ed25519(it.into()))
            })
    }

    pub fn info(&self) -> Result<SubjectPublicKeyInfo> {
        let der = match self {
            Self::Rsa(key) => key.to_public_key_der(),
            Self::P256(key) => key.to_public_key_der(),
            Self::P384(key) => key.to_public_key_der(),
            Self::P521(key) => key.to_public_key_der(),
            Self::Ed25519(key) => key.to_public_key_der(),
        };
        SubjectPublicKeyInfo::from_der(der?.as_bytes()).map_err(Error::from)
    }

    pub fn kind(&self) -> Kind {
        let (algo, size) = match self {
            Self::Rsa(key) => ("rsa", Some(key.n().bit_width() as usize)),
            Self::P256(_) => ("ec", Some(256)),
            Self::P384(_) => ("ec", Some(384)),
            Self::P521(_) => ("ec", Some(521)),
            Self::Ed25519(_) => ("ed25519", None),
        };
        Kind { algo, size }
    }
}

pub fn public_pem(info: &SubjectPublicKeyInfo) -> Result<String> {
    Ok(pem::Block::new("PUBLIC KEY", &info.to_der()?).text())
}

/// What RFC 5280 suggests as a key's identifier.
pub fn identifier(info: &SubjectPublicKeyInfo) -> Vec<u8> {
    Sha1::digest(info.subject_public_key.raw_bytes()).to_vec()
}
