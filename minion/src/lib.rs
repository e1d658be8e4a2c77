//! The minion: its link to the master, the jobs it supervises, and the functions that need either.
//!
//! It knows no execution function or state but its own. The binary hands it [`api::Services`]
//! with the rest, and runs [`work`] in the processes that the daemon starts.

mod beacons;
mod cache;
mod caller;
mod daemon;
pub mod doctor;
mod dropin;
mod functions;
mod identity;
mod job;
mod join;
mod local;
mod masters;
mod remote;
mod restrict;
mod returners;
mod sign_in;

pub use caller::{Caller, NotSignedIn, Running};
pub use daemon::{Ending, Heard, Hearing, Prepared, Upper, Uppers};
pub use functions::{MODULES, RUNNERS};
pub use job::{Order, work};

/// The exit code once the master has rejected this minion's key: `EX_NOPERM`, as in Salt.
pub const REJECTED: u8 = 77;
