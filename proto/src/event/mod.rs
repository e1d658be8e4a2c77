//! The local event bus: two Unix sockets in `sock_dir`, guarded by their file modes.
//!
//! Writers connect to the `pull` socket. Every reader on the `pub` socket gets every event.

mod blocking;
mod framing;
mod server;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

pub use blocking::{Reader, Writer};
pub use framing::{Decoder, Framing};
pub use server::{Bus, BusOptions, Guests};
use sha2::{Digest, Sha256};
use value::Map;

/// It has no `Debug`, since returns and pillar travel in events.
#[derive(Clone, PartialEq)]
pub struct Event {
    pub tag: String,
    pub data: Map,
}

impl Event {
    /// Adds `_stamp`, as whoever fires an event must.
    pub fn stamped(tag: impl Into<String>, mut data: Map) -> Self {
        let now = jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%S.%6f+00:00");
        data.insert("_stamp", now.to_string());
        Self { tag: tag.into(), data }
    }
}

/// Where one daemon's bus is.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Sockets {
    pub publish: PathBuf,
    pub pull: PathBuf,
}

impl Sockets {
    pub fn of_master(sock_dir: &Path) -> Self {
        Self::named(sock_dir, "master_event")
    }

    pub fn of_minion(sock_dir: &Path, id: &str) -> Self {
        Self::named(sock_dir, &format!("minion_event_{}", hex::encode(&Sha256::digest(id)[..5])))
    }

    fn named(dir: &Path, stem: &str) -> Self {
        let path = |end| dir.join(format!("{stem}_{end}.ipc"));
        Self { publish: path("pub"), pull: path("pull") }
    }
}
