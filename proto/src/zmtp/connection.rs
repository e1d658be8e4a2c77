//! The state machine on a tokio socket.

use std::io::{self, ErrorKind};
use std::time::Duration;

use tokio::net::TcpStream;
use tokio::time::{Instant, timeout};

use super::machine::{Incoming, Machine, Role};
use super::{Endpoint, Limits, tcp};
use crate::{Error, Result};

pub struct Connection {
    stream: TcpStream,
    pub machine: Machine,
    /// How much of the machine's output has been written.
    written: usize,
    stall: Duration,
    pub last_heard: Instant,
}

impl Connection {
    pub async fn connect(endpoint: &Endpoint, role: Role, limits: &Limits) -> Result<Self> {
        let connecting = TcpStream::connect((endpoint.host.as_str(), endpoint.port));
        Self::open(within(limits.handshake, connecting).await??, role, limits).await
    }

    pub async fn open(stream: TcpStream, role: Role, limits: &Limits) -> Result<Self> {
        tcp::tune((&stream).into(), limits.keepalive)?;
        let (machine, stall) = (Machine::new(role, limits), limits.stall);
        let mut connection =
            Self { stream, machine, written: 0, stall, last_heard: Instant::now() };
        within(limits.handshake, connection.next()).await??;
        Ok(connection)
    }

    pub fn into_stream(self) -> Result<TcpStream> {
        self.machine.check_idle().map(|()| self.stream)
    }

    /// Answers heartbeats while it waits. Safe to cancel.
    pub async fn next(&mut self) -> Result<Incoming> {
        loop {
            // Flushing first means that a peer who pings and never reads cannot pile up pongs.
            self.flush().await?;
            if let Some(incoming) = self.machine.next()? {
                self.write_available()?;
                return Ok(incoming);
            }
            self.flush().await?;
            match self.machine.is_in_mid_message() {
                true => within(self.stall, self.read()).await??,
                false => self.read().await?,
            }
        }
    }

    pub async fn next_message(&mut self) -> Result<Vec<Vec<u8>>> {
        loop {
            if let Incoming::Message(frames) = self.next().await? {
                return Ok(frames);
            }
        }
    }

    /// Takes in more bytes without parsing them. Safe to cancel.
    pub async fn read(&mut self) -> Result<()> {
        loop {
            self.stream.readable().await?;
            match would_block_is_none(self.stream.try_read_buf(self.machine.inlet()))? {
                Some(0) => return Err(Error::Closed),
                Some(_) => break,
                None => self.machine.shed_buffer(),
            }
        }
        self.last_heard = Instant::now();
        // A peer that never pauses must not keep the thread to itself.
        tokio::task::consume_budget().await;
        Ok(())
    }

    /// Safe to cancel.
    pub async fn flush(&mut self) -> Result<()> {
        while !self.write_available()? {
            within(self.stall, self.stream.writable()).await??;
        }
        Ok(())
    }

    /// Writes frames that are already encoded, without copying them. Not safe to cancel.
    pub async fn write_encoded(&mut self, mut bytes: &[u8]) -> Result<()> {
        self.flush().await?;
        while !bytes.is_empty() {
            match would_block_is_none(self.stream.try_write(bytes))? {
                Some(count) => bytes = &bytes[count..],
                None => within(self.stall, self.stream.writable()).await??,
            }
        }
        Ok(())
    }

    /// Writes what the socket takes at once, and returns whether that was everything.
    fn write_available(&mut self) -> Result<bool> {
        while self.written < self.machine.output.len() {
            let attempt = self.stream.try_write(&self.machine.output[self.written..]);
            let Some(count) = would_block_is_none(attempt)? else { return Ok(false) };
            self.written += count;
        }
        (self.machine.output, self.written) = (Vec::new(), 0);
        Ok(true)
    }
}

fn would_block_is_none(result: io::Result<usize>) -> io::Result<Option<usize>> {
    match result {
        Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(None),
        other => other.map(Some),
    }
}

pub async fn within<T>(limit: Duration, work: impl Future<Output = T>) -> Result<T> {
    timeout(limit, work).await.map_err(|_| Error::TimedOut)
}
