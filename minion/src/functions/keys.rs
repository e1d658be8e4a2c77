//! The minion's keys: their fingerprints, and starting afresh.

use std::fs;

use api::{Context, Ctx, Module, Probe, Result, function};
use digest::HashType;
use proto::keyfile;

use super::master;

pub const KEY: Module = Module::new("key", &[FINGER, FINGER_MASTER]);
pub const SALTUTIL: Module = Module::new("saltutil", &[REGEN_KEYS, REVOKE_AUTH]);

/// Gives the fingerprint of this minion's public key, to compare with `salt-key -f`.
#[function("key.finger")]
fn finger(cx: &Probe, hash_type: Option<HashType>) -> Result<String> {
    fingerprint(cx, "minion.pub", hash_type)
}

/// Gives the fingerprint of the master's key as this minion has stored it, for `master_finger`.
#[function("key.finger_master")]
fn finger_master(cx: &Probe, hash_type: Option<HashType>) -> Result<String> {
    fingerprint(cx, "minion_master.pub", hash_type)
}

fn fingerprint(cx: &Probe, name: &str, hash_type: Option<HashType>) -> Result<String> {
    let common = &cx.config().common;
    let file = common.pki_dir.join(name);
    if !file.is_file() {
        return Ok(String::new());
    }
    let pem = fs::read_to_string(&file).context(|| format!("Cannot read {}", file.display()))?;
    Ok(keyfile::fingerprint(&pem, hash_type.map_or_else(|| common.hash_type.parse(), Ok)?))
}

/// Replaces this minion's key pair and forgets the master's key. The daemon takes up the new pair
/// when it restarts, and the master must then accept it.
#[function("saltutil.regen_keys")]
fn regen_keys(cx: &Ctx) -> Result<()> {
    let common = &cx.config().common;
    for name in ["minion.pem", "minion.pub", "minion_master.pub"] {
        let file = common.pki_dir.join(name);
        if file.exists() {
            fs::remove_file(&file).context(|| format!("Cannot remove {}", file.display()))?;
        }
    }
    Ok(keyfile::load_or_create(&common.pki_dir, "minion", common.keysize).map(drop)?)
}

/// Asks the master to delete this minion's key, and tells whether it did.
#[function("saltutil.revoke_auth")]
fn revoke_auth(cx: &Ctx, preserve_minion_cache: bool) -> Result<bool> {
    master(cx)?.revoke_key(preserve_minion_cache)
}
