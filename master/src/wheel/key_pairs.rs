//! Makes key pairs, and the signature of the master's key.

use std::path::PathBuf;

use api::{Context, Ctx, Module, Probe, Result, bail, function};
use proto::MinionId;
use proto::crypto::PrivateKey;
use proto::keyfile;
use value::{Map, Value, map};

use crate::keys::{KeyAdmin, key_signature, signature_name};

pub const MODULE: Module = Module::new("key", &[GEN_PAIR, GEN_ACCEPT, GEN_KEYS, GEN_SIGNATURE]);

fn bits(cx: &Probe, keysize: Option<usize>) -> Result<usize> {
    match keysize.unwrap_or(cx.config().common.keysize) {
        ..2048 => bail!("The minimum value for keysize is 2048"),
        32_769.. => bail!("The maximum value for keysize is 32768"),
        bits => Ok(bits),
    }
}

/// Returns a new key pair as `priv` and `pub`, and keeps nothing.
#[function("key.gen")]
fn gen_pair(cx: &Probe, #[name("id_")] _id: Option<String>, keysize: Option<usize>) -> Result<Map> {
    let key = PrivateKey::generate(bits(cx, keysize)?)?;
    Ok(map! { "priv" => key.to_pem()?, "pub" => format!("{}\n", key.public().pem()) })
}

/// Like `key.gen`, and accepts the public key. If the id has a key, it takes `force` to replace
/// it; without that the result is empty.
#[function("key.gen_accept")]
fn gen_accept(cx: &Ctx, id_: MinionId, keysize: Option<usize>, force: bool) -> Result<Map> {
    let pair = gen_pair(cx, None, keysize)?;
    let public = pair.get_str("pub").unwrap_or_default();
    Ok(if KeyAdmin::new(cx.config()).install(&id_, public, force)? { pair } else { Map::new() })
}

/// Writes `<keyname>.pem` and `.pub` in `keydir` unless they are there, and returns the fingerprint.
#[function("key.gen_keys", unsupported("user"))]
fn gen_keys(
    cx: &Ctx,
    keydir: Option<PathBuf>,
    keyname: Option<MinionId>,
    keysize: Option<usize>,
) -> Result<String> {
    let common = &cx.config().common;
    let (folder, name) = (keydir.as_ref().unwrap_or(&common.pki_dir), keyname.as_deref());
    let key = keyfile::load_or_create(folder, name.unwrap_or("minion"), bits(cx, keysize)?)?;
    Ok(keyfile::fingerprint(key.public().pem(), common.hash_type.parse()?))
}

/// Signs the master's public key, for `master_use_pubkey_signature`. `auto_create` makes the
/// signing key if there is none.
#[function("key.gen_signature")]
fn gen_signature(
    cx: &Ctx,
    r#priv: Option<PathBuf>,
    r#pub: Option<PathBuf>,
    signature_path: Option<PathBuf>,
    auto_create: bool,
    keysize: Option<usize>,
) -> Result<bool> {
    let config = cx.config();
    let (pki_dir, signer_name) = (&config.common.pki_dir, &config.keys.master_sign_key_name);
    let given = |path: Option<PathBuf>| path.filter(|path| !path.as_os_str().is_empty());
    let public = given(r#pub).unwrap_or_else(|| pki_dir.join("master.pub"));
    let missing = || format!("Public-key {} does not exist", public.display());
    let key = keyfile::read_public(&public)?.context(missing)?;
    let signer = match given(r#priv) {
        Some(path) => keyfile::read_private(&path)?
            .context(|| format!("Private-key {} does not exist", path.display()))?,
        None if auto_create => keyfile::load_or_create(pki_dir, signer_name, bits(cx, keysize)?)?,
        None => keyfile::read_private(&pki_dir.join(format!("{signer_name}.pem")))?
            .context(|| "No usable private-key found")?,
    };
    let path =
        given(signature_path).unwrap_or_else(|| pki_dir.clone()).join(signature_name(config));
    if path.exists() {
        bail!("{} already exists; remove it to sign again", path.display());
    }
    let algorithm = Value::from(&config.keys.publish_signing_algorithm).to()?;
    let signature = format!("{}\n", key_signature(&signer, &key, algorithm)?);
    store::write_as_folder_owner(&path, signature.as_bytes(), 0o644)?;
    Ok(true)
}
