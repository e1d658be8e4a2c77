//! What waits to go to the database, in order. It outlasts an outage.

use std::collections::{HashSet, VecDeque};

use api::Result;
use parking_lot::Mutex;
use proto::MinionId;
use store::Change;
use store::postgres::Message;
use tokio::sync::Notify;

use super::{BEAT, Cluster, Node, Trouble};
use crate::master::Master;

/// It holds two returns of the largest size.
const MOST_BYTES: usize = 256 << 20;
/// No further message joins a batch of this size.
const BATCH_BYTES: usize = 4 << 20;

#[derive(Default)]
pub struct Outbox {
    queue: Mutex<Queue>,
    /// Taken from the queue, and not known to be posted.
    batch: Mutex<Batch>,
    /// The minions whose latest grains and pillar only this master has.
    unsaved: Mutex<HashSet<MinionId>>,
    filled: Notify,
}

#[derive(Default)]
struct Queue {
    bodies: VecDeque<Vec<u8>>,
    bytes: usize,
    is_overflowing: bool,
}

#[derive(Default)]
struct Batch {
    first_serial: i64,
    bodies: Vec<Vec<u8>>,
}

impl Outbox {
    pub fn put(&self, message: &Message) {
        self.queue.lock().push(message.encode());
        self.filled.notify_one();
    }
}

impl Queue {
    fn push(&mut self, body: Vec<u8>) {
        let has_room = self.bytes + body.len() <= MOST_BYTES;
        if has_room {
            self.bytes += body.len();
            self.bodies.push_back(body);
        } else if !std::mem::replace(&mut self.is_overflowing, true) {
            tracing::error!("Too many events wait for the store; the other masters will miss some");
        }
    }

    fn take_batch(&mut self) -> Vec<Vec<u8>> {
        let (mut bodies, before) = (Vec::new(), self.bytes);
        while before - self.bytes < BATCH_BYTES
            && let Some(body) = self.bodies.pop_front()
        {
            self.bytes -= body.len();
            bodies.push(body);
        }
        self.is_overflowing &= !self.bodies.is_empty();
        bodies
    }
}

impl Cluster {
    /// Returns false if nothing was waiting. It blocks.
    pub(super) fn post_batch(&self) -> Result<bool> {
        let mut batch = self.outbox.batch.lock();
        if batch.bodies.is_empty() {
            batch.bodies = self.outbox.queue.lock().take_batch();
        }
        if batch.bodies.is_empty() {
            return Ok(false);
        }
        self.database.post_all(batch.first_serial, &batch.bodies)?;
        batch.first_serial += std::mem::take(&mut batch.bodies).len() as i64;
        Ok(true)
    }
}

impl Master {
    /// For grains and pillar that the store did not take, and that other masters need for targets.
    pub fn save_data_later(&self, id: &MinionId) {
        if let Some(cluster) = &self.cluster {
            cluster.outbox.unsaved.lock().insert(id.clone());
        }
    }
}

pub async fn run(node: Node) -> Result<()> {
    let mut trouble = Trouble::with("pass events to the other masters");
    let post = |master: &Master, cluster: &Cluster| {
        save_minion_data(master, &cluster.outbox).and_then(|()| cluster.post_batch())
    };
    loop {
        match trouble.note(node.work(post).await) {
            Some(true) => {}
            Some(false) => {
                drop(tokio::time::timeout(BEAT, node.cluster.outbox.filled.notified()).await)
            }
            None => tokio::time::sleep(BEAT).await,
        }
    }
}

fn save_minion_data(master: &Master, outbox: &Outbox) -> Result<()> {
    let ids = std::mem::take(&mut *outbox.unsaved.lock());
    let mut changes = Vec::new();
    for member in ids.iter().filter_map(|id| master.roster.get(id)) {
        let save =
            |(bank, data)| Change::SaveMinionData { minion: member.id.to_string(), bank, data };
        changes.extend(member.banks().map(save));
    }
    master.store.apply(&changes).inspect_err(|_| outbox.unsaved.lock().extend(ids))?;
    Ok(())
}
