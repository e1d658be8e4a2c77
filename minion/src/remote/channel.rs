//! Blocking requests to the master, with retries and a new sign-in when the session has lapsed.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use config::Config;
use parking_lot::Mutex;
use proto::Error;
use proto::crypto::Nonce;
use proto::message::Request;
use proto::native::{self, Intent, Kind, Message, request_body};
use proto::zmtp::{Backoff, Client, Endpoint};
use value::Value;

use crate::identity::{Credentials, Identity, Pass, SaltPass};
use crate::masters;
use crate::sign_in::{Admitted, Attempt, Denial};

/// How often one request may sign in. A ticket of our own lapses with our connection.
const SIGN_INS: usize = 3;

/// It connects when it is first used. Parallel states take turns on it.
pub struct Channel {
    identity: Identity,
    /// Tried in order when there is no session.
    candidates: Vec<Endpoint>,
    line: Mutex<Option<Line>>,
    /// Names the commits that the master had when this job's first state run began.
    pub(super) snapshot: OnceLock<String>,
}

struct Line {
    carrier: Carrier,
    credentials: Credentials,
}

enum Carrier {
    Salt(Client, Box<SaltPass>),
    Native(native::Client),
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
        Arc::new(Self { identity, candidates, line: Mutex::default(), snapshot: OnceLock::new() })
    }

    /// With the daemon's session, so that no sign-in is needed.
    pub(crate) fn resume(identity: Identity, credentials: Credentials) -> Arc<Self> {
        let candidates = vec![credentials.endpoint.clone()];
        let line = Mutex::new(Some(Line::new(&identity, credentials)));
        Arc::new(Self { identity, candidates, line, snapshot: OnceLock::new() })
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

    /// Whether the session, if there is one, is in native mode.
    pub(crate) fn is_native(&self) -> bool {
        self.line.lock().as_ref().is_some_and(|line| matches!(line.carrier, Carrier::Native(_)))
    }

    /// For a request that is harmless to repeat.
    pub(crate) fn ask(&self, request: &Request) -> Result<Value, Failure> {
        self.exchange(request, self.usual_patience())
    }

    pub(crate) fn ask_once(&self, request: &Request, wait: Duration) -> Result<Value, Failure> {
        let patience = Patience { tries: 1, each: wait };
        self.exchange(request, patience)
    }

    pub(super) fn exchange(&self, request: &Request, patience: Patience) -> Result<Value, Failure> {
        let mut slot = self.line.lock();
        let (mut sign_ins, nonce) = (0, (patience.tries > 1).then(Nonce::random));
        loop {
            sign_ins += usize::from(slot.is_none());
            let line = slot.take().map_or_else(|| self.sign_in(), Ok)?;
            let Line { carrier, credentials: Credentials { endpoint, .. } } = slot.insert(line);
            let (reply, may_sign_in) = match carrier {
                Carrier::Salt(client, pass) => {
                    (self.ask_sealed(client, pass, request, patience), sign_ins == 0)
                }
                Carrier::Native(client) => {
                    (self.ask_native(client, request, nonce, patience), sign_ins < SIGN_INS)
                }
            };
            let endpoint = endpoint.clone();
            match reply {
                Ok(Err(Error::WrongKey)) | Err(Error::WrongKey) if may_sign_in => *slot = None,
                Ok(reply) => {
                    return reply.map_err(|it| Failure::Refused(endpoint, request.command(), it));
                }
                Err(error) => return Err(Failure::Unreachable(endpoint, error)),
            }
        }
    }

    /// The outer error is the network's, and the inner one is about the request.
    fn ask_sealed(
        &self,
        client: &mut Client,
        pass: &SaltPass,
        request: &Request,
        patience: Patience,
    ) -> proto::Result<proto::Result<Value>> {
        let sent = match self.identity.seal(&pass.session, request) {
            Ok(sent) => sent,
            Err(error) => return Ok(Err(error)),
        };
        let reply = persist(patience, || client.request(&sent.frame, patience.each))?;
        Ok(match request {
            Request::Pillar { .. } => (self.identity.key())
                .and_then(|own| sent.open_pillar(&reply, own, &pass.master_key))
                .map(Value::from),
            _ => sent.open_reply(&reply),
        })
    }

    /// Likewise.
    fn ask_native(
        &self,
        client: &mut native::Client,
        request: &Request,
        nonce: Option<Nonce>,
        patience: Patience,
    ) -> proto::Result<proto::Result<Value>> {
        let message =
            Message::new(Kind::Request, 0, request_body(&self.identity.id, request, nonce));
        if let Err(error) = message.check_size(masters::limits(self.config()).message) {
            return Ok(Err(error));
        }
        let wait = masters::patience_for(message.body.len(), patience.each);
        Ok(persist(patience, || client.request(message.clone(), wait))?.read_reply())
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
        let mut client = Client::new(endpoint.clone(), masters::limits(self.config()));
        // With other masters to try, one that is down is not worth waiting for.
        let tries = if self.candidates.len() > 1 { 1 } else { link.auth_tries };
        crate::join::present_blocking(&self.identity, endpoint, tries).map_err(denied)?;
        let attempt =
            Attempt::new(&self.identity, Intent::CALL).map_err(|error| denied(error.into()))?;
        let (frame, each) = (attempt.frame(), link.auth_timeout);
        let reply = persist(Patience { tries, each }, || client.request(&frame, each));
        let reply = reply.map_err(|error| Failure::Unreachable(endpoint.clone(), error))?;
        let admitted = attempt.finish(endpoint, &reply).map_err(denied)?;
        Line::after_sign_in(&self.identity, client, admitted).map_err(|error| denied(error.into()))
    }
}

impl Line {
    fn new(identity: &Identity, credentials: Credentials) -> Self {
        let (endpoint, limits) = (credentials.endpoint.clone(), masters::limits(&identity.config));
        let carrier = match credentials.pass.clone() {
            Pass::Salt(pass) => Carrier::Salt(Client::new(endpoint, limits), pass),
            Pass::Native(ticket) => {
                Carrier::Native(native::Client::new(endpoint, limits, identity.id.clone(), ticket))
            }
        };
        Self { carrier, credentials }
    }

    /// Goes on over the connection that has carried the sign-in.
    fn after_sign_in(
        identity: &Identity,
        client: Client,
        admitted: Admitted,
    ) -> proto::Result<Self> {
        let (endpoint, limits) = (client.endpoint().clone(), masters::limits(&identity.config));
        Ok(match admitted {
            Admitted::Salt(admission) => {
                let credentials = admission.credentials();
                Self { carrier: Carrier::Salt(client, admission.pass.into()), credentials }
            }
            Admitted::Native(keys) => {
                let client = native::Client::enter(client, keys, limits, identity.id.clone())?;
                let credentials =
                    Credentials { endpoint, pass: Pass::Native(client.ticket().clone()) };
                Self { carrier: Carrier::Native(client), credentials }
            }
        })
    }
}

/// `send` sends the same bytes each time, so that a master can tell a repeat from a new request.
fn persist<T>(patience: Patience, mut send: impl FnMut() -> proto::Result<T>) -> proto::Result<T> {
    let mut backoff = Backoff::new(Duration::from_secs(1), Duration::from_secs(2));
    for _ in 1..patience.tries {
        match send() {
            settled @ (Ok(_) | Err(Error::WrongKey)) => return settled,
            Err(error) => tracing::info!("Asking the master again: {error}"),
        }
        std::thread::sleep(backoff.pause());
    }
    send()
}
