//! All that a watcher knows of one job.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use value::Map;

use crate::{Status, Work};

/// A minion's status may overtake the word that its job belongs to this one.
const STRAY: Duration = Duration::from_secs(10);

/// What the watching process is to the job.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// It runs the states itself, so they end with it.
    Runs,
    /// The same, for an orchestration that can be resumed.
    Orchestrates,
    /// The job goes on without it.
    Follows,
}

pub struct Board {
    pub function: String,
    pub jid: String,
    pub role: Role,
    pub started: Instant,
    /// For a job on minions.
    pub work: Option<Work>,
    /// For a run on this host, or an orchestration.
    pub(crate) run: Option<Seen>,
    /// By job, and then by minion.
    minions: HashMap<String, HashMap<String, Seen>>,
}

pub(crate) struct Seen {
    pub status: Status,
    pub at: Instant,
}

impl Board {
    pub fn new(function: &str, jid: &str, role: Role, started: Instant) -> Self {
        let (function, jid) = (function.into(), jid.into());
        Self { function, jid, role, started, work: None, run: None, minions: HashMap::new() }
    }

    pub fn status(&self) -> Option<&Status> {
        self.run.as_ref().map(|seen| &seen.status)
    }

    pub fn set_status(&mut self, status: Status, now: Instant) {
        self.run = Some(Seen { status, at: now });
    }

    /// Its own job on minions, or those of its steps.
    pub fn jobs(&self) -> impl Iterator<Item = &Work> {
        self.work.iter().chain(self.status().into_iter().flat_map(Status::jobs))
    }

    /// Takes a status from the event bus, and passes over any other event.
    pub fn hear(&mut self, tag: &str, event: &Map, now: Instant) {
        let status = || event.get("data")?.to().ok().map(|status| Seen { status, at: now });
        match tag.splitn(5, '/').collect::<Vec<_>>()[..] {
            ["salt", "job", jid, "live", minion] => {
                if !self.minions.contains_key(jid) {
                    self.forget_other_jobs(now);
                }
                let job = self.minions.entry(jid.into()).or_default();
                job.extend(status().map(|seen| (minion.into(), seen)));
            }
            ["salt", "run", jid, "live"] if jid == self.jid && self.role == Role::Follows => {
                self.run = status().or(self.run.take());
            }
            _ => {}
        }
    }

    pub(crate) fn seen(&self, jid: &str, minion: &str) -> Option<&Seen> {
        self.minions.get(jid)?.get(minion)
    }

    fn forget_other_jobs(&mut self, now: Instant) {
        let own: Vec<_> = self.jobs().map(|work| work.jid.clone()).collect();
        let is_fresh = |seen: &Seen| now - seen.at < STRAY;
        self.minions.retain(|jid, minions| own.contains(jid) || minions.values().any(is_fresh));
    }
}
