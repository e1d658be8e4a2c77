//! Records on a tokio socket, with heartbeats.

use std::io::ErrorKind;
use std::mem;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use tokio::io::Interest;
use tokio::net::TcpStream;
use tokio::time::{Instant, Sleep, sleep};

use super::records::Records;
use super::{Keys, Kind, Message};
use crate::zmtp::{Budget, Limits, Loan};
use crate::{Error, Result};

/// A peer that leaves this many bytes of answers unread is not listened to until it has read some.
const UNREAD_ANSWERS: usize = 16 << 20;

/// Either end of a native connection. It reads and writes only while [`next`](Self::next) or
/// [`flush`](Self::flush) is being awaited.
pub struct Connection {
    stream: TcpStream,
    records: Records,
    stall: Duration,
    heartbeat: Option<Duration>,
    tick: Pin<Box<Sleep>>,
    pulse: Pulse,
    /// Since when the socket has taken nothing of what waits.
    blocked: Option<Instant>,
    loan: Option<Loan>,
}

/// Silence is counted in ticks and not in time, so that our own stall is not held against the peer.
#[derive(Default)]
struct Pulse {
    has_heard: bool,
    has_spoken: bool,
    is_suspect: bool,
}

impl Connection {
    /// `stream` has carried the handshake that made `keys`, and nothing since.
    pub fn new(stream: TcpStream, keys: Keys, limits: &Limits) -> Self {
        Self {
            stream,
            records: Records::new(keys, limits.message),
            stall: limits.stall,
            heartbeat: None,
            tick: Box::pin(sleep(limits.stall / 2)),
            pulse: Pulse::default(),
            blocked: None,
            loan: None,
        }
    }

    /// Has what this peer makes us hold draw on a budget, and fails when that is empty.
    pub fn charge_to(&mut self, budget: Arc<Budget>) {
        self.loan = Some(Loan::new(budget));
    }

    /// Pings a peer that has been silent this long, and gives up after as long again. With zero,
    /// it does neither.
    pub fn set_heartbeat(&mut self, interval: Duration) {
        self.heartbeat = Some(interval).filter(|interval| !interval.is_zero());
        self.tick.set(sleep(self.tick_length()));
    }

    /// Queues a message. One over the limit is refused, and the connection stays good.
    pub fn send(&mut self, message: Message) -> Result<()> {
        self.records.send(message)
    }

    /// How many bytes are queued.
    pub fn unsent(&self) -> usize {
        self.records.unsent().all
    }

    /// The next message other than a ping. Safe to cancel.
    pub async fn next(&mut self) -> Result<Message> {
        self.next_if(true).await
    }

    /// Unless `is_wanted`, it only writes, and resolves only with an error. That holds back a peer
    /// that asks faster than it is served. Safe to cancel.
    pub async fn next_if(&mut self, is_wanted: bool) -> Result<Message> {
        loop {
            let has_more = self.write_some()?;
            self.loan.iter_mut().try_for_each(|loan| loan.cover(self.records.held()))?;
            let listens = is_wanted && self.records.unsent().answers < UNREAD_ANSWERS;
            match listens.then(|| self.records.next()).transpose()?.flatten() {
                Some(message) if message.kind == Kind::Ping => {
                    self.send(Message::bare(Kind::Pong))?
                }
                Some(message) => return Ok(message),
                None => self.wait(listens, has_more).await?,
            }
            // A peer that never pauses must not keep the thread to itself.
            tokio::task::consume_budget().await;
        }
    }

    /// Writes everything that is queued. Safe to cancel.
    pub async fn flush(&mut self) -> Result<()> {
        while self.write_some()? {
            self.wait(false, true).await?;
            tokio::task::consume_budget().await;
        }
        Ok(())
    }

    /// Waits for something to happen, and takes in what has come.
    async fn wait(&mut self, listens: bool, has_more: bool) -> Result<()> {
        let interest = match has_more {
            true if listens => Interest::READABLE | Interest::WRITABLE,
            true => Interest::WRITABLE,
            false => Interest::READABLE,
        };
        let is_due = tokio::select! {
            biased;
            () = &mut self.tick => true,
            ready = self.stream.ready(interest), if listens || has_more => ready.map(|_| false)?,
        };
        if listens {
            self.read_some()?;
        }
        if is_due { self.on_tick(listens) } else { Ok(()) }
    }

    fn read_some(&mut self) -> Result<()> {
        match self.stream.try_read_buf(self.records.inlet()) {
            Ok(0) => return Err(Error::Closed),
            Ok(_) => self.pulse.has_heard = true,
            Err(error) if error.kind() == ErrorKind::WouldBlock => self.records.shed_buffer(),
            Err(error) => return Err(error.into()),
        }
        Ok(())
    }

    /// Writes once at most, and returns whether more is waiting.
    fn write_some(&mut self) -> Result<bool> {
        let bytes = self.records.outlet()?;
        if bytes.is_empty() {
            return Ok(false);
        }
        match self.stream.try_write(bytes) {
            Ok(count) => {
                self.records.wrote(count);
                (self.pulse.has_spoken, self.blocked) = (true, None);
            }
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                self.blocked.get_or_insert_with(Instant::now);
            }
            Err(error) => return Err(error.into()),
        }
        Ok(!self.records.outlet()?.is_empty())
    }

    fn on_tick(&mut self, listens: bool) -> Result<()> {
        self.tick.set(sleep(self.tick_length()));
        let Pulse { has_heard, has_spoken, is_suspect } = mem::take(&mut self.pulse);
        let is_owed = self.heartbeat.is_some() || self.records.is_in_mid_message();
        let is_silent = listens && is_owed && !has_heard;
        if (is_silent && is_suspect) || self.blocked.is_some_and(|it| it.elapsed() >= self.stall) {
            return Err(Error::TimedOut);
        }
        self.pulse.is_suspect = is_silent;
        // One that only receives speaks too, since the sender's own ping may be stuck in a buffer.
        if self.heartbeat.is_some() && (is_silent || !has_spoken) {
            self.send(Message::bare(Kind::Ping))?;
        }
        Ok(())
    }

    fn tick_length(&self) -> Duration {
        self.heartbeat.unwrap_or(self.stall / 2)
    }
}
