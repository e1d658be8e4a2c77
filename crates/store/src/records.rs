//! What the store holds, and the changes that can be made to it.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use value::msgpack::{self, Strings};
use value::{Map, Value, map};

use crate::{Publication, Stage};

/// A job as it was sent.
#[derive(Clone, Default, PartialEq)]
pub struct Job {
    pub jid: String,
    /// `fun`, `arg`, `tgt`, `tgt_type`, `user` and any options. It holds no credentials.
    pub load: Map,
    /// Those that were expected to answer.
    pub minions: Vec<String>,
    /// When the latest return came. The store sets it.
    pub ended: Option<SystemTime>,
}

/// One minion's answer to a job.
#[derive(Clone, PartialEq)]
pub struct Return {
    pub minion: String,
    /// `return`, and `retcode`, `success`, `out` and `requisites` where the minion gave them.
    pub data: Map,
}

/// The kinds of data kept about each minion.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Bank {
    Grains,
    Pillar,
}

/// A map as msgpack: about a tenth of its size as a [`Map`], which counts for a whole fleet.
#[derive(Clone, PartialEq, Eq)]
pub struct Packed(pub(crate) Arc<[u8]>);

impl Packed {
    pub fn new(map: &Map) -> Self {
        Self(msgpack::encode(&map.into()).into())
    }

    /// Data that cannot be read is empty. It is a cache, which the minion's next refresh mends.
    pub fn unpack(&self) -> Map {
        msgpack::decode(&self.0, Strings::Strict)
            .ok()
            .and_then(|value| value.to().ok())
            .unwrap_or_default()
    }
}

/// What one minion has put in the mine under one name.
#[derive(Clone, PartialEq)]
pub struct MineEntry {
    pub minion: String,
    pub function: String,
    pub data: Value,
    /// `allow_tgt` and `allow_tgt_type`: the only minions that may read it.
    pub readers: Option<(Value, String)>,
    /// From the `mine_get` of each master that it has come up through: regular expressions, of
    /// which a reader's id must match one in every list.
    pub gates: Vec<Vec<String>>,
}

impl MineEntry {
    /// Minions wrap the data together with its readers, if it has any.
    pub(crate) fn from_stored(minion: String, function: String, stored: Value) -> Self {
        if stored.get("__saltmine_acl__").is_none() {
            return Self { minion, function, data: stored, readers: None, gates: Vec::new() };
        }
        let kind = stored.get("allow_tgt_type").and_then(Value::as_str).unwrap_or("glob");
        let readers = stored.get("allow_tgt").map(|target| (target.clone(), kind.to_owned()));
        let data = stored.get("__data__").cloned().unwrap_or_default();
        // Gates that cannot be read admit nobody.
        let gates = Value::from(stored.get("gates")).to().unwrap_or_else(|_| vec![Vec::new()]);
        Self { minion, function, data, readers, gates }
    }

    pub fn into_stored(self) -> Value {
        let mut stored =
            map! { "__saltmine_acl__" => 1, "__data__" => self.data, "gates" => self.gates };
        if let Some((target, kind)) = self.readers {
            stored.extend(map! { "allow_tgt" => target, "allow_tgt_type" => kind });
        }
        stored.into()
    }
}

/// What a login token stands for.
#[derive(Clone, PartialEq)]
pub struct Token {
    pub expires: SystemTime,
    pub record: Map,
}

/// How much job history is kept. `None` sets no bound.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Retention {
    pub age: Option<Duration>,
    pub bytes: Option<u64>,
}

/// One write. Each reports whether it changed anything.
#[derive(Clone)]
pub enum Change {
    /// A job that is known already stays as it is.
    SaveJob(Job),
    /// A job with its deliveries. It changes nothing if its request is known already.
    SavePublication(Box<Publication>),
    /// Takes a delivery to the stage `to`, if it is at `from`.
    Advance {
        jid: String,
        minion: String,
        from: Stage,
        to: Stage,
    },
    /// More minions for a job that is known already.
    AddMinions {
        jid: String,
        minions: Vec<String>,
    },
    /// A minion's first return stays. One for an unknown job is not kept: save the job first.
    SaveReturn {
        jid: String,
        answer: Return,
    },
    SaveMinionData {
        minion: String,
        bank: Bank,
        data: Packed,
    },
    ForgetMinionData {
        minion: String,
        bank: Bank,
    },
    /// `entries` maps each name to its data as the minion sent it. `replace` drops all others.
    SaveMine {
        minion: String,
        entries: Map,
        replace: bool,
    },
    /// One entry, or without a name all of that minion's.
    ForgetMine {
        minion: String,
        function: Option<String>,
    },
    /// Only a digest of `secret` is kept.
    SaveToken {
        secret: String,
        token: Token,
    },
    ForgetToken {
        secret: String,
    },
    /// Drops the oldest jobs with their returns, and tokens that have expired.
    Prune(Retention),
}

impl Change {
    /// Erases a minion's grains, pillar and mine.
    pub fn forget_minion(minion: &str) -> [Self; 3] {
        let forget = |bank| Self::ForgetMinionData { minion: minion.into(), bank };
        let mine = Self::ForgetMine { minion: minion.into(), function: None };
        [forget(Bank::Grains), forget(Bank::Pillar), mine]
    }
}
