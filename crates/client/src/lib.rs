//! Publishes jobs and gathers their returns, for `salt`, runners and orchestration.
//!
//! It speaks Salt's own client protocol: requests go to the master's request port, and returns
//! come on its event bus. It waits on that socket and never polls. It prints nothing.

mod batch;
mod bus;
mod client;
pub mod copy;
mod fates;
mod follow;
mod launch;
pub mod login;
mod lookout;
mod publish;
mod watch;

pub use batch::Rota;
pub use client::{Client, master_endpoint};
pub use proto::message::Credentials;
