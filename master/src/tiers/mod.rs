//! Masters above and below this one.
//!
//! Looking down, this master takes syndics: it learns their minions from each one's census, and
//! files their returns and events. Looking up, it gives its own syndic that census, and through it
//! passes on those of its minions' requests that only an upper master can answer.

mod above;
mod below;
mod census;
mod events;
mod intake;
mod movements;
mod reach;
mod returns;

use std::collections::VecDeque;
use std::sync::Arc;

pub use above::Forward;
use api::{Context, Result, bail};
pub use census::take as take_census;
use config::Config;
pub use events::fire as fire_events;
pub use movements::follow_presence;
use parking_lot::{Mutex, RwLock};
use pattern::glob;
use proto::{Jid, MinionId};
pub use returns::accept as accept_returns;
use store::SyndicDir;
use value::{Map, OneOrMany};

use self::below::Below;
use self::census::Journal;
use crate::master::Master;
use crate::pool::Pool;
use crate::roster::Member;

pub struct Tiers {
    below: RwLock<Below>,
    /// Held while `below` and its copy on disk are changed, so that readers need not wait for that.
    writing: Mutex<()>,
    records: SyndicDir,
    /// `syndic_minions`.
    mandates: Option<Vec<(String, Vec<String>)>>,
    forwards: Vec<Forward>,
    journal: Mutex<Journal>,
    /// Whether each of a few recent jobs came from an upper master.
    origins: Mutex<VecDeque<(Jid, bool)>>,
}

impl Tiers {
    pub fn new(config: &Config) -> Result<Self> {
        let settings = &config.tiers;
        let mandates = settings.syndic_minions.as_ref().map(mandates).transpose();
        let forwards = settings.syndic_forward.iter().map(|name| Forward::named(name));
        Ok(Self {
            below: RwLock::default(),
            writing: Mutex::default(),
            records: SyndicDir::of(config),
            mandates: mandates.context(|| "setting 'syndic_minions'")?,
            forwards: forwards.collect::<Result<_>>()?,
            journal: Mutex::default(),
            origins: Mutex::default(),
        })
    }

    /// The patterns of the ids that this key may speak for, or `None` if it may be no syndic.
    fn mandate<'a>(&'a self, syndic: &'a str) -> Option<impl Iterator<Item = &'a str>> {
        let listed = self.mandates.iter().flatten().filter(|(key, _)| glob::matches(key, syndic));
        let is_syndic = self.mandates.is_none() || listed.clone().next().is_some();
        let patterns = listed.flat_map(|(_, ids)| ids.iter().map(String::as_str));
        is_syndic.then(|| patterns.chain(self.mandates.is_none().then_some("*")))
    }

    fn has_mandate(&self, syndic: &str, minion: &str) -> bool {
        let covers = |pattern| glob::matches(pattern, minion);
        self.mandate(syndic).is_some_and(|mut patterns| minion == syndic || patterns.any(covers))
    }
}

fn mandates(table: &Map) -> Result<Vec<(String, Vec<String>)>> {
    let entry = |(syndic, ids): (&value::Value, &value::Value)| {
        let ids: OneOrMany<String> = ids.to().context(|| format!("'{syndic}'"))?;
        Ok((syndic.to_string(), ids.to_vec()))
    };
    table.iter().map(entry).collect()
}

impl Master {
    pub fn check_syndic(&self, id: &MinionId) -> Result<()> {
        if !self.config.tiers.order_masters {
            bail!("the master does not have order_masters");
        }
        if self.tiers.mandate(id).is_none() {
            bail!("the master's syndic_minions leaves it out");
        }
        Ok(())
    }

    /// A member has acted as a syndic. Nothing else on Salt's wire says that it is one.
    pub async fn admit_syndic(self: &Arc<Self>, syndic: &Member) -> Result<()> {
        self.check_syndic(&syndic.id)?;
        if self.tiers.below.read().branch(&syndic.id).is_none() {
            let (id, is_minion) = (syndic.id.clone(), syndic.lines.daemon().is_some());
            let add =
                move |it: &Self| it.change_branch(&id, |branch| branch.is_minion |= is_minion);
            self.work(Pool::Disk, add).await?;
        }
        Ok(())
    }

    /// A member has connected as a minion or answered a job, so it is one even if it is a syndic too.
    pub async fn note_minion(self: &Arc<Self>, id: &MinionId) {
        if !self.tiers.below.read().is_only_syndic(id) {
            return;
        }
        let syndic = id.clone();
        let mark = move |it: &Self| it.change_branch(&syndic, |branch| branch.is_minion = true);
        if let Err(error) = self.work(Pool::Disk, mark).await {
            tracing::error!("Cannot note that the syndic {id} is a minion too: {error}");
        }
    }
}
