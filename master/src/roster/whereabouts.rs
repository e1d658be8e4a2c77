//! What the master knows of where one minion is.

use std::time::SystemTime;

use proto::MinionId;
use proto::native::Role;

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
        self.with_others(&member.id, self.whereabouts_here(member))
    }

    /// Leaves aside the other masters of a shared store.
    pub fn whereabouts_here(&self, member: &Member) -> Whereabouts {
        if let Some(below) = self.whereabouts_below(&member.id) {
            return below;
        }
        let seat = member.lines.seat(Role::Minion);
        match seat.holder {
            Some(_) => Whereabouts::Connected { native: true },
            None if member.lines.is_marked() => Whereabouts::Away { since: seat.since },
            None => self.guess_whereabouts(member),
        }
    }

    /// Likewise for the syndic that has this member's key.
    pub fn syndic_whereabouts(&self, member: &Member) -> Whereabouts {
        let seat = member.lines.seat(Role::Syndic);
        match (seat.holder, self.guess_whereabouts(member)) {
            (Some(_), _) => Whereabouts::Connected { native: true },
            (None, Whereabouts::Unknown) if seat.since.is_some() || member.lines.is_marked() => {
                Whereabouts::Away { since: seat.since }
            }
            (None, guess) => guess,
        }
    }

    fn guess_whereabouts(&self, member: &Member) -> Whereabouts {
        let address = *member.address.lock();
        match address.is_some_and(|address| self.presence.has_subscriber_at(address)) {
            true => Whereabouts::Connected { native: false },
            false => Whereabouts::Unknown,
        }
    }
}
