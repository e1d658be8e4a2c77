//! Salt's wire protocol, version 3: messages, cryptography and the ZeroMQ transport. And native
//! mode, which Sylvite peers speak in its place.
//!
//! This crate knows how things are said, in both directions. Who may say them is for the master
//! and the minion to decide.

pub mod crypto;
mod error;
pub mod event;
mod id;
pub mod join;
pub mod keyfile;
pub mod message;
pub mod native;
pub mod zmtp;

pub use error::{Error, Result};
pub use id::{Jid, JidClock, MinionId};
