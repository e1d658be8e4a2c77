//! Shares the reactor's queue, so that one sender's flood does not drop the events of the others.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use proto::event::Event;
use proto::message::pack;

const MOST_BYTES: usize = 512 << 20;
/// What one sender may have waiting while the queue is over half full.
const SHARE: Load = Load { events: 64, bytes: 4 << 20 };

pub struct Backlog {
    most: Load,
    waiting: Mutex<Waiting>,
}

#[derive(Default)]
struct Waiting {
    all: Load,
    by_sender: HashMap<Sender, Load>,
}

#[derive(Default, Clone, Copy)]
struct Load {
    events: usize,
    bytes: usize,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Sender {
    Master,
    /// They choose their ids, so they count as one.
    Strangers,
    Minion(String),
}

/// An event's room in the queue, until it is dropped.
pub struct Place {
    backlog: Arc<Backlog>,
    sender: Sender,
    bytes: usize,
}

impl Load {
    fn has_room(self, bytes: usize, most: Self) -> bool {
        self.events < most.events && self.bytes + bytes <= most.bytes
    }
}

impl Sender {
    fn of(event: &Event) -> Self {
        match event.data.get_str("id") {
            _ if event.tag == "salt/auth" => Self::Strangers,
            Some(id) => Self::Minion(id.into()),
            None => Self::Master,
        }
    }
}

impl Backlog {
    pub fn new(most_events: usize) -> Arc<Self> {
        let most = Load { events: most_events, bytes: MOST_BYTES };
        Arc::new(Self { most, waiting: Mutex::default() })
    }

    pub fn admit(self: &Arc<Self>, event: &Event) -> Option<Place> {
        let (sender, bytes) = (Sender::of(event), pack(&(&event.data).into()).len());
        let half = Load { events: self.most.events / 2, bytes: self.most.bytes / 2 };
        let Waiting { all, by_sender } = &mut *self.waiting.lock();
        let own = by_sender.get(&sender).copied().unwrap_or_default();
        let is_fair =
            all.has_room(bytes, half) || own.has_room(bytes, SHARE) || sender == Sender::Master;
        if !(is_fair && all.has_room(bytes, self.most)) {
            return None;
        }
        for load in [all, by_sender.entry(sender.clone()).or_default()] {
            *load = Load { events: load.events + 1, bytes: load.bytes + bytes };
        }
        Some(Place { backlog: self.clone(), sender, bytes })
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        let Waiting { all, by_sender } = &mut *self.backlog.waiting.lock();
        let less = |load: Load| Load { events: load.events - 1, bytes: load.bytes - self.bytes };
        *all = less(*all);
        if let Some((sender, own)) =
            by_sender.remove_entry(&self.sender).filter(|(_, it)| it.events > 1)
        {
            by_sender.insert(sender, less(own));
        }
    }
}

#[cfg(test)]
mod tests {
    use value::map;

    use super::*;

    #[test]
    fn a_flood_takes_half_and_leaves_each_other_sender_a_share() {
        let backlog = Backlog::new(1000);
        let flood = |tag: &str, id: fn(usize) -> String| -> Vec<_> {
            let offer = |count| backlog.admit(&Event::stamped(tag, map! { "id" => id(count) }));
            (0..2000).filter_map(offer).collect()
        };
        let first = flood("app/up", |_| "web1".into());
        let second = flood("app/up", |_| "web2".into());
        let strangers = flood("salt/auth", |count| format!("fake{count}"));
        let fleet = flood("app/up", |count| format!("db{count}"));
        assert_eq!([first.len(), second.len(), strangers.len(), fleet.len()], [500, 64, 64, 372]);
        drop((first, second, strangers, fleet));
        assert!(backlog.waiting.lock().by_sender.is_empty());
        assert_eq!(flood("app/up", |_| "web2".into()).len(), 500);
    }
}
