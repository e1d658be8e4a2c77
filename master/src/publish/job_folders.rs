//! Salt's own `salt` and `LocalClient` wait for a job's returns only if they find the job in Salt's
//! cache on disk. With `job_folders`, each job gets an entry there that holds nothing but its id.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use api::{Context, Result};
use config::Config;
use digest::HashType;
use proto::Jid;
use value::map;

fn top(config: &Config) -> PathBuf {
    config.common.cachedir.join("jobs")
}

pub fn add(config: &Config, jid: &Jid) -> Result<()> {
    let digest = config.common.hash_type.parse::<HashType>()?.hex(jid.as_bytes());
    let folder = top(config).join(&digest[..2]).join(&digest[2..]);
    let write = || {
        fs::create_dir_all(&folder)?;
        fs::write(folder.join("jid"), jid.as_bytes())?;
        fs::write(folder.join(".load.p"), proto::message::pack(&map! { "jid" => jid }.into()))
    };
    write().context(|| format!("Cannot write {}", folder.display()))
}

/// Removes the entries that are older than `age`, as Salt's master would.
pub fn prune(config: &Config, age: Duration) -> Result<()> {
    let entries = |folder| fs::read_dir(folder).into_iter().flatten().flatten().map(|it| it.path());
    for folder in entries(top(config)).flat_map(entries) {
        let written = folder.join("jid").metadata().and_then(|status| status.modified());
        if written.is_ok_and(|time| time.elapsed().is_ok_and(|elapsed| elapsed > age)) {
            fs::remove_dir_all(&folder)
                .context(|| format!("Cannot remove {}", folder.display()))?;
        }
    }
    Ok(())
}
