//! The daemon's session with one master, or with one of its failover candidates at a time.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use proto::message::Request;
use proto::zmtp::{Endpoint, Limits, Requester};
use proto::{Error, Jid};
use tokio::sync::mpsc;
use value::Value;

use super::Input;
use crate::identity::Identity;
use crate::job::spool::Entry;
use crate::masters;
use crate::sign_in::{Admission, Attempt, Denial};

/// Past this, returns go to the spool and events are dropped.
const OUTBOX: usize = 1024;

pub struct Link {
    pub identity: Rc<Identity>,
    pub candidates: Vec<Endpoint>,
    pub limits: Limits,
    admission: RefCell<Option<Rc<Admission>>>,
    outbox: mpsc::Sender<Parcel>,
    inputs: mpsc::Sender<Input>,
}

/// A request, and for a return the name to spool it under if it cannot be sent.
struct Parcel(Request, Option<Jid>);

impl Link {
    pub fn start(
        identity: Rc<Identity>,
        candidates: Vec<Endpoint>,
        inputs: mpsc::Sender<Input>,
    ) -> Rc<Self> {
        let (outbox, parcels) = mpsc::channel(OUTBOX);
        let limits = masters::limits(&identity.config);
        let link =
            Rc::new(Self { identity, candidates, limits, admission: None.into(), outbox, inputs });
        tokio::task::spawn_local(link.clone().carry(parcels));
        link
    }

    /// The latest session, which may have lapsed.
    pub fn admission(&self) -> Option<Rc<Admission>> {
        self.admission.borrow().clone()
    }

    /// The current master, as `host:port`.
    pub fn master(&self) -> String {
        self.admission().map(|it| it.credentials.endpoint.to_string()).unwrap_or_default()
    }

    pub async fn tell_daemon(&self, input: Input) {
        // It fails only while the daemon is stopping.
        let _ = self.inputs.send(input).await;
    }

    /// Signs in without making this the current master.
    pub async fn try_sign_in(&self, endpoint: &Endpoint) -> Result<Admission, Denial> {
        let mut requester = Requester::connect(endpoint, &self.limits).await?;
        let attempt = Attempt::new(&self.identity)?;
        let reply =
            requester.request(&attempt.frame(), self.identity.config.link.auth_timeout).await?;
        attempt.finish(endpoint, &reply)
    }

    pub async fn sign_in(&self, endpoint: &Endpoint) -> Result<Rc<Admission>, Denial> {
        let admission = Rc::new(self.try_sign_in(endpoint).await?);
        self.admission.replace(Some(admission.clone()));
        Ok(admission)
    }

    /// Asks now, beside the queue, and returns the master's answer.
    #[allow(dead_code)]
    pub async fn ask(&self, request: &Request, patience: Duration) -> Result<Value, Denial> {
        self.deliver(&mut None, request, patience).await
    }

    /// Queues a request, and never waits.
    pub fn post(&self, request: Request, spool_as: Option<Jid>) {
        if let Err(refused) = self.outbox.try_send(Parcel(request, spool_as)) {
            self.give_up(refused.into_inner(), "too many requests are waiting for the master");
        }
    }

    /// Resolves when every queued request has been taken up.
    pub async fn drained(&self) {
        let _ = self.outbox.reserve_many(OUTBOX).await;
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

    /// Sends queued requests in order, over one connection that is kept open.
    async fn carry(self: Rc<Self>, mut parcels: mpsc::Receiver<Parcel>) {
        let mut line: Option<(Endpoint, Requester)> = None;
        loop {
            let lost = async {
                match &mut line {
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
                None => line = None,
                Some(parcel) => {
                    let patience = self.identity.config.link.return_retry_timer_max;
                    if let Err(denial) = self.deliver(&mut line, &parcel.0, patience).await {
                        line = None;
                        self.give_up(parcel, &denial.to_string());
                    }
                }
            }
        }
    }

    async fn deliver(
        &self,
        line: &mut Option<(Endpoint, Requester)>,
        request: &Request,
        patience: Duration,
    ) -> Result<Value, Denial> {
        let admission = self.admission().ok_or(Error::Closed)?;
        let endpoint = &admission.credentials.endpoint;
        let (_, requester) =
            match line.take().filter(|(connected_to, _)| connected_to == endpoint) {
                Some(kept) => line.insert(kept),
                None => line
                    .insert((endpoint.clone(), Requester::connect(endpoint, &self.limits).await?)),
            };
        match self.exchange(requester, &admission, request, patience).await {
            Err(Error::WrongKey) => {
                let renewed = self.sign_in(endpoint).await?;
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
        let sent = self.identity.seal(&admission.credentials.session, request)?;
        sent.open_reply(&requester.request(&sent.frame, patience).await?)
    }
}
