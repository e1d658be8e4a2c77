//! Files that a minion pushes. They land in a folder of its own, and nowhere else.

use std::fs::{DirBuilder, OpenOptions};
use std::os::unix::fs::{DirBuilderExt, FileExt, OpenOptionsExt};

use api::{Context, Result, bail};
use config::Config;
use fileserver::RelativePath;
use proto::MinionId;

/// Writes one chunk, and returns whether it was taken. The log tells why not.
pub fn receive(config: &Config, id: &MinionId, path: &[String], offset: u64, data: &[u8]) -> bool {
    let path = path.join("/");
    let report = |error: &_| tracing::warn!("Refused the file {path:.200?} from {id}: {error}");
    write(config, id, &path, offset, data).inspect_err(report).is_ok()
}

fn write(config: &Config, id: &MinionId, path: &str, offset: u64, data: &[u8]) -> Result<()> {
    let settings = &config.master;
    if !settings.file_recv {
        bail!("file_recv is off");
    }
    let most = settings.file_recv_max_size;
    if offset.saturating_add(data.len() as u64) > most.saturating_mul(1 << 20) {
        bail!("it is larger than file_recv_max_size ({most} MB)");
    }
    let relative = RelativePath::new(path).context(|| "its path leaves the minion's folder")?;
    let path = relative.under(&config.common.cachedir.join("minions").join(id).join("files"));
    // Minions push keys and the like, and other local users may be able to enter `cachedir`.
    path.parent().map_or(Ok(()), |it| DirBuilder::new().recursive(true).mode(0o750).create(it))?;
    let mut options = OpenOptions::new();
    let file = options.write(true).create(true).truncate(offset == 0).mode(0o640).open(&path)?;
    if offset > file.metadata()?.len() {
        bail!("the chunks before byte {offset} are missing");
    }
    Ok(file.write_all_at(data, offset)?)
}
