//! The other masters that are alive, and the minions that are connected to them.

use std::collections::{BTreeMap, HashMap};
use std::net::IpAddr;
use std::time::{Duration, Instant, SystemTime};

use api::Result;
use proto::MinionId;
use store::postgres::{Colleague, SILENCE};
use value::{Map, Value, list};

use super::Cluster;
use crate::master::Master;
use crate::roster::Whereabouts;

#[derive(Default)]
pub struct Others {
    /// By instance, which is by age.
    masters: BTreeMap<i64, Other>,
    /// When each minion was last seen to leave one of them.
    left: HashMap<MinionId, SystemTime>,
    /// Since when the database has answered without a break.
    in_touch_since: Option<Instant>,
}

struct Other {
    name: String,
    edition: i64,
    minions: HashMap<MinionId, Seat>,
}

/// How a minion is connected.
#[derive(Clone, Copy)]
pub struct Seat {
    pub native: bool,
    pub address: IpAddr,
}

impl Seat {
    pub fn to_value(self) -> Value {
        list![self.native, self.address.to_string()]
    }

    fn parse_all(listed: &Map) -> HashMap<MinionId, Self> {
        let parse = |(id, seat): (&Value, &Value)| {
            let [native, address, ..] = seat.as_list()? else { return None };
            let seat =
                Self { native: native.is_truthy(), address: address.as_str()?.parse().ok()? };
            Some((id.to().ok()?, seat))
        };
        listed.iter().filter_map(parse).collect()
    }
}

impl Others {
    pub fn lose_touch(&mut self) {
        self.in_touch_since = None;
    }

    pub fn has_been_in_touch_for(&self, time: Duration) -> bool {
        self.in_touch_since.is_some_and(|since| since.elapsed() >= time)
    }

    pub fn forget_departures(&mut self, is_known: impl Fn(&str) -> bool) {
        self.left.retain(|id, _| is_known(id));
    }

    /// After an outage every master has been silent, and gets the time to speak again.
    fn is_alive(&self, colleague: &Colleague) -> bool {
        let is_excused =
            self.masters.contains_key(&colleague.instance) && !self.has_been_in_touch_for(SILENCE);
        !colleague.has_gone() || is_excused
    }

    fn replace(&mut self, instance: i64, now: Option<Other>) {
        let before = self.masters.remove(&instance);
        match (&before, &now) {
            (None, Some(other)) => tracing::info!("The master {} shares the store", other.name),
            (Some(other), None) => tracing::warn!("The master {} has gone", other.name),
            _ => {}
        }
        let has_left = |id: &MinionId| now.as_ref().is_none_or(|it| !it.minions.contains_key(id));
        let gone = before.into_iter().flat_map(|it| it.minions.into_keys()).filter(has_left);
        self.left.extend(gone.map(|id| (id, SystemTime::now())));
        self.masters.extend(now.map(|other| (instance, other)));
    }

    /// The newest master's word counts, since an older one may be dead.
    fn seat_of(&self, id: &str) -> Option<Seat> {
        self.masters.values().rev().find_map(|other| other.minions.get(id)).copied()
    }
}

impl Cluster {
    /// It blocks.
    pub(super) fn look_at_others(&self) -> Result<()> {
        let mut alive = self.database.colleagues()?;
        alive.retain(|colleague| self.others.read().is_alive(colleague));
        for Colleague { instance, name, edition, .. } in &alive {
            if self.others.read().masters.get(instance).is_none_or(|it| it.edition != *edition) {
                let minions = Seat::parse_all(&self.database.minions_of(*instance)?);
                let other = Other { name: name.clone(), edition: *edition, minions };
                self.others.write().replace(*instance, Some(other));
            }
        }
        let mut others = self.others.write();
        let mut gone: Vec<_> = others.masters.keys().copied().collect();
        gone.retain(|instance| alive.iter().all(|it| it.instance != *instance));
        gone.into_iter().for_each(|instance| others.replace(instance, None));
        others.in_touch_since.get_or_insert_with(Instant::now);
        Ok(())
    }

    /// The instance of the master that has run longest, unless that is this one.
    pub(super) fn elder(&self) -> Option<i64> {
        self.others
            .read()
            .masters
            .keys()
            .next()
            .copied()
            .filter(|it| *it < self.database.instance())
    }
}

impl Master {
    /// Whether it falls to this master to watch over the whole fleet. In an outage it falls to none.
    pub fn is_first(&self) -> bool {
        self.cluster.as_ref().is_none_or(|cluster| {
            cluster.elder().is_none() && cluster.others.read().in_touch_since.is_some()
        })
    }

    /// Adds what the other masters know to what this one does.
    pub fn with_others(&self, id: &str, here: Whereabouts) -> Whereabouts {
        let Some(cluster) = &self.cluster else { return here };
        let others = cluster.others.read();
        match (here, others.seat_of(id)) {
            (Whereabouts::Connected { native: true }, _) => here,
            (_, Some(Seat { native, .. })) => Whereabouts::Connected { native },
            (Whereabouts::Away { since }, None) => {
                Whereabouts::Away { since: since.max(others.left.get(id).copied()) }
            }
            (_, None) => here,
        }
    }

    pub fn is_native_elsewhere(&self, id: &str) -> bool {
        let seat = self.cluster.as_ref().and_then(|cluster| cluster.others.read().seat_of(id));
        seat.is_some_and(|seat| seat.native)
    }

    /// Each accepted minion that is connected to another master, with its address.
    pub fn connected_elsewhere(&self) -> Vec<(MinionId, IpAddr)> {
        let Some(cluster) = &self.cluster else { return Vec::new() };
        let others = cluster.others.read();
        let seats = others.masters.values().flat_map(|other| &other.minions);
        let accepted = seats.filter(|(id, _)| self.roster.get(id).is_some());
        accepted.map(|(id, seat)| (id.clone(), seat.address)).collect()
    }
}
