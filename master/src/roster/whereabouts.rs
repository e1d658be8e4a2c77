//! What the master knows of where one minion is.

// Nothing reads these until native mode does.
#![allow(dead_code)]

use std::time::SystemTime;

use proto::MinionId;

use super::Member;
use crate::master::Master;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Whereabouts {
    /// Without `native` this is a guess: its last request came from an address that subscribes.
    Connected { native: bool },
    /// Known for certain, which takes a minion that has gone native. `since` is `None` if it has
    /// not connected since the master started.
    Away { since: Option<SystemTime> },
    /// It is on Salt's wire, where subscribers are anonymous.
    Unknown,
}

/// A native minion has come or gone.
#[derive(Debug, Clone)]
pub struct Movement {
    pub id: MinionId,
    pub arrived: bool,
}

impl Master {
    /// It never blocks.
    pub fn whereabouts(&self, member: &Member) -> Whereabouts {
        let address = *member.address.lock();
        match address.is_some_and(|address| self.presence.has_subscriber_at(address)) {
            true => Whereabouts::Connected { native: false },
            false => Whereabouts::Unknown,
        }
    }
}
