//! One accepted minion. All of it goes when its key does.

use std::cell::OnceCell;
use std::collections::VecDeque;
use std::net::IpAddr;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use api::Result;
use parking_lot::Mutex;
use proto::MinionId;
use proto::crypto::{Nonce, PublicKey, SealKey, same_secret};
use proto::message::{Blob, Opened};
use store::{Bank, Packed};
use target::Target;
use tokio::sync::Semaphore;
use value::{Map, Value};

use super::visits::Visits;
use crate::master::Master;
use crate::native::Lines;

/// How many requests of one minion are remembered, so that a resend is not applied twice.
const REMEMBERED_REQUESTS: usize = 128;

/// How many of them may be in the queues of the pools, so that a flood delays only its sender.
const TURNS: usize = 4;

/// Empty until the request has been carried out.
pub type Outcome = Arc<tokio::sync::OnceCell<Value>>;

pub struct Member {
    pub id: MinionId,
    pub key: PublicKey,
    pub lines: Lines,
    pub visits: Visits,
    turns: Semaphore,
    session: Mutex<Option<(SealKey, Instant)>>,
    /// A `tok` that has been verified. The minion sends the same with every request.
    proof: OnceLock<Blob>,
    /// Where its last authenticated request came from.
    pub address: Mutex<Option<IpAddr>>,
    /// Those that it has been given. It may pass them to a peer, and Salt's minion reports them.
    pub secrets: Mutex<mask::Secrets>,
    pub pin: crate::requests::Pin,
    data: Mutex<Data>,
    /// The `pillarenv` of its first request, which is taken for the one in its configuration.
    usual_pillarenv: OnceLock<Option<String>>,
    recent: Mutex<VecDeque<(Nonce, Outcome)>>,
}

#[derive(Clone, Default)]
struct Data {
    grains: Option<Packed>,
    pillar: Option<Packed>,
}

impl Member {
    pub fn new(id: MinionId, key: PublicKey) -> Self {
        Self {
            id,
            key,
            lines: Lines::default(),
            visits: Visits::default(),
            turns: Semaphore::new(TURNS),
            session: Mutex::default(),
            proof: OnceLock::new(),
            address: Mutex::default(),
            secrets: Mutex::default(),
            pin: Default::default(),
            data: Mutex::default(),
            usual_pillarenv: OnceLock::new(),
            recent: Mutex::default(),
        }
    }

    /// Whether its jobs go over a native connection, now or when it is back.
    pub fn is_native(&self) -> bool {
        self.lines.is_marked() || self.lines.daemon().is_some()
    }

    pub async fn in_turn<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let _turn = self.turns.acquire().await?;
        work.await
    }

    pub fn session(&self, lifetime: Duration) -> Option<SealKey> {
        live(self.session.lock().as_ref(), lifetime)
    }

    /// A live session stays: all of a minion's processes share it, and anyone can ask to sign in.
    pub fn open_session(&self, lifetime: Duration) -> SealKey {
        let mut session = self.session.lock();
        live(session.as_ref(), lifetime)
            .unwrap_or_else(|| session.insert((SealKey::generate(), Instant::now())).0.clone())
    }

    /// Whether the sender holds this minion's private key.
    pub fn sent(&self, request: &Opened) -> bool {
        if self.proof.get().is_some_and(|proof| same_secret(proof, &request.tok)) {
            return true;
        }
        request.proves(&self.key) && {
            self.proof.get_or_init(|| request.tok.clone());
            true
        }
    }

    /// The same cell for a request and for its resends.
    pub fn outcome_of(&self, nonce: Option<Nonce>) -> Outcome {
        let Some(nonce) = nonce else { return Outcome::default() };
        let mut recent = self.recent.lock();
        if let Some((_, outcome)) = recent.iter().find(|(seen, _)| *seen == nonce) {
            return outcome.clone();
        }
        recent.truncate(REMEMBERED_REQUESTS - 1);
        recent.push_front((nonce, Outcome::default()));
        recent[0].1.clone()
    }

    /// A look at another `pillarenv` must not change which targets a minion matches.
    pub fn usually_has(&self, pillarenv: &Option<String>) -> bool {
        self.usual_pillarenv.get_or_init(|| pillarenv.clone()) == pillarenv || pillarenv.is_none()
    }

    /// Call it once the store has the data.
    pub fn set_data(&self, bank: Bank, packed: Packed) {
        let mut data = self.data.lock();
        match bank {
            Bank::Grains => data.grains = Some(packed),
            Bank::Pillar => data.pillar = Some(packed),
        }
    }

    pub fn load_data(&self, master: &Master) -> Result<()> {
        if !master.config.master.minion_data_cache {
            return Ok(());
        }
        // Read under the lock, so that a refresh that comes meanwhile is not overwritten.
        let mut data = self.data.lock();
        let load = |bank| master.store.minion_data(&self.id, bank);
        *data = Data { grains: load(Bank::Grains)?, pillar: load(Bank::Pillar)? };
        Ok(())
    }

    pub fn banks(&self) -> impl Iterator<Item = (Bank, Packed)> {
        let Data { grains, pillar } = self.data.lock().clone();
        let banks = [(Bank::Grains, grains), (Bank::Pillar, pillar)].into_iter();
        banks.filter_map(|(bank, data)| Some((bank, data?)))
    }

    pub fn grains(&self) -> Map {
        let packed = self.data.lock().grains.clone();
        packed.as_ref().map(Packed::unpack).unwrap_or_default()
    }

    pub fn has_data_for(&self, target: &Target) -> bool {
        let data = self.data.lock();
        (data.grains.is_some() || !target.needs_grains())
            && (data.pillar.is_some() || !target.needs_pillar())
    }

    pub fn matches(&self, target: &Target) -> bool {
        target.matches(&Unpacking {
            member: self,
            grains: OnceCell::new(),
            pillar: OnceCell::new(),
        })
    }
}

fn live(session: Option<&(SealKey, Instant)>, lifetime: Duration) -> Option<SealKey> {
    let fresh = |since: &Instant| lifetime.is_zero() || since.elapsed() < lifetime;
    session.filter(|(_, since)| fresh(since)).map(|(key, _)| key.clone())
}

/// Unpacks only what a target asks for, and that once.
struct Unpacking<'a> {
    member: &'a Member,
    grains: OnceCell<Map>,
    pillar: OnceCell<Map>,
}

impl target::Minion for Unpacking<'_> {
    fn id(&self) -> &str {
        &self.member.id
    }

    fn grains(&self) -> Map {
        self.grains.get_or_init(|| self.member.grains()).clone()
    }

    fn pillar(&self) -> Map {
        let unpack = || {
            let packed = self.member.data.lock().pillar.clone();
            packed.as_ref().map(Packed::unpack).unwrap_or_default()
        };
        self.pillar.get_or_init(unpack).clone()
    }
}
