//! The accepted minions, in memory. The key folders are the truth, and this follows them.

mod member;
mod presence;
mod sync;
mod visits;
mod watch;
mod whereabouts;

use std::collections::{BTreeMap, HashSet};
use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use api::Result;
use config::Config;
pub use member::Member;
use parking_lot::{Mutex, RwLock};
pub use presence::Presence;
use proto::MinionId;
pub use sync::{catch_up, follow_folders};
use target::{Options, Target};
use value::Value;
pub use watch::Changes;
pub use whereabouts::{Movement, Whereabouts};

use self::watch::Watch;
use crate::keys::PendingRoom;
use crate::master::Master;

pub struct Roster {
    members: RwLock<BTreeMap<MinionId, Arc<Member>>>,
    /// Pending and rejected ids, which strangers can add to.
    unaccepted: Mutex<HashSet<MinionId>>,
    pending_room: PendingRoom,
    /// Held from reading changes until they are in force.
    watch: Arc<tokio::sync::Mutex<Watch>>,
    /// The store's `minion_data_epoch` when the members' data was last read.
    epoch: AtomicU64,
}

impl Roster {
    /// It is empty until the first [`catch_up`].
    pub fn new(config: &Config, epoch: u64) -> Self {
        Self {
            members: RwLock::default(),
            unaccepted: Mutex::default(),
            pending_room: PendingRoom::default(),
            watch: Arc::new(Watch::new(config).into()),
            epoch: epoch.into(),
        }
    }

    pub fn get(&self, id: &str) -> Option<Arc<Member>> {
        self.members.read().get(id).cloned()
    }

    /// A copy of the list, so that slow work on it holds no lock.
    pub fn all(&self) -> Vec<Arc<Member>> {
        self.members.read().values().cloned().collect()
    }

    pub fn unaccepted(&self) -> usize {
        self.unaccepted.lock().len()
    }

    /// Counts one more pending or rejected key, if there is room for it. Hold the lock on the keys.
    pub fn admit_unaccepted(&self, id: &MinionId, from: IpAddr, limit: usize) -> bool {
        let mut unaccepted = self.unaccepted.lock();
        let has_room = self.pending_room.admit(from, unaccepted.len(), limit);
        unaccepted.extend(has_room.then(|| id.clone()));
        has_room
    }
}

/// Parses a target with the master's node groups.
pub fn parse_target(
    config: &Config,
    tgt: &Value,
    tgt_type: &str,
    delimiter: Option<&str>,
) -> Result<Target> {
    let nodegroups = Some(&config.common.nodegroups);
    Ok(Target::parse(tgt, tgt_type, &Options { delimiter, nodegroups })?)
}

/// The type under which pillar values match only in full. With wildcards, a minion could learn
/// another's secrets a character at a time.
pub fn exact_type(tgt_type: &str) -> &str {
    match tgt_type {
        "pillar" | "pillar_pcre" => "pillar_exact",
        "compound" => "compound_pillar_exact",
        other => other,
    }
}

pub fn needs_data(target: &Target) -> bool {
    target.needs_grains() || target.needs_pillar()
}

impl Master {
    /// The minions that a target matches, by id. Of those below syndics we have no pillar, so a
    /// target that needs it matches none. It blocks.
    pub fn matching(&self, target: &Target) -> Result<Vec<Arc<Member>>> {
        if let Some(ids) = target.ids() {
            return Ok(ids.into_iter().filter_map(|id| self.minion(id)).collect());
        }
        if needs_data(target) {
            self.reload_forgotten_data()?;
        }
        let mut members = self.minions();
        members.retain(|member| self.is_matched(member, target));
        Ok(members)
    }

    pub fn is_matched(&self, minion: &Member, target: &Target) -> bool {
        minion.matches(target) && !(target.needs_pillar() && self.syndic_of(&minion.id).is_some())
    }

    /// Runners clear cached data from their own processes.
    pub fn reload_forgotten_data(&self) -> Result<()> {
        let epoch = self.store.minion_data_epoch()?;
        if epoch != self.roster.epoch.load(Ordering::Acquire) {
            self.roster.all().iter().try_for_each(|member| member.load_data(self))?;
            self.roster.epoch.store(epoch, Ordering::Release);
        }
        Ok(())
    }
}
