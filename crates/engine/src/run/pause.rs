//! Holds or ends a run between two states, when `state.pause` or `state.soft_kill` has asked for it.
//!
//! Their file maps a state's ID, or [`ANY_STATE`], to a map that may hold `duration` and `kill`.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use api::{Probe, Result};
use parking_lot::Mutex;

use crate::stored;

pub const ANY_STATE: &str = "__all__";
/// How often a paused run looks whether it may go on.
const LOOK_EVERY: Duration = Duration::from_millis(100);
/// How long a run trusts that it has no requests. Many idle states fit into this time, but no
/// command that could make a request.
const TRUSTED_FOR: Duration = Duration::from_millis(1);

/// When the job last looked and found no requests.
#[derive(Default)]
struct NoneAt(Mutex<Option<Instant>>);

/// Makes this job look before its next state, since it may have made a request itself.
pub fn doubt(cx: &Probe) {
    cx.job().shared::<NoneAt>().0.lock().take();
}

pub fn folder(cx: &Probe) -> PathBuf {
    cx.config().common.cachedir.join("state_pause")
}

pub fn path(cx: &Probe, jid: &str) -> Result<PathBuf> {
    Ok(folder(cx).join(stored::file_name(jid, "job id")?))
}

/// Returns once the state `id` may start, or with `true` when the run has to end.
pub fn wait_or_kill(cx: &Probe, id: &str) -> bool {
    let (since, none_at) = (Instant::now(), cx.job().shared::<NoneAt>());
    if none_at.0.lock().is_some_and(|at| since - at < TRUSTED_FOR) {
        return false;
    }
    let Ok(path) = path(cx, &cx.job().jid) else { return false };
    loop {
        let requests = stored::read(&path).inspect_err(|error| tracing::error!("{error}"));
        let Ok(Some(requests)) = requests else {
            *none_at.0.lock() = Some(since);
            return false;
        };
        let Some(request) = requests.get(id).or(requests.get(ANY_STATE)) else { return false };
        let duration = request.get("duration").and_then(|it| it.to::<Duration>().ok());
        if request.get("kill").is_some() {
            return true;
        }
        if duration.is_some_and(|duration| since.elapsed() >= duration) {
            return false;
        }
        std::thread::sleep(LOOK_EVERY);
    }
}

/// Whether the run has to end rather than go on waiting to start the state `id`.
pub fn is_killed(cx: &Probe, id: &str) -> bool {
    let requests = path(cx, &cx.job().jid).ok().and_then(|path| stored::read(&path).ok()?);
    requests.is_some_and(|it| {
        it.get(id).or(it.get(ANY_STATE)).is_some_and(|it| it.get("kill").is_some())
    })
}

/// Forgets the requests of a job whose outermost run has ended.
pub fn clear(cx: &Probe) {
    let Some(path) = path(cx, &cx.job().jid).ok().filter(|_| cx.scope.state.is_none()) else {
        return;
    };
    if let Err(error) = stored::remove(&path) {
        tracing::warn!("{error}");
    }
}
