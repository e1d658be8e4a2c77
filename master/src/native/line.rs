//! One native connection, as the rest of the master sees it.

use std::mem;
use std::net::SocketAddr;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::Mutex;
use proto::native::{Intent, Kind, Message, Role, Ticket};
use tokio::sync::Notify;
use tokio::time::timeout;

/// A peer is not listened to while its requests under way have this many bytes.
const REQUEST_BYTES: usize = 128 << 20;
/// How long a daemon has to show that it is there, when another wants its place.
const CHALLENGE: Duration = Duration::from_secs(5);

pub struct Line {
    pub address: SocketAddr,
    pub intent: Intent,
    /// A connection that came by a ticket has none of its own, so that tickets cannot be renewed
    /// without the minion's key.
    pub ticket: Option<Ticket>,
    desk: Mutex<Desk>,
    /// Wakes the connection's task.
    has_news: Notify,
    /// Told when it closes, and when the peer answers a ping.
    has_changed: Notify,
    ending: OnceLock<String>,
}

/// The connection's task empties `outbox` whether or not the peer reads, and bounds what it holds.
#[derive(Default)]
struct Desk {
    outbox: Vec<Message>,
    requests: usize,
    request_bytes: usize,
}

/// A request under way, until it is dropped.
pub struct Errand {
    pub line: Arc<Line>,
    bytes: usize,
}

impl Line {
    pub fn new(address: SocketAddr, intent: Intent, ticket: Option<Ticket>) -> Arc<Self> {
        let (desk, has_news, has_changed, ending) = Default::default();
        Arc::new(Self { address, intent, ticket, desk, has_news, has_changed, ending })
    }

    /// It never waits. Returns false if the connection has closed.
    pub fn push(&self, message: Message) -> bool {
        if self.ending().is_some() {
            return false;
        }
        self.desk.lock().outbox.push(message);
        self.has_news.notify_one();
        true
    }

    /// Nothing more is served or sent. The peer is told why, if it still listens.
    pub fn close(&self, why: &str) {
        self.ending.get_or_init(|| why.into());
        self.has_news.notify_one();
        self.has_changed.notify_waiters();
    }

    /// Why it was closed.
    pub fn ending(&self) -> Option<&str> {
        self.ending.get().map(String::as_str)
    }

    pub async fn closed(&self) {
        loop {
            let changed = self.has_changed.notified();
            if self.ending().is_some() {
                return;
            }
            changed.await;
        }
    }

    /// Whether the peer answers a ping. One whose host has crashed leaves its connection open.
    pub(super) async fn answers(&self) -> bool {
        let changed = self.has_changed.notified();
        self.push(Message::bare(Kind::Ping))
            && timeout(CHALLENGE, changed).await.is_ok()
            && self.ending().is_none()
    }

    pub(super) fn note_answer(&self) {
        self.has_changed.notify_waiters();
    }

    /// Resolves when there is something to send, a request has ended, or it has been closed.
    pub(super) async fn news(&self) {
        self.has_news.notified().await;
    }

    pub(super) fn take_outbox(&self) -> Vec<Message> {
        mem::take(&mut self.desk.lock().outbox)
    }

    pub(super) fn has_room_for_request(&self) -> bool {
        // A syndic asks for all the minions below it.
        let most = if self.intent.role == Role::Syndic { 4096 } else { 16 };
        let desk = self.desk.lock();
        desk.requests < most && desk.request_bytes < REQUEST_BYTES
    }

    pub(super) fn begin_errand(self: &Arc<Self>, bytes: usize) -> Errand {
        let mut desk = self.desk.lock();
        desk.requests += 1;
        desk.request_bytes += bytes;
        Errand { line: self.clone(), bytes }
    }
}

impl Drop for Errand {
    fn drop(&mut self) {
        let mut desk = self.line.desk.lock();
        desk.requests -= 1;
        desk.request_bytes -= self.bytes;
        self.line.has_news.notify_one();
    }
}
