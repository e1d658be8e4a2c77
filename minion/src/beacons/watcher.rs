//! Runs the beacons on a thread of their own, since looking can block: on a command, or a dead mount.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant, SystemTime};

use api::{Ctx, Error, Result};
use value::{Map, Value};

use super::{Beacon, build, setting, settings};
use crate::job::records;

const SHORTEST_INTERVAL: Duration = Duration::from_millis(50);

/// Events as tags with their data.
type Events = Vec<(String, Value)>;

/// The thread ends when this is dropped.
pub struct Watcher(mpsc::Sender<(Ctx, Map)>);

struct Running {
    name: String,
    written: Value,
    beacon: Box<dyn Beacon>,
    interval: Duration,
    /// `None` once a `run_once` beacon has looked.
    next_look: Option<Instant>,
    looks_once: bool,
    ignores_state_runs: bool,
    last_state_run: Option<SystemTime>,
    /// So that a lasting fault is logged once.
    last_error: Option<String>,
}

impl Watcher {
    pub fn start(send: impl Fn(Events) + Send + 'static) -> std::io::Result<Self> {
        let (sender, changes) = mpsc::channel();
        std::thread::Builder::new().name("beacons".into()).spawn(move || watch(&changes, &send))?;
        Ok(Self(sender))
    }

    /// Beacons whose settings are as before go on undisturbed.
    pub fn configure(&self, cx: Ctx, beacons: Map) {
        if self.0.send((cx, beacons)).is_err() {
            tracing::error!("The beacons have stopped, until the minion restarts");
        }
    }
}

fn watch(changes: &mpsc::Receiver<(Ctx, Map)>, send: &dyn Fn(Events)) {
    let Ok((mut cx, beacons)) = changes.recv() else { return };
    let mut faults = Vec::new();
    let mut running = reconfigure(Vec::new(), &cx, &beacons, &mut faults);
    loop {
        let next = running.iter().filter_map(|beacon| beacon.next_look).min();
        match changes.recv_timeout(
            next.map_or(Duration::MAX, |next| next.saturating_duration_since(Instant::now())),
        ) {
            Ok((new_cx, beacons)) => {
                cx = new_cx;
                running = reconfigure(running, &cx, &beacons, &mut faults);
            }
            Err(RecvTimeoutError::Timeout) => {
                // A job's caches would go stale in a context that lives as long as the daemon.
                let fresh = Ctx::new(
                    cx.config().clone(),
                    cx.services().clone().into(),
                    api::Job::default(),
                )
                .with_pillar(cx.pillar().unwrap_or_default());
                let events: Events =
                    running.iter_mut().flat_map(|beacon| beacon.look_if_due(&fresh)).collect();
                if !events.is_empty() {
                    send(events);
                }
            }
            Err(RecvTimeoutError::Disconnected) => return,
        }
    }
}

/// `faults` holds those of the last time, which every refresh would otherwise log again.
fn reconfigure(
    mut before: Vec<Running>,
    cx: &Ctx,
    beacons: &Map,
    faults: &mut Vec<String>,
) -> Vec<Running> {
    let logged = std::mem::take(faults);
    if beacons.get("enabled").is_some_and(|enabled| !enabled.is_truthy()) {
        return Vec::new();
    }
    let entries = beacons
        .iter()
        .map(|(name, it)| (name.to_string(), it))
        .filter(|(name, _)| name != "enabled");
    let start = |(name, written): (String, &Value)| {
        if let Some(index) = before.iter().position(|it| it.name == name && it.written == *written)
        {
            return Some(before.swap_remove(index));
        }
        let started = Running::start(cx, &name, written);
        started
            .map_err(|error| faults.push(format!("The beacon '{name}' will not run: {error}")))
            .ok()?
    };
    let running = entries.filter_map(start).collect();
    faults.iter().filter(|it| !logged.contains(it)).for_each(|it| tracing::error!("{it}"));
    running
}

impl Running {
    /// `None` for a beacon that is disabled.
    fn start(cx: &Ctx, name: &str, written: &Value) -> Result<Option<Self>> {
        let settings = settings(written)?;
        if setting::<Option<bool>>(&settings, "enabled")? == Some(false) {
            return Ok(None);
        }
        let interval =
            setting::<Option<Duration>>(&settings, "interval")?.filter(|it| !it.is_zero());
        let beacon = build(cx, name, &settings)?;
        let interval = interval.or(beacon.usual_interval());
        let interval =
            interval.unwrap_or(cx.config().minion_jobs.loop_interval).max(SHORTEST_INTERVAL);
        Ok(Some(Self {
            name: name.into(),
            written: written.clone(),
            beacon,
            interval,
            next_look: Some(Instant::now() + interval),
            looks_once: setting(&settings, "run_once")?,
            ignores_state_runs: setting(&settings, "disable_during_state_run")?,
            last_state_run: records::last_state_run(cx.config()),
            last_error: None,
        }))
    }

    fn look_if_due(&mut self, cx: &Ctx) -> Events {
        if self.next_look.is_none_or(|next| next > Instant::now()) {
            return Vec::new();
        }
        let mut seen = self.look(cx);
        if self.ignores_state_runs && self.states_have_run(cx) {
            // The second look takes what the run did after the first.
            seen.clear();
            self.look(cx);
        }
        self.next_look = (!self.looks_once).then(|| Instant::now() + self.interval);
        let id = &cx.config().common.id;
        let event = |mut data: Map| {
            let suffix = data.remove("tag").map(|tag| tag.to_string()).unwrap_or_default();
            data.get_or_insert("id", id);
            (format!("salt/beacon/{id}/{}/{suffix}", self.name), data.into())
        };
        seen.into_iter().map(event).collect()
    }

    fn look(&mut self, cx: &Ctx) -> Vec<Map> {
        let seen = catch_unwind(AssertUnwindSafe(|| self.beacon.look(cx)));
        let seen = seen.unwrap_or_else(|_| Err(Error::new("it met a bug in Sylvite")));
        let error = seen.as_ref().err().map(ToString::to_string);
        if let Some(error) = error.as_ref().filter(|_| error != self.last_error) {
            tracing::error!("The beacon '{}' failed: {error}", self.name);
        }
        self.last_error = error;
        seen.unwrap_or_default()
    }

    /// A whole run can fall between two looks, so it is not enough to see whether one is going on.
    fn states_have_run(&mut self, cx: &Ctx) -> bool {
        let is_running =
            records::running(cx.config()).iter().any(|record| records::runs_states(&record.job));
        let last = records::last_state_run(cx.config());
        std::mem::replace(&mut self.last_state_run, last) != last || is_running
    }
}
