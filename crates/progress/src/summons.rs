//! Asks a job that is running on this host to begin reporting.
//!
//! A summons is an empty file, which the job looks for a few times a second and takes away. Unlike a
//! socket or a signal, it also reaches a job that is queued, or whose daemon has been restarted.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use api::{Context, Result, bail};
use config::Config;

/// The age at which a summons is thrown away, unless its job is running.
const STALE: Duration = Duration::from_secs(60);

#[derive(Debug, Clone, Copy)]
pub enum Wanted {
    /// For `remote` requisites.
    Outcomes,
    Progress,
}

fn folder(config: &Config) -> PathBuf {
    config.common.cachedir.join("state_summons")
}

fn path(config: &Config, jid: &str, wanted: Wanted) -> Result<PathBuf> {
    if jid.is_empty() || jid.contains(['/', '\0']) {
        bail!("'{}' is not a job id", jid.escape_debug());
    }
    let suffix = if matches!(wanted, Wanted::Outcomes) { "outcomes" } else { "progress" };
    Ok(folder(config).join(format!("{jid}.{suffix}")))
}

pub fn serve(config: &Config, jid: &str, wanted: Wanted) -> Result<()> {
    let path = path(config, jid, wanted)?;
    let written = fs::create_dir_all(folder(config)).and_then(|()| fs::write(&path, ""));
    written.context(|| format!("Cannot write {}", path.display()))
}

/// Takes the summons away, and tells whether there was one.
pub fn take(config: &Config, jid: &str, wanted: Wanted) -> bool {
    path(config, jid, wanted).is_ok_and(|path| fs::remove_file(path).is_ok())
}

/// Removes those that came too late for their jobs.
pub fn prune(config: &Config, is_running: impl Fn(&str) -> bool) {
    for path in fs::read_dir(folder(config)).into_iter().flatten().flatten().map(|it| it.path()) {
        let written = path.metadata().and_then(|status| status.modified());
        let is_old = written.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > STALE));
        if is_old && !is_running(&path.file_stem().unwrap_or_default().to_string_lossy()) {
            // Another caller may have been first.
            let _ = fs::remove_file(path);
        }
    }
}
