//! Decrypts YAML and JSON files that `sops` has encrypted to age keys.

use aes_gcm::aead::{Aead, KeyInit, Payload, consts::U32};
use aes_gcm::{AesGcm, aes::Aes256};
use api::{Context, Probe, Result, bail};
use digest::{HashType, Hasher};
use value::{Map, Value, base64, json, yaml};

use crate::age::{self, Identity};
use crate::tenants::Tenancy;

const SEALED: &str = "ENC[AES256_GCM,";

/// SOPS's nonces have 32 bytes.
type Cipher = AesGcm<Aes256, U32>;

/// The data of a SOPS file, or `None` for any other text. It is known by its metadata, since
/// `sops` encrypts a first line such as `#!yaml` along with the other comments.
pub fn decrypt(cx: &Probe, text: &str) -> Result<Option<Map>> {
    if !(text.contains(SEALED) && text.contains("lastmodified")) {
        return Ok(None);
    }
    let loaded = json::load(text).or_else(|_| yaml::load(text));
    let mut data: Map = loaded.context(|| "The SOPS file cannot be read")?.to()?;
    let Some(metadata) = data.remove("sops") else { return Ok(None) };
    let (data, secrets) =
        open(&data, &metadata, &identities(cx)?).context(|| "The SOPS file cannot be decrypted")?;
    cx.note_secret("sops", &secrets.into());
    Ok(Some(data))
}

/// Those of the minion's tenants, and those that are for all.
fn identities(cx: &Probe) -> Result<Vec<Identity>> {
    let (config, mut identities) = (cx.config(), Vec::new());
    let own = Tenancy::of(config)?.own.into_iter().filter_map(|tenant| tenant.age_key_file);
    let usual = || Some(config.dir().join("agekeys")).filter(|path| path.exists());
    let common = config.secrets.sops_age_key_file.clone().or_else(usual);
    for file in own.chain(common).chain(std::env::var_os("SOPS_AGE_KEY_FILE").map(Into::into)) {
        let read = || Identity::read_all(&std::fs::read_to_string(&file)?);
        identities.extend(read().context(|| format!("The age keys in {}", file.display()))?);
    }
    let given = std::env::var("SOPS_AGE_KEY").unwrap_or_default();
    identities.extend(Identity::read_all(&given).context(|| "SOPS_AGE_KEY")?);
    Ok(identities)
}

/// The data, and those of its values that were encrypted.
fn open(data: &Map, metadata: &Value, identities: &[Identity]) -> Result<(Map, Vec<Value>)> {
    let key = data_key(metadata, identities)?;
    let cipher = Cipher::new_from_slice(&key).ok().context(|| "its data key is damaged")?;
    let signs_plain = !metadata.get("mac_only_encrypted").is_some_and(Value::is_truthy);
    let mut digest = HashType::Sha512.hasher();
    if !signs_plain {
        let mut mark = HashType::Sha256.hasher();
        mark.update(b"sops");
        digest.update(&mark.finish());
    }
    let mut walk = Walk { cipher, digest, signs_plain, secrets: Vec::new() };
    let data = walk.map(data, "")?;
    let text = |name| metadata.get(name).map(Value::to_string).unwrap_or_default();
    let signed = unseal(&walk.cipher, &text("mac"), &text("lastmodified")).map(|it| it.0);
    if signed != Some(walk.digest.hex().to_uppercase().into_bytes()) {
        bail!("its MAC does not match, so it was changed without sops");
    }
    Ok((data, walk.secrets))
}

fn data_key(metadata: &Value, identities: &[Identity]) -> Result<Vec<u8>> {
    if metadata.get("key_groups").is_some_and(Value::is_truthy) {
        bail!("Sylvite does not support SOPS's key_groups");
    }
    let entries = metadata.get("age").and_then(Value::as_list).unwrap_or_default();
    for sealed in entries.iter().filter_map(|entry| entry.get("enc")?.as_str()) {
        if let Some(key) = age::decrypt(sealed, identities)? {
            return Ok(key);
        }
    }
    let recipients = Vec::from_iter(entries.iter().filter_map(|it| it.get("recipient")?.as_str()));
    if recipients.is_empty() {
        bail!("it is not encrypted to an age key, and Sylvite supports no other kind");
    }
    bail!("it is encrypted to {}, and this minion may use no such key", recipients.join(", "))
}

struct Walk {
    cipher: Cipher,
    /// Of all values in order, which shows that none was added, removed or moved.
    digest: Hasher,
    signs_plain: bool,
    secrets: Vec<Value>,
}

impl Walk {
    /// `path` is the keys so far, each followed by a colon. A value is sealed to its own.
    fn map(&mut self, map: &Map, path: &str) -> Result<Map> {
        let open = |(key, value): (&Value, &Value)| {
            Ok((key.clone(), self.value(value, &format!("{path}{key}:"))?.unwrap_or_default()))
        };
        map.iter().map(open).collect()
    }

    /// `None` for a comment, which in a list is kept as an item.
    fn value(&mut self, value: &Value, path: &str) -> Result<Option<Value>> {
        Ok(Some(match value {
            Value::Null => Value::Null,
            Value::Map(map) => self.map(map, path)?.into(),
            Value::List(items) => {
                let opened = items.iter().filter_map(|item| self.value(item, path).transpose());
                opened.collect::<Result<_>>()?
            }
            Value::Str(text) if text.starts_with(SEALED) => return self.secret(text, path),
            plain => {
                if self.signs_plain {
                    self.digest.update(&signed_form(plain));
                }
                plain.clone()
            }
        }))
    }

    fn secret(&mut self, sealed: &str, path: &str) -> Result<Option<Value>> {
        let damaged = || format!("the value of '{}' is damaged", path.trim_end_matches(':'));
        let (plain, kind) = unseal(&self.cipher, sealed, path).context(damaged)?;
        let text = String::from_utf8_lossy(&plain);
        let value = match kind {
            "comment" => return Ok(None),
            "int" => Value::Int(text.parse().ok().context(damaged)?),
            "float" => Value::Float(text.parse().ok().context(damaged)?),
            "bool" => Value::Bool(text.eq_ignore_ascii_case("true")),
            _ => Value::text_or_bytes(&plain),
        };
        self.digest.update(&signed_form(&value));
        self.secrets.push(value.clone());
        Ok(Some(value))
    }
}

fn signed_form(value: &Value) -> Vec<u8> {
    match value {
        // Rust prints a float as Go does here: in full, and a whole one without a point.
        Value::Float(number) => number.to_string().into(),
        _ => value.as_bytes().map_or_else(|| value.to_string().into(), Vec::from),
    }
}

/// Opens `ENC[AES256_GCM,data:…,iv:…,tag:…,type:…]`, and gives its type too.
fn unseal<'a>(cipher: &Cipher, sealed: &'a str, bound_to: &str) -> Option<(Vec<u8>, &'a str)> {
    let fields = sealed.strip_prefix(SEALED)?.strip_suffix(']')?;
    let field = |name| fields.split(',').find_map(|field| field.strip_prefix(name));
    let bytes = |name| base64::decode(field(name)?.as_bytes());
    let nonce = <[u8; 32]>::try_from(bytes("iv:")?).ok()?;
    let message = [bytes("data:")?, bytes("tag:")?].concat();
    let plain = cipher.decrypt(&nonce.into(), Payload { msg: &message, aad: bound_to.as_bytes() });
    Some((plain.ok()?, field("type:")?))
}
