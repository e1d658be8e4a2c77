//! The master: it knows who is who, decides who may do what, and carries jobs and events.
//!
//! It renders nothing and runs no function itself. Pillar and reactor files go through the contexts
//! that [`Wiring`] supplies, and runners are processes.
//!
//! Nothing blocks an async thread: files, SQL, RSA and templates run on the bounded pools of
//! `pool`. A connection has few requests in flight, so the limit on connections bounds what waits.

mod access;
mod clear;
mod cluster;
mod daemon;
mod delivery;
mod keys;
mod master;
mod meetings;
mod metrics;
mod native;
mod pool;
mod publish;
mod reactor;
mod requests;
mod roster;
mod runner;
mod tiers;
pub mod wheel;

pub use daemon::Daemon;
pub use keys::{JoinTokens, Terms, TokenRecord};
pub use master::Wiring;
