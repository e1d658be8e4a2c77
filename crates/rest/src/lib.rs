//! `salt-api`: the routes of Salt's `rest_cherrypy`, over HTTPS.
//!
//! It is a client of the master on this host, and decides nobody's rights: every job goes there
//! with its sender's token. The server is asynchronous, and the routes are plain blocking code.

mod calls;
mod daemon;
mod events;
mod failure;
mod formats;
mod hook;
mod lockout;
mod logins;
mod master;
mod message;
mod resources;
mod routes;
mod server;
mod settings;
mod tls;

use std::sync::Arc;

pub use daemon::Daemon;
use tokio::sync::Semaphore;

/// Whether a runner is known not to take an argument of this name.
pub type RunnerLacks = fn(runner: &str, argument: &str) -> bool;

/// What all requests share.
struct Service {
    settings: settings::Settings,
    master: master::Master,
    lockout: lockout::Lockout,
    /// Places for requests that are being served.
    turns: Arc<Semaphore>,
    /// Places for readers of `/events`.
    streams: Arc<Semaphore>,
    runner_lacks: RunnerLacks,
}
