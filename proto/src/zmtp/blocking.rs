//! A blocking `REQ` socket, for jobs and commands, which have no async runtime.

use std::io::{self, ErrorKind, Read, Write};
use std::mem;
use std::net::{TcpStream, ToSocketAddrs};
use std::time::{Duration, Instant};

use super::machine::{Incoming, Machine, Role};
use super::{Endpoint, Limits, tcp};
use crate::{Error, Result};

/// Connects when first used, and again after any failure. It never resends by itself: only the
/// caller knows whether a request may be served twice.
pub struct Client {
    endpoint: Endpoint,
    limits: Limits,
    link: Option<Link>,
}

struct Link {
    stream: TcpStream,
    machine: Machine,
}

impl Client {
    pub fn new(endpoint: Endpoint, limits: Limits) -> Self {
        Self { endpoint, limits, link: None }
    }

    pub fn endpoint(&self) -> &Endpoint {
        &self.endpoint
    }

    /// Makes sure of a connection. An error here means that nothing was sent.
    pub fn connect(&mut self) -> Result<()> {
        self.link = Some(self.live_link()?);
        Ok(())
    }

    pub fn request(&mut self, body: &[u8], patience: Duration) -> Result<Vec<u8>> {
        let mut link = self.live_link()?;
        link.machine.send(&[&[], body]);
        link.flush()?;
        let deadline = Instant::now() + patience;
        loop {
            if let Incoming::Message(mut frames) = link.next(deadline, self.limits.stall)? {
                self.link = Some(link);
                return Ok(frames.pop().unwrap_or_default());
            }
        }
    }

    /// The socket, for native mode to go on with after a reply.
    pub(crate) fn into_stream(self) -> Result<TcpStream> {
        let Link { stream, machine } = self.link.ok_or(Error::Closed)?;
        machine.check_idle().map(|()| stream)
    }

    /// Nobody answers heartbeats between requests, so Salt's master drops an idle connection.
    fn live_link(&mut self) -> Result<Link> {
        let kept = self.link.take().and_then(|mut link| link.catch_up().is_ok().then_some(link));
        kept.map_or_else(|| Link::open(&self.endpoint, &self.limits), Ok)
    }
}

impl Link {
    fn open(endpoint: &Endpoint, limits: &Limits) -> Result<Self> {
        let stream = dial(endpoint, limits.handshake).map_err(Error::from_socket)?;
        tcp::tune((&stream).into(), limits.keepalive)?;
        stream.set_write_timeout(Some(limits.stall))?;
        let mut link = Self { stream, machine: Machine::new(Role::Req, limits) };
        link.next(Instant::now() + limits.handshake, limits.handshake)?;
        Ok(link)
    }

    /// A message that has begun to arrive may outlast the deadline, as long as it keeps coming.
    fn next(&mut self, deadline: Instant, stall: Duration) -> Result<Incoming> {
        loop {
            let incoming = self.machine.next()?;
            self.flush()?;
            if let Some(incoming) = incoming {
                return Ok(incoming);
            }
            let left = deadline.saturating_duration_since(Instant::now());
            let wait = if self.machine.is_in_mid_message() { stall } else { left };
            if wait.is_zero() {
                return Err(Error::TimedOut);
            }
            self.stream.set_read_timeout(Some(wait))?;
            self.read()?;
        }
    }

    /// Takes in what came while the link was idle, and fails if the peer has hung up.
    fn catch_up(&mut self) -> Result<()> {
        self.stream.set_nonblocking(true)?;
        loop {
            match self.read() {
                Err(Error::TimedOut) => return Ok(self.stream.set_nonblocking(false)?),
                other => other?,
            }
            if self.machine.next()?.is_some() {
                return Err(Error::transport("a reply came that nothing had asked for"));
            }
        }
    }

    fn read(&mut self) -> Result<()> {
        let mut chunk = [0; 32 << 10];
        match self.stream.read(&mut chunk) {
            Ok(0) => return Err(Error::Closed),
            Ok(count) => self.machine.inlet().extend_from_slice(&chunk[..count]),
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return Err(Error::from_socket(error)),
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        self.stream.write_all(&mem::take(&mut self.machine.output)).map_err(Error::from_socket)
    }
}

fn dial(endpoint: &Endpoint, patience: Duration) -> io::Result<TcpStream> {
    let mut failure = io::Error::new(ErrorKind::NotFound, "the name has no address");
    for address in (endpoint.host.as_str(), endpoint.port).to_socket_addrs()? {
        match TcpStream::connect_timeout(&address, patience) {
            Ok(stream) => return Ok(stream),
            Err(error) => failure = error,
        }
    }
    Err(failure)
}
