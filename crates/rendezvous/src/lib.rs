//! Requisites between minions: the messages, and what the master concludes from them. No I/O.
//!
//! A minion whose tree has `remote` in it *asks* the master about each [`Question`]. The master then
//! summons the minions that those name, by publishing [`SUMMONS`], and only they *tell* it their
//! [`Plan`] and their outcomes. So a job in which nobody asks costs nothing.
//!
//! A [`Meeting`] holds nothing that cannot be had again from the minions and the job history, which
//! is how a job outlasts a restart of the master.

mod ending;
mod join;
mod meeting;
mod message;
mod participant;
mod reply;
#[cfg(test)]
mod tests;

pub use ending::{Ending, Finished};
pub use meeting::Meeting;
pub use message::{Ask, Message, Outcome, Plan, Question, Tell, Wait};
pub use reply::{Answer, Names, Reply};

/// The function that has a running job begin to report. A Salt minion answers that it lacks it.
pub const SUMMONS: &str = "saltutil.report_job";
