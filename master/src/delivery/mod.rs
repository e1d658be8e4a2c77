//! Follows each job to each native minion, until it has a return or is known not to get one.
//!
//! The store holds the truth, and every change of stage is conditional on the stage before. So of
//! an expiry and a minion that comes back in the same instant, exactly one takes effect.

mod catch_up;
mod expiry;
mod fate;
mod plan;
mod share;

use std::collections::HashSet;
use std::time::SystemTime;

pub use catch_up::{open_jobs, take_receipts};
use digest::HashType;
pub use expiry::{watch_deadlines, withdraw};
pub use fate::answer_inquiry;
use parking_lot::Mutex;
pub use plan::Plan;
use proto::{Jid, MinionId};
pub use share::Share;
use store::{Change, Delivery, Stage};
use tokio::sync::Notify;

use crate::roster::Member;

/// How many returns are remembered as announced while the store refuses them.
const MOST_UNSTORED: usize = 100_000;

pub struct Courier {
    started: SystemTime,
    /// Told of each job that is kept.
    new_deadline: Notify,
    unstored: Mutex<HashSet<(Jid, MinionId)>>,
}

impl Default for Courier {
    fn default() -> Self {
        Self { started: SystemTime::now(), new_deadline: Notify::new(), unstored: Mutex::default() }
    }
}

impl Courier {
    /// A return that cannot be stored comes again and again, and is announced only the first time.
    pub fn is_news(&self, jid: &Jid, minion: &MinionId, is_stored: bool) -> bool {
        let (mut unstored, entry) = (self.unstored.lock(), (jid.clone(), minion.clone()));
        match is_stored {
            true => !unstored.remove(&entry),
            false if unstored.len() >= MOST_UNSTORED => !unstored.contains(&entry),
            false => unstored.insert(entry),
        }
    }
}

fn key_digest(member: &Member) -> String {
    let mut digest = HashType::Sha256.hex(member.key.pem().as_bytes());
    digest.truncate(32);
    digest
}

fn advance(delivery: &Delivery, to: Stage) -> Change {
    let Delivery { jid, minion, stage: from, .. } = delivery.clone();
    Change::Advance { jid, minion, from, to }
}
