//! The room that sign-ins compete for: among the pending keys, and under `max_minions`.

use std::collections::{HashMap, HashSet};
use std::net::IpAddr;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use proto::MinionId;

/// How many keys an address may add to the last quarter of `max_unaccepted_keys`.
const SHARE_OF_RESERVE: usize = 16;
/// How long a minion on Salt's wire has from its sign-in to its subscription and first request.
const TIME_TO_SIT: Duration = Duration::from_secs(15);

/// Keeps a flood of made-up ids from one address from hiding everybody else's new keys.
#[derive(Default)]
pub struct PendingRoom(Mutex<HashMap<IpAddr, usize>>);

impl PendingRoom {
    /// Whether one more key may join the `filed` ones. If so, it is counted.
    pub fn admit(&self, from: IpAddr, filed: usize, limit: usize) -> bool {
        let mut in_reserve = self.0.lock();
        if filed < limit - limit / 4 {
            *in_reserve = HashMap::new();
            return true;
        }
        filed < limit && {
            let own = in_reserve.entry(from).or_default();
            *own += 1;
            *own <= SHARE_OF_RESERVE
        }
    }
}

/// Places for minions that have been let in on Salt's wire and cannot be seen yet. Without them,
/// every sign-in of a burst would find room.
#[derive(Default)]
pub struct Reservations(Mutex<HashMap<MinionId, Instant>>);

impl Reservations {
    pub fn make(&self, id: &MinionId) {
        self.0.lock().insert(id.clone(), Instant::now());
    }

    pub fn cancel(&self, id: &MinionId) {
        self.0.lock().remove(id);
    }

    /// Those of minions other than `id`. One ends when its minion is among the `seated`.
    pub fn count_beside(&self, id: &MinionId, seated: &HashSet<MinionId>) -> usize {
        let mut held = self.0.lock();
        held.retain(|id, since| !seated.contains(id) && since.elapsed() < TIME_TO_SIT);
        held.len() - usize::from(held.contains_key(id))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_address_cannot_use_up_the_room_for_pending_keys() {
        let (room, mut filed) = (PendingRoom::default(), 0);
        let mut flood = |last: u8| {
            for _ in 0..1000 {
                filed += usize::from(room.admit([10, 0, 0, last].into(), filed, 200));
            }
            filed
        };
        assert_eq!([1, 1, 2, 3, 4, 5].map(&mut flood), [166, 166, 182, 198, 200, 200]);
    }
}
