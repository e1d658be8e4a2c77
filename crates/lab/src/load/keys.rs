//! Thousands of RSA keys in seconds. Finding primes is what takes time, and a few make many pairs.
//!
//! Keys that share a prime give each other away, so these must never leave a trial.

use std::num::NonZero;
use std::thread;

use api::Result;
use getrandom::SysRng;
use proto::crypto::PrivateKey;
use rsa::BoxedUint;
use rsa::pkcs1::{EncodeRsaPrivateKey, LineEnding};
use rsa::traits::PrivateKeyParts;

pub const BITS: usize = 2048;
const EXPONENT: u64 = 65_537;

/// No two are the same.
pub fn generate(count: usize) -> Result<Vec<PrivateKey>> {
    let pairs: Vec<_> = pairs().take(count).collect();
    let needed = pairs.last().map_or(0, |(highest, _)| highest + 1);
    let primes = on_all_cores(&vec![(); needed.div_ceil(2)], |()| two_primes())?.concat();
    on_all_cores(&pairs, |&(first, second)| combine(&primes[first], &primes[second]))
}

fn pairs() -> impl Iterator<Item = (usize, usize)> {
    (1..).flat_map(|first| (0..first).map(move |second| (first, second)))
}

fn two_primes() -> Result<Vec<BoxedUint>> {
    let key = rsa::PrivateKey::new(&mut SysRng, BITS)?;
    Ok(key.primes().iter().map(|prime| prime.as_ref().clone()).collect())
}

fn combine(first: &BoxedUint, second: &BoxedUint) -> Result<PrivateKey> {
    let key = rsa::PrivateKey::from_p_q(first.clone(), second.clone(), EXPONENT.into())?;
    Ok(PrivateKey::from_pem(&key.to_pkcs1_pem(LineEnding::LF)?)?)
}

fn on_all_cores<T: Sync, R: Send>(
    items: &[T],
    work: impl Fn(&T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let cores = thread::available_parallelism().map_or(1, NonZero::get);
    thread::scope(|threads| {
        let shares = items.chunks(items.len().div_ceil(cores).max(1));
        let work = &work;
        let started: Vec<_> =
            shares.map(|it| threads.spawn(move || Vec::from_iter(it.iter().map(work)))).collect();
        let ended = started.into_iter().map(|it| it.join());
        ended.flat_map(|it| it.unwrap_or_else(|panic| std::panic::resume_unwind(panic))).collect()
    })
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    #[test]
    fn a_hundred_and_forty_two_primes_make_ten_thousand_different_pairs() {
        let pairs: HashSet<_> = super::pairs().take(10_000).collect();
        assert_eq!(pairs.len(), 10_000);
        assert!(pairs.iter().all(|(first, second)| second < first && *first < 142));
    }
}
