//! One minion's native connections. Its daemon has one seat, and a syndic with its key another.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::SystemTime;

use api::{Result, bail};
use parking_lot::Mutex;
use proto::native::{REVOKED, Role, Ticket};

use super::Line;
use super::targets::Awaited;

const MOST_LINES: usize = 1024;

#[derive(Default)]
pub struct Lines {
    state: Mutex<State>,
    /// It has gone native, and so is not on Salt's wire.
    is_marked: AtomicBool,
    pub(super) awaited: Awaited,
}

#[derive(Default)]
struct State {
    open: Vec<Arc<Line>>,
    minion: Seat,
    syndic: Seat,
    is_revoked: bool,
}

#[derive(Default, Clone)]
pub struct Seat {
    pub holder: Option<Arc<Line>>,
    /// When the last holder left.
    pub since: Option<SystemTime>,
}

impl State {
    fn seat(&mut self, role: Role) -> &mut Seat {
        if role == Role::Syndic { &mut self.syndic } else { &mut self.minion }
    }
}

impl Lines {
    pub fn is_marked(&self) -> bool {
        self.is_marked.load(Ordering::Acquire)
    }

    pub(super) fn set_marked(&self, is_marked: bool) {
        self.is_marked.store(is_marked, Ordering::Release);
    }

    pub fn seat(&self, role: Role) -> Seat {
        self.state.lock().seat(role).clone()
    }

    /// The connection that its jobs go to.
    pub fn daemon(&self) -> Option<Arc<Line>> {
        self.state.lock().minion.holder.clone()
    }

    /// Closes every connection, which ends their tickets, and lets no other in.
    pub fn revoke(&self) {
        let mut state = self.state.lock();
        state.is_revoked = true;
        state.open.iter().for_each(|line| line.close(REVOKED));
    }

    pub fn is_revoked(&self) -> bool {
        self.state.lock().is_revoked
    }

    pub(super) fn ticket(&self, number: u64) -> Option<Ticket> {
        let state = self.state.lock();
        let live = state.open.iter().filter(|line| line.ending().is_none());
        live.filter_map(|line| line.ticket.as_ref()).find(|it| it.number == number).cloned()
    }

    pub(super) fn add(&self, line: &Arc<Line>) -> Result<()> {
        let mut state = self.state.lock();
        if state.is_revoked {
            bail!("{REVOKED}");
        }
        if state.open.len() >= MOST_LINES {
            bail!("This minion has {MOST_LINES} connections to the master, which is the limit.");
        }
        state.open.push(line.clone());
        Ok(())
    }

    /// Returns the line that had the seat.
    pub(super) fn sit(&self, line: &Arc<Line>) -> Option<Arc<Line>> {
        self.state.lock().seat(line.intent.role).holder.replace(line.clone())
    }

    /// Returns whether it had a seat.
    pub(super) fn remove(&self, line: &Arc<Line>) -> bool {
        let mut state = self.state.lock();
        state.open.retain(|other| !Arc::ptr_eq(other, line));
        let seat = state.seat(line.intent.role);
        let was_seated = seat.holder.take_if(|holder| Arc::ptr_eq(holder, line)).is_some();
        if was_seated {
            seat.since = Some(SystemTime::now());
        }
        was_seated
    }
}
