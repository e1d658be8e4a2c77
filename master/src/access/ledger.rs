//! Whose the recent jobs are.

use std::collections::{HashMap, VecDeque};

use jiff::Timestamp;
use parking_lot::Mutex;
use proto::Jid;
use proto::event::Guests;

use super::Principal;

/// Jobs of which the ledger knows something that the history does not.
const REMEMBERED_JOBS: usize = 50_000;
/// The others are here only so that nobody takes their ids before they are on record.
const REMEMBERED_PLAIN_JOBS: usize = 5_000;

#[derive(Default)]
pub struct Ledger(Mutex<Pages>);

struct Pages {
    entries: HashMap<Jid, Entry>,
    /// The entries with something to tell, and the plain ones. In each the oldest comes first.
    queues: [VecDeque<Jid>; 2],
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
        Self { entries: HashMap::new(), queues: Default::default(), horizon: Timestamp::now() }
    }
}

impl Pages {
    fn put(&mut self, jid: &Jid, entry: Entry) {
        let kind = usize::from(entry.is_plain());
        match self.entries.insert(jid.clone(), entry).map(|old| usize::from(old.is_plain())) {
            Some(old_kind) if old_kind == kind => return,
            Some(old_kind) => self.queues[old_kind].retain(|other| other != jid),
            None => {}
        }
        self.queues[kind].push_back(jid.clone());
        if self.queues[kind].len() > [REMEMBERED_JOBS, REMEMBERED_PLAIN_JOBS][kind]
            && let Some(oldest) = self.queues[kind].pop_front()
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

    fn is_plain(&self) -> bool {
        self.origin.is_none() && self.reader.is_none() && !self.unkept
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_jobs_do_not_crowd_out_the_others() {
        let entry = |unkept| Entry { origin: None, reader: None, unkept, is_claimed: false };
        let (mut pages, unkept) = (Pages::default(), Jid::new("unkept").unwrap());
        pages.put(&unkept, entry(false));
        pages.put(&unkept, entry(true));
        for number in 0..2 * REMEMBERED_PLAIN_JOBS {
            pages.put(&Jid::new(&number.to_string()).unwrap(), entry(false));
        }
        assert_eq!(pages.entries.len(), REMEMBERED_PLAIN_JOBS + 1);
        assert!(pages.entries[&unkept].unkept);
    }
}
