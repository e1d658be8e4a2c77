//! How far each job has got on its way to each minion. A return ends its delivery's record.

use std::time::{Duration, SystemTime};

use value::Map;

use crate::Job;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    /// Never sent, and waiting for the minion until the deadline.
    Kept,
    /// Sent and not acknowledged. Until the deadline it may be sent again.
    Sent,
    Received,
    /// Never sent, as the minion was away.
    Away,
    /// Kept in vain.
    Expired,
    /// Kept until the minion's key went.
    Revoked,
    /// Sent, and the minion's key went before it had acknowledged.
    Unheard,
    /// The minion says that it never had the job.
    Missed,
    /// The minion says that it does not match the target.
    Declined,
    /// The minion had the job, and has no return for it.
    Lost,
}

impl Stage {
    /// As they are stored.
    const NAMES: [(Self, &'static str); 10] = [
        (Self::Kept, "kept"),
        (Self::Sent, "sent"),
        (Self::Received, "received"),
        (Self::Away, "away"),
        (Self::Expired, "expired"),
        (Self::Revoked, "revoked"),
        (Self::Unheard, "unheard"),
        (Self::Missed, "missed"),
        (Self::Declined, "declined"),
        (Self::Lost, "lost"),
    ];

    pub(crate) fn name(self) -> &'static str {
        Self::NAMES.iter().find(|(stage, _)| *stage == self).map_or("", |(_, name)| name)
    }

    pub(crate) fn named(name: &str) -> Option<Self> {
        Self::NAMES.iter().find(|(_, known)| *known == name).map(|(stage, _)| *stage)
    }
}

/// One job for one minion.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Delivery {
    pub jid: String,
    pub minion: String,
    /// Numbers the publications in their order. The store sets it.
    pub publication: i64,
    /// A digest of the key that the minion had when the job was published.
    pub key: String,
    pub stage: Stage,
    pub deadline: SystemTime,
    /// Since when the minion had been away at that time.
    pub away_since: Option<SystemTime>,
}

/// One sending of a job. A batch has several.
#[derive(Clone, Default)]
pub struct Publication {
    /// If it is known already, it only gains the minions.
    pub job: Job,
    /// What its sender knows it by. A second publication with the same changes nothing.
    pub request: Option<String>,
    /// What the master needs, besides the job's record, to answer or to send it again.
    pub details: Map,
    pub deliveries: Vec<Delivery>,
    /// The job's age in the history counts from this much later.
    pub kept_for: Duration,
    /// For the other masters of a shared store. They get it if and only if this is recorded.
    pub notice: Option<Map>,
}

/// Which deliveries are wanted.
#[derive(Debug, Clone, Copy)]
pub enum Deliveries<'a> {
    OfJob(&'a str),
    /// Up to `most` that are kept, sent or received, from after the publication `after` on.
    OpenFor {
        minion: &'a str,
        after: i64,
        most: u32,
    },
    /// All that are kept, sent or received.
    Open,
    /// The kept ones whose deadline is no later than this.
    KeptUntil(SystemTime),
    /// The kept one whose deadline comes first.
    NextToExpire,
}
