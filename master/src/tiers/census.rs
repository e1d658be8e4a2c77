//! What this master tells the one above of its minions: who they are, their grains, where they are
//! and, if it is shared, their mine. The syndic carries it up unread, a page at a time.

use std::collections::{BTreeMap, HashMap};
use std::net::IpAddr;
use std::time::{Duration, UNIX_EPOCH};

use api::{Context, Result};
use proto::MinionId;
use proto::crypto::{Nonce, PublicKey};
use proto::message::CENSUS_CHANGED;
use store::MineEntry;
use value::{FromValue, Map, Value, list, map};

use super::Forward;
use crate::master::Master;
use crate::roster::{Member, Whereabouts};

const PAGE: usize = 500;
/// The ids of minions that have gone stay in the journal. Past this many it starts afresh.
const MOST_ENTRIES: usize = 500_000;

/// Which minions have changed since when. It is empty until a syndic first asks.
#[derive(Default)]
pub struct Journal {
    /// Tells this journal's revisions from those of an earlier one.
    edition: Option<String>,
    latest: u64,
    by_revision: BTreeMap<u64, MinionId>,
    revisions: HashMap<MinionId, u64>,
    /// The syndic has been told of a change, and has not asked since.
    is_announced: bool,
}

/// One minion, as a census gives it.
pub struct Entry {
    pub key: PublicKey,
    pub grains: Map,
    pub whereabouts: Whereabouts,
    pub address: Option<IpAddr>,
    pub mine: Map,
}

pub struct Page {
    /// On the first page: any minion that is not among these has gone.
    pub everyone: Option<Vec<MinionId>>,
    pub is_complete: bool,
    /// `None` for a minion that has gone.
    pub entries: Vec<(MinionId, Option<Entry>)>,
}

impl Journal {
    pub fn is_kept(&self) -> bool {
        self.edition.is_some()
    }

    fn note(&mut self, id: &MinionId) {
        self.latest += 1;
        if let Some(earlier) = self.revisions.insert(id.clone(), self.latest) {
            self.by_revision.remove(&earlier);
        }
        self.by_revision.insert(self.latest, id.clone());
    }

    /// The revision that a cursor of ours stands for.
    fn position(&self, cursor: &Value) -> Option<u64> {
        let [edition, revision] = cursor.as_list()? else { return None };
        revision.to().ok().filter(|_| edition.as_str() == self.edition.as_deref())
    }
}

impl Master {
    /// Call it once a change to these minions is in force. The event reaches the syndic before any
    /// return that follows, so the upper master is never behind what its user has seen.
    pub fn census_changed<'a>(&self, ids: impl IntoIterator<Item = &'a MinionId>) {
        let mut journal = self.tiers.journal.lock();
        if journal.is_kept() {
            let before = journal.latest;
            ids.into_iter().for_each(|id| journal.note(id));
            if journal.latest > before && !std::mem::replace(&mut journal.is_announced, true) {
                self.fire(CENSUS_CHANGED, Map::new());
            }
        }
    }
}

/// The changes after `cursor`, or everything if that is none of ours. It blocks.
pub fn take(master: &Master, cursor: &Value) -> Result<Map> {
    let mut journal = master.tiers.journal.lock();
    if !journal.is_kept() || journal.revisions.len() > MOST_ENTRIES {
        *journal = Journal {
            edition: Some(Value::from(Nonce::random()).to_string()),
            ..Journal::default()
        };
        master.minions().iter().for_each(|minion| journal.note(&minion.id));
    }
    journal.is_announced = false;
    let position = journal.position(cursor);
    let changed = journal.by_revision.range(position.unwrap_or(0).saturating_add(1)..).take(PAGE);
    let changed: Vec<_> = changed.map(|(revision, id)| (*revision, id.clone())).collect();
    let reached = changed.last().map_or(journal.latest, |(revision, _)| *revision);
    let mut page = map! { "cursor" => list![journal.edition.as_ref(), reached], "more" => reached < journal.latest };
    drop(journal);

    let everyone = || master.minions().iter().map(|minion| &minion.id).collect::<Value>();
    page.extend(position.is_none().then(|| ("everyone", everyone())));
    page.insert("complete", is_complete(master));
    let entry = |id: &MinionId| master.minion(id).map(|it| describe(master, &it)).transpose();
    let entries = changed.iter().map(|(_, id)| Ok((id, entry(id)?)));
    page.insert("minions", entries.collect::<Result<Map>>()?);
    Ok(page)
}

fn is_complete(master: &Master) -> bool {
    master.config.master.minion_data_cache
        && master.tiers.below.read().branches().all(|(_, branch)| branch.is_complete)
}

fn describe(master: &Master, minion: &Member) -> Result<Map> {
    let mut entry = map! { "key" => minion.key.pem(), "grains" => minion.grains() };
    match master.whereabouts(minion) {
        Whereabouts::Connected { native } => drop(entry.insert("native", native)),
        Whereabouts::Away { since } => {
            let since = since.and_then(|time| time.duration_since(UNIX_EPOCH).ok());
            entry.insert("away", since.map(|since| since.as_secs()));
        }
        Whereabouts::Unknown => {}
    }
    let address = minion.lines.daemon().map(|line| line.address.ip()).or(*minion.address.lock());
    entry.extend(address.map(|address| ("address", address.to_string())));
    if master.forwards(Forward::Mine) {
        let entries = master.store.mine_of(&minion.id)?.into_iter();
        entry.insert("mine", entries.map(|it| shared(master, it)).collect::<Map>());
    }
    Ok(entry)
}

/// This master's `mine_get` goes with the entry, since readers elsewhere never ask here.
fn shared(master: &Master, mut entry: MineEntry) -> (String, Value) {
    entry.gates.extend(master.access.mine_get.iter().map(|it| it.ids_that_list(&entry.function)));
    (entry.function.clone(), entry.into_stored())
}

impl Page {
    pub fn parse(page: &Map) -> Result<Self> {
        let entry = |(id, entry): (&Value, &Value)| {
            let read = entry.as_map().map(Entry::parse).transpose();
            Ok((id.to()?, read.context(|| format!("the entry of {id}"))?))
        };
        Ok(Self {
            everyone: field(page, "everyone")?,
            is_complete: field(page, "complete")?,
            entries: field::<Map>(page, "minions")?.iter().map(entry).collect::<Result<_>>()?,
        })
    }
}

impl Entry {
    fn parse(entry: &Map) -> Result<Self> {
        let whereabouts = match (field(entry, "native")?, entry.contains_key("away")) {
            (Some(native), _) => Whereabouts::Connected { native },
            (None, true) => {
                // Cut to what any calendar can show.
                let since = field::<Option<u32>>(entry, "away")?.map(u64::from);
                Whereabouts::Away { since: since.map(|it| UNIX_EPOCH + Duration::from_secs(it)) }
            }
            (None, false) => Whereabouts::Unknown,
        };
        Ok(Self {
            key: PublicKey::from_pem(&field::<String>(entry, "key")?)?,
            grains: field(entry, "grains")?,
            whereabouts,
            address: entry.get_str("address").and_then(|address| address.parse().ok()),
            mine: field(entry, "mine")?,
        })
    }
}

fn field<T: FromValue>(fields: &Map, name: &str) -> Result<T> {
    fields.get(name).unwrap_or(&Value::Null).to().context(|| format!("'{name}'"))
}
