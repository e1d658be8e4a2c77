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

    /// The next event whose tag is wanted, or `None` at the deadline.
    pub fn next_matching(
        &mut self,
        wanted: &dyn Fn(&str) -> bool,
        deadline: Option<Instant>,
    ) -> Option<Event> {
        loop {
            if let Some(reader) = &mut self.reader {
                match reader.next_matching(wanted, deadline) {
                    Ok(event) => return event,
                    Err(error) => {
                        tracing::warn!("Lost the master's event bus, and waiting for it: {error}")
                    }
                }
                self.backoff.reset();
            }
            self.reader = None;
            let left =
                deadline.map_or(Duration::MAX, |at| at.saturating_duration_since(Instant::now()));
            if left.is_zero() {
                return None;
            }
            std::thread::sleep(self.backoff.pause().min(left));
            self.reader = Reader::connect(&self.sockets).ok();
        }
    }
}

impl Events for Listener {
    fn next(&mut self, deadline: Option<Instant>) -> Result<Option<(String, Map)>> {
        Ok(self.next_matching(&|_| true, deadline).map(|event| (event.tag, event.data)))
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
