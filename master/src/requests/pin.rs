//! Keeps a state run of Salt's minion on the commits that it began with. Ours names its own.

use std::time::{Duration, Instant};

use parking_lot::Mutex;

/// A run that has been killed sends no return, so its pin must also lapse.
const IDLE: Duration = Duration::from_secs(1800);

/// The id of a snapshot of git, and when it was last used.
#[derive(Default)]
pub struct Pin(Mutex<Option<(String, Instant)>>);

impl Pin {
    pub fn set(&self, snapshot: Option<String>) {
        *self.0.lock() = snapshot.map(|id| (id, Instant::now()));
    }

    pub fn get(&self) -> Option<String> {
        let mut pin = self.0.lock();
        pin.take_if(|(_, used)| used.elapsed() > IDLE);
        let (id, used) = pin.as_mut()?;
        *used = Instant::now();
        Some(id.clone())
    }
}
