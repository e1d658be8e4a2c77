//! A reader of the master's event bus that outlasts a restart of the master.

use std::io::ErrorKind;
use std::time::{Duration, Instant};

use api::{Error, Events, Result};
use proto::event::{Event, Reader, Sockets};
use proto::zmtp::Backoff;
use value::Map;

pub struct Listener {
    sockets: Sockets,
    reader: Option<Reader>,
    backoff: Backoff,
}

pub enum Heard {
    Event(Event),
    /// The deadline has come.
    Nothing,
    /// The bus has closed, and whatever is fired until it is joined again will be missed.
    Lost,
}

impl Listener {
    pub fn connect(sockets: Sockets) -> Result<Self> {
        let reader = Reader::connect(&sockets).map_err(|error| explain(&sockets, &error))?;
        Ok(Self { reader: Some(reader), ..Self::when_ready(sockets) })
    }

    /// One that waits for a master that is not there yet.
    pub fn when_ready(sockets: Sockets) -> Self {
        let backoff = Backoff::new(Duration::from_millis(20), Duration::from_millis(250));
        Self { sockets, reader: None, backoff }
    }

    /// Waits for the next event whose tag is wanted.
    pub fn hear(&mut self, wanted: &dyn Fn(&str) -> bool, deadline: Option<Instant>) -> Heard {
        let Some(reader) = &mut self.reader else { return Heard::Lost };
        match reader.next_matching(wanted, deadline) {
            Ok(event) => event.map_or(Heard::Nothing, Heard::Event),
            Err(error) => {
                tracing::warn!("Lost the master's event bus: {error}");
                self.reader = None;
                self.backoff.reset();
                Heard::Lost
            }
        }
    }

    /// Waits for the bus to open again, and tells whether it did before the deadline.
    pub fn rejoin(&mut self, deadline: Option<Instant>) -> bool {
        while self.reader.is_none() {
            let left =
                deadline.map_or(Duration::MAX, |at| at.saturating_duration_since(Instant::now()));
            if left.is_zero() {
                return false;
            }
            std::thread::sleep(self.backoff.pause().min(left));
            self.reader = Reader::connect(&self.sockets).ok();
        }
        true
    }
}

impl Events for Listener {
    fn next(&mut self, deadline: Option<Instant>) -> Result<Option<(String, Map)>> {
        loop {
            match self.hear(&|_| true, deadline) {
                Heard::Event(event) => return Ok(Some((event.tag, event.data))),
                Heard::Lost if self.rejoin(deadline) => {}
                Heard::Lost | Heard::Nothing => return Ok(None),
            }
        }
    }
}

/// Whether the error means that no master is running, and not that we may not talk to it.
pub fn is_absence(error: &proto::Error) -> bool {
    let absent = [ErrorKind::NotFound, ErrorKind::ConnectionRefused];
    matches!(error, proto::Error::Io(error) if absent.contains(&error.kind()))
}

pub fn explain(sockets: &Sockets, error: &proto::Error) -> Error {
    let socket = sockets.publish.display();
    Error::new(match is_absence(error) {
        true => {
            format!("The master is not responding. Is it running? Nothing listens on {socket}.")
        }
        false => format!("Cannot read the master's events from {socket}: {error}"),
    })
}
