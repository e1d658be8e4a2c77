//! Whose the recent jobs are.

use std::collections::{HashMap, VecDeque};

use jiff::Timestamp;
use parking_lot::Mutex;
use proto::Jid;
use proto::event::Guests;

use super::Principal;

const REMEMBERED_JOBS: usize = 50_000;

#[derive(Default)]
pub struct Ledger(Mutex<Pages>);

struct Pages {
    entries: HashMap<Jid, Entry>,
    oldest_first: VecDeque<Jid>,
    /// Every job with a later id is in here.
    horizon: Timestamp,
}

struct Entry {
    /// `None` for a job that is simply the master's.
    origin: Option<String>,
    /// The local account that may read the job's events.
    reader: Option<u32>,
    /// It was sent with `nocache`.
    unkept: bool,
    /// Its sender chose the id, which may also be that of a runner in a process of its own.
    is_claimed: bool,
}

impl Default for Pages {
    fn default() -> Self {
        Self { entries: HashMap::new(), oldest_first: VecDeque::new(), horizon: Timestamp::now() }
    }
}

impl Pages {
    fn put(&mut self, jid: &Jid, entry: Entry) {
        if self.entries.insert(jid.clone(), entry).is_none() {
            self.oldest_first.push_back(jid.clone());
        }
        if self.oldest_first.len() > REMEMBERED_JOBS
            && let Some(oldest) = self.oldest_first.pop_front()
        {
            self.entries.remove(&oldest);
            let time = oldest.time().map(|time| time.min(Timestamp::now()));
            self.horizon = self.horizon.max(time.unwrap_or(self.horizon));
        }
    }
}

impl Entry {
    fn of(sender: &Principal, unkept: bool, is_claimed: bool) -> Self {
        let origin = (!sender.is_unrestricted()).then(|| sender.origin().into());
        Self { origin, reader: sender.reader(), unkept, is_claimed }
    }

    fn is_from(&self, sender: &Principal) -> bool {
        self.origin.as_deref() == Some(sender.origin())
    }
}

impl Ledger {
    /// It displaces whoever has guessed this id and used it first.
    pub fn enter(&self, jid: &Jid, sender: &Principal, unkept: bool) {
        self.0.lock().put(jid, Entry::of(sender, unkept, false));
    }

    /// Enters a job under an id of its sender's choice, unless that is another's.
    #[must_use]
    pub fn claim(&self, jid: &Jid, sender: &Principal, unkept: bool) -> bool {
        let mut pages = self.0.lock();
        let is_free = pages.entries.get(jid).is_none_or(|entry| entry.is_from(sender));
        if is_free {
            pages.put(jid, Entry::of(sender, unkept, true));
        }
        is_free
    }

    /// Whether a job with an id of this time would still be in here.
    pub fn reaches_back_to(&self, time: Timestamp) -> bool {
        time > self.0.lock().horizon
    }

    /// Whether it is known to be from someone with rules.
    pub fn knows(&self, jid: &str) -> bool {
        self.holds(jid, |entry| entry.origin.is_some())
    }

    pub fn is_from(&self, jid: &str, sender: &Principal) -> bool {
        self.holds(jid, |entry| entry.is_from(sender))
    }

    pub fn is_unkept(&self, jid: &str) -> bool {
        self.holds(jid, |entry| entry.unkept)
    }

    fn holds(&self, jid: &str, test: impl FnOnce(&Entry) -> bool) -> bool {
        self.0.lock().entries.get(jid).is_some_and(test)
    }
}

impl Guests for Ledger {
    fn reader_of(&self, tag: &str) -> Option<u32> {
        let (kind, rest) = tag.strip_prefix("salt/")?.split_once('/')?;
        let pages = self.0.lock();
        let entry = pages.entries.get(rest.split('/').next()?)?;
        entry
            .reader
            .filter(|_| kind == "job" || (matches!(kind, "run" | "wheel") && !entry.is_claimed))
    }
}
