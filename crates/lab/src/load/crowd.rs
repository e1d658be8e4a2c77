//! What all simulated minions share, and what they have seen.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use api::{Result, bail};
use config::{Config, Role};
use parking_lot::Mutex;
use proto::MinionId;
use proto::crypto::PublicKey;
use proto::zmtp::Endpoint;
use tokio::sync::Semaphore;
use value::Map;

use super::{Shape, facts};

/// How many make their first sign-in at once, as a fleet is rolled out. Later ones have no limit.
const FIRST_SIGN_INS: usize = 32;

pub struct Crowd {
    pub shape: Shape,
    pub master: Endpoint,
    pub master_key: PublicKey,
    /// A real minion's defaults, for the pauses and the patience.
    pub settings: Config,
    pub grains: Map,
    pub newcomers: Semaphore,
    doorway: Semaphore,
    /// The last broadcast whose signature was checked. The same bytes need no second check.
    pub verified: Mutex<Arc<[u8]>>,
    connected: AtomicUsize,
    failed_sign_ins: AtomicUsize,
    latest: Mutex<Option<MinionId>>,
    last_error: Mutex<String>,
    fault: OnceLock<String>,
}

/// Counts one minion as connected, until it is dropped.
pub struct Presence<'a>(&'a Crowd);

impl Crowd {
    pub fn new(shape: Shape, master: Endpoint, master_key: PublicKey) -> Self {
        Self {
            shape,
            master,
            master_key,
            settings: Config::defaults(Role::Minion),
            grains: facts::common_grains(),
            newcomers: Semaphore::new(FIRST_SIGN_INS),
            doorway: Semaphore::new(1),
            verified: Mutex::default(),
            connected: AtomicUsize::default(),
            failed_sign_ins: AtomicUsize::default(),
            latest: Mutex::default(),
            last_error: Mutex::default(),
            fault: OnceLock::new(),
        }
    }

    /// Real minions sign on hosts of their own. Here thousands of signatures would queue up before
    /// the answers of those that are back, so each waits until the runtime has looked at the sockets.
    pub async fn await_turn_to_sign(&self) {
        let _alone = self.doorway.acquire().await;
        tokio::task::yield_now().await;
    }

    pub fn arrive(&self, id: &MinionId) -> Presence<'_> {
        *self.latest.lock() = Some(id.clone());
        self.connected.fetch_add(1, Ordering::Release);
        Presence(self)
    }

    pub fn connected(&self) -> usize {
        self.connected.load(Ordering::Acquire)
    }

    /// The last to have connected, if any is connected.
    pub fn latest(&self) -> Option<MinionId> {
        (self.connected() > 0).then(|| self.latest.lock().clone()).flatten()
    }

    pub fn note_failed_sign_in(&self, error: &proto::Error) {
        self.failed_sign_ins.fetch_add(1, Ordering::Relaxed);
        *self.last_error.lock() = error.to_string();
    }

    /// How many have failed since the last call.
    pub fn take_failed_sign_ins(&self) -> usize {
        self.failed_sign_ins.swap(0, Ordering::Relaxed)
    }

    pub fn last_error(&self) -> String {
        self.last_error.lock().clone()
    }

    /// For a wrong answer from the master, which ends the trial.
    pub fn note_fault(&self, fault: String) {
        self.fault.get_or_init(|| fault);
    }

    pub fn check(&self) -> Result<()> {
        match self.fault.get() {
            Some(fault) => bail!("{fault}"),
            None => Ok(()),
        }
    }
}

impl Drop for Presence<'_> {
    fn drop(&mut self) {
        self.0.connected.fetch_sub(1, Ordering::Release);
    }
}
