//! Puts a watched run's status on the master's event bus: never for each state, only now and then.

use std::time::{Duration, Instant};

use value::map;

use super::Source;

/// A run that is over by then sends nothing.
const FIRST: Duration = Duration::from_millis(250);
const SHORTEST_GAP: Duration = Duration::from_millis(400);
/// The gap is at least this many times what a report took, so a busy master hears less.
const BACKOFF: u32 = 10;
/// Without any change, for a watcher who has missed the last. `jobs.follow` also knows by this that
/// an orchestration is alive.
const MINION_REPEAT: Duration = Duration::from_secs(5);
const ORCHESTRATION_REPEAT: Duration = Duration::from_secs(1);

pub struct Herald {
    not_before: Instant,
    /// The feed's revision at the last report, and when to repeat that.
    last: Option<(u64, Instant)>,
}

impl Herald {
    pub fn new() -> Self {
        Self { not_before: Instant::now(), last: None }
    }

    pub fn from_the_start() -> Self {
        Self { not_before: Instant::now() + FIRST, last: None }
    }

    pub fn speak_if_due(&mut self, source: &Source) {
        let (now, revision) = (Instant::now(), source.feed.revision());
        if now < self.not_before || self.last.is_some_and(|it| it.0 == revision && now < it.1) {
            return;
        }
        let Some(status) = source.feed.status(now) else { return };
        let (cx, jid) = (&source.cx, &source.cx.job().jid);
        let (sent, repeat) = match source.uplink() {
            Some(uplink) => {
                let tag = progress::minion_tag(jid, &cx.config().common.id);
                (uplink.fire_event(&tag, status.to_map()), MINION_REPEAT)
            }
            None => {
                let event = map! { "data" => status.to_map() };
                let fired = cx.fleet().and_then(|it| it.fire(&progress::runner_tag(jid), event));
                (fired, ORCHESTRATION_REPEAT)
            }
        };
        if let Err(error) = sent {
            tracing::debug!("The progress of job {jid} was not sent: {error}");
        }
        self.not_before = now + SHORTEST_GAP.max(now.elapsed() * BACKOFF).min(MINION_REPEAT);
        self.last = Some((revision, now + repeat));
    }
}
