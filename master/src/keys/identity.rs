//! The master's key pair, and the signature that vouches for it.

use std::fs;

use api::{Context, Result};
use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use config::Config;
use digest::HashType;
use proto::crypto::{PrivateKey, PublicKey, SealKey, SigAlgo};
use proto::keyfile;

const SEAL_KEY_BYTES: usize = 56;

pub struct Identity {
    pub key: PrivateKey,
    /// For `master_sign_pubkey`: under SHA-1 and under SHA-224, since the minion chooses.
    signatures: Option<[String; 2]>,
}

impl Identity {
    /// Makes the keys on the first start.
    pub fn load(config: &Config) -> Result<Self> {
        let common = &config.common;
        let key = keyfile::load_or_create(&common.pki_dir, pair_name(config), common.keysize)?;
        let signatures = config.keys.master_sign_pubkey.then(|| signatures(config, key.public()));
        Ok(Self { signatures: signatures.transpose()?, key })
    }

    /// A key that masters with the same pair arrive at, and nobody else.
    pub fn shared_key(&self) -> Result<SealKey> {
        let mut bytes = HashType::Sha512.hmac(self.key.to_pem()?.as_bytes(), b"between masters");
        bytes.truncate(SEAL_KEY_BYTES);
        Ok(SealKey::from_text(BASE64.encode(bytes))?)
    }

    pub fn signature(&self, algorithm: SigAlgo) -> Option<&str> {
        let [sha1, sha224] = self.signatures.as_ref()?;
        Some(if algorithm == SigAlgo::Sha1 { sha1 } else { sha224 })
    }
}

/// Salt 3008 names the pair for the host, and looks at `master.pem` only if there is none.
fn pair_name(config: &Config) -> &str {
    let common = &config.common;
    let host = common.id.strip_suffix("_master").unwrap_or(&common.id);
    if common.pki_dir.join(format!("{host}.pem")).is_file() { host } else { "master" }
}

/// The key exactly as the daemon shows it, which the `.pub` file need not be.
pub fn existing_public_key(config: &Config) -> Result<PublicKey> {
    let path = config.common.pki_dir.join(format!("{}.pem", pair_name(config)));
    let missing = || format!("{} does not exist: start the master once", path.display());
    Ok(keyfile::read_private(&path)?.context(missing)?.public().clone())
}

fn signatures(config: &Config, key: &PublicKey) -> Result<[String; 2]> {
    let (common, settings) = (&config.common, &config.keys);
    if settings.master_use_pubkey_signature {
        let stored = stored_signature(config)?;
        return Ok([stored.clone(), stored]);
    }
    let name = &settings.master_sign_key_name;
    let signer = keyfile::load_or_create(&common.pki_dir, name, common.keysize)?;
    Ok([key_signature(&signer, key, SigAlgo::Sha1)?, key_signature(&signer, key, SigAlgo::Sha224)?])
}

fn stored_signature(config: &Config) -> Result<String> {
    let read = |name: &str| fs::read_to_string(config.common.pki_dir.join(name));
    let name = signature_name(config);
    // The second name is Salt 3006's default.
    let text = read(&name).or_else(|error| read("master_pubkey_signature").map_err(|_| error));
    let advice = || {
        let path = config.common.pki_dir.join(&name);
        format!("Cannot read {}, which 'salt-key --gen-signature' makes", path.display())
    };
    Ok(text.context(advice)?.trim().into())
}

pub fn signature_name(config: &Config) -> String {
    let named = config.keys.master_pubkey_signature.clone();
    named.unwrap_or_else(|| format!("{}_pubkey_signature", config.common.id))
}

/// `signer`'s word for `key`, as it is sent and stored.
pub fn key_signature(signer: &PrivateKey, key: &PublicKey, algorithm: SigAlgo) -> Result<String> {
    Ok(BASE64.encode(signer.sign(algorithm, key.pem().as_bytes())?))
}
