//! Mirrors git remotes, and exports their commits as folders.
//!
//! A fetch changes nothing that is being read. It ends by publishing a new [`Snapshot`] of where
//! every branch and tag is, and a reader keeps to one snapshot, whose folders never change.

mod cache;
mod mirror;
mod remote;
mod snapshot;

pub use cache::{Cache, Tree};
pub use remote::{Purpose, Remote};
pub use snapshot::Snapshot;
