//! What code on the master asks of its minions.

/// Sends jobs to minions.
pub trait Fleet: Send + Sync {}
