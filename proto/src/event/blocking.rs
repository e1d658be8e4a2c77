//! The bus for jobs and commands, which have no async runtime.

use std::io::{ErrorKind, Read, Write};
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use super::{Decoder, Event, Framing, Sockets};
use crate::{Error, Result};

/// How long a daemon may refuse to take an event.
const WRITE_PATIENCE: Duration = Duration::from_secs(10);

/// Gets every event that is fired after it has connected.
pub struct Reader {
    stream: UnixStream,
    decoder: Decoder,
}

impl Reader {
    pub fn connect(sockets: &Sockets) -> Result<Self> {
        Ok(Self { stream: UnixStream::connect(&sockets.publish)?, decoder: Decoder::default() })
    }

    /// The next event, or `None` at the deadline. [`Error::Closed`] means the daemon has gone.
    pub fn next(&mut self, deadline: Option<Instant>) -> Result<Option<Event>> {
        self.next_matching(&|_| true, deadline)
    }

    /// Like [`next`](Self::next), but skips unwanted tags without reading their data.
    pub fn next_matching(
        &mut self,
        wanted: &dyn Fn(&str) -> bool,
        deadline: Option<Instant>,
    ) -> Result<Option<Event>> {
        let mut chunk = [0; 32 << 10];
        loop {
            if let Some(event) = self.decoder.next_matching(wanted)? {
                return Ok(Some(event));
            }
            let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
            if left == Some(Duration::ZERO) {
                return Ok(None);
            }
            self.stream.set_read_timeout(left)?;
            match self.stream.read(&mut chunk) {
                Ok(0) => return Err(Error::Closed),
                Ok(count) => self.decoder.inlet().extend_from_slice(&chunk[..count]),
                Err(error)
                    if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {}
                Err(error) => return Err(error.into()),
            }
        }
    }
}

pub struct Writer {
    stream: UnixStream,
}

impl Writer {
    pub fn connect(sockets: &Sockets) -> Result<Self> {
        let stream = UnixStream::connect(&sockets.pull)?;
        stream.set_write_timeout(Some(WRITE_PATIENCE))?;
        Ok(Self { stream })
    }

    pub fn fire(&mut self, event: &Event) -> Result<()> {
        self.stream.write_all(&event.encode(Framing::Prefixed)).map_err(Error::from_socket)
    }
}
