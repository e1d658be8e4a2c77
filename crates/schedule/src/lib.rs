//! Works out when the jobs in a `schedule` are due, for the minion and the master alike.
//!
//! It reads no clock and runs nothing: the caller gives it the time, sleeps until
//! [`Scheduler::next_due`], and carries out the [`Call`]s.

mod entry;
mod moment;
mod scheduler;
#[cfg(test)]
mod tests;
mod timing;

pub use entry::{Call, check};
pub use scheduler::{Scheduler, is_option};

/// How times are written where no other format is given.
pub const TIME_FORMAT: &str = "%Y-%m-%dT%H:%M:%S";

/// What is wrong with an entry, in words for its author.
type Result<T> = std::result::Result<T, String>;
