//! The publish port, and the key that all minions share for it.

use std::sync::Arc;

use api::{Context, Result};
use config::Config;
use parking_lot::Mutex;
use proto::crypto::{PrivateKey, SigAlgo};
use proto::message::{Job, Publication, PublishKey};
use proto::zmtp::{Limits, Publisher};
use tokio::sync::Notify;
use value::{Value, map};

use crate::master::Master;
use crate::roster::Member;

/// How far a subscriber may fall behind. All queues share one copy of each job.
const QUEUE_BYTES: usize = 256 << 20;

pub struct Broadcast {
    pub publisher: Publisher,
    /// Told of each rotation.
    pub rotated: Notify,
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
}

impl Master {
    /// Sends a job to `minions`, and to any on Salt's wire that its target may match. It blocks.
    pub fn send_job(&self, job: &Job, _minions: &[String]) -> Result<()> {
        self.broadcast_job(job)
    }

    /// Sends a job to one minion, whatever its target says. Returns false if the minion is known
    /// to be away. It blocks.
    #[allow(dead_code)]
    pub fn send_job_to(&self, member: &Member, job: &Job) -> Result<bool> {
        let job = Job { tgt: value::list![&member.id], tgt_type: "list".into(), ..job.clone() };
        self.broadcast_job(&job).map(|()| true)
    }

    fn broadcast_job(&self, job: &Job) -> Result<()> {
        let signer = self.broadcast.signing.map(|algorithm| (&self.identity.key, algorithm));
        // Held until the job is queued: minions drop one whose serial is not above the last.
        let mut epoch = self.broadcast.epoch.lock();
        epoch.serial += 1;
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
            drop(epoch);
            tracing::info!("The publish key has been rotated");
            self.fire("key", map! { "rotate_aes_key" => true });
            self.broadcast.rotated.notify_one();
        }
        Ok(())
    }
}
