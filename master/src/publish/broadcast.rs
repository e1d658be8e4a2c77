//! Sends jobs: to each native minion by itself, and on the publish port to those on Salt's wire,
//! under a key that they all share.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use api::{Context, Result};
use config::Config;
use parking_lot::Mutex;
use proto::crypto::{PrivateKey, SigAlgo};
use proto::message::{Job, Publication, PublishKey};
use proto::native::Message;
use proto::zmtp::{Limits, Publisher};
use tokio::sync::Notify;
use value::{Value, map};

use crate::master::Master;
use crate::roster;

/// How far a subscriber may fall behind. All queues share one copy of each job.
const QUEUE_BYTES: usize = 256 << 20;

pub struct Broadcast {
    pub publisher: Publisher,
    /// Told of each rotation.
    pub rotated: Notify,
    /// Some subscriber may have no key, or an old one, and has not been sent a job since.
    may_be_stale: AtomicBool,
    signing: Option<SigAlgo>,
    epoch: Mutex<Epoch>,
}

/// One publish key's time in force.
struct Epoch {
    key: Arc<PublishKey>,
    serial: u64,
    /// Whether any minion has been given it.
    used: bool,
}

impl Epoch {
    fn new(master_key: &PrivateKey) -> Result<Self> {
        Ok(Self { key: PublishKey::generate(master_key)?.into(), serial: 0, used: false })
    }
}

impl Broadcast {
    pub fn new(config: &Config, master_key: &PrivateKey, limits: &Limits) -> Result<Self> {
        let algorithm = Value::from(&config.keys.publish_signing_algorithm).to();
        let algorithm = algorithm.context(|| "setting 'publish_signing_algorithm'")?;
        Ok(Self {
            publisher: Publisher::new(QUEUE_BYTES, limits),
            rotated: Notify::new(),
            may_be_stale: false.into(),
            signing: config.keys.sign_pub_messages.then_some(algorithm),
            epoch: Epoch::new(master_key)?.into(),
        })
    }

    /// The key, for a minion that signs in. It blocks while a job is being signed.
    pub fn hand_out(&self) -> Arc<PublishKey> {
        let mut epoch = self.epoch.lock();
        epoch.used = true;
        epoch.key.clone()
    }

    pub fn note_new_subscriber(&self) {
        self.may_be_stale.store(true, Ordering::Relaxed);
    }

    /// A native minion never has the key, but scripts wait for the rotation that follows the
    /// deletion of a minion's key. It blocks likewise.
    pub fn expect_rotation(&self) {
        self.epoch.lock().used = true;
    }
}

impl Master {
    /// Sends a job to `minions`, to syndics, and to any on Salt's wire that its target may match.
    /// It blocks.
    pub fn send_job(&self, job: &Job, minions: &[String]) -> Result<()> {
        let message = Message::job(job);
        let daemons = minions.iter().filter_map(|id| self.roster.get(id)?.lines.daemon());
        for line in self.presence.native_syndics().into_iter().chain(daemons) {
            line.push(message.clone());
        }
        if self.broadcast.publisher.subscribers() == 0 {
            Ok(())
        } else if self.may_concern_salts_wire(job) {
            self.broadcast_job(job)
        } else if self.broadcast.may_be_stale.load(Ordering::Relaxed) {
            self.broadcast_job(&self.job_for_nobody())
        } else {
            Ok(())
        }
    }

    /// Only a job that it cannot read makes a subscriber sign in again. Without one, a minion whose
    /// key has been deleted, or is barred from Salt's wire, would wait for ever and say nothing.
    fn job_for_nobody(&self) -> Job {
        let (jid, (arg, ret, user, extra)) = (self.clock.next(), Default::default());
        // No id has a slash.
        let (fun, tgt, tgt_type) = ("test.ping".into(), "/".into(), "glob".into());
        Job { jid, fun, arg, tgt, tgt_type, ret, user, extra }
    }

    /// A minion there matches by its own grains and pillar, which may be newer than our copy, so
    /// only its id can rule it out. Nothing on that wire tells a syndic from a minion.
    fn may_concern_salts_wire(&self, job: &Job) -> bool {
        if self.config.native.require_native {
            return false;
        }
        let delimiter = job.extra.get_str("delimiter");
        let target = roster::parse_target(&self.config, &job.tgt, &job.tgt_type, delimiter).ok();
        let target = target.filter(|_| !self.config.tiers.order_masters);
        let members = match target.as_ref().and_then(|target| target.ids()) {
            Some(ids) => ids.into_iter().filter_map(|id| self.roster.get(id)).collect(),
            None => self.roster.all(),
        };
        let may_match = |id: &str| target.as_ref().is_none_or(|it| it.by_id(id) != Some(false));
        members.iter().any(|member| !member.lines.is_marked() && may_match(&member.id))
    }

    fn broadcast_job(&self, job: &Job) -> Result<()> {
        let signer = self.broadcast.signing.map(|algorithm| (&self.identity.key, algorithm));
        // Held until the job is queued: minions drop one whose serial is not above the last.
        let mut epoch = self.broadcast.epoch.lock();
        epoch.serial += 1;
        self.broadcast.may_be_stale.store(false, Ordering::Relaxed);
        let frame = Publication::seal(job, epoch.serial, &epoch.key.key, signer)?;
        match self.config.master.zmq_filtering {
            true => self.broadcast.publisher.send(&[Publication::BROADCAST.as_bytes(), &frame]),
            false => self.broadcast.publisher.send(&[&frame]),
        };
        Ok(())
    }

    /// A key that no minion has is as good as new, and stays. It blocks.
    pub fn rotate_publish_key(&self) -> Result<()> {
        let mut epoch = self.broadcast.epoch.lock();
        if epoch.used {
            *epoch = Epoch::new(&self.identity.key)?;
            self.broadcast.may_be_stale.store(true, Ordering::Relaxed);
            drop(epoch);
            tracing::info!("The publish key has been rotated");
            self.fire_here("key", map! { "rotate_aes_key" => true });
            self.broadcast.rotated.notify_one();
        }
        Ok(())
    }
}
