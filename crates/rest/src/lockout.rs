//! Limits how many wrong passwords one address may try.

use std::collections::{HashMap, VecDeque};
use std::net::{IpAddr, Ipv6Addr};
use std::sync::Arc;
use std::time::{Duration, Instant};

use hyper::{StatusCode, header};
use parking_lot::Mutex;

use crate::failure::{Failure, Result};

/// When an address has failed lately, oldest first.
type Failures = Arc<Mutex<VecDeque<Instant>>>;

pub struct Lockout {
    /// Zero for no limit.
    allowed: usize,
    window: Duration,
    addresses: Mutex<HashMap<IpAddr, Failures>>,
}

impl Lockout {
    pub fn new(allowed: usize, window: Duration) -> Self {
        Self { allowed, window, addresses: Mutex::default() }
    }

    /// An address has one attempt under way at a time, so sending many at once gains none.
    pub fn attempt<T>(&self, from: IpAddr, log_in: impl FnOnce() -> Result<T>) -> Result<T> {
        if self.allowed == 0 {
            return log_in();
        }
        let failures = self.failures_of(from);
        let mut failures = failures.lock();
        failures.retain(|at| at.elapsed() < self.window);
        if let Some(oldest) = failures.front().filter(|_| failures.len() >= self.allowed) {
            let seconds = self.window.saturating_sub(oldest.elapsed()).as_secs() + 1;
            let message =
                format!("Too many logins from {from} have failed. Try again in {seconds} s.");
            let failure = Failure::new(StatusCode::TOO_MANY_REQUESTS, message);
            return Err(failure.with_header(header::RETRY_AFTER, seconds));
        }
        let outcome = log_in();
        if outcome.as_ref().is_err_and(|failure| failure.status == StatusCode::UNAUTHORIZED) {
            failures.push_back(Instant::now());
        }
        outcome
    }

    fn failures_of(&self, from: IpAddr) -> Failures {
        let mut addresses = self.addresses.lock();
        // Sweeping only when the table would grow keeps the cost for each request constant.
        if addresses.len() == addresses.capacity() {
            let is_recent = |at: &Instant| at.elapsed() < self.window;
            addresses.retain(|_, it| Arc::strong_count(it) > 1 || it.lock().iter().any(is_recent));
        }
        addresses.entry(network(from)).or_default().clone()
    }
}

/// One IPv6 host can choose among a whole /64.
fn network(address: IpAddr) -> IpAddr {
    match address {
        IpAddr::V4(_) => address,
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOUR: Duration = Duration::from_secs(3600);

    fn status(lockout: &Lockout, from: &str, outcome: u16) -> u16 {
        let log_in = || Err::<(), _>(Failure::new(outcome.try_into().unwrap(), ""));
        lockout.attempt(from.parse().unwrap(), log_in).unwrap_err().status.as_u16()
    }

    #[test]
    fn only_refusals_count_and_only_against_their_network() {
        let lockout = Lockout::new(2, HOUR);
        let tried = [503, 401, 503, 401, 503].map(|outcome| status(&lockout, "fd00::1", outcome));
        assert_eq!(tried, [503, 401, 503, 401, 429]);
        for other in 0..100 {
            assert_eq!(status(&lockout, &format!("fd01:{other}::1"), 401), 401);
        }
        assert_eq!(status(&lockout, "fd00::2", 401), 429);
    }

    #[test]
    fn failures_lapse_and_zero_is_no_limit() {
        for lockout in [Lockout::new(1, Duration::ZERO), Lockout::new(0, HOUR)] {
            assert_eq!([(); 3].map(|()| status(&lockout, "10.0.0.1", 401)), [401; 3]);
        }
    }
}
