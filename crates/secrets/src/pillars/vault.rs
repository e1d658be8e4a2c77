//! `vault`: secrets from a key-value store, as pillar.

use api::{Context, Module, Probe, Result, bail, function};
use decrypt::tenants::Tenancy;
use value::Map;

use super::{Merging, Subject};
use crate::{places, vault};

pub const MODULE: Module = Module::new("vault", &[FROM_VAULT]);

/// Merges the secrets at `path`, which may have `{minion}`, `{tenant}` and `{pillar[key]}` in it.
/// Only such a path may lead to no secret, unless `ignore_missing` says otherwise. One that is
/// another tenant's is left out. `conf` is the old way to write it: `path=…`.
#[function("vault.ext_pillar")]
fn from_vault(
    cx: &Probe,
    #[flatten] subject: Subject,
    path: Option<String>,
    #[flatten] merging: Merging,
    conf: Option<String>,
    ignore_missing: Option<bool>,
) -> Result<Map> {
    let written = conf.or(path).context(|| "Need a Vault path to include in the pillar")?;
    let named = written.split_whitespace().find_map(|word| word.strip_prefix("path="));
    let pattern = named.unwrap_or(&written);
    let (tenancy, mut parts) = (Tenancy::of(cx.config())?, Vec::new());
    for path in places::expand(cx, pattern, &subject.pillar)? {
        if !tenancy.may_read(vault::plain_path(&path)?) {
            tracing::debug!("{path} is not among the vault_paths of {}", subject.minion_id);
            continue;
        }
        match vault::read(cx, &path)? {
            Some(secret) => parts.push(secret),
            None if ignore_missing.unwrap_or(path != pattern) => {}
            None => bail!("Vault has no secret at {path}"),
        }
    }
    merging.combine(cx, parts)
}
