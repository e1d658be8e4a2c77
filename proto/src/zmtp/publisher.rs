//! A `PUB` socket: one message to every subscriber, at no cost from a slow one.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

use parking_lot::Mutex;
use tokio::net::TcpStream;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use super::connection::Connection;
use super::machine::{Incoming, Role};
use super::{Limits, frame};
use crate::{Error, Result};

const MAX_TOPICS: usize = 16;
/// Subscribers send nothing but subscriptions.
const MAX_SUBSCRIBER_MESSAGE: usize = 1024;

pub struct Publisher {
    queue_bytes: usize,
    limits: Limits,
    subscribers: Mutex<HashMap<u64, Queue>>,
    next_number: AtomicU64,
}

/// The channel is unbounded in messages because `waiting` bounds it in bytes.
struct Queue {
    topics: Vec<Vec<u8>>,
    sender: UnboundedSender<Arc<[u8]>>,
    waiting: Arc<AtomicUsize>,
}

/// A subscriber's place in the table, given up when its task ends in any way.
struct Seat<'a> {
    publisher: &'a Publisher,
    number: u64,
    receiver: UnboundedReceiver<Arc<[u8]>>,
    waiting: Arc<AtomicUsize>,
}

impl Publisher {
    /// A subscriber that falls `queue_bytes` behind is disconnected, which it can notice, rather
    /// than skipped, which it could not. Queues share one copy of each message.
    pub fn new(queue_bytes: usize, limits: &Limits) -> Self {
        let limits = Limits { message: MAX_SUBSCRIBER_MESSAGE, strangers: None, ..limits.clone() };
        Self { queue_bytes, limits, subscribers: Mutex::default(), next_number: 0.into() }
    }

    /// Queues a message for all who subscribe to a prefix of its first frame, and counts them.
    /// It never waits, and every subscriber sees messages in the order of these calls.
    pub fn send(&self, frames: &[&[u8]]) -> usize {
        let mut encoded = Vec::new();
        frame::write_message(&mut encoded, frames);
        let (encoded, first) =
            (Arc::<[u8]>::from(encoded), frames.first().copied().unwrap_or_default());
        let mut reached = 0;
        self.subscribers.lock().retain(|_, queue| {
            if !queue.topics.iter().any(|topic| first.starts_with(topic)) {
                return true;
            }
            let behind = queue.waiting.fetch_add(encoded.len(), Ordering::Relaxed);
            let queued = behind <= self.queue_bytes && queue.sender.send(encoded.clone()).is_ok();
            reached += usize::from(queued);
            queued
        });
        reached
    }

    pub fn subscribers(&self) -> usize {
        self.subscribers.lock().values().filter(|queue| !queue.topics.is_empty()).count()
    }

    /// Serves one accepted connection until it ends. Spawn a task for it.
    pub async fn serve(&self, stream: TcpStream) -> Result<()> {
        let mut connection = Connection::open(stream, Role::Pub, &self.limits).await?;
        let mut seat = self.seat();
        loop {
            tokio::select! {
                incoming = connection.next() => match incoming {
                    Err(Error::Closed) => return Ok(()),
                    other => seat.on_incoming(other?)?,
                },
                message = seat.receiver.recv() => {
                    let message = message.filter(|_| !seat.receiver.is_closed());
                    let message = message.ok_or_else(|| Error::transport("it fell too far behind"))?;
                    connection.write_encoded(&message).await?;
                    seat.waiting.fetch_sub(message.len(), Ordering::Relaxed);
                }
            }
        }
    }

    fn seat(&self) -> Seat<'_> {
        let number = self.next_number.fetch_add(1, Ordering::Relaxed);
        let ((sender, receiver), waiting) = (unbounded_channel(), Arc::<AtomicUsize>::default());
        let queue = Queue { topics: Vec::new(), sender, waiting: waiting.clone() };
        self.subscribers.lock().insert(number, queue);
        Seat { publisher: self, number, receiver, waiting }
    }
}

impl Seat<'_> {
    fn on_incoming(&self, incoming: Incoming) -> Result<()> {
        let mut subscribers = self.publisher.subscribers.lock();
        let Some(Queue { topics, .. }) = subscribers.get_mut(&self.number) else { return Ok(()) };
        match incoming {
            Incoming::Subscribe(_) if topics.len() >= MAX_TOPICS => {
                return Err(Error::transport(format!("more than {MAX_TOPICS} subscriptions")));
            }
            Incoming::Subscribe(topic) => topics.push(topic),
            Incoming::Cancel(topic) => topics.retain(|kept| *kept != topic),
            Incoming::Ready | Incoming::Message(_) | Incoming::Pong => {}
        }
        Ok(())
    }
}

impl Drop for Seat<'_> {
    fn drop(&mut self) {
        self.publisher.subscribers.lock().remove(&self.number);
    }
}
