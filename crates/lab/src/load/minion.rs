//! One simulated minion: it signs in, answers jobs, and comes back as a real one does.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use proto::crypto::PrivateKey;
use proto::message::{EventBatch, Job, Request, Return};
use proto::zmtp::Backoff;
use proto::{Error, MinionId, Result};
use tokio::time::sleep;
use value::{Map, Value, map};

use super::crowd::Crowd;
use super::facts;

/// The longest that a minion comes to wait for the answer to a sign-in.
const LONGEST_PATIENCE: Duration = Duration::from_secs(60);

pub struct Minion {
    pub id: MinionId,
    pub key: PrivateKey,
    pub crowd: Arc<Crowd>,
    /// Tells this daemon from another with the same key.
    pub instance: u64,
}

/// A minion's connections on one of the wires.
pub trait Link: Sized + Send {
    fn open(
        minion: &Minion,
        is_first: bool,
        patience: Duration,
    ) -> impl Future<Output = Result<Self>> + Send;

    fn ask(
        &mut self,
        minion: &Minion,
        request: &Request,
    ) -> impl Future<Output = Result<Value>> + Send;

    fn next_job(&mut self, minion: &Minion) -> impl Future<Output = Result<Job>> + Send;
}

impl Minion {
    pub async fn live<L: Link>(self) {
        let mut link: L = self.sign_in(true).await;
        loop {
            let Err(error) = self.serve(link).await;
            if matches!(error, Error::Unverified(_) | Error::Malformed(_) | Error::WrongKey) {
                self.crowd.note_fault(format!("{} got a wrong message: {error}", self.id));
            }
            link = self.sign_in(false).await;
        }
    }

    async fn sign_in<L: Link>(&self, is_first: bool) -> L {
        let settings = &self.crowd.settings.link;
        let [first, longest] =
            [settings.recon_default, settings.recon_max].map(Duration::from_millis);
        let (mut backoff, mut patience) = (Backoff::new(first, longest), settings.auth_timeout);
        let _turn = match is_first {
            true => self.crowd.newcomers.acquire().await.ok(),
            false => {
                sleep(backoff.pause()).await;
                None
            }
        };
        loop {
            // Boxed, so that a waiting minion does not hold room for it.
            let error = match Box::pin(self.try_sign_in(is_first, patience)).await {
                Ok(link) => return link,
                Err(error) => error,
            };
            self.crowd.note_failed_sign_in(&error);
            if matches!(error, Error::TimedOut) {
                patience = (patience * 2).min(LONGEST_PATIENCE);
                sleep(settings.random_reauth_delay.mul_f64(fastrand::f64())).await;
            }
            sleep(backoff.pause()).await;
        }
    }

    async fn try_sign_in<L: Link>(&self, is_first: bool, patience: Duration) -> Result<L> {
        self.crowd.await_turn_to_sign().await;
        let mut link = L::open(self, is_first, patience).await?;
        if is_first {
            self.fetch_pillar(&mut link).await?;
            let started = EventBatch::one(format!("salt/minion/{}/start", self.id), "Started");
            link.ask(self, &Request::Events(started)).await?;
        }
        Ok(link)
    }

    async fn serve(&self, mut link: impl Link) -> Result<Infallible> {
        let _present = self.crowd.arrive(&self.id);
        loop {
            let job = link.next_job(self).await?;
            if job.tgt == "*" || job.tgt == self.id.as_str() {
                Box::pin(self.answer(&mut link, job)).await?;
            }
        }
    }

    async fn answer(&self, link: &mut impl Link, job: Job) -> Result<()> {
        let value = match job.fun.as_str().unwrap_or_default() {
            "test.ping" => true.into(),
            "test.echo" => job.arg.first().into(),
            "saltutil.refresh_pillar" => self.fetch_pillar(link).await?.into(),
            _ => Map::new().into(),
        };
        let Job { jid, fun, arg, user, .. } = job;
        let (fun_args, retcode, success) = (arg.into(), 0.into(), true.into());
        let ret =
            Return { jid, fun, fun_args, value, retcode, success, extra: map! { "user" => user } };
        let reply = link.ask(self, &Request::Return(ret)).await?;
        if !reply.is_null() {
            self.crowd
                .note_fault(format!("The master answered a return of {} with {reply:?}", self.id));
        }
        Ok(())
    }

    /// Tells whether it is the right one.
    async fn fetch_pillar(&self, link: &mut impl Link) -> Result<bool> {
        let mut grains = self.crowd.grains.clone();
        grains.insert("id", &self.id);
        let request = Request::Pillar {
            grains,
            saltenv: None,
            pillarenv: None,
            pillar_override: Map::new(),
            extra_minion_data: Map::new(),
            ext: Value::Null,
            clean_cache: false,
            ver: Some("2".into()),
        };
        let pillar = link.ask(self, &request).await?;
        let is_right = facts::is_pillar_of(&self.id, self.crowd.shape.pillar_files, &pillar);
        if !is_right {
            self.crowd.note_fault(format!(
                "{} got a wrong pillar: {:.300}",
                self.id,
                pillar.to_string()
            ));
        }
        Ok(is_right)
    }
}
