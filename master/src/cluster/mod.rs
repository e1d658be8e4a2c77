//! Several masters on one PostgreSQL database. They never talk to each other, and the database
//! decides whatever they must agree on.
//!
//! A master without `store_url` has no [`Cluster`], and each hook in here then returns at once.

mod calls;
mod inbox;
mod jobs;
mod key_mirror;
mod keys;
mod others;
mod outbox;
mod pulse;

use std::sync::Arc;
use std::sync::atomic::AtomicI64;
use std::time::Duration;

use api::{Result, bail};
pub use calls::ask_first;
use config::Config;
use jiff::Timestamp;
pub use jobs::notice;
use parking_lot::{Mutex, RwLock};
use proto::JidClock;
use proto::event::Event;
use store::Postgres;
use store::postgres::{LANES, Message, News, Pulse};
use tokio::sync::Notify;
use tokio::task::JoinSet;

use self::calls::Calls;
use self::key_mirror::KeyMirror;
use self::others::Others;
use self::outbox::Outbox;
use crate::keys::Identity;
use crate::master::Master;

/// How often a master shows that it lives, looks for what no notification has told it of, and
/// tries again what has failed.
const BEAT: Duration = Duration::from_secs(1);

pub struct Cluster {
    database: Arc<Postgres>,
    pulse: Mutex<Pulse>,
    others: RwLock<Others>,
    key_mirror: Mutex<KeyMirror>,
    outbox: Outbox,
    calls: Calls,
    /// The last message that has been acted on.
    read_up_to: AtomicI64,
    bells: Arc<Bells>,
}

#[derive(Default)]
struct Bells {
    messages: Notify,
    masters: Notify,
    keys: Notify,
}

/// Finds the mistakes that need no database.
pub fn check_settings(config: &Config) -> Result<()> {
    let Some(url) = &config.master.store_url else { return Ok(()) };
    if !config.master.job_cache {
        bail!("setting 'store_url': masters pass jobs through the history, so it needs job_cache");
    }
    if config.tiers.order_masters {
        bail!("setting 'store_url': masters that share a store cannot have order_masters");
    }
    Ok(Postgres::check(url)?)
}

impl Cluster {
    /// When it returns, the key folders are current and the others' minions are known. It blocks.
    pub fn join(config: &Config, identity: &Identity, database: Arc<Postgres>) -> Result<Self> {
        let pulse = pulse::enrol(config, identity, &database)?;
        let mut key_mirror = KeyMirror::open(&config.common.pki_dir)?;
        key_mirror.exchange(&database)?;
        let bells = Arc::<Bells>::default();
        let rung = bells.clone();
        database.on_news(move |news| match news {
            News::Messages => rung.messages.notify_one(),
            News::Masters => rung.masters.notify_one(),
            News::Keys => rung.keys.notify_one(),
        });
        tracing::info!("The store is PostgreSQL at {}", database.place());
        let cluster = Self {
            read_up_to: pulse.read_up_to.into(),
            pulse: pulse.into(),
            key_mirror: key_mirror.into(),
            others: RwLock::default(),
            outbox: Outbox::default(),
            calls: Calls::default(),
            database,
            bells,
        };
        cluster.look_at_others()?;
        Ok(cluster)
    }

    /// Its ids differ from those of every other master, even in the same microsecond.
    pub fn clock(&self) -> JidClock {
        JidClock::in_lane(self.pulse.lock().lane, LANES)
    }
}

pub fn serve(master: &Arc<Master>, tasks: &mut JoinSet<Result<()>>) {
    let Some(cluster) = &master.cluster else { return };
    let node = Node { master: master.clone(), cluster: cluster.clone() };
    tasks.spawn(pulse::run(node.clone()));
    tasks.spawn(inbox::run(node.clone()));
    tasks.spawn(outbox::run(node.clone()));
    tasks.spawn(keys::run(node));
}

/// Passes on the last events and keys before the master stops. Its entry stays for a few seconds,
/// in which the others hold jobs for the minions that are on their way to them.
pub async fn leave(master: &Arc<Master>) {
    let Some(cluster) = master.cluster.clone() else { return };
    let hand_over = |_: &Master, cluster: &Cluster| {
        while cluster.post_batch()? {}
        cluster.key_mirror.lock().exchange(&cluster.database)
    };
    if let Err(error) = (Node { master: master.clone(), cluster }).work(hand_over).await {
        tracing::error!("The other masters miss this one's last events: {error}");
    }
}

/// A master that is in a cluster.
#[derive(Clone)]
struct Node {
    master: Arc<Master>,
    cluster: Arc<Cluster>,
}

impl Node {
    /// In no pool: each task has one piece of work at a time, which must not wait behind requests.
    async fn work<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Master, &Cluster) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let node = self.clone();
        tokio::task::spawn_blocking(move || work(&node.master, &node.cluster)).await?
    }
}

/// Logs the start and the end of a fault that comes back with every attempt.
struct Trouble {
    task: &'static str,
    is_on: bool,
}

impl Trouble {
    fn with(task: &'static str) -> Self {
        Self { task, is_on: false }
    }

    fn note<T>(&mut self, outcome: Result<T>) -> Option<T> {
        match (&outcome, std::mem::replace(&mut self.is_on, outcome.is_err())) {
            (Err(error), false) => {
                tracing::error!("Cannot {}, and keeps trying: {error}", self.task)
            }
            (Ok(_), true) => tracing::warn!("Can {} again", self.task),
            _ => {}
        }
        outcome.ok()
    }
}

impl Master {
    /// Shows an event on the other masters' buses. They do not react to it. It never waits.
    pub fn relay(&self, event: &Event) {
        if let Some(cluster) = &self.cluster {
            cluster
                .outbox
                .put(&Message::Event { tag: event.tag.clone(), data: event.data.clone() });
        }
    }

    /// Waits out an outage of a shared store.
    pub async fn await_database(self: &Arc<Self>) {
        let Some(cluster) = self.cluster.clone() else { return };
        let node = Node { master: self.clone(), cluster };
        while node.work(|_, cluster| Ok(cluster.database.ping()?)).await.is_err() {
            tokio::time::sleep(BEAT).await;
        }
    }

    /// Whether this is the one master that does `what` between `now` and `until`. It blocks.
    pub fn wins(&self, what: &str, now: Timestamp, until: Timestamp) -> Result<bool> {
        self.cluster.as_ref().map_or(Ok(true), |it| {
            Ok(it.database.claim(what, now.as_microsecond(), until.as_microsecond())?)
        })
    }

    /// The same, but in an outage it keeps asking for as long as the answer matters.
    pub async fn wins_patiently(
        self: &Arc<Self>,
        what: String,
        now: Timestamp,
        until: Timestamp,
    ) -> Result<bool> {
        let Some(cluster) = self.cluster.clone() else { return Ok(true) };
        let node = Node { master: self.clone(), cluster };
        loop {
            let what = what.clone();
            match node.work(move |master, _| master.wins(&what, now, until)).await {
                Err(_) if Timestamp::now() + BEAT < until => tokio::time::sleep(BEAT).await,
                answer => return answer,
            }
        }
    }
}
