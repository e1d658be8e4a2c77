//! A blocking native connection, for jobs and `salt-call`, which have no async runtime.

use std::io::{ErrorKind, Read, Write};
use std::net::TcpStream;
use std::time::{Duration, Instant};

use super::records::Records;
use super::{Keys, Kind, Message, Ticket};
use crate::zmtp::{self, Endpoint, Limits};
use crate::{Error, MinionId, Result};

/// Connects by its ticket when first used, and again after any failure. It never resends by
/// itself: only the caller knows whether a request may be served twice.
pub struct Client {
    endpoint: Endpoint,
    limits: Limits,
    id: MinionId,
    ticket: Ticket,
    link: Option<Link>,
}

struct Link {
    stream: TcpStream,
    records: Records,
    stall: Duration,
}

impl Client {
    pub fn new(endpoint: Endpoint, limits: Limits, id: MinionId, ticket: Ticket) -> Self {
        Self { endpoint, limits, id, ticket, link: None }
    }

    /// Goes on from a sign-in whose offer the master has taken, and waits to be welcomed.
    pub fn enter(
        signed_in: zmtp::Client,
        keys: Keys,
        limits: Limits,
        id: MinionId,
    ) -> Result<Self> {
        let endpoint = signed_in.endpoint().clone();
        let mut link = Link::open(signed_in, keys, &limits)?;
        let ticket = link.next(Instant::now() + limits.stall)?.read_welcome()?;
        Ok(Self { endpoint, limits, id, ticket, link: Some(link) })
    }

    pub fn ticket(&self) -> &Ticket {
        &self.ticket
    }

    /// Returns the message that answers `request`. [`Error::WrongKey`] means that the ticket is no
    /// longer good, and that nothing was sent.
    pub fn request(&mut self, request: Message, patience: Duration) -> Result<Message> {
        let kept = self.link.take().and_then(|mut link| link.catch_up().is_ok().then_some(link));
        let mut link = kept.map_or_else(|| self.resume(patience), Ok)?;
        link.send(request)?;
        let deadline = Instant::now() + patience;
        loop {
            let message = link.next(deadline)?;
            match message.kind {
                Kind::Reply | Kind::Unreadable => {
                    self.link = Some(link);
                    return Ok(message);
                }
                Kind::Goodbye => return Err(message.farewell()),
                _ => {}
            }
        }
    }

    fn resume(&self, patience: Duration) -> Result<Link> {
        let mut client = zmtp::Client::new(self.endpoint.clone(), self.limits.clone());
        let (resuming, frame) = self.ticket.present(&self.id)?;
        let keys = resuming.finish(&client.request(&frame, patience)?)?;
        Link::open(client, keys, &self.limits)
    }
}

impl Link {
    fn open(client: zmtp::Client, keys: Keys, limits: &Limits) -> Result<Self> {
        let (stream, records) = (client.into_stream()?, Records::new(keys, limits.message));
        let mut link = Self { stream, records, stall: limits.stall };
        link.send(Message::bare(Kind::Hello))?;
        Ok(link)
    }

    fn send(&mut self, message: Message) -> Result<()> {
        self.records.send(message)?;
        loop {
            let bytes = self.records.outlet()?;
            let count = bytes.len();
            if count == 0 {
                return Ok(());
            }
            self.stream.write_all(bytes).map_err(Error::from_socket)?;
            self.records.wrote(count);
        }
    }

    /// A message that has begun to arrive may outlast the deadline, as long as it keeps coming.
    fn next(&mut self, deadline: Instant) -> Result<Message> {
        loop {
            if let Some(message) = self.records.next()? {
                return Ok(message);
            }
            let left = deadline.saturating_duration_since(Instant::now());
            let wait = if self.records.is_in_mid_message() { self.stall } else { left };
            if wait.is_zero() {
                return Err(Error::TimedOut);
            }
            self.stream.set_read_timeout(Some(wait))?;
            self.read()?;
        }
    }

    /// Fails if the master has hung up while the link was idle.
    fn catch_up(&mut self) -> Result<()> {
        self.stream.set_nonblocking(true)?;
        loop {
            match self.read() {
                Err(Error::TimedOut) => return Ok(self.stream.set_nonblocking(false)?),
                other => other?,
            }
            while let Some(message) = self.records.next()? {
                if message.kind == Kind::Goodbye {
                    return Err(message.farewell());
                }
            }
        }
    }

    fn read(&mut self) -> Result<()> {
        let mut chunk = [0; 32 << 10];
        match self.stream.read(&mut chunk) {
            Ok(0) => return Err(Error::Closed),
            Ok(count) => self.records.inlet().extend_from_slice(&chunk[..count]),
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return Err(Error::from_socket(error)),
        }
        Ok(())
    }
}
