//! Has workers send the returns that are waiting on disk.

use std::time::Duration;

use super::{Daemon, Input};
use crate::job::{Task, spool};

/// The pause after a failure doubles from the first to the longest.
const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(15);

/// One worker resends at a time, so that two never send the same return.
#[derive(Default)]
pub struct Resending {
    is_busy: bool,
    /// More may have been left since it began.
    is_outdated: bool,
    has_failed: bool,
    last_pause: Duration,
}

impl Daemon {
    /// Sends the returns that are on disk, to each connected master in turn.
    pub(super) fn resend(&mut self) {
        match self.resending.is_busy {
            true => self.resending.is_outdated = true,
            false => self.resend_from(0),
        }
    }

    pub(super) fn on_resent(&mut self, peer: usize, succeeded: bool) {
        self.resending.has_failed |= !succeeded;
        self.resend_from(peer + 1);
    }

    fn resend_from(&mut self, first: usize) {
        let is_up =
            |peer: &usize| self.peers[*peer].is_connected && self.peers[*peer].link.is_some();
        let is_empty = spool::waiting(&self.config).is_empty();
        if let Some(peer) = (first..self.peers.len()).find(is_up).filter(|_| !is_empty) {
            self.resending.is_busy = true;
            let ended = move |output: std::io::Result<std::process::Output>| Input::Resent {
                peer,
                succeeded: output.is_ok_and(|output| output.status.success()),
            };
            if self.spawn(&self.order(peer, Task::Resend), ended).is_err() {
                self.on_resent(peer, false);
            }
            return;
        }
        let Resending { is_outdated, has_failed, last_pause, .. } =
            std::mem::take(&mut self.resending);
        if has_failed {
            // Busy until then, so that retries do not multiply.
            let last_pause = (last_pause * 2).clamp(FIRST_PAUSE, LONGEST_PAUSE);
            self.resending =
                Resending { is_busy: true, is_outdated: true, has_failed: false, last_pause };
            self.remind(last_pause, Input::Resent { peer: self.peers.len(), succeeded: true });
        } else if is_outdated {
            self.resending.last_pause = last_pause;
            self.resend_from(0);
        }
    }
}
