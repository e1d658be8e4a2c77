//! Keeps a long `salt-call` connected, which is what `ephemeral_minions` goes by. A state may run
//! for hours without needing the master, and so without noticing that it has restarted.

use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use proto::message::Request;
use value::Map;

use super::Channel;

const INTERVAL: Duration = Duration::from_secs(3);

/// Lasts until it is dropped.
pub struct Attendance {
    _stop: mpsc::Sender<()>,
}

impl Attendance {
    pub fn keep(channel: Arc<Channel>) -> Self {
        let (stop, stopped) = mpsc::channel();
        let thread = std::thread::Builder::new().name("attendance".into());
        if let Err(error) = thread.spawn(move || attend(&channel, &stopped)) {
            tracing::warn!("The master may take this call for finished: {error}");
        }
        Self { _stop: stop }
    }
}

fn attend(channel: &Channel, stopped: &mpsc::Receiver<()>) {
    // The request that costs our master least. Salt's has no use for it, and is left in peace.
    let request = Request::MasterTops { opts: Map::new() };
    let mut is_our_master = channel.identity().join_token.is_some();
    loop {
        is_our_master = is_our_master || channel.is_native();
        if stopped.recv_timeout(INTERVAL) != Err(RecvTimeoutError::Timeout) {
            return;
        }
        let wait = channel.config().link.request_channel_timeout;
        if is_our_master && let Err(failure) = channel.ask_once(&request, wait) {
            tracing::debug!("{failure}");
        }
    }
}
