//! The syndic: jobs down, returns and events up.
//!
//! To the master above it is a minion, and to the master on its own host a client. It decides
//! nothing: matching and access rules are the masters', and it carries their census and errands
//! unread. Either master may be Salt's.

mod answer;
mod ascend;
mod daemon;
mod descend;
mod errands;
mod journal;
mod lower;
mod settings;
mod spool;
mod traffic;
mod upstream;

pub use daemon::Daemon;
pub use settings::Settings;
