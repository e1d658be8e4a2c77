//! Which minions are connected. Subscribers are anonymous, so this goes by their addresses.

use std::collections::{BTreeMap, HashMap};
use std::net::IpAddr;

use parking_lot::Mutex;
use proto::MinionId;
use tokio::sync::broadcast;

use super::{Member, Movement, Roster};

/// How far a listener may fall behind the arrivals and departures.
const MOVEMENTS: usize = 1 << 14;

pub struct Presence {
    /// How many connections to the publish port each address has.
    subscribers: Mutex<HashMap<IpAddr, usize>>,
    movements: broadcast::Sender<Movement>,
}

impl Default for Presence {
    fn default() -> Self {
        Self { subscribers: Mutex::default(), movements: broadcast::Sender::new(MOVEMENTS) }
    }
}

/// Counts one subscriber until it is dropped.
pub struct Attendance<'a> {
    presence: &'a Presence,
    address: IpAddr,
}

impl Presence {
    /// Each arrival and departure of a native minion from now on. A listener that is told that it
    /// has lagged should look at the whereabouts of all.
    #[allow(dead_code)]
    pub fn changes(&self) -> broadcast::Receiver<Movement> {
        self.movements.subscribe()
    }

    pub fn has_subscriber_at(&self, address: IpAddr) -> bool {
        self.subscribers.lock().contains_key(&address)
    }

    pub fn attend(&self, address: IpAddr) -> Attendance<'_> {
        *self.subscribers.lock().entry(address).or_default() += 1;
        Attendance { presence: self, address }
    }

    /// Each connected minion with its address. It may unpack grains, so it blocks.
    pub fn connected(&self, roster: &Roster) -> BTreeMap<MinionId, IpAddr> {
        let subscribers = self.subscribers.lock().clone();
        let located = |member: &Member| {
            let address = addresses(member).into_iter().find(|it| subscribers.contains_key(it))?;
            Some((member.id.clone(), address))
        };
        roster.all().iter().filter_map(|member| located(member)).collect()
    }

    /// How many minions other than this one have proved themselves and are still subscribed.
    pub fn count_beside(&self, roster: &Roster, id: &MinionId) -> usize {
        let mut seats = self.subscribers.lock().clone();
        let mut take_seat = |member: &Member| {
            let left = seats.get_mut(&(*member.address.lock())?)?;
            *left = left.checked_sub(1)?;
            Some(())
        };
        roster.all().iter().filter(|it| it.id != *id).filter_map(|it| take_seat(it)).count()
    }
}

/// After a restart of the master a minion subscribes again without a word, so until it has made a
/// request its grains say where it is. Every host has the loopback addresses, which say nothing.
fn addresses(member: &Member) -> Vec<IpAddr> {
    if let Some(address) = *member.address.lock() {
        return vec![address];
    }
    let grains = member.grains();
    let listed = ["ipv4", "ipv6"].into_iter().filter_map(|name| grains.get(name)?.as_list());
    let parsed = listed.flatten().filter_map(|address| address.as_str()?.parse::<IpAddr>().ok());
    parsed.filter(|address| !address.is_loopback()).collect()
}

impl Drop for Attendance<'_> {
    fn drop(&mut self) {
        let mut subscribers = self.presence.subscribers.lock();
        match subscribers.get_mut(&self.address) {
            Some(count) if *count > 1 => *count -= 1,
            _ => drop(subscribers.remove(&self.address)),
        }
    }
}
