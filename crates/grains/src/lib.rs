//! Collects facts about this machine, a group at a time and only when one of them is asked for.

mod distribution;
mod groups;
mod hardware;
mod id;
mod local;
mod network;
mod process;
mod read;
mod resolver;
mod storage;
mod system;
mod virtualization;

pub use id::guess_id;
pub use local::{Custom, LocalGrains};
