//! Functions that tidy and write PEM text.

use std::path::PathBuf;

use api::{Context, Ctx, Module, Probe, Result, function};
use pattern::Regex;
use value::{Map, Value};

use crate::{input, pem};

#[rustfmt::skip]
pub const MODULE: Module = Module::new("x509", &[
    GET_PEM_ENTRIES, GET_PEM_ENTRY, WRITE_PEM,
]);

/// The first entry, or the first whose label matches, laid out properly.
pub fn entry(given: &Value, pem_type: Option<&str>) -> Result<String> {
    let label = Regex::new(pem_type.unwrap_or(".*"))?;
    let fits = |block: &&pem::Block| label.fullmatch(&block.label).is_ok_and(|it| it.is_some());
    // The text is not quoted in the error, since it may be a private key.
    pem::blocks(&input::bytes(given)?).iter().find(fits).map(pem::Block::text).context(|| {
        match pem_type {
            Some(label) => format!("PEM does not contain a single entry of type {label}"),
            None => "PEM text not valid".into(),
        }
    })
}

/// Returns the first PEM entry in a text or a file, or the first of `pem_type`, with its line ends
/// set right.
#[function("x509.get_pem_entry")]
fn get_pem_entry(_: &Probe, text: Value, pem_type: Option<String>) -> Result<Value> {
    Ok(Value::bytes(entry(&text, pem_type.as_deref())?.into_bytes()))
}

/// Returns the first PEM entry of each file that a glob matches and that has one.
#[function("x509.get_pem_entries")]
fn get_pem_entries(_: &Probe, glob_path: String) -> Result<Map> {
    let files = pattern::glob::expand(&glob_path).into_iter().map(Value::from);
    Ok(files
        .filter_map(|path| {
            Some((path.clone(), Value::bytes(entry(&path, None).ok()?.into_bytes())))
        })
        .collect())
}

/// Writes a PEM entry to a file. Without `overwrite`, a `CERTIFICATE` leaves the file's private key
/// and Diffie-Hellman parameters in it.
#[function("x509.write_pem")]
fn write_pem(
    cx: &Ctx,
    text: Value,
    path: PathBuf,
    #[default(true)] overwrite: bool,
    pem_type: Option<String>,
) -> Result<String> {
    let mut text = entry(&text, pem_type.as_deref())?;
    if !overwrite && pem_type.as_deref() == Some("CERTIFICATE") && path.is_file() {
        let kept = |label| entry(&Value::from(&path), Some(label)).unwrap_or_default();
        text = format!("{}{text}{}", kept(".*PRIVATE KEY"), kept("DH PARAMETERS"));
    }
    super::write_private(cx, &path, text.into())?;
    Ok(format!("PEM written to {}", path.display()))
}
