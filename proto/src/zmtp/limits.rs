//! What one peer, and all strangers together, may cost.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use super::Keepalive;
use crate::{Error, Result};

/// What any connection may buffer without drawing on a [`Budget`].
const FREE_BYTES: usize = 64 << 10;

#[derive(Debug, Clone)]
pub struct Limits {
    /// The most bytes in one message. Memory is taken as they arrive, not as they are declared.
    pub message: usize,
    /// The time to connect and exchange greetings.
    pub handshake: Duration,
    /// How long a peer may stay silent in mid-message, or refuse to read.
    pub stall: Duration,
    pub keepalive: Option<Keepalive>,
    /// Shared by connections until they are trusted. A small cap on each would not do, since Salt's
    /// minions send a large return as the first message of a new connection.
    pub strangers: Option<Arc<Budget>>,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            message: 128 << 20,
            handshake: Duration::from_secs(10),
            stall: Duration::from_secs(60),
            keepalive: Some(Keepalive::default()),
            strangers: None,
        }
    }
}

/// Bytes of buffer for several connections to share. One that finds it empty is closed.
#[derive(Debug)]
pub struct Budget {
    left: AtomicUsize,
    /// The larger budget that this is a part of.
    whole: Option<Arc<Budget>>,
}

impl Budget {
    pub fn new(bytes: usize) -> Arc<Self> {
        Arc::new(Self { left: bytes.into(), whole: None })
    }

    /// A budget that can take no more than `bytes` of this one.
    pub fn part(self: &Arc<Self>, bytes: usize) -> Arc<Self> {
        Arc::new(Self { left: bytes.into(), whole: Some(self.clone()) })
    }

    fn lend(&self, bytes: usize) -> bool {
        let take = |left: usize| left.checked_sub(bytes);
        if self.left.try_update(Ordering::Relaxed, Ordering::Relaxed, take).is_err() {
            return false;
        }
        let granted = self.whole.as_deref().is_none_or(|whole| whole.lend(bytes));
        if !granted {
            self.left.fetch_add(bytes, Ordering::Relaxed);
        }
        granted
    }

    fn repay(&self, bytes: usize) {
        self.left.fetch_add(bytes, Ordering::Relaxed);
        self.whole.iter().for_each(|whole| whole.repay(bytes));
    }
}

/// One connection's share of a [`Budget`].
pub struct Loan {
    budget: Arc<Budget>,
    bytes: usize,
}

impl Loan {
    pub fn new(budget: Arc<Budget>) -> Self {
        Self { budget, bytes: 0 }
    }

    /// Borrows or repays so as to cover a buffer of this size.
    pub fn cover(&mut self, buffered: usize) -> Result<()> {
        let wanted = buffered.saturating_sub(FREE_BYTES);
        if wanted < self.bytes {
            self.budget.repay(self.bytes - wanted);
        } else if wanted > self.bytes && !self.budget.lend(wanted - self.bytes) {
            return Err(Error::transport("the peer has too much data under way"));
        }
        self.bytes = wanted;
        Ok(())
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        self.budget.repay(self.bytes);
    }
}
