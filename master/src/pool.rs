//! Bounded room for blocking work, so that one kind of it cannot starve another.

use std::collections::HashMap;
use std::net::IpAddr;
use std::num::NonZero;
use std::sync::{Arc, Weak};

use api::{Error, Result};
use config::Config;
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::master::Master;

/// Up to this size, decoding a message costs less than handing it to another thread.
const SMALL_MESSAGE: usize = 64 << 10;

#[derive(Debug, Clone, Copy)]
pub enum Pool {
    /// Open to strangers, and costly in RSA.
    SignIn,
    /// Password checks, which PAM may make slow on purpose.
    Login,
    /// Large messages, which take many times their size while they are decoded.
    Codec,
    Pillar,
    /// Reads of files and of the store.
    Disk,
    /// The master's own work: targets, publishing and keys.
    Control,
}

const NAMES: [&str; 6] = ["sign_in", "login", "codec", "pillar", "disk", "control"];

pub struct Pools([Arc<Semaphore>; NAMES.len()]);

impl Pools {
    pub fn new(config: &Config) -> Self {
        let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
        let pillar = config.master.worker_threads.clamp(1, 256);
        Self([cores, 8, 2, pillar, 16, 8].map(|threads| Arc::new(Semaphore::new(threads))))
    }

    /// How much work waits in each or is under way: all of it holds the pool's semaphore.
    pub fn depths(&self) -> impl Iterator<Item = (&'static str, usize)> {
        NAMES.into_iter().zip(self.0.iter().map(|pool| Arc::strong_count(pool) - 1))
    }
}

impl Master {
    /// Waits for a turn in the pool. Dropped before that, the work never starts; dropped later, it
    /// runs to its end. A panic in it becomes an error.
    pub async fn work<T: Send + 'static>(
        self: &Arc<Self>,
        pool: Pool,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let turn = self.pools.0[pool as usize].clone().acquire_owned().await?;
        let master = self.clone();
        let task = tokio::task::spawn_blocking(move || {
            let _turn = turn;
            work(&master)
        });
        task.await.map_err(|error| Error::new(format!("An internal error occurred: {error}")))?
    }

    /// For work whose cost follows the size of a message.
    pub async fn work_sized<T: Send + 'static>(
        self: &Arc<Self>,
        bytes: usize,
        work: impl FnOnce(&Self) -> T + Send + 'static,
    ) -> Result<T> {
        if bytes <= SMALL_MESSAGE {
            return Ok(work(self));
        }
        self.work(Pool::Codec, |master| Ok(work(master))).await
    }
}

/// Lets a few requests from each address into a pool's queue, so that a flood delays only itself.
pub struct Turnstile {
    each: usize,
    addresses: Mutex<HashMap<IpAddr, Weak<Semaphore>>>,
}

impl Turnstile {
    pub fn new(each: usize) -> Self {
        Self { each, addresses: Mutex::default() }
    }

    pub async fn enter(&self, address: IpAddr) -> Result<OwnedSemaphorePermit> {
        Ok(self.gate(address).acquire_owned().await?)
    }

    fn gate(&self, address: IpAddr) -> Arc<Semaphore> {
        let mut addresses = self.addresses.lock();
        if let Some(gate) = addresses.get(&address).and_then(Weak::upgrade) {
            return gate;
        }
        // Sweeping only when the table would grow keeps the cost for each request constant.
        if addresses.len() == addresses.capacity() {
            addresses.retain(|_, gate| gate.strong_count() > 0);
        }
        let gate = Arc::new(Semaphore::new(self.each));
        addresses.insert(address, Arc::downgrade(&gate));
        gate
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_busy_address_leaves_the_others_their_turn() {
        let turnstile = Turnstile::new(1);
        let (busy, other) = (IpAddr::from([10, 0, 0, 1]), IpAddr::from([10, 0, 0, 2]));
        let _inside = turnstile.enter(busy).await.unwrap();
        assert_eq!(turnstile.gate(busy).available_permits(), 0);
        assert_eq!(turnstile.gate(other).available_permits(), 1);
    }
}
