//! The secrets that this process holds.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::{Mask, Secrets};

type Shared = Arc<Mutex<Secrets>>;

struct Registry {
    sets: Vec<Shared>,
    /// Whether a set goes with its [`Noted`]. Otherwise a command's last words are masked too.
    forgets: bool,
}

static REGISTRY: Mutex<Registry> = Mutex::new(Registry { sets: Vec::new(), forgets: false });

impl Registry {
    fn prune(&mut self) {
        if self.forgets {
            self.sets.retain(|set| Arc::strong_count(set) > 1);
        }
    }
}

/// The secrets that one job has met. They are among those that the process hides.
#[derive(Default)]
pub struct Noted(Shared);

impl Noted {
    pub fn add(&self, secrets: &Secrets) {
        if secrets.is_empty() {
            return;
        }
        let mut registry = REGISTRY.lock();
        registry.prune();
        let mut own = self.0.lock();
        if own.is_empty() {
            registry.sets.push(self.0.clone());
        }
        own.extend(secrets);
    }

    pub fn get(&self) -> Secrets {
        self.0.lock().clone()
    }

    /// Keeps them hidden for as long as the process lives.
    pub fn keep(&self) {
        std::mem::forget(self.0.clone());
    }
}

/// For a daemon, which would otherwise gather every secret that ever passed through it.
pub fn forget_with_jobs() {
    REGISTRY.lock().forgets = true;
}

pub fn known() -> Secrets {
    let (mut registry, mut all) = (REGISTRY.lock(), Secrets::default());
    registry.prune();
    registry.sets.iter().for_each(|set| all.extend(&set.lock()));
    all
}

/// Hides all that are [`known`]. With none, it costs next to nothing.
pub fn current() -> Mask {
    known().mask()
}
