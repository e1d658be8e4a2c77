//! Functions on the text of paths.

use std::path::Path;

use api::{Probe, Result, function};
use host::file;

/// Returns what follows the last slash of a path.
#[function("file.basename")]
pub(super) fn basename(_: &Probe, path: String) -> Result<String> {
    Ok(file::base_name(&path).into())
}

/// Returns what precedes the last slash of a path.
#[function("file.dirname")]
pub(super) fn dirname(_: &Probe, path: String) -> Result<String> {
    let head = &path[..path.len() - file::base_name(&path).len()];
    Ok(Some(head.trim_end_matches('/')).filter(|it| !it.is_empty()).unwrap_or(head).into())
}

/// Joins the parts of a path. An absolute part starts it afresh.
#[function("file.join")]
pub(super) fn join(_: &Probe, #[rest] args: Vec<String>) -> Result<std::path::PathBuf> {
    Ok(args.iter().collect())
}

/// Returns a path without `.`, `..` and repeated slashes.
#[function("file.normpath")]
pub(super) fn normpath(_: &Probe, path: String) -> Result<std::path::PathBuf> {
    Ok(file::normalize(Path::new(&path)))
}

/// Returns `..`, the name of a parent folder.
#[function("file.pardir")]
pub(super) fn pardir(_: &Probe) -> Result<&'static str> {
    Ok("..")
}
