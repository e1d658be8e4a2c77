//! `gpg` and `sops`: pillar that is encrypted.

use std::io::ErrorKind;

use api::{Context, Module, Probe, Result, function};
use value::{Map, Value};

use super::{Merging, Subject};
use crate::places;

pub const GPG: Module = Module::new("gpg", &[FROM_GPG]);
pub const SOPS: Module = Module::new("sops", &[FROM_SOPS]);

/// Decrypts the PGP messages in all of the pillar so far.
#[function("gpg.ext_pillar")]
fn from_gpg(
    cx: &Probe,
    #[flatten] subject: Subject,
    #[name("args")]
    #[rest]
    _unused: Vec<Value>,
) -> Result<Value> {
    let mut pillar = Value::from(subject.pillar);
    decrypt::gpg::decrypt(cx, &mut pillar, &|_| None)?;
    // As an edit: merged over the old, its lists could be joined to their encrypted selves.
    Ok(Value::tuple([pillar, Value::Null]))
}

/// Merges the SOPS files at `path`, which may have `{minion}`, `{tenant}` and `{pillar[key]}` in
/// it. Only such a path may lead to no file.
#[function("sops.ext_pillar")]
fn from_sops(
    cx: &Probe,
    #[flatten] subject: Subject,
    path: String,
    #[flatten] merging: Merging,
) -> Result<Map> {
    let mut parts = Vec::new();
    for file in places::expand(cx, &path, &subject.pillar)? {
        let text = match std::fs::read_to_string(&file) {
            Err(error) if error.kind() == ErrorKind::NotFound && file != path => continue,
            read => read.context(|| &file)?,
        };
        let data = decrypt::sops::decrypt(cx, &text).context(|| &file)?;
        parts.push(data.context(|| format!("{file} is not a SOPS file"))?);
    }
    merging.combine(cx, parts)
}
