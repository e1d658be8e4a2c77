//! RSA keys and the four things that Salt does with them, and native mode's signatures.

use std::fmt::{self, Debug, Display, Formatter};
use std::sync::{Arc, OnceLock};

use getrandom::SysRng;
use ring::rand::SystemRandom;
use ring::signature::{RSA_PSS_SHA256, RsaKeyPair};
use rsa::pkcs1::{DecodeRsaPrivateKey, DecodeRsaPublicKey, EncodeRsaPrivateKey};
use rsa::pkcs8::{DecodePrivateKey, DecodePublicKey, EncodePublicKey, LineEnding};
use rsa::traits::PublicKeyParts;
use rsa::{BoxedUint, hazmat};
use sha1::Sha1;
use sha2::{Sha224, Sha256};

use super::{EncAlgo, SigAlgo, same_secret};
use crate::keyfile::clean_pem;
use crate::{Error, Result};

#[derive(Clone)]
pub struct PrivateKey {
    key: rsa::PrivateKey,
    public: PublicKey,
    /// The same key for `ring`, which signs several times as fast, but takes only the usual sizes.
    fast: Arc<OnceLock<Option<RsaKeyPair>>>,
}

/// Two are equal when they are the same key, however their text is laid out.
#[derive(Clone)]
pub struct PublicKey {
    key: rsa::PublicKey,
    pem: String,
}

fn failed<E: Display>(what: &str) -> impl FnOnce(E) -> Error {
    move |error| Error::Key(format!("{what}: {error}"))
}

impl PrivateKey {
    pub fn generate(bits: usize) -> Result<Self> {
        Self::new(rsa::PrivateKey::new(&mut SysRng, bits).map_err(failed("cannot make a key"))?)
    }

    /// Reads PKCS#1, which Salt writes, or PKCS#8, which `openssl genrsa` does.
    pub fn from_pem(pem: &str) -> Result<Self> {
        if pem.contains("ENCRYPTED") {
            return Err(Error::Key("Sylvite cannot read a key that has a passphrase".into()));
        }
        let pem = clean_pem(pem);
        let key = rsa::PrivateKey::from_pkcs1_pem(&pem)
            .or_else(|_| rsa::PrivateKey::from_pkcs8_pem(&pem));
        Self::new(key.map_err(failed("not an RSA private key"))?)
    }

    fn new(key: rsa::PrivateKey) -> Result<Self> {
        let public = key.to_public_key();
        let pem =
            public.to_public_key_pem(LineEnding::LF).map_err(failed("cannot encode a key"))?;
        Ok(Self {
            key,
            public: PublicKey { key: public, pem: clean_pem(&pem) },
            fast: Arc::default(),
        })
    }

    pub fn to_pem(&self) -> Result<String> {
        let pem = self.key.to_pkcs1_pem(LineEnding::LF).map_err(failed("cannot encode a key"))?;
        Ok(pem.to_string())
    }

    pub fn public(&self) -> &PublicKey {
        &self.public
    }

    /// Undoes [`PublicKey::wrap`]. The error says nothing of why, which would help a guesser.
    pub fn unwrap(&self, algorithm: EncAlgo, wrapped: &[u8]) -> Result<Vec<u8>> {
        let plain = match algorithm {
            EncAlgo::Sha1 => self.key.oaep_decrypt::<Sha1>(wrapped),
            EncAlgo::Sha224 => self.key.oaep_decrypt::<Sha224>(wrapped),
        };
        plain.map_err(|_| Error::Key("the message was encrypted for another key".into()))
    }

    pub fn sign(&self, algorithm: SigAlgo, message: &[u8]) -> Result<Vec<u8>> {
        let signature = match algorithm {
            SigAlgo::Sha1 => self.key.pkcs1v15_sign::<Sha1>(message),
            SigAlgo::Sha224 => self.key.pkcs1v15_sign::<Sha224>(message),
        };
        signature.map_err(failed("cannot sign"))
    }

    /// RSASSA-PSS with SHA-256 and a salt of 32 bytes.
    pub fn sign_pss(&self, message: &[u8]) -> Result<Vec<u8>> {
        let convert = || RsaKeyPair::from_der(self.key.to_pkcs1_der().ok()?.as_bytes()).ok();
        let Some(fast) = self.fast.get_or_init(convert) else {
            return self.key.pss_sign::<Sha256>(message).map_err(failed("cannot sign"));
        };
        let mut signature = vec![0; fast.public().modulus_len()];
        let signed = fast.sign(&RSA_PSS_SHA256, &SystemRandom::new(), message, &mut signature);
        signed.map(|()| signature).map_err(failed("cannot sign"))
    }

    /// An ANSI X9.31 signature over the message itself, with no hash.
    pub fn sign_x931(&self, message: &[u8]) -> Result<Vec<u8>> {
        let public = &self.public;
        let block = public.x931_block(message).and_then(|block| public.number(&block));
        let block = block.ok_or_else(|| Error::Key("the key is too short".into()))?;
        let root = hazmat::rsa_decrypt_and_check(&self.key, Some(&mut SysRng), &block)
            .map_err(failed("cannot sign"))?;
        Ok(public.bytes(&root).min(public.bytes(&public.negated(&root))))
    }
}

impl PublicKey {
    /// Reads SubjectPublicKeyInfo, which Salt writes, or PKCS#1.
    pub fn from_pem(pem: &str) -> Result<Self> {
        let pem = clean_pem(pem);
        let key = rsa::PublicKey::from_public_key_pem(&pem)
            .or_else(|error| rsa::PublicKey::from_pkcs1_pem(&pem).map_err(|_| error));
        Ok(Self { key: key.map_err(failed("not an RSA public key"))?, pem })
    }

    /// The text that it was read from, in the form that Salt compares: no final newline.
    pub fn pem(&self) -> &str {
        &self.pem
    }

    pub fn wrap(&self, algorithm: EncAlgo, secret: &[u8]) -> Result<Vec<u8>> {
        let wrapped = match algorithm {
            EncAlgo::Sha1 => self.key.oaep_encrypt::<Sha1>(secret),
            EncAlgo::Sha224 => self.key.oaep_encrypt::<Sha224>(secret),
        };
        wrapped.map_err(failed("cannot encrypt"))
    }

    #[must_use]
    pub fn verify(&self, algorithm: SigAlgo, message: &[u8], signature: &[u8]) -> bool {
        match algorithm {
            SigAlgo::Sha1 => self.key.pkcs1v15_verify::<Sha1>(message, signature).is_ok(),
            SigAlgo::Sha224 => self.key.pkcs1v15_verify::<Sha224>(message, signature).is_ok(),
        }
    }

    #[must_use]
    pub fn verify_pss(&self, message: &[u8], signature: &[u8]) -> bool {
        self.key.pss_verify::<Sha256>(message, signature).is_ok()
    }

    #[must_use]
    pub fn verify_x931(&self, message: &[u8], signature: &[u8]) -> bool {
        let power = self.number(signature).and_then(|it| hazmat::rsa_encrypt(&self.key, &it).ok());
        let (Some(power), Some(block)) = (power, self.x931_block(message)) else { return false };
        // The signer sent whichever of s and n - s was smaller.
        same_secret(&self.bytes(&power), &block)
            | same_secret(&self.bytes(&self.negated(&power)), &block)
    }

    fn x931_block(&self, message: &[u8]) -> Option<Vec<u8>> {
        let fill = self.key.size().checked_sub(message.len() + 3)?;
        Some([&[0x6B][..], &vec![0xBB; fill], &[0xBA], message, &[0xCC]].concat())
    }

    /// `None` unless the bytes are a number below the modulus.
    fn number(&self, bytes: &[u8]) -> Option<BoxedUint> {
        let number = BoxedUint::from_be_slice(bytes, self.key.n_bits_precision()).ok()?;
        (number < **self.key.n()).then_some(number)
    }

    fn negated(&self, number: &BoxedUint) -> BoxedUint {
        BoxedUint::wrapping_sub(self.key.n(), number)
    }

    /// Big-endian, and as long as the modulus.
    fn bytes(&self, number: &BoxedUint) -> Vec<u8> {
        let bytes = number.to_be_bytes();
        bytes[bytes.len().saturating_sub(self.key.size())..].to_vec()
    }
}

impl PartialEq for PublicKey {
    fn eq(&self, other: &Self) -> bool {
        self.key == other.key
    }
}

impl Eq for PublicKey {}

impl Debug for PublicKey {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "PublicKey({} bits)", self.key.size() * 8)
    }
}

impl Debug for PrivateKey {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str("PrivateKey(..)")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::crypto::test_keys::{MASTER, MINION};

    #[test]
    fn x931_verifies_whichever_root_was_sent() {
        // Each message has an even chance of either root.
        for byte in 0..12 {
            let signature = MINION.sign_x931(&[byte]).unwrap();
            assert!(signature[0] < 0x80);
            assert!(MINION.public().verify_x931(&[byte], &signature));
            assert!(!MINION.public().verify_x931(b"other", &signature));
            assert!(!MASTER.public().verify_x931(&[byte], &signature));
        }
        for junk in [&[][..], &[0; 256], &[0xFF; 256], &[1; 300]] {
            assert!(!MINION.public().verify_x931(b"salt", junk));
        }
    }

    #[test]
    fn pss_verifies_whichever_library_signed() {
        let short = PrivateKey::generate(1024).unwrap();
        for (key, is_fast) in [(&*MINION, true), (&short, false)] {
            let signature = key.sign_pss(b"text").unwrap();
            assert_eq!(key.fast.get().unwrap().is_some(), is_fast);
            assert!(key.public().verify_pss(b"text", &signature));
            assert!(!key.public().verify_pss(b"other", &signature));
        }
    }

    #[test]
    fn the_algorithm_is_part_of_the_message() {
        let wrapped = MINION.public().wrap(EncAlgo::Sha224, b"secret").unwrap();
        assert_eq!(MINION.unwrap(EncAlgo::Sha224, &wrapped).unwrap(), b"secret");
        assert!(MINION.unwrap(EncAlgo::Sha1, &wrapped).is_err());
        let signature = MINION.sign(SigAlgo::Sha224, b"text").unwrap();
        assert!(MINION.public().verify(SigAlgo::Sha224, b"text", &signature));
        assert!(!MINION.public().verify(SigAlgo::Sha1, b"text", &signature));
    }
}
