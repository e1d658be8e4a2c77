//! Shares connections and buffers among addresses, so that no address can take them all.

use std::collections::{BTreeMap, HashMap};
use std::net::IpAddr;
use std::sync::Arc;

use parking_lot::Mutex;
use proto::zmtp::Limits;
use tokio::task::AbortHandle;

/// What one address's peers that have proved nothing yet may have buffered together.
const STRANGERS_BYTES: usize = 256 << 20;

/// There is no fixed cap for an address, since a whole fleet may be behind one. Only when all seats
/// are taken does the address with the most have to give one up.
pub struct Seats {
    most: usize,
    limits: Limits,
    table: Mutex<Table>,
}

#[derive(Default)]
struct Table {
    parties: HashMap<IpAddr, Party>,
    taken: usize,
    last_number: u64,
}

struct Party {
    limits: Arc<Limits>,
    /// By number, and so by age.
    tasks: BTreeMap<u64, Option<AbortHandle>>,
}

/// Given up when the connection's task ends in any way.
struct Seat {
    seats: Arc<Seats>,
    address: IpAddr,
    number: u64,
}

impl Seats {
    pub fn new(most: usize, limits: &Limits) -> Arc<Self> {
        Arc::new(Self { most, limits: limits.clone(), table: Mutex::default() })
    }

    pub fn are_all_taken(&self) -> bool {
        self.table.lock().taken >= self.most
    }

    /// Starts the task that `serve` makes from this address's limits, unless there is no seat for
    /// it. One task at a time may call this.
    pub fn spawn<Serving: Future<Output = ()> + Send + 'static>(
        self: &Arc<Self>,
        address: IpAddr,
        serve: impl FnOnce(Arc<Limits>) -> Serving + Send + 'static,
    ) {
        if self.are_all_taken() && !self.make_room_for(address) {
            return;
        }
        let (number, limits) = self.table.lock().add(address, &self.limits);
        let seat = Seat { seats: self.clone(), address, number };
        let task = tokio::spawn(async move {
            let _seat = seat;
            serve(limits).await;
        });
        let mut table = self.table.lock();
        if let Some(slot) = table.parties.get_mut(&address).and_then(|it| it.tasks.get_mut(&number))
        {
            *slot = Some(task.abort_handle());
        }
    }

    /// The newest connection goes, since the old ones are the likeliest to be minions at work.
    fn make_room_for(&self, address: IpAddr) -> bool {
        let mut table = self.table.lock();
        let own = table.parties.get(&address).map_or(0, |party| party.tasks.len());
        let largest = table.parties.iter().max_by_key(|(_, party)| party.tasks.len());
        let newest = largest
            .filter(|(_, party)| party.tasks.len() > own + 1)
            .and_then(|(address, party)| Some((*address, *party.tasks.last_key_value()?.0)));
        let Some((address, number)) = newest else { return table.taken < self.most };
        let task = table.remove(address, number);
        drop(table);
        task.iter().for_each(AbortHandle::abort);
        true
    }
}

impl Table {
    fn add(&mut self, address: IpAddr, limits: &Limits) -> (u64, Arc<Limits>) {
        let party = self.parties.entry(address).or_insert_with(|| {
            let strangers = limits.strangers.as_ref().map(|all| all.part(STRANGERS_BYTES));
            Party { limits: Limits { strangers, ..limits.clone() }.into(), tasks: BTreeMap::new() }
        });
        self.last_number += 1;
        self.taken += 1;
        party.tasks.insert(self.last_number, None);
        (self.last_number, party.limits.clone())
    }

    fn remove(&mut self, address: IpAddr, number: u64) -> Option<AbortHandle> {
        let party = self.parties.get_mut(&address)?;
        let task = party.tasks.remove(&number)?;
        self.taken -= 1;
        if party.tasks.is_empty() {
            self.parties.remove(&address);
        }
        task
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        let _task = self.seats.table.lock().remove(self.address, self.number);
    }
}
