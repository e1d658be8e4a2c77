//! Whose the recent jobs are, for those that are not simply the master's.

use std::collections::{HashMap, VecDeque};

use parking_lot::Mutex;
use proto::Jid;
use proto::event::Guests;

use super::Principal;

const REMEMBERED_JOBS: usize = 50_000;

#[derive(Default)]
pub struct Ledger(Mutex<Pages>);

#[derive(Default)]
struct Pages {
    entries: HashMap<Jid, Entry>,
    oldest_first: VecDeque<Jid>,
}

struct Entry {
    origin: String,
    /// The local account that may read the job's events.
    reader: Option<u32>,
    /// It was sent with `nocache`.
    unkept: bool,
}

impl Ledger {
    pub fn enter(&self, jid: &Jid, sender: &Principal, unkept: bool) {
        let mut pages = self.0.lock();
        if sender.is_unrestricted() && !unkept {
            // Someone may have guessed this id, and used it first.
            pages.entries.remove(jid);
            return;
        }
        let entry = Entry { origin: sender.origin().into(), reader: sender.reader(), unkept };
        pages.entries.insert(jid.clone(), entry);
        pages.oldest_first.push_back(jid.clone());
        if pages.oldest_first.len() > REMEMBERED_JOBS
            && let Some(oldest) = pages.oldest_first.pop_front()
        {
            pages.entries.remove(&oldest);
        }
    }

    pub fn knows(&self, jid: &str) -> bool {
        self.holds(jid, |_| true)
    }

    pub fn is_from(&self, jid: &str, sender: &Principal) -> bool {
        self.holds(jid, |entry| entry.origin == sender.origin())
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
        let kinds = ["salt/job/", "salt/run/", "salt/wheel/"];
        let jid = kinds.iter().find_map(|kind| tag.strip_prefix(kind))?.split('/').next()?;
        self.0.lock().entries.get(jid)?.reader
    }
}
