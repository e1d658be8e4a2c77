//! What a job knows about its inputs: which values are secrets, and which commits it has read.

use mask::{Noted, Secrets};
use parking_lot::Mutex;
use value::{Map, Value, map};

use crate::{Job, Probe};

/// Under this key, what is known about a pillar travels with it to a Sylvite peer.
const BESIDE_PILLAR: &str = "__sylvite__";

/// Each has `source`, `remote`, `saltenv` and `commit`, and `unreachable` if it may be out of date.
/// A job has one, as [`Job::shared`].
#[derive(Default)]
pub struct Commits(Mutex<Vec<Map>>);

impl Commits {
    /// Their key in a return.
    pub const FIELD: &str = "commits";

    pub fn note(&self, commit: Map) {
        let mut all = self.0.lock();
        if !all.contains(&commit) {
            all.push(commit);
        }
    }

    pub fn all(&self) -> Vec<Map> {
        self.0.lock().clone()
    }
}

impl Probe {
    /// Has `value` masked from now on, if `source` is among the `secret_sources`.
    pub fn note_secret(&self, source: &str, value: &Value) {
        if self.config().secrets.secret_sources.iter().any(|listed| listed == source) {
            let mut secrets = Secrets::default();
            secrets.add(value);
            self.job().note_secrets(&secrets);
        }
    }
}

impl Job {
    pub fn note_secrets(&self, secrets: &Secrets) {
        if !secrets.is_empty() {
            self.shared::<Noted>().add(secrets);
        }
    }

    /// This job's secrets, as far as `value` holds them.
    pub fn secrets_in(&self, value: &Value) -> Secrets {
        self.shared::<Noted>().get().within(value)
    }

    /// Adds what this job knows about a pillar that it has compiled, for [`Self::unwrap_pillar`].
    pub fn wrap_pillar(&self, pillar: &mut Map) {
        let (secrets, commits) =
            (self.secrets_in(&(&*pillar).into()), self.shared::<Commits>().all());
        if !(secrets.is_empty() && commits.is_empty()) {
            pillar.insert(BESIDE_PILLAR, map! { "secrets" => &secrets, "commits" => commits });
        }
    }

    pub fn unwrap_pillar(&self, pillar: &mut Map) {
        let Some(about) = pillar.remove(BESIDE_PILLAR) else { return };
        let part = |name| Value::from(about.get(name));
        self.note_secrets(&part("secrets").to().unwrap_or_default());
        let commits: Vec<Map> = part("commits").to().unwrap_or_default();
        commits.into_iter().for_each(|commit| self.shared::<Commits>().note(commit));
    }
}
