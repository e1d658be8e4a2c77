//! Symmetric sealing: AES-192-CBC, then HMAC-SHA256.

use std::fmt::{self, Debug, Formatter};

use aes::Aes192;
use aes::cipher::block_padding::Pkcs7;
use aes::cipher::{BlockModeDecrypt, BlockModeEncrypt, KeyIvInit};
use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;
use value::{ConvertError, FromValue, Value};

use super::random_bytes;
use crate::message::{pack, unpack};
use crate::{Error, Result};

const CIPHER_KEY: usize = 24;
const MAC_KEY: usize = 32;
const BLOCK: usize = 16;
const TAG: usize = 32;
/// Starts every plaintext. What follows is msgpack, whatever the word says.
const MARK: &[u8] = b"pickle::";

/// Ties a reply to its request: 32 hexadecimal digits.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Nonce([u8; 32]);

impl Nonce {
    pub fn random() -> Self {
        let mut digits = [0; 32];
        hex::encode_to_slice(random_bytes::<16>(), &mut digits).expect("two digits to a byte");
        Self(digits)
    }
}

impl From<Nonce> for Value {
    fn from(nonce: Nonce) -> Self {
        Self::text_or_bytes(&nonce.0)
    }
}

/// Strict, because a master signs a stranger's nonce.
impl FromValue for Nonce {
    fn from_value(value: Value) -> Result<Self, ConvertError> {
        let digits = value.as_bytes().and_then(|bytes| <[u8; 32]>::try_from(bytes).ok());
        let nonce = digits.filter(|digits| digits.iter().all(u8::is_ascii_hexdigit)).map(Self);
        nonce.ok_or_else(|| ConvertError::new("32 hexadecimal digits", &value))
    }
}

/// A publish key, a session key or a one-use key.
#[derive(Clone)]
pub struct SealKey {
    cipher: [u8; CIPHER_KEY],
    mac: [u8; MAC_KEY],
}

impl SealKey {
    pub fn generate() -> Self {
        Self { cipher: random_bytes(), mac: random_bytes() }
    }

    pub fn from_text(text: impl AsRef<[u8]>) -> Result<Self> {
        let bytes = BASE64.decode(text.as_ref().trim_ascii()).unwrap_or_default();
        let halves = bytes
            .split_first_chunk()
            .and_then(|(cipher, mac)| Some(Self { cipher: *cipher, mac: mac.try_into().ok()? }));
        halves.ok_or_else(|| Error::Key("a key string must be 56 bytes in base64".into()))
    }

    /// Salt's "key string", which is what gets stored and wrapped.
    pub fn text(&self) -> String {
        BASE64.encode([&self.cipher[..], &self.mac].concat())
    }

    pub fn seal(&self, value: &Value, nonce: Option<&Nonce>) -> Vec<u8> {
        let iv = random_bytes::<BLOCK>();
        let nonce = nonce.map_or(&[][..], |nonce| &nonce.0);
        let packed = pack(value);
        let length = MARK.len() + nonce.len() + packed.len();
        let padded = (length / BLOCK + 1) * BLOCK;
        let mut sealed = Vec::with_capacity(BLOCK + padded + TAG);
        for part in [&iv, MARK, nonce, &packed] {
            sealed.extend_from_slice(part);
        }
        sealed.resize(BLOCK + padded, 0);
        cbc::Encryptor::<Aes192>::new(&self.cipher.into(), &iv.into())
            .encrypt_padded::<Pkcs7>(&mut sealed[BLOCK..], length)
            .expect("the buffer has room for the padding");
        let tag = self.mac_of(&sealed).finalize().into_bytes();
        sealed.extend_from_slice(&tag);
        sealed
    }

    /// Fails with [`Error::WrongKey`] unless this key sealed it.
    pub fn open(&self, sealed: &[u8], nonce: Option<&Nonce>) -> Result<Value> {
        let (body, tag) = sealed.split_last_chunk::<TAG>().ok_or(Error::WrongKey)?;
        self.mac_of(body).verify_slice(tag).map_err(|_| Error::WrongKey)?;
        let (iv, ciphertext) = body.split_first_chunk::<BLOCK>().ok_or(Error::WrongKey)?;
        let plain = cbc::Decryptor::<Aes192>::new(&self.cipher.into(), &(*iv).into())
            .decrypt_padded_vec::<Pkcs7>(ciphertext)
            .map_err(|_| Error::malformed("bad padding"))?;
        let marked = plain.strip_prefix(MARK).ok_or_else(|| Error::malformed("no sealing mark"))?;
        let packed = nonce.map_or(Some(marked), |nonce| marked.strip_prefix(&nonce.0));
        unpack(packed.ok_or(Error::Unverified("the reply's nonce"))?)
    }

    fn mac_of(&self, bytes: &[u8]) -> Hmac<Sha256> {
        let mac = Hmac::<Sha256>::new_from_slice(&self.mac).expect("HMAC takes any key length");
        mac.chain_update(bytes)
    }
}

impl Debug for SealKey {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str("SealKey(..)")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn opens_what_salt_sealed() {
        let key = SealKey::from_text(BASE64.encode((0..56).collect::<Vec<u8>>())).unwrap();
        let sealed = hex::decode(
            "031a0f20b0301cf301431ee5b38e9c9a5b15009d5de4e768f3f943207cabf180\
             59030e4c3f6c29a6c9da2e2a844ec7af96df10c1acbf010bb977b1b25c4bbfdd",
        );
        assert_eq!(key.open(&sealed.unwrap(), None).unwrap(), Value::Bool(true));
    }

    #[test]
    fn a_seal_holds_for_one_key_and_one_nonce() {
        let (key, nonce) = (SealKey::generate(), Nonce::random());
        for length in 0..40 {
            let value = Value::from("x".repeat(length));
            let mut sealed = key.seal(&value, Some(&nonce));
            let copy = SealKey::from_text(key.text()).unwrap();
            assert_eq!(copy.open(&sealed, Some(&nonce)).unwrap(), value);
            assert!(matches!(key.open(&sealed, Some(&Nonce::random())), Err(Error::Unverified(_))));
            assert!(matches!(SealKey::generate().open(&sealed, None), Err(Error::WrongKey)));
            sealed[length] ^= 1;
            assert!(matches!(key.open(&sealed, Some(&nonce)), Err(Error::WrongKey)));
            assert!(matches!(key.open(&sealed[..length], None), Err(Error::WrongKey)));
        }
    }
}
