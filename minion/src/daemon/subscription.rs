//! Keeps one link signed in and subscribed, and hands its jobs to the daemon.

use std::convert::Infallible;
use std::rc::Rc;
use std::time::Duration;

use proto::Error;
use proto::crypto::PublicKey;
use proto::message::{Job, Publication};
use proto::native::{Kind, Message};
use proto::zmtp::{Backoff, Endpoint, Subscriber};
use tokio::sync::mpsc;
use tokio::time::sleep;

use super::Input;
use super::link::{Link, Wire};
use super::native::Pump;
use crate::masters;
use crate::sign_in::{Admission, Denial};

/// How many jobs may wait for the daemon before a native connection is no longer read.
const UNREAD_JOBS: usize = 256;
/// A master that a whole fleet comes back to is slow, and each sign-in given up is work lost to it.
const LONGEST_PATIENCE: Duration = Duration::from_secs(60);

pub struct Subscription {
    link: Rc<Link>,
    /// Which of the daemon's peers this is.
    peer: usize,
    backoff: Backoff,
    acceptance_wait: Duration,
    /// For the answer to a sign-in.
    patience: Duration,
    /// The master that has had this minion's start event, grains and pillar request.
    introduced_to: Option<Endpoint>,
    /// The key of a master that has signed a job, from which unsigned ones are then refused.
    signs: Option<PublicKey>,
    /// The publish key in use, and the highest serial seen under it.
    last_serial: (String, u64),
}

impl Subscription {
    pub fn new(link: Rc<Link>, peer: usize) -> Self {
        let settings = &link.identity.config.link;
        let [first, longest] =
            [settings.recon_default.max(1), settings.recon_max].map(Duration::from_millis);
        Self {
            backoff: Backoff::new(first, longest),
            acceptance_wait: settings.acceptance_wait_time,
            patience: settings.auth_timeout,
            link,
            peer,
            introduced_to: None,
            signs: None,
            last_serial: Default::default(),
        }
    }

    /// Ends only when every candidate has rejected this minion's key.
    pub async fn run(mut self) {
        let link = self.link.clone();
        let settings = &link.identity.config.link;
        sleep(settings.random_startup_delay.mul_f64(fastrand::f64())).await;
        loop {
            let mut denials = Vec::new();
            for (rank, endpoint) in link.candidates.iter().enumerate() {
                let Err(denial) = tokio::select! {
                    ended = self.serve(endpoint) => ended,
                    () = first_is_back(&link), if rank > 0 && settings.master_failback => break,
                };
                tracing::error!("Master {endpoint}: {denial}");
                link.tell_daemon(Input::Disconnected { peer: self.peer }).await;
                denials.push(denial);
            }
            if denials.len() < link.candidates.len() {
                continue;
            }
            let is_final = |denial: &Denial| matches!(denial, Denial::Rejected { verified: true });
            if denials.iter().all(is_final) && !settings.rejected_retry {
                return link.tell_daemon(Input::Rejected { peer: self.peer }).await;
            }
            sleep(self.pause_after(&denials)).await;
        }
    }

    fn pause_after(&mut self, denials: &[Denial]) -> Duration {
        let settings = &self.link.identity.config.link;
        if denials.iter().all(|denial| matches!(denial, Denial::Failed(Error::TimedOut))) {
            // With other masters to try, a silent one is not worth waiting for.
            if denials.len() == 1 {
                self.patience =
                    (self.patience * 2).min(LONGEST_PATIENCE.max(settings.auth_timeout));
            }
            return self.backoff.pause() + settings.random_reauth_delay.mul_f64(fastrand::f64());
        }
        if denials.iter().any(|denial| matches!(denial, Denial::Failed(_))) {
            return self.backoff.pause();
        }
        // A master that has refused us has also forgotten our grains.
        self.introduced_to = None;
        let (pause, step) = (self.acceptance_wait, settings.acceptance_wait_time);
        self.acceptance_wait = (pause + step).min(settings.acceptance_wait_time_max.max(step));
        pause.max(Duration::from_millis(100))
    }

    async fn serve(&mut self, endpoint: &Endpoint) -> Result<Infallible, Denial> {
        let is_new = self.introduced_to.as_ref() != Some(endpoint);
        match self.link.sign_in(endpoint, is_new, self.patience).await? {
            Wire::Salt(admission) => self.serve_on_salts_wire(endpoint, admission).await,
            Wire::Native(pump) => self.serve_native(endpoint, *pump).await,
        }
    }

    async fn announce(&mut self, endpoint: &Endpoint, manner: &str) {
        let settings = &self.link.identity.config.link;
        self.backoff.reset();
        (self.acceptance_wait, self.patience) =
            (settings.acceptance_wait_time, settings.auth_timeout);
        let is_new = self.introduced_to.replace(endpoint.clone()).as_ref() != Some(endpoint);
        tracing::info!("Connected to the master at {endpoint} {manner}");
        self.link.tell_daemon(Input::Connected { peer: self.peer, is_new }).await;
    }

    async fn serve_native(
        &mut self,
        endpoint: &Endpoint,
        pump: Pump,
    ) -> Result<Infallible, Denial> {
        let (sender, mut unasked) = mpsc::channel(UNREAD_JOBS);
        // Apart from the pump, so that a busy daemon still gets the answers to its requests. It
        // goes on until it has passed on all that came before the connection ended.
        let pass_on = async {
            self.announce(endpoint, "in native mode").await;
            while let Some(message) = unasked.recv().await {
                self.pass_on(endpoint, &message).await;
            }
        };
        Ok(tokio::join!(pump.run(sender), pass_on).0?)
    }

    async fn pass_on(&self, endpoint: &Endpoint, message: &Message) {
        let peer = self.peer;
        if message.kind == Kind::Refresh {
            return self.link.tell_daemon(Input::RetryRefresh { peer }).await;
        }
        match message.read_job() {
            Ok(job) => self.link.tell_daemon(Input::Published { peer, job }).await,
            Err(error) => tracing::error!("Dropped a job from {endpoint}: {error}"),
        }
    }

    async fn serve_on_salts_wire(
        &mut self,
        endpoint: &Endpoint,
        mut admission: Rc<Admission>,
    ) -> Result<Infallible, Denial> {
        let mut subscriber = self.subscribe(&admission).await?;
        self.announce(endpoint, "on Salt's wire").await;
        loop {
            let frame = subscriber.receive().await?;
            let mut opened = self.open(&frame, &admission);
            if matches!(opened, Err(Error::WrongKey)) {
                // The key has rotated. The frames behind this one wait in the socket meanwhile.
                admission = self.renew(endpoint).await?;
                opened = self.open(&frame, &admission);
            }
            match opened {
                Ok(job) => self.link.tell_daemon(Input::Published { peer: self.peer, job }).await,
                Err(error) => tracing::error!("Dropped a job from {endpoint}: {error}"),
            }
        }
    }

    async fn subscribe(&self, admission: &Admission) -> proto::Result<Subscriber> {
        let identity = &self.link.identity;
        let settings = &identity.config.link;
        let port = masters::publish_port(&identity.config, admission.publish_port);
        let endpoint = Endpoint::new(&admission.endpoint.host, port);
        let own_topic = Publication::topic_of(&identity.id);
        let topics = match settings.zmq_filtering {
            true => vec![Publication::BROADCAST.as_bytes(), own_topic.as_bytes()],
            false => vec![&b""[..]],
        };
        let mut subscriber = Subscriber::connect(&endpoint, &topics, &self.link.limits).await?;
        if !settings.master_alive_interval.is_zero() {
            subscriber.set_heartbeat(settings.master_alive_interval);
        }
        Ok(subscriber)
    }

    /// The whole fleet signs in at once after a rotation, so a slow answer is worth waiting for.
    async fn renew(&self, endpoint: &Endpoint) -> Result<Rc<Admission>, Denial> {
        let settings = &self.link.identity.config.link;
        for _ in 1..settings.auth_tries {
            match self.link.renew(endpoint).await {
                Err(Denial::Failed(Error::TimedOut)) => {}
                answered => return answered,
            }
            sleep(settings.random_reauth_delay.mul_f64(fastrand::f64())).await;
        }
        self.link.renew(endpoint).await
    }

    fn open(&mut self, frame: &[u8], admission: &Admission) -> proto::Result<Job> {
        let (publication, master_key) = (Publication::parse(frame)?, &admission.pass.master_key);
        let must_sign = self.link.identity.config.link.sign_pub_messages
            || self.signs.as_ref() == Some(master_key);
        match publication.is_signed_by(master_key) {
            Some(true) if !must_sign => self.signs = Some(master_key.clone()),
            Some(false) => return Err(Error::Unverified("its signature")),
            None if must_sign => return Err(Error::Unverified("it is unsigned, so its origin")),
            _ => {}
        }
        let (job, serial) = publication.open(&admission.publish_key)?;
        let (key, serial) =
            (admission.publish_key.text(), serial.ok_or(Error::Unverified("its serial"))?);
        if self.last_serial.0 == key && serial <= self.last_serial.1 {
            return Err(Error::Unverified("it repeats a serial, so its freshness"));
        }
        self.last_serial = (key, serial);
        Ok(job)
    }
}

async fn first_is_back(link: &Link) {
    let settings = &link.identity.config.link;
    let intervals = [settings.master_failback_interval, settings.master_alive_interval];
    let interval =
        intervals.into_iter().find(|it| !it.is_zero()).unwrap_or(Duration::from_secs(60));
    loop {
        sleep(interval).await;
        if link.is_open(&link.candidates[0]).await {
            return;
        }
    }
}
