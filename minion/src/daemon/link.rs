//! The daemon's session with one master, or with one of its failover candidates at a time.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use proto::message::{Request, why_not_stored};
use proto::native::{Connection, Intent, LARGEST_ORDERED, request_body};
use proto::zmtp::{Endpoint, Limits, Requester};
use proto::{Error, Jid};
use tokio::sync::{Mutex, Semaphore, mpsc};
use value::Value;

use super::Input;
use super::native::{Line, Pump};
use crate::identity::{Credentials, Identity, Pass};
use crate::job::spool::Entry;
use crate::masters;
use crate::sign_in::{Admission, Admitted, Attempt, Denial};

/// Past this, returns go to the spool and events are dropped.
const OUTBOX: usize = 1024;
/// How many large requests may be on their way while those behind them go on.
const OVERTAKEN: usize = 2;
/// The master may first have to find out that our last connection is dead.
const WELCOME_WAIT: Duration = Duration::from_secs(15);

pub struct Link {
    pub identity: Rc<Identity>,
    pub candidates: Vec<Endpoint>,
    pub limits: Limits,
    /// The daemon will ask for its pillar as soon as it is connected.
    pub owes_refresh: Cell<bool>,
    /// See [`Intent::instance`].
    instance: u64,
    /// The latest, which may have lapsed.
    session: RefCell<Option<Session>>,
    outbox: mpsc::Sender<Parcel>,
    /// Held while a parcel is on its way.
    carrying: Mutex<()>,
    overtaken: Arc<Semaphore>,
    inputs: mpsc::Sender<Input>,
}

#[derive(Clone)]
enum Session {
    Salt(Rc<Admission>),
    Native(Rc<Line>),
}

/// Where jobs come from after a sign-in.
pub enum Wire {
    Salt(Rc<Admission>),
    Native(Box<Pump>),
}

/// A request, and for a return the name to spool it under if it cannot be sent.
struct Parcel(Request, Option<Jid>);

/// A connection on Salt's wire that is kept between requests.
type Kept = Option<(Endpoint, Requester)>;

impl Link {
    pub fn start(
        identity: Rc<Identity>,
        candidates: Vec<Endpoint>,
        inputs: mpsc::Sender<Input>,
    ) -> Rc<Self> {
        let (outbox, parcels) = mpsc::channel(OUTBOX);
        let link = Rc::new(Self {
            limits: masters::limits(&identity.config),
            identity,
            candidates,
            owes_refresh: Cell::new(false),
            instance: fastrand::u64(..),
            session: None.into(),
            outbox,
            carrying: Mutex::default(),
            overtaken: Semaphore::new(OVERTAKEN).into(),
            inputs,
        });
        tokio::task::spawn_local(link.clone().carry(parcels));
        link
    }

    fn session(&self) -> Option<Session> {
        self.session.borrow().clone()
    }

    /// Whether the latest session is in native mode.
    pub fn is_native(&self) -> bool {
        matches!(self.session(), Some(Session::Native(_)))
    }

    /// Those of the latest session, which may have lapsed.
    pub fn credentials(&self) -> Option<Credentials> {
        Some(match self.session()? {
            Session::Salt(admission) => admission.credentials(),
            Session::Native(line) => Credentials {
                endpoint: line.endpoint.clone(),
                pass: Pass::Native(line.ticket.clone()),
            },
        })
    }

    /// The current master, as `host:port`.
    pub fn master(&self) -> String {
        self.credentials().map(|it| it.endpoint.to_string()).unwrap_or_default()
    }

    pub async fn tell_daemon(&self, input: Input) {
        // It fails only while the daemon is stopping.
        let _ = self.inputs.send(input).await;
    }

    /// Whether this master would have us. It does not become the current one.
    pub async fn is_open(&self, endpoint: &Endpoint) -> bool {
        let patience = self.identity.config.link.auth_timeout;
        self.try_sign_in(endpoint, Intent::CALL, patience).await.is_ok()
    }

    async fn try_sign_in(
        &self,
        endpoint: &Endpoint,
        intent: Intent,
        patience: Duration,
    ) -> Result<(Admitted, Requester), Denial> {
        let limits =
            Limits { handshake: self.limits.handshake.max(patience), ..self.limits.clone() };
        crate::join::present(&self.identity, endpoint, &limits, patience).await?;
        let mut requester = Requester::connect(endpoint, &limits).await?;
        let attempt = Attempt::new(&self.identity, intent)?;
        let reply = requester.request(&attempt.frame(), patience).await?;
        Ok((attempt.finish(endpoint, &reply)?, requester))
    }

    /// Makes this the current master. It `is_new` if it has not had our grains.
    pub async fn sign_in(
        &self,
        endpoint: &Endpoint,
        is_new: bool,
        patience: Duration,
    ) -> Result<Wire, Denial> {
        let refreshing = is_new || self.owes_refresh.get();
        let intent = Intent { role: self.identity.role, instance: self.instance, refreshing };
        let wire = match self.try_sign_in(endpoint, intent, patience).await? {
            (Admitted::Salt(admission), _) => Wire::Salt(self.adopt(admission)),
            (Admitted::Native(keys), requester) => {
                let (mut connection, ticket) =
                    Connection::enter(requester, keys, &self.limits, patience + WELCOME_WAIT)
                        .await?;
                connection.set_heartbeat(self.heartbeat());
                let (line, pump) = Line::open(endpoint.clone(), connection, ticket);
                self.session.replace(Some(Session::Native(line.into())));
                Wire::Native(pump.into())
            }
        };
        self.owes_refresh.set(false);
        Ok(wire)
    }

    /// Gets new keys on Salt's wire.
    pub async fn renew(&self, endpoint: &Endpoint) -> Result<Rc<Admission>, Denial> {
        let patience = self.identity.config.link.auth_timeout;
        match self.try_sign_in(endpoint, Intent::CALL, patience).await?.0 {
            // The subscription may have moved on while we waited.
            Admitted::Salt(admission) if self.is_on_salts_wire_to(endpoint) => {
                Ok(self.adopt(admission))
            }
            // Or another master has taken this one's place, which the subscription will find.
            _ => Err(Error::Closed.into()),
        }
    }

    fn is_on_salts_wire_to(&self, endpoint: &Endpoint) -> bool {
        matches!(self.session(), Some(Session::Salt(admission)) if admission.endpoint == *endpoint)
    }

    fn adopt(&self, admission: Box<Admission>) -> Rc<Admission> {
        let admission = Rc::<Admission>::from(admission);
        self.session.replace(Some(Session::Salt(admission.clone())));
        admission
    }

    fn heartbeat(&self) -> Duration {
        let config = &self.identity.config;
        let asked = Some(config.link.master_alive_interval).filter(|interval| !interval.is_zero());
        asked.unwrap_or(config.native.native_heartbeat)
    }

    /// Asks now, beside the queue, and returns the master's answer.
    pub async fn ask(&self, request: &Request, patience: Duration) -> Result<Value, Denial> {
        match self.session().ok_or(Error::Closed)? {
            Session::Salt(admission) => {
                self.ask_sealed(&mut None, &admission, request, patience).await
            }
            Session::Native(line) => {
                Ok(line.ask(request_body(&self.identity.id, request, None), patience).await?)
            }
        }
    }

    /// Queues a request, and never waits.
    pub fn post(&self, request: Request, spool_as: Option<Jid>) {
        if let Err(refused) = self.outbox.try_send(Parcel(request, spool_as)) {
            self.give_up(refused.into_inner(), "too many requests are waiting for the master");
        }
    }

    /// Resolves when every queued request has been sent, or given up.
    pub async fn drained(&self) {
        let _ = self.outbox.reserve_many(OUTBOX).await;
        let _ = self.carrying.lock().await;
        let _ = self.overtaken.acquire_many(OVERTAKEN as u32).await;
    }

    fn give_up(&self, parcel: Parcel, why: &str) {
        match parcel {
            Parcel(Request::Return(ret), Some(jid)) => {
                tracing::warn!("The return of job {jid} will be sent later: {why}");
                Entry { master: self.master(), ret }.leave(&self.identity.config, &jid);
                let _ = self.inputs.try_send(Input::Spooled);
            }
            Parcel(request, _) => {
                tracing::warn!("Dropped the request '{}': {why}", request.command())
            }
        }
    }

    /// Sends queued requests in order.
    async fn carry(self: Rc<Self>, mut parcels: mpsc::Receiver<Parcel>) {
        let mut kept: Kept = None;
        loop {
            let lost = async {
                match &mut kept {
                    Some((_, requester)) => requester.idle().await,
                    None => std::future::pending().await,
                }
            };
            let parcel = tokio::select! {
                biased;
                () = lost => None,
                Some(parcel) = parcels.recv() => Some(parcel),
            };
            match parcel {
                None => kept = None,
                Some(parcel) => self.deliver(&mut kept, parcel).await,
            }
        }
    }

    async fn deliver(self: &Rc<Self>, kept: &mut Kept, parcel: Parcel) {
        let _carrying = self.carrying.lock().await;
        match self.session() {
            None => self.settle(parcel, Err(Error::Closed.into())),
            Some(Session::Native(line)) => self.deliver_native(line, parcel).await,
            Some(Session::Salt(admission)) => {
                let patience = self.identity.config.link.return_retry_timer_max;
                let reply = self.ask_sealed(kept, &admission, &parcel.0, patience).await;
                kept.take_if(|_| reply.is_err());
                self.settle(parcel, reply);
            }
        }
    }

    /// It does not wait for a large one, which would hold up the answers to pings.
    async fn deliver_native(self: &Rc<Self>, line: Rc<Line>, parcel: Parcel) {
        let (link, body) = (self.clone(), request_body(&self.identity.id, &parcel.0, None));
        let is_large = body.len() > LARGEST_ORDERED;
        let sending = async move {
            let reply = line.ask(body, link.identity.config.link.return_retry_timer_max).await;
            link.settle(parcel, reply.map_err(Denial::from));
        };
        match self.overtaken.clone().try_acquire_owned().ok().filter(|_| is_large) {
            None => sending.await,
            Some(permit) => drop(tokio::task::spawn_local(async move {
                sending.await;
                drop(permit);
            })),
        }
    }

    fn settle(&self, parcel: Parcel, reply: Result<Value, Denial>) {
        match reply.as_ref().map(why_not_stored) {
            Ok(None) => {}
            Ok(Some(why)) => self.give_up(parcel, why),
            Err(denial) => self.give_up(parcel, &denial.to_string()),
        }
    }

    async fn ask_sealed(
        &self,
        kept: &mut Kept,
        admission: &Admission,
        request: &Request,
        patience: Duration,
    ) -> Result<Value, Denial> {
        let endpoint = &admission.endpoint;
        let (_, requester) =
            match kept.take().filter(|(connected_to, _)| connected_to == endpoint) {
                Some(open) => kept.insert(open),
                None => kept
                    .insert((endpoint.clone(), Requester::connect(endpoint, &self.limits).await?)),
            };
        match self.exchange(requester, admission, request, patience).await {
            Err(Error::WrongKey) => {
                let renewed = self.renew(endpoint).await?;
                Ok(self.exchange(requester, &renewed, request, patience).await?)
            }
            sent => Ok(sent?),
        }
    }

    async fn exchange(
        &self,
        requester: &mut Requester,
        admission: &Admission,
        request: &Request,
        patience: Duration,
    ) -> proto::Result<Value> {
        let sent = self.identity.seal(&admission.pass.session, request)?;
        sent.open_reply(&requester.request(&sent.frame, patience).await?)
    }
}
