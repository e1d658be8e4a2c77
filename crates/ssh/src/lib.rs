//! Runs jobs over ssh, on hosts that have no minion.
//!
//! One connection does it all. A shell script looks for this very binary on the host and takes a
//! copy if there is none. The copy runs as the [`Agent`], which asks for files and pillar over the
//! connection's standard input and output, and ends by sending its result the same way.

mod agent;
pub mod askpass;
mod bootstrap;
mod connection;
mod fleet;
mod history;
mod host;
mod keys;
mod outcome;
mod roster;
mod serve;
mod visit;
mod wire;

pub use agent::{AGENT_COMMAND, Agent};
pub use bootstrap::Copying;
pub use fleet::{Hosts, RAW_SHELL};
pub use outcome::exit_code;
pub use roster::Roster;

/// Makes the services of a host that needs no other: its roots, its renderers and its pillar.
pub type LocalServices = fn(&std::sync::Arc<config::Config>) -> api::Result<api::Services>;
