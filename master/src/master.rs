//! What every task of the daemon shares.

use std::process::Command;
use std::sync::Arc;

use api::{Ctx, Result};
use config::Config;
use proto::JidClock;
use proto::event::{Bus, Event};
use store::{KeyDir, Store, Writer};
use tokio::sync::Notify;
use value::Map;

use crate::access::{Access, Ledger};
use crate::cluster::Cluster;
use crate::delivery::Courier;
use crate::keys::Identity;
use crate::meetings::Meetings;
use crate::pool::Pools;
use crate::publish::Broadcast;
use crate::reactor::Reactor;
use crate::requests::FileService;
use crate::roster::{Presence, Roster};
use crate::runner::Runners;
use crate::tiers::Tiers;

/// What the binary plugs in, so that this crate need not know functions, states or templates.
pub trait Wiring: Send + Sync {
    /// A fresh context in which the pillar of this minion can be compiled.
    fn pillar_context(&self, minion: &str, grains: Map) -> Result<Ctx>;

    /// A fresh context of the master's own, in which reactor files are rendered.
    fn master_context(&self) -> Result<Ctx>;

    /// A process that reads `{kind, fun, arg, jid, user}` as msgpack, runs that function, and writes
    /// the data of its `ret` event likewise.
    fn runner_command(&self) -> Command;
}

pub(crate) struct Master {
    pub config: Arc<Config>,
    pub wiring: Box<dyn Wiring>,
    pub identity: Identity,
    pub keys: KeyDir,
    pub roster: Roster,
    pub presence: Presence,
    pub tiers: Tiers,
    pub cluster: Option<Arc<Cluster>>,
    pub access: Access,
    pub ledger: Arc<Ledger>,
    pub store: Arc<dyn Store>,
    pub writer: Writer,
    pub files: FileService,
    pub broadcast: Broadcast,
    pub courier: Courier,
    pub clock: JidClock,
    pub bus: Bus,
    pub reactor: Reactor,
    pub runners: Runners,
    pub meetings: Meetings,
    pub pools: Pools,
    pub metrics: crate::metrics::Metrics,
    /// Told of each of the master's own events.
    pub activity: Notify,
}

impl Master {
    /// Never waits, so any thread may call it.
    pub fn fire(&self, tag: impl Into<String>, data: Map) {
        let event = Event::stamped(tag, data);
        self.relay(&event);
        self.take_in(event);
    }

    /// Likewise, for an event that other masters of a shared store have no use for or make too.
    pub fn fire_here(&self, tag: impl Into<String>, data: Map) {
        self.take_in(Event::stamped(tag, data));
    }

    fn take_in(&self, event: Event) {
        self.meetings.hear(&event.tag, &event.data);
        self.bus.fire(&event);
        self.metrics.note_event(&event.tag, &event.data);
        self.reactor.offer(event);
        self.activity.notify_one();
    }
}
