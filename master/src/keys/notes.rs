//! Files in `cachedir` by which `salt-key` tells the daemon what to do about a key that it removes.

use std::fs;
use std::path::PathBuf;

use api::{Context, Result};
use config::Config;
use proto::MinionId;

/// Salt's name for the file that asks for a new publish key.
pub const ROTATION_REQUEST: &str = ".dfn";

/// Our daemon needs no asking, but Salt's may be the one that is running.
pub fn request_rotation(config: &Config) -> Result<()> {
    let path = config.common.cachedir.join(ROTATION_REQUEST);
    Ok(store::write_as_folder_owner(&path, config.common.id.as_bytes(), 0o400)?)
}

pub fn take_rotation_request(config: &Config) -> bool {
    fs::remove_file(config.common.cachedir.join(ROTATION_REQUEST)).is_ok()
}

/// When an accepted key goes, by whatever hand, the daemon rotates the publish key and erases the
/// minion's data. A note that was left beforehand spares one of the two.
#[derive(Debug, Clone, Copy)]
pub enum Spare {
    PublishKey,
    MinionData,
}

impl Spare {
    const PREFIX: &str = ".spare-";

    pub fn ask(self, config: &Config, id: &MinionId) -> Result<()> {
        Ok(store::write_as_folder_owner(&self.path(config, id), b"", 0o600)?)
    }

    /// Whether it was asked for. The note counts once.
    pub fn take(self, config: &Config, id: &MinionId) -> bool {
        fs::remove_file(self.path(config, id)).is_ok()
    }

    /// Notes that were left while the daemon was down must not count for a later key.
    pub fn discard_all(config: &Config) -> Result<()> {
        let folder = &config.common.cachedir;
        let discard = || {
            for entry in fs::read_dir(folder)? {
                let entry = entry?;
                if entry.file_name().to_string_lossy().starts_with(Self::PREFIX) {
                    fs::remove_file(entry.path())?;
                }
            }
            std::io::Result::Ok(())
        };
        discard().context(|| folder.display())
    }

    /// An id may be as long as a file name, so its digest stands for it.
    fn path(self, config: &Config, id: &MinionId) -> PathBuf {
        let digest = digest::HashType::Sha256.hex(id.as_bytes());
        config.common.cachedir.join(format!("{}{self:?}-{digest}", Self::PREFIX))
    }
}
