//! What the master does now and then for git and Vault, each on a thread of its own, so that one
//! server that hangs holds up no other.

use std::sync::Arc;
use std::time::Duration;

use api::{Job, Result};
use config::Config;
use git::{Cache, Remote};

use crate::wiring;

const SHORTEST_PAUSE: Duration = Duration::from_secs(1);
const RETRY_PAUSE: Duration = Duration::from_secs(10);

pub fn start(config: &Arc<Config>, mut remotes: Vec<Remote>) -> Result<()> {
    remotes.sort_by_key(|remote| std::cmp::Reverse(remote.interval));
    while let Some(remote) = remotes.pop() {
        remotes.retain(|other| !other.shares_mirror_with(&remote));
        let cache = Cache::of(config);
        repeat(move || cache.update(&remote).map(|()| Some(remote.interval)))?;
    }
    if !config.secrets.vault.is_empty() {
        let config = config.clone();
        let context = move || wiring::master_context(config.clone(), Job::default());
        repeat(move || secrets::keep_alive(&*context()?))?;
    }
    Ok(())
}

/// The chore says how long to wait before it is done again, or `None` for never.
fn repeat(chore: impl Fn() -> Result<Option<Duration>> + Send + 'static) -> Result<()> {
    let next =
        move || chore().inspect_err(|error| tracing::warn!("{error}")).unwrap_or(Some(RETRY_PAUSE));
    let work = move || {
        while let Some(pause) = next() {
            std::thread::sleep(pause.max(SHORTEST_PAUSE));
        }
    };
    Ok(std::thread::Builder::new().name("chore".into()).spawn(work).map(drop)?)
}
