//! `hashutil.*`: digests, base64 and HMACs.

use std::path::PathBuf;

use api::{Context, Ctx, Module, Probe, Result, bail, function};
use digest::HashType;
use subtle::ConstantTimeEq;
use value::{ConvertError, FromValue, Value, base64};

#[rustfmt::skip]
pub const MODULE: Module = Module::new("hashutil", &[
    BASE64_B64DECODE, BASE64_B64DECODE.alias("hashutil.base64_decodestring"), BASE64_B64ENCODE,
    BASE64_DECODEFILE, BASE64_ENCODEFILE, BASE64_ENCODESTRING, DIGEST, DIGEST_FILE,
    GITHUB_SIGNATURE, HMAC_COMPUTE, HMAC_SIGNATURE, MD5_DIGEST, SHA256_DIGEST, SHA512_DIGEST,
]);

/// Bytes, or text as its bytes.
pub struct Data(pub Vec<u8>);

impl FromValue for Data {
    fn from_value(value: Value) -> Result<Self, ConvertError> {
        match value.as_bytes() {
            Some(bytes) => Ok(Self(bytes.into())),
            None => Ok(Self(String::from_value(value)?.into())),
        }
    }
}

fn hash_type(name: &str) -> Result<HashType> {
    name.parse().ok().context(|| format!("Hash func '{name}' is not supported."))
}

fn decode(text: &Data) -> Result<Vec<u8>> {
    base64::decode(&text.0).context(|| "The text is not base64")
}

/// Returns the digest of a text, in hexadecimal.
#[function("hashutil.digest")]
fn digest(_: &Probe, instr: Data, #[default("md5")] checksum: String) -> Result<String> {
    Ok(hash_type(&checksum)?.hex(&instr.0))
}

/// Returns the digest of a file, in hexadecimal.
#[function("hashutil.digest_file")]
fn digest_file(_: &Probe, infile: PathBuf, #[default("md5")] checksum: String) -> Result<String> {
    if !infile.is_file() {
        bail!("File path '{}' not found.", infile.display());
    }
    hash_type(&checksum)?.hex_of_file(&infile).context(host::file::cannot("read", &infile))
}

/// Returns the MD5 digest of a text.
#[function("hashutil.md5_digest")]
fn md5_digest(_: &Probe, instr: Data) -> Result<String> {
    Ok(HashType::Md5.hex(&instr.0))
}

/// Returns the SHA-256 digest of a text.
#[function("hashutil.sha256_digest")]
fn sha256_digest(_: &Probe, instr: Data) -> Result<String> {
    Ok(HashType::Sha256.hex(&instr.0))
}

/// Returns the SHA-512 digest of a text.
#[function("hashutil.sha512_digest")]
fn sha512_digest(_: &Probe, instr: Data) -> Result<String> {
    Ok(HashType::Sha512.hex(&instr.0))
}

/// Encodes a text as one line of base64.
#[function("hashutil.base64_b64encode")]
fn base64_b64encode(_: &Probe, instr: Data) -> Result<String> {
    Ok(base64::encode(&instr.0))
}

/// Decodes base64, into text if it is UTF-8 and else into bytes.
#[function("hashutil.base64_b64decode")]
fn base64_b64decode(_: &Probe, instr: Data) -> Result<Value> {
    Ok(Value::text_or_bytes(&decode(&instr)?))
}

/// Encodes a text as base64, in lines of 76 characters.
#[function("hashutil.base64_encodestring")]
fn base64_encodestring(_: &Probe, instr: Data) -> Result<String> {
    Ok(base64::encode_lines(&instr.0))
}

/// Encodes a file as base64, in lines of 76 characters.
#[function("hashutil.base64_encodefile")]
fn base64_encodefile(_: &Probe, fname: PathBuf) -> Result<String> {
    Ok(base64::encode_lines(&host::file::read(&fname)?))
}

/// Decodes base64 into a file.
#[function("hashutil.base64_decodefile")]
fn base64_decodefile(cx: &Ctx, instr: Data, outfile: PathBuf) -> Result<bool> {
    host::file::write(cx, &outfile, decode(&instr)?)?;
    Ok(true)
}

/// Returns the HMAC-SHA256 of a text, in hexadecimal.
#[function("hashutil.hmac_compute")]
fn hmac_compute(_: &Probe, string: Data, shared_secret: Data) -> Result<String> {
    Ok(hex::encode(HashType::Sha256.hmac(&shared_secret.0, &string.0)))
}

/// Checks a base64 HMAC-SHA256 of a text.
#[function("hashutil.hmac_signature")]
fn hmac_signature(
    _: &Probe,
    string: Data,
    shared_secret: Data,
    challenge_hmac: Data,
) -> Result<bool> {
    let valid = base64::encode(&HashType::Sha256.hmac(&shared_secret.0, &string.0));
    Ok(valid.as_bytes().ct_eq(&challenge_hmac.0).into())
}

/// Checks a signature in the form that GitHub's webhooks send, such as `sha1=…`.
#[function("hashutil.github_signature")]
fn github_signature(
    _: &Probe,
    string: Data,
    shared_secret: Data,
    challenge_hmac: String,
) -> Result<bool> {
    let (kind, challenge) =
        challenge_hmac.split_once('=').context(|| "The signature must look like sha1=DIGEST")?;
    let valid = hex::encode(hash_type(kind)?.hmac(&shared_secret.0, &string.0));
    Ok(valid.as_bytes().ct_eq(challenge.as_bytes()).into())
}
