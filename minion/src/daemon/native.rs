//! The daemon's one connection in native mode, which carries its requests and its jobs.

use std::cell::Cell;
use std::collections::HashMap;
use std::convert::Infallible;
use std::time::Duration;

use proto::native::{Connection, Kind, Message, Ticket};
use proto::zmtp::Endpoint;
use proto::{Error, Result};
use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;
use value::Value;

/// Those who ask wait while this many requests have not been taken up.
const CALLS: usize = 16;
/// And requests are not taken up while this many bytes have not been written.
const UNSENT_BYTES: usize = 160 << 20;

/// The handle by which tasks ask the master. It fails at once when the connection has ended.
pub struct Line {
    pub endpoint: Endpoint,
    /// For workers, so that their own connections need no sign-in.
    pub ticket: Ticket,
    calls: mpsc::Sender<Call>,
    last_id: Cell<u32>,
}

/// Moves the messages. Nothing is sent or received unless [`run`](Self::run) is being awaited.
pub struct Pump {
    connection: Connection,
    calls: mpsc::Receiver<Call>,
    waiting: HashMap<u32, Answer>,
}

type Answer = oneshot::Sender<Result<Message>>;
struct Call(Message, Answer);

impl Line {
    pub fn open(endpoint: Endpoint, connection: Connection, ticket: Ticket) -> (Self, Pump) {
        let (sender, calls) = mpsc::channel(CALLS);
        let line = Self { endpoint, ticket, calls: sender, last_id: Cell::new(0) };
        (line, Pump { connection, calls, waiting: HashMap::new() })
    }

    /// Any number of these may be under way at once.
    pub async fn ask(&self, body: Vec<u8>, patience: Duration) -> Result<Value> {
        let patience = crate::masters::patience_for(body.len(), patience);
        self.last_id.set(self.last_id.get().wrapping_add(1));
        let request = Message::new(Kind::Request, self.last_id.get(), body);
        let (answer, answered) = oneshot::channel();
        let exchange = async {
            self.calls.send(Call(request, answer)).await.map_err(|_| Error::Closed)?;
            answered.await.map_err(|_| Error::Closed)?
        };
        timeout(patience, exchange).await.map_err(|_| Error::TimedOut)??.read_reply()
    }
}

impl Pump {
    /// Sends `unasked` whatever is not an answer.
    pub async fn run(mut self, unasked: mpsc::Sender<Message>) -> Result<Infallible> {
        loop {
            let has_room = self.connection.unsent() < UNSENT_BYTES;
            tokio::select! {
                Some(call) = self.calls.recv(), if has_room => self.send(call),
                message = self.connection.next() => {
                    let message = message?;
                    match message.kind {
                        Kind::Reply | Kind::Unreadable => self.answer(message),
                        Kind::Goodbye => return Err(message.farewell()),
                        Kind::Job | Kind::Refresh => {
                            unasked.send(message).await.map_err(|_| Error::Closed)?
                        }
                        _ => {}
                    }
                }
            }
        }
    }

    fn send(&mut self, Call(request, answer): Call) {
        // Those who have stopped waiting are forgotten before the table would grow.
        if self.waiting.len() == self.waiting.capacity() {
            self.waiting.retain(|_, answer| !answer.is_closed());
        }
        let id = request.id;
        match self.connection.send(request) {
            Ok(()) => drop(self.waiting.insert(id, answer)),
            Err(error) => drop(answer.send(Err(error))),
        }
    }

    fn answer(&mut self, reply: Message) {
        if let Some(answer) = self.waiting.remove(&reply.id) {
            let _ = answer.send(Ok(reply));
        }
    }
}
