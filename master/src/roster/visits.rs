//! What all the proved connections of one minion have in common, on either wire.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use proto::zmtp::Budget;

/// What one minion may have the master hold for it: a few messages of the largest size.
const BYTES: usize = 512 << 20;

pub struct Visits {
    budget: Arc<Budget>,
    begun: AtomicU64,
}

impl Default for Visits {
    fn default() -> Self {
        Self { budget: Budget::new(BYTES), begun: 0.into() }
    }
}

impl Visits {
    /// The visit lasts for as long as the connection keeps the budget that this returns.
    pub fn begin(&self) -> Arc<Budget> {
        self.begun.fetch_add(1, Ordering::Relaxed);
        self.budget.clone()
    }

    pub fn is_any_open(&self) -> bool {
        Arc::strong_count(&self.budget) > 1
    }

    /// It shows a visit that began and ended between two looks.
    pub fn begun(&self) -> u64 {
        self.begun.load(Ordering::Relaxed)
    }
}
