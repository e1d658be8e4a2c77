//! How keys and certificates are handed to a function, and how they are handed back.

use std::path::Path;

use api::{Error, Result};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use value::Value;

use crate::pem::{self, Block};

/// The file that `given` names, if it names one.
pub fn file(given: &Value) -> Option<&Path> {
    given.as_str().map(Path::new).filter(|path| path.is_file())
}

/// `given` is a path, or else the thing itself.
pub fn bytes(given: &Value) -> Result<Vec<u8>> {
    file(given).map_or_else(|| literal(given), host::file::read)
}

/// `given` is bytes, PEM, hex or base64.
pub fn literal(given: &Value) -> Result<Vec<u8>> {
    let decoded = match given {
        Value::Bytes(bytes) => Some(bytes.to_vec()),
        Value::Str(text) if pem::is_pem(text.as_bytes()) => Some(text.as_bytes().into()),
        Value::Str(text) => {
            let text: String = text.split_whitespace().collect();
            let base64 = || BASE64_STANDARD.decode(text.strip_prefix("b64:").unwrap_or(&text)).ok();
            // Every DER document starts a sequence, which tells it from a path that does not exist.
            hex::decode(&text)
                .ok()
                .or_else(base64)
                .filter(|it| it.starts_with(b"0") || pem::is_pem(it))
        }
        _ => None,
    };
    decoded.ok_or_else(|| {
        let path = given.as_str().filter(|text| text.starts_with('/') && !text.contains('\n'));
        Error::invocation(format!(
            "Could not load provided source. You need to pass an existing file, \
             (PEM|hex|base64)-encoded string or raw bytes.{}",
            path.map(|path| format!(" There is no file {path}.")).unwrap_or_default()
        ))
    })
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Encoding {
    Der,
    Pem,
    Pkcs7Der,
    Pkcs7Pem,
}

impl Encoding {
    pub const PLAIN: &[Self] = &[Self::Der, Self::Pem];
    pub const ALL: &[Self] = &[Self::Der, Self::Pem, Self::Pkcs7Der, Self::Pkcs7Pem];

    pub fn named(name: &str, valid: &[Self]) -> Result<Self> {
        if name == "pkcs12" {
            return Err(Error::invocation("Sylvite does not support 'encoding: pkcs12'"));
        }
        valid.iter().copied().find(|encoding| encoding.name() == name).ok_or_else(|| {
            let valid: Vec<_> = valid.iter().map(|encoding| encoding.name()).collect();
            Error::new(format!("Invalid value '{name}' for encoding. Valid: {}", valid.join(", ")))
        })
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Der => "der",
            Self::Pem => "pem",
            Self::Pkcs7Der => "pkcs7_der",
            Self::Pkcs7Pem => "pkcs7_pem",
        }
    }

    pub fn wrap(self, label: &str, der: Vec<u8>) -> Encoded {
        match self {
            Self::Pem | Self::Pkcs7Pem => Encoded::Text(Block::new(label, &der).text()),
            Self::Der | Self::Pkcs7Der => Encoded::Binary(der),
        }
    }
}

pub enum Encoded {
    Text(String),
    Binary(Vec<u8>),
}

impl Encoded {
    pub fn into_bytes(self) -> Vec<u8> {
        match self {
            Self::Text(text) => text.into(),
            Self::Binary(bytes) => bytes,
        }
    }

    /// Unless `raw`, binary data is given as base64.
    pub fn into_value(self, raw: bool) -> Value {
        match self {
            encoded if raw => Value::bytes(encoded.into_bytes()),
            Self::Text(text) => text.into(),
            Self::Binary(bytes) => BASE64_STANDARD.encode(bytes).into(),
        }
    }
}

/// The DER of the first PEM entry with one of these labels, or else the bytes as they are.
pub fn unwrap(bytes: &[u8], labels: &[&str]) -> Option<(Vec<u8>, Encoding)> {
    if !pem::is_pem(bytes) {
        return Some((bytes.into(), Encoding::Der));
    }
    let block =
        pem::blocks(bytes).into_iter().find(|block| labels.contains(&block.label.as_str()))?;
    Some((block.der().ok()?, Encoding::Pem))
}

/// Salt's words for data that is not what it should be.
pub fn unreadable(bytes: &[u8], what: &str) -> Error {
    let encoding = if pem::is_pem(bytes) { "PEM" } else { "DER" };
    Error::invocation(format!("Could not load {encoding}-encoded {what}."))
}
