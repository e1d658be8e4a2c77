//! Paths as text.

use std::path::Path;

/// Without empty parts, `.`, or a `..` that can be resolved.
pub fn normalize(path: &str) -> String {
    host::file::normalize(Path::new(path)).to_string_lossy().into_owned()
}
