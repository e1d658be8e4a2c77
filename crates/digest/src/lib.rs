//! Digests by the names that Salt gives them, as in the `hash_type` setting.

use std::fmt::{self, Display, Formatter};
use std::fs::File;
use std::io::{self, BufReader, Read, Write};
use std::path::Path;
use std::str::FromStr;

use sha2::digest::DynDigest;
use value::{ConvertError, FromValue, Value};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum HashType {
    Md5,
    Sha1,
    Sha224,
    #[default]
    Sha256,
    Sha384,
    Sha512,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("Invalid hash type: {0}")]
pub struct UnknownHashType(pub String);

impl HashType {
    pub const ALL: [Self; 6] =
        [Self::Md5, Self::Sha1, Self::Sha224, Self::Sha256, Self::Sha384, Self::Sha512];

    pub fn name(self) -> &'static str {
        match self {
            Self::Md5 => "md5",
            Self::Sha1 => "sha1",
            Self::Sha224 => "sha224",
            Self::Sha256 => "sha256",
            Self::Sha384 => "sha384",
            Self::Sha512 => "sha512",
        }
    }

    /// How many hexadecimal digits its digests have.
    pub fn hex_len(self) -> usize {
        self.hasher().0.output_size() * 2
    }

    /// The type whose digests have this many hexadecimal digits.
    pub fn from_hex_len(len: usize) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.hex_len() == len)
    }

    /// The HMAC of `message` under `key`.
    pub fn hmac(self, key: &[u8], message: &[u8]) -> Vec<u8> {
        fn sign<M: hmac::Mac + hmac::KeyInit>(key: &[u8], message: &[u8]) -> Vec<u8> {
            let mac = M::new_from_slice(key).expect("HMAC takes a key of any length");
            mac.chain_update(message).finalize().into_bytes().to_vec()
        }
        match self {
            Self::Md5 => sign::<hmac::Hmac<md5::Md5>>(key, message),
            Self::Sha1 => sign::<hmac::Hmac<sha1::Sha1>>(key, message),
            Self::Sha224 => sign::<hmac::Hmac<sha2::Sha224>>(key, message),
            Self::Sha256 => sign::<hmac::Hmac<sha2::Sha256>>(key, message),
            Self::Sha384 => sign::<hmac::Hmac<sha2::Sha384>>(key, message),
            Self::Sha512 => sign::<hmac::Hmac<sha2::Sha512>>(key, message),
        }
    }

    pub fn hasher(self) -> Hasher {
        Hasher(match self {
            Self::Md5 => Box::<md5::Md5>::default(),
            Self::Sha1 => Box::<sha1::Sha1>::default(),
            Self::Sha224 => Box::<sha2::Sha224>::default(),
            Self::Sha256 => Box::<sha2::Sha256>::default(),
            Self::Sha384 => Box::<sha2::Sha384>::default(),
            Self::Sha512 => Box::<sha2::Sha512>::default(),
        })
    }

    /// The digest of `bytes`, in lower-case hexadecimal.
    pub fn hex(self, bytes: &[u8]) -> String {
        let mut hasher = self.hasher();
        hasher.update(bytes);
        hasher.hex()
    }

    pub fn hex_of_stream(self, stream: impl Read) -> io::Result<String> {
        let mut hasher = self.hasher();
        io::copy(&mut BufReader::with_capacity(1 << 16, stream), &mut hasher)?;
        Ok(hasher.hex())
    }

    pub fn hex_of_file(self, path: &Path) -> io::Result<String> {
        self.hex_of_stream(File::open(path)?)
    }
}

impl FromStr for HashType {
    type Err = UnknownHashType;

    fn from_str(name: &str) -> Result<Self, UnknownHashType> {
        let found = Self::ALL.into_iter().find(|kind| kind.name().eq_ignore_ascii_case(name));
        found.ok_or_else(|| UnknownHashType(name.into()))
    }
}

impl FromValue for HashType {
    fn from_value(value: Value) -> Result<Self, ConvertError> {
        let found = value.as_str().and_then(|name| name.parse().ok());
        let expected = "one of md5, sha1, sha224, sha256, sha384 and sha512";
        found.ok_or_else(|| ConvertError::new(expected, &value))
    }
}

impl Display for HashType {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// A digest in the making.
pub struct Hasher(Box<dyn DynDigest + Send>);

impl Hasher {
    pub fn update(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    pub fn finish(mut self) -> Vec<u8> {
        self.0.finalize_reset().into()
    }

    pub fn hex(self) -> String {
        hex::encode(self.finish())
    }
}

impl Write for Hasher {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.update(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_name_gives_its_digest() {
        let starts = ["90015098", "a9993e36", "23097d22", "ba7816bf", "cb00753f", "ddaf35a1"];
        for (kind, start) in HashType::ALL.into_iter().zip(starts) {
            let digest = kind.hex_of_stream(&b"abc"[..]).unwrap();
            assert!(digest.starts_with(start), "{kind}: {digest}");
            assert_eq!(HashType::from_hex_len(digest.len()), Some(kind));
            assert_eq!(kind.name().parse(), Ok(kind));
        }
    }
}
