//! The execution functions. Wherever one takes a key or a certificate, that may be a path, PEM,
//! hex, base64 or bytes.

pub mod create;
pub mod pem;
pub mod read;

use std::path::Path;

use api::{Ctx, Result};
use host::file::{self, Content, Mode, Permissions};

/// A new file is for its owner alone; one that exists keeps its mode.
pub fn write_private(cx: &Ctx, path: &Path, bytes: Vec<u8>) -> Result<()> {
    if path.exists() {
        return file::write(cx, path, bytes);
    }
    let permissions = Permissions { mode: Some(Mode(0o600)), ..Permissions::default() };
    file::create(cx, &file::real_path(path), &Content::Bytes(bytes), &permissions).map(drop)
}
