//! `/events`: the master's event bus as server-sent events.

use std::convert::Infallible;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use http_body_util::BodyExt;
use hyper::body::{Body, Bytes, Frame};
use hyper::{StatusCode, header};
use proto::event::{Event, Reader};
use tokio::runtime::Handle;
use tokio::sync::mpsc::{self, Receiver, Sender};
use value::{json, map};

use crate::failure::{Failure, Result};
use crate::message::{Amend, Request, Response};
use crate::{Service, daemon, logins};

/// Each has a thread of its own, outside `thread_pool`.
pub const STREAMS: usize = 256;
/// The events that may wait for a reader, and how long it may keep that queue full.
const QUEUE: usize = 64;
const PATIENCE: Duration = Duration::from_secs(30);
/// No event is sent on a check of the token that is older than this.
const TRUSTED_FOR: Duration = Duration::from_secs(1);
/// How soon a quiet stream notices that its reader or its token has gone.
const IDLE_CHECK: Duration = Duration::from_secs(5);
const REJOIN_PAUSE: Duration = Duration::from_millis(100);

pub fn stream(service: &Arc<Service>, request: &Request) -> Result<Response> {
    if request.head.uri.query().is_some_and(|query| !query.is_empty()) {
        let message =
            "/events takes no query, since URLs get logged. Send X-Auth-Token or the cookie.";
        return Err(Failure::bad_request(message));
    }
    let token = logins::session(service, request)?.to_owned();
    let full = |_| Failure::unavailable(format!("{STREAMS} event streams are open already."));
    let place = service.streams.clone().try_acquire_owned().map_err(full)?;
    let (bus, (sender, receiver)) = (service.master.listen()?, mpsc::channel(QUEUE));
    let relay = Relay { service: service.clone(), token, sender, runtime: Handle::current() };
    let thread = std::thread::Builder::new().stack_size(daemon::STACK).spawn(move || {
        relay.run(bus);
        drop(place);
    });
    thread.map_err(|error| Failure::unavailable(format!("Cannot start the stream: {error}")))?;
    Ok(Response::new(Stream(receiver).boxed())
        .with_header(header::CONTENT_TYPE, "text/event-stream;charset=utf-8")
        .with_header(header::CACHE_CONTROL, "no-cache"))
}

struct Relay {
    service: Arc<Service>,
    token: String,
    sender: Sender<Bytes>,
    runtime: Handle,
}

impl Relay {
    /// Until the reader or the token has gone. It outlasts a restart of the master.
    fn run(&self, mut bus: Reader) -> Option<Infallible> {
        self.send("retry: 400\n".into())?;
        let mut checked = Instant::now();
        while !self.sender.is_closed() {
            let Ok(event) = bus.next(Some(Instant::now() + IDLE_CHECK)) else {
                bus = self.await_master(|| self.service.master.listen())?;
                continue;
            };
            if checked.elapsed() >= TRUSTED_FOR {
                self.await_master(|| self.service.master.check_token(&self.token))?;
                checked = Instant::now();
            }
            if let Some(event) = event {
                self.send(record(event))?;
            }
        }
        None
    }

    fn await_master<T>(&self, ask: impl Fn() -> Result<T>) -> Option<T> {
        let absent = [StatusCode::SERVICE_UNAVAILABLE, StatusCode::GATEWAY_TIMEOUT];
        while !self.sender.is_closed() {
            match ask() {
                Err(failure) if absent.contains(&failure.status) => {
                    std::thread::sleep(REJOIN_PAUSE)
                }
                answer => return answer.ok(),
            }
        }
        None
    }

    fn send(&self, text: String) -> Option<()> {
        self.runtime.block_on(self.sender.send_timeout(text.into(), PATIENCE)).ok()
    }
}

/// Minions choose tags, and a line break in one would let them forge a record.
fn record(Event { tag, data }: Event) -> String {
    let line = tag.replace(['\r', '\n'], " ");
    format!("tag: {line}\ndata: {}\n\n", json::dump(&map! { "data" => data, "tag" => tag }.into()))
}

struct Stream(Receiver<Bytes>);

impl Body for Stream {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        self.0.poll_recv(cx).map(|text| text.map(|text| Ok(Frame::data(text))))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tag_stays_on_its_line() {
        let event = Event { tag: "a\ndata: 1".into(), data: map! {} };
        assert_eq!(
            record(event),
            "tag: a data: 1\ndata: {\"data\": {}, \"tag\": \"a\\ndata: 1\"}\n\n"
        );
    }
}
