//! Live progress: what a job is doing, and its picture on a terminal.
//!
//! The engine keeps a [`Feed`] of its run. A snapshot of that is a [`Status`], which a watched minion
//! sends as an event. A [`Board`] gathers the statuses of one job; `layout` and `render` turn it into
//! lines without any I/O; and [`Live`] keeps those on the screen.

mod advice;
mod board;
mod feed;
mod layout;
mod live;
mod render;
mod screen;
mod status;
pub mod summons;
#[cfg(test)]
mod tests;

pub use board::{Board, Role};
pub use feed::{Entry, Feed};
pub use live::{Live, explain_interruption};
pub use screen::make_room;
pub use status::{Status, Work};

/// The option of a job whose minions send their status from the start.
pub const OPTION: &str = "live_progress";

/// The tag of a minion's status.
pub fn minion_tag(jid: &str, minion: &str) -> String {
    format!("salt/job/{jid}/live/{minion}")
}

/// The tag of an orchestration's status.
pub fn runner_tag(jid: &str) -> String {
    format!("salt/run/{jid}/live")
}
