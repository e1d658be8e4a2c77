//! The async sockets that are one connection each.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use tokio::net::TcpStream;
use tokio::time::{Instant, timeout_at};

use super::connection::{Connection, within};
use super::machine::{Incoming, Role};
use super::{Budget, Endpoint, Limits};
use crate::{Error, Result};

/// How far a peer may write ahead while its request is being served.
const READ_AHEAD: usize = 16 << 10;

/// The master's end of one requester's connection. Requests are answered in turn.
pub struct Responder {
    connection: Connection,
    peer: SocketAddr,
    /// The frames before the request's body, which its reply must repeat.
    route: Vec<Vec<u8>>,
    trusted: bool,
}

impl Responder {
    /// Shakes hands, so call it in the connection's own task.
    pub async fn accept(stream: TcpStream, limits: &Limits) -> Result<Self> {
        let peer = stream.peer_addr()?;
        let connection = Connection::open(stream, Role::Router, limits).await?;
        Ok(Self { connection, peer, route: Vec::new(), trusted: false })
    }

    pub fn peer(&self) -> SocketAddr {
        self.peer
    }

    /// Frees this peer from [`Limits::strangers`], once it has proved who it is.
    pub fn trust(&mut self) {
        self.connection.machine.trust();
        self.trusted = true;
    }

    /// Trusts this peer, as far as a budget of its own allows.
    pub fn trust_within(&mut self, budget: Arc<Budget>) -> Result<()> {
        self.trusted = true;
        self.connection.machine.charge_to(budget)
    }

    pub fn is_trusted(&self) -> bool {
        self.trusted
    }

    /// Ends with [`Error::Closed`] when the peer hangs up. Safe to cancel.
    pub async fn next_request(&mut self) -> Result<Vec<u8>> {
        self.route = self.connection.next_message().await?;
        let body = self.route.pop().unwrap_or_default();
        if self.route.iter().any(|frame| frame.len() > 255) {
            return Err(Error::transport("a routing frame is over 255 bytes"));
        }
        Ok(body)
    }

    pub async fn reply(&mut self, body: &[u8]) -> Result<()> {
        let frames: Vec<_> = self.route.iter().map(Vec::as_slice).chain([body]).collect();
        self.connection.machine.send(&frames);
        self.connection.flush().await
    }

    /// The socket, for native mode to go on with after a reply.
    pub fn into_stream(self) -> Result<TcpStream> {
        self.connection.into_stream()
    }

    /// Resolves if the peer hangs up, so that work for it can be dropped. Safe to cancel.
    pub async fn closed(&mut self) {
        while self.connection.machine.buffered() < READ_AHEAD {
            if self.connection.read().await.is_err() {
                return;
            }
        }
        std::future::pending().await
    }
}

/// An async `REQ` socket. After an error or a cancelled request, make another.
pub struct Requester {
    connection: Connection,
}

impl Requester {
    pub async fn connect(endpoint: &Endpoint, limits: &Limits) -> Result<Self> {
        Ok(Self { connection: Connection::connect(endpoint, Role::Req, limits).await? })
    }

    pub async fn request(&mut self, body: &[u8], patience: Duration) -> Result<Vec<u8>> {
        self.connection.machine.send(&[&[], body]);
        let mut frames = within(patience, self.connection.next_message()).await??;
        Ok(frames.pop().unwrap_or_default())
    }

    /// The socket, for native mode to go on with after a reply.
    pub(crate) fn into_stream(self) -> Result<TcpStream> {
        self.connection.into_stream()
    }

    /// Answers heartbeats between requests, and resolves when the connection is of no more use.
    /// Safe to cancel.
    pub async fn idle(&mut self) {
        let _ = self.connection.next_message().await;
    }
}

/// A `SUB` socket. After an error, make another, pausing with a [`Backoff`](super::Backoff).
pub struct Subscriber {
    connection: Connection,
    /// A message that overtook the confirmation.
    early: Option<Vec<Vec<u8>>>,
    heartbeat: Option<Duration>,
    pinged: Option<Instant>,
}

impl Subscriber {
    /// Returns once the publisher has read the subscriptions. The empty topic matches everything.
    pub async fn connect(endpoint: &Endpoint, topics: &[&[u8]], limits: &Limits) -> Result<Self> {
        let mut connection = Connection::connect(endpoint, Role::Sub, limits).await?;
        topics.iter().for_each(|topic| connection.machine.subscribe(topic));
        let can_confirm = connection.machine.ping();
        connection.flush().await?;
        let mut early = None;
        if can_confirm
            && let Incoming::Message(frames) = within(limits.handshake, connection.next()).await??
        {
            early = Some(frames);
        }
        Ok(Self { connection, early, heartbeat: None, pinged: None })
    }

    /// Pings a publisher that has been silent this long, and gives up after as long again.
    pub fn set_heartbeat(&mut self, interval: Duration) {
        self.heartbeat = Some(interval);
    }

    /// The next message's body, without any topic frame. Safe to cancel.
    pub async fn receive(&mut self) -> Result<Vec<u8>> {
        let mut frames = match self.early.take() {
            Some(frames) => frames,
            None => self.next_message().await?,
        };
        Ok(frames.pop().unwrap_or_default())
    }

    async fn next_message(&mut self) -> Result<Vec<Vec<u8>>> {
        while let Some(interval) = self.heartbeat {
            let heard = self.connection.last_heard;
            let deadline = self.pinged.filter(|at| *at > heard).unwrap_or(heard) + interval;
            if let Ok(message) = timeout_at(deadline, self.connection.next_message()).await {
                return message;
            }
            if self.connection.last_heard > heard {
                continue;
            }
            if self.pinged.is_some_and(|at| at > heard) {
                return Err(Error::TimedOut);
            }
            self.pinged = Some(Instant::now());
            if !self.connection.machine.ping() {
                self.heartbeat = None;
            }
        }
        self.connection.next_message().await
    }
}
