//! Blocking requests to the master, with retries and a new sign-in when the session has lapsed.

use std::sync::Arc;
use std::time::Duration;

use config::Config;
use parking_lot::Mutex;
use proto::message::{Outgoing, Request};
use proto::zmtp::{Backoff, Client, Endpoint};
use value::Value;

use crate::identity::{Credentials, Identity};
use crate::masters;
use crate::sign_in::{Attempt, Denial};

/// It connects when it is first used. Parallel states take turns on it.
pub struct Channel {
    identity: Identity,
    /// Tried in order when there is no session.
    candidates: Vec<Endpoint>,
    line: Mutex<Option<Line>>,
}

struct Line {
    client: Client,
    credentials: Credentials,
}

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("Cannot reach the master at {0}: {1}")]
    Unreachable(Endpoint, proto::Error),
    #[error("Cannot sign in to the master at {0}: {1}")]
    Denied(Endpoint, Denial),
    /// Asking again would not help.
    #[error("The master at {0} did not take the request '{1}': {2}")]
    Refused(Endpoint, &'static str, proto::Error),
}

/// How hard to try. A request that the master must not serve twice gets one try.
#[derive(Clone, Copy)]
pub struct Patience {
    pub tries: u32,
    pub each: Duration,
}

impl Channel {
    /// `candidates` is not empty.
    pub(crate) fn new(identity: Identity, candidates: Vec<Endpoint>) -> Arc<Self> {
        Arc::new(Self { identity, candidates, line: Mutex::default() })
    }

    /// With the daemon's session, so that no sign-in is needed.
    pub(crate) fn resume(identity: Identity, credentials: Credentials) -> Arc<Self> {
        let candidates = vec![credentials.endpoint.clone()];
        let line = Mutex::new(Some(Line::new(&identity, credentials)));
        Arc::new(Self { identity, candidates, line })
    }

    /// Another channel with the same session.
    pub(super) fn twin(&self) -> Arc<Self> {
        match self.line.lock().as_ref() {
            Some(line) => Self::resume(self.identity.clone(), line.credentials.clone()),
            None => Self::new(self.identity.clone(), self.candidates.clone()),
        }
    }

    pub(super) fn config(&self) -> &Arc<Config> {
        &self.identity.config
    }

    pub(super) fn identity(&self) -> &Identity {
        &self.identity
    }

    pub(super) fn usual_patience(&self) -> Patience {
        let link = &self.config().link;
        Patience { tries: link.request_channel_tries, each: link.request_channel_timeout }
    }

    /// Signs in now, unless there is a session, and tells with which master.
    pub(crate) fn connect(&self) -> Result<Endpoint, Failure> {
        let mut slot = self.line.lock();
        let line = slot.take().map_or_else(|| self.sign_in(), Ok)?;
        Ok(slot.insert(line).credentials.endpoint.clone())
    }

    /// For a request that is harmless to repeat.
    pub(crate) fn ask(&self, request: &Request) -> Result<Value, Failure> {
        self.exchange(request, self.usual_patience(), |sent, reply, _| sent.open_reply(reply))
    }

    pub(crate) fn ask_once(&self, request: &Request, wait: Duration) -> Result<Value, Failure> {
        let patience = Patience { tries: 1, each: wait };
        self.exchange(request, patience, |sent, reply, _| sent.open_reply(reply))
    }

    pub(super) fn exchange<T>(
        &self,
        request: &Request,
        patience: Patience,
        open: impl Fn(&Outgoing, &[u8], &Credentials) -> proto::Result<T>,
    ) -> Result<T, Failure> {
        let mut slot = self.line.lock();
        let mut is_fresh = false;
        loop {
            let line = match slot.take() {
                Some(line) => slot.insert(line),
                None => {
                    is_fresh = true;
                    slot.insert(self.sign_in()?)
                }
            };
            let endpoint = line.credentials.endpoint.clone();
            let refused = |error| Failure::Refused(endpoint.clone(), request.command(), error);
            let sent = self.identity.seal(&line.credentials.session, request).map_err(refused)?;
            let reply = persist(&mut line.client, &sent.frame, patience)?;
            match open(&sent, &reply, &line.credentials) {
                Err(proto::Error::WrongKey) if !is_fresh => *slot = None,
                opened => return opened.map_err(refused),
            }
        }
    }

    fn sign_in(&self) -> Result<Line, Failure> {
        let mut outcome = self.sign_in_at(&self.candidates[0]);
        for endpoint in &self.candidates[1..] {
            let Err(failure) = &outcome else { break };
            tracing::warn!("{failure}");
            outcome = self.sign_in_at(endpoint);
        }
        outcome
    }

    fn sign_in_at(&self, endpoint: &Endpoint) -> Result<Line, Failure> {
        let link = &self.config().link;
        let denied = |denial| Failure::Denied(endpoint.clone(), denial);
        let attempt = Attempt::new(&self.identity).map_err(|error| denied(error.into()))?;
        let mut client = Client::new(endpoint.clone(), masters::limits(self.config()));
        // With other masters to try, one that is down is not worth waiting for.
        let tries = if self.candidates.len() > 1 { 1 } else { link.auth_tries };
        let reply =
            persist(&mut client, &attempt.frame(), Patience { tries, each: link.auth_timeout })?;
        let credentials = attempt.finish(endpoint, &reply).map_err(denied)?.credentials;
        Ok(Line { client, credentials })
    }
}

impl Line {
    fn new(identity: &Identity, credentials: Credentials) -> Self {
        let client = Client::new(credentials.endpoint.clone(), masters::limits(&identity.config));
        Self { client, credentials }
    }
}

/// Sends the same bytes each time, so that a master can tell a repeat from a new request.
fn persist(client: &mut Client, frame: &[u8], patience: Patience) -> Result<Vec<u8>, Failure> {
    let mut backoff = Backoff::new(Duration::from_secs(1), Duration::from_secs(2));
    for _ in 1..patience.tries {
        match client.request(frame, patience.each) {
            Ok(reply) => return Ok(reply),
            Err(error) => {
                tracing::info!("Asking the master at {} again: {error}", client.endpoint())
            }
        }
        std::thread::sleep(backoff.pause());
    }
    let reply = client.request(frame, patience.each);
    reply.map_err(|error| Failure::Unreachable(client.endpoint().clone(), error))
}
