//! What the master says back.

use std::fmt;
use std::time::Duration;

use value::{ConvertError, FromValue, Map, Value, map};

use crate::Outcome;
use crate::message::field;

/// Keeps an answer small, however many minions it is about.
const MOST_KEPT: usize = 32;
const MOST_SHOWN: usize = 3;

/// The first of a list that may be as long as the fleet.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Names {
    pub first: Vec<String>,
    pub count: usize,
}

/// How a question stands.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Answer {
    /// Every run that it leads to is known, and none of them leads back.
    pub is_joined: bool,
    /// The minions of the job that the target matches.
    pub minions: Names,
    /// Those that are still to finish the ID.
    pub pending: Names,
    /// Those on which it has failed.
    pub failed: Names,
    /// Each outcome that it has had, once.
    pub outcomes: Vec<Outcome>,
    /// Why some outcomes will never come.
    pub faults: Names,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Reply {
    /// One for each question, in their order.
    Answers(Vec<Answer>),
    /// The run must not start. It gives the cycle's path.
    Cycle(String),
    Heard {
        /// Without it, the minion tells everything again.
        has_plan: bool,
        /// The IDs to report as soon as they finish.
        wanted: Vec<String>,
        /// How often to give a sign of life.
        beat: Duration,
    },
    /// Asking again would not help.
    Refused(String),
}

impl Names {
    pub fn push(&mut self, name: impl Into<String>) {
        self.count += 1;
        if self.first.len() < MOST_KEPT {
            self.first.push(name.into());
        }
    }

    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    /// The first few with `separator` between them, and how many more there are.
    pub fn joined(&self, separator: &str) -> String {
        let shown = &self.first[..self.first.len().min(MOST_SHOWN)];
        match self.count.saturating_sub(shown.len()) {
            0 => shown.join(separator),
            more => format!("{} and {more} more", shown.join(separator)),
        }
    }

    fn to_map(&self) -> Map {
        map! { "first" => &self.first[..], "count" => self.count }
    }
}

impl fmt::Display for Names {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.joined(", "))
    }
}

impl Answer {
    /// The answer to a question that can have no other.
    pub fn fault(reason: impl Into<String>) -> Self {
        let mut answer = Self { is_joined: true, ..Self::default() };
        answer.faults.push(reason);
        answer
    }

    pub fn is_complete(&self) -> bool {
        self.pending.is_empty()
    }

    fn to_map(&self) -> Map {
        map! {
            "joined" => self.is_joined,
            "minions" => self.minions.to_map(),
            "pending" => self.pending.to_map(),
            "failed" => self.failed.to_map(),
            "outcomes" => self.outcomes.iter().map(|it| it.to_map()).collect::<Value>(),
            "faults" => self.faults.to_map(),
        }
    }
}

impl Reply {
    pub fn to_map(&self) -> Map {
        match self {
            Self::Answers(answers) => {
                map! { "answers" => answers.iter().map(Answer::to_map).collect::<Value>() }
            }
            Self::Cycle(path) => map! { "cycle" => path },
            Self::Heard { has_plan, wanted, beat } => {
                map! { "has_plan" => *has_plan, "wanted" => &wanted[..], "beat" => beat.as_secs_f64() }
            }
            Self::Refused(reason) => map! { "refused" => reason },
        }
    }
}

impl FromValue for Reply {
    fn from_value(fields: Value) -> Result<Self, ConvertError> {
        let kinds = ["answers", "cycle", "refused"];
        Ok(match kinds.into_iter().find(|kind| fields.get(*kind).is_some()) {
            Some("answers") => Self::Answers(field(&fields, "answers")?),
            Some("cycle") => Self::Cycle(field(&fields, "cycle")?),
            Some(_) => Self::Refused(field(&fields, "refused")?),
            None => Self::Heard {
                has_plan: field(&fields, "has_plan")?,
                wanted: field(&fields, "wanted")?,
                beat: field(&fields, "beat")?,
            },
        })
    }
}

impl FromValue for Names {
    fn from_value(fields: Value) -> Result<Self, ConvertError> {
        Ok(Self { first: field(&fields, "first")?, count: field(&fields, "count")? })
    }
}

impl FromValue for Answer {
    fn from_value(fields: Value) -> Result<Self, ConvertError> {
        Ok(Self {
            is_joined: field(&fields, "joined")?,
            minions: field(&fields, "minions")?,
            pending: field(&fields, "pending")?,
            failed: field(&fields, "failed")?,
            outcomes: field(&fields, "outcomes")?,
            faults: field(&fields, "faults")?,
        })
    }
}
