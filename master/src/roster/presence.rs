//! Which minions are connected. For native ones that is known. On Salt's wire subscribers are
//! anonymous, so it goes by their addresses.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::{Mutex, MutexGuard};
use proto::MinionId;
use proto::native::Role;
use tokio::sync::{Notify, broadcast};

use super::{Member, Movement, Roster};
use crate::keys::Reservations;
use crate::native::Line;

/// How far a listener may fall behind the arrivals and departures.
const MOVEMENTS: usize = 1 << 14;

pub struct Presence {
    /// How many connections to the publish port each address has.
    subscribers: Mutex<HashMap<IpAddr, usize>>,
    movements: broadcast::Sender<Movement>,
    door: Mutex<()>,
    reservations: Reservations,
    native_minions: AtomicUsize,
    native_syndics: Mutex<Vec<Arc<Line>>>,
    /// Told when one of them comes or goes.
    pub syndic_moved: Notify,
}

impl Default for Presence {
    fn default() -> Self {
        let (subscribers, door, native_minions, native_syndics) = Default::default();
        let movements = broadcast::Sender::new(MOVEMENTS);
        Self {
            subscribers,
            movements,
            door,
            reservations: Reservations::default(),
            native_minions,
            native_syndics,
            syndic_moved: Notify::new(),
        }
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
    pub fn changes(&self) -> broadcast::Receiver<Movement> {
        self.movements.subscribe()
    }

    /// Held while a seat changes hands, so that counts are exact and movements are in order.
    pub fn door(&self) -> MutexGuard<'_, ()> {
        self.door.lock()
    }

    /// Call it once `line` has its seat.
    pub fn arrive(&self, id: &MinionId, line: &Arc<Line>) {
        if line.intent.role == Role::Syndic {
            self.native_syndics.lock().push(line.clone());
            return self.syndic_moved.notify_one();
        }
        self.reservations.cancel(id);
        self.native_minions.fetch_add(1, Ordering::Relaxed);
        // It fails if nobody listens.
        let _ = self.movements.send(Movement { id: id.clone(), arrived: true });
    }

    /// Call it once `line` has lost its seat.
    pub fn depart(&self, id: &MinionId, line: &Arc<Line>) {
        if line.intent.role == Role::Syndic {
            self.native_syndics.lock().retain(|other| !Arc::ptr_eq(other, line));
            return self.syndic_moved.notify_one();
        }
        self.native_minions.fetch_sub(1, Ordering::Relaxed);
        let _ = self.movements.send(Movement { id: id.clone(), arrived: false });
    }

    pub fn native_syndics(&self) -> Vec<Arc<Line>> {
        self.native_syndics.lock().clone()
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
            let address = match member.lines.daemon() {
                Some(line) => line.address.ip(),
                None if member.lines.is_marked() => return None,
                None => addresses(member).into_iter().find(|it| subscribers.contains_key(it))?,
            };
            Some((member.id.clone(), address))
        };
        roster.all().iter().filter_map(|member| located(member)).collect()
    }

    /// How many minions other than this one are connected, or have a place reserved.
    pub fn count_beside(&self, roster: &Roster, id: &MinionId) -> usize {
        let own = roster.get(id).is_some_and(|member| member.lines.daemon().is_some());
        let native = self.native_minions.load(Ordering::Relaxed).saturating_sub(own.into());
        let seated = self.subscribed_beside(roster, id);
        native + seated.len() + self.reservations.count_beside(id, &seated)
    }

    /// Reserves a place for a minion on Salt's wire, unless `most` are taken. With 0 there is no limit.
    pub fn reserve(&self, roster: &Roster, id: &MinionId, most: usize) -> bool {
        most == 0 || {
            let _alone = self.door();
            (self.count_beside(roster, id) < most).then(|| self.reservations.make(id)).is_some()
        }
    }

    fn subscribed_beside(&self, roster: &Roster, id: &MinionId) -> HashSet<MinionId> {
        let mut seats = self.subscribers.lock().clone();
        if seats.is_empty() {
            return HashSet::new();
        }
        let mut take_seat = |member: &Member| {
            let left = seats.get_mut(&(*member.address.lock())?)?;
            *left = left.checked_sub(1)?;
            Some(member.id.clone())
        };
        let all = roster.all();
        all.iter()
            .filter(|it| it.id != *id && !it.is_native())
            .filter_map(|it| take_seat(it))
            .collect()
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
