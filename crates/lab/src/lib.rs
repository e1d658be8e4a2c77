//! Starts a throwaway master and minions on loopback.
//!
//! The daemons are the real ones, run as separate processes and driven through the commands that
//! any operator has. The minions are not isolated from the host.

mod layout;
pub mod load;
mod plan;
mod processes;
mod session;

pub use plan::Plan;
pub use session::{Lab, Work};
