//! Password verifiers. They are made here, so that no password reaches the server's log.

use api::Result;
use base64::prelude::{BASE64_STANDARD as BASE64, Engine};
use digest::HashType;
use hmac::{Hmac, KeyInit, Mac};
use sha2::{Digest, Sha256};
use value::{ConvertError, FromValue, Value};

const SCRAM: &str = "SCRAM-SHA-256$";
const ITERATIONS: u32 = 4096;

/// The `encrypted` argument.
#[derive(Clone, Copy, Default)]
pub enum Method {
    #[default]
    Md5,
    Scram,
}

impl FromValue for Method {
    fn from_value(value: Value) -> Result<Self, ConvertError> {
        match &value {
            Value::Null | Value::Bool(true) => Ok(Self::Md5),
            Value::Str(name) if &**name == "md5" => Ok(Self::Md5),
            Value::Str(name) if &**name == "scram-sha-256" => Ok(Self::Scram),
            _ => Err(ConvertError::new(
                "md5 or scram-sha-256, as PostgreSQL stores no plain passwords",
                &value,
            )),
        }
    }
}

impl Method {
    /// What the server stores. A password that is a verifier already is kept as it is.
    pub fn verifier(self, role: &str, password: &str) -> Result<String> {
        let is_md5 =
            |hex: &str| hex.len() == 32 && hex.bytes().all(|byte| byte.is_ascii_hexdigit());
        if password.starts_with(SCRAM) || password.strip_prefix("md5").is_some_and(is_md5) {
            return Ok(password.into());
        }
        match self {
            Self::Md5 => {
                Ok(format!("md5{}", HashType::Md5.hex(format!("{password}{role}").as_bytes())))
            }
            Self::Scram => {
                let mut salt = [0; 16];
                getrandom::fill(&mut salt)?;
                scram(password, &salt, ITERATIONS)
            }
        }
    }

    /// Whether `stored` is this method's verifier of the password.
    pub fn matches(self, role: &str, password: &str, stored: &str) -> Result<bool> {
        Ok(match (self, scram_parameters(stored)) {
            _ if password == stored => true,
            (Self::Scram, Some((iterations, salt))) => {
                scram(password, &salt, iterations)? == stored
            }
            _ => self.verifier(role, password)? == stored,
        })
    }
}

fn scram_parameters(verifier: &str) -> Option<(u32, Vec<u8>)> {
    let (iterations, salt) = verifier.strip_prefix(SCRAM)?.split('$').next()?.split_once(':')?;
    Some((iterations.parse().ok()?, BASE64.decode(salt).ok()?))
}

/// RFC 5802, in the form of `pg_authid`.
fn scram(password: &str, salt: &[u8], iterations: u32) -> Result<String> {
    // As PostgreSQL does, a password that cannot be normalised is used as it is.
    let password = stringprep::saslprep(password).unwrap_or(password.into());
    let salted = pbkdf2::pbkdf2_hmac_array::<Sha256, 32>(password.as_bytes(), salt, iterations);
    let key = |label: &[u8]| -> Result<_> {
        Ok(Hmac::<Sha256>::new_from_slice(&salted)?.chain_update(label).finalize().into_bytes())
    };
    let stored = BASE64.encode(Sha256::digest(key(b"Client Key")?));
    let server = BASE64.encode(key(b"Server Key")?);
    Ok(format!("{SCRAM}{iterations}:{}${stored}:{server}", BASE64.encode(salt)))
}
