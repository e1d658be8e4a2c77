//! What the master knows of one minion's part in a job.

use std::collections::{BTreeSet, HashMap};
use std::time::{Duration, Instant};

use crate::{Ending, Outcome, Plan, Tell, Wait};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Make {
    #[default]
    Unknown,
    Sylvite,
    Salt,
}

pub enum Standing {
    Pending,
    Finished(Outcome),
    /// It completes a sentence that starts with the minion's id.
    Fault(String),
}

#[derive(Default)]
pub struct Participant {
    /// False for one that a target matches, but that has not been sent the job.
    pub is_sent: bool,
    /// It is going to be sent the job, or has been: the sender holds it back only for its turn.
    pub is_expected: bool,
    pub make: Make,
    pub ending: Option<Ending>,
    /// Its run was stopped for a cycle, which the others on that cycle have yet to hear of.
    pub is_refused: bool,
    pub wanted: BTreeSet<String>,
    /// More is wanted of it than when it was last summoned.
    pub is_due: bool,
    pub is_lost: bool,
    /// Its last sign of life, or else when something more was wanted of it.
    heard: Option<Instant>,
    summoned: Option<Instant>,
    plan: Option<Indexed>,
    finished: HashMap<String, Outcome>,
}

struct Indexed {
    ids: HashMap<String, usize>,
    waits: Vec<Wait>,
}

impl Participant {
    pub fn has_plan(&self) -> bool {
        self.plan.is_some()
    }

    /// Tells whether that is news.
    pub fn give_sign_of_life(&mut self, now: Instant) -> bool {
        let is_news = self.is_lost || self.make != Make::Sylvite;
        (self.make, self.heard, self.is_lost) = (Make::Sylvite, Some(now), false);
        is_news
    }

    /// Counts one that has never reported as silent for ever. Tells whether that is news.
    pub fn give_up(&mut self) -> bool {
        if self.plan.is_none() {
            (self.heard, self.is_lost) = (None, true);
        }
        self.is_lost
    }

    /// Tells whether that is news.
    pub fn take_in(&mut self, Tell { plan, finished }: Tell) -> bool {
        let mut is_news = plan.is_some();
        if let Some(Plan { ids, waits }) = plan {
            let ids = ids.into_iter().enumerate().map(|(index, id)| (id, index));
            self.plan = Some(Indexed { ids: ids.collect(), waits });
        }
        let Some(plan) = &self.plan else { return false };
        for (id, outcome) in finished.into_iter().filter(|(id, _)| plan.ids.contains_key(id)) {
            is_news |= self.wanted.contains(&id);
            self.finished.entry(id).or_insert(outcome);
        }
        is_news
    }

    pub fn standing(&self, id: &str) -> Standing {
        let fault = |text: &str| Standing::Fault(text.into());
        if self.make == Make::Salt {
            return fault("is a Salt minion, which cannot report on a run that is under way");
        }
        if let Some(outcome) = self.finished.get(id) {
            return Standing::Finished(*outcome);
        }
        let is_planned = self.plan.as_ref().map(|plan| plan.ids.contains_key(id));
        match (&self.ending, is_planned) {
            (_, Some(false)) => Standing::Fault(format!("has no state with the ID '{id}'")),
            (None, _) if self.is_lost => fault("does not answer"),
            (None, _) => Standing::Pending,
            // Whether a Salt minion counts must not depend on how soon it has returned.
            (Some(_), _) if self.make == Make::Unknown && !self.is_lost => Standing::Pending,
            (Some(_), _) if self.is_refused => fault("ran no state, because of a cycle"),
            (Some(Ending(None)), None) => fault(
                "gave no results: its states did not compile, or its run was refused or ended",
            ),
            (Some(Ending(ids)), _) => match ids.as_ref().and_then(|ids| ids.get(id)) {
                Some(outcome) => Standing::Finished(*outcome),
                None if is_planned.is_some() => {
                    Standing::Fault(format!("ended its run before '{id}' had finished"))
                }
                None => Standing::Fault(format!(
                    "has no state with the ID '{id}', or ended its run before it"
                )),
            },
        }
    }

    /// Its own remote requisites that `id` is held up by. `None` while its run is not known.
    pub fn holding(&self, id: &str) -> Option<Vec<&Wait>> {
        let is_over = self.is_lost || (self.ending.is_some() && !self.is_refused);
        if !self.is_expected || self.make == Make::Salt || is_over || self.finished.contains_key(id)
        {
            return Some(Vec::new());
        }
        let Some(plan) = &self.plan else { return self.is_refused.then(Vec::new) };
        let Some(index) = plan.ids.get(id) else { return Some(Vec::new()) };
        let holds = |wait: &&Wait| {
            !self.finished.contains_key(&wait.by) && wait.holds.binary_search(index).is_ok()
        };
        Some(plan.waits.iter().filter(holds).collect())
    }

    /// Notes whether it has been silent for too long, and tells whether to summon it now.
    pub fn check_on(&mut self, now: Instant, silence: Duration) -> bool {
        let is_pending = |id: &String| matches!(self.standing(id), Standing::Pending);
        if !self.is_sent || !self.wanted.iter().any(is_pending) {
            return false;
        }
        if self.is_due {
            // While nobody waited for it, it had no reason to speak.
            self.heard = Some(now);
        }
        let since = |time: Option<Instant>| time.map_or(Duration::MAX, |time| now - time);
        let (quiet, unasked) = (since(self.heard), since(self.summoned));
        self.is_lost = quiet >= silence;
        let is_overdue = !self.is_lost && quiet >= silence / 3 && unasked >= silence / 6;
        let summon = std::mem::take(&mut self.is_due) || is_overdue;
        self.summoned = if summon { Some(now) } else { self.summoned };
        summon
    }
}
