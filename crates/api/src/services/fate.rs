//! What has become of a job on one minion, as far as the master knows.

use std::fmt::{self, Display, Formatter};

use value::{Map, Value, map};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Status {
    Returned,
    /// The minion has acknowledged the job.
    Running,
    /// The master holds it for a minion that is away.
    Kept,
    /// It was sent, and the minion has said nothing of it yet.
    Unconfirmed,
    /// It has not run, and never will.
    NotRun,
    /// It began, and ended without a result.
    Interrupted,
    /// The minion or the master is one that does not acknowledge jobs.
    #[default]
    Unknown,
}

impl Status {
    const NAMES: [(Self, &'static str); 7] = [
        (Self::Returned, "returned"),
        (Self::Running, "running"),
        (Self::Kept, "kept"),
        (Self::Unconfirmed, "unconfirmed"),
        (Self::NotRun, "not_run"),
        (Self::Interrupted, "interrupted"),
        (Self::Unknown, "unknown"),
    ];

    pub fn name(self) -> &'static str {
        Self::NAMES.iter().find(|(status, _)| *status == self).map_or("unknown", |(_, name)| name)
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::NAMES.iter().find(|(_, known)| *known == name).map(|(status, _)| *status)
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Fate {
    pub status: Status,
    /// Whether the master has stored a return, be it only to say that the job was interrupted.
    pub has_return: bool,
    /// `None` where the master cannot tell.
    pub connected: Option<bool>,
    /// For people. It may be empty.
    pub comment: String,
}

impl Fate {
    pub fn new(status: Status, comment: impl Into<String>) -> Self {
        Self { status, comment: comment.into(), ..Self::default() }
    }

    pub fn to_map(&self) -> Map {
        map! {
            "status" => self.status.name(),
            "has_return" => self.has_return,
            "connected" => self.connected,
            "comment" => &self.comment,
        }
    }

    /// What it cannot read is unknown.
    pub fn from_value(fate: &Value) -> Self {
        let text = |name| fate.get(name).and_then(Value::as_str).unwrap_or_default();
        Self {
            status: Status::named(text("status")).unwrap_or_default(),
            has_return: fate.get("has_return").is_some_and(Value::is_truthy),
            connected: fate.get("connected").and_then(Value::as_bool),
            comment: text("comment").into(),
        }
    }
}

impl Display for Fate {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(&self.comment)
    }
}
