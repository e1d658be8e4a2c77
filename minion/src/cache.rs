//! The minion's own folders in `cachedir`.

use std::fs::{self, DirBuilder};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;

use config::Config;

/// Makes one that only its owner may enter. The folders above it keep the usual mode, since a
/// master that runs as another user may have its cache beside the minion's.
pub fn private_folder(config: &Config, name: &str) -> io::Result<PathBuf> {
    let folder = config.common.cachedir.join(name);
    if !folder.is_dir() {
        fs::create_dir_all(&config.common.cachedir)?;
        DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
    }
    Ok(folder)
}
