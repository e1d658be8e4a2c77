//! What a syndic carries between two Sylvite masters, beyond Salt's returns and events.

use std::time::Duration;

use value::{Map, Value, map};

use super::fields::field;
use crate::{Jid, MinionId, Result};

/// The socket in the lower master's `sock_dir` on which its syndic takes errands. The master writes
/// one and ends its half, and the syndic answers likewise.
pub const SYNDIC_SOCKET: &str = "syndic.ipc";

/// The event by which a master tells its syndic to ask for the census again.
pub const CENSUS_CHANGED: &str = "syndic/census";

/// An option of a job: the syndics that it has come down through.
pub const FROM_ABOVE: &str = "from_above";

/// What a master adds, about its syndics, to the news that it has published a job.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Tiers {
    /// Those that may have further minions for it, and will say so in an event.
    pub awaited: Vec<String>,
    /// Those that may have had some, and are not connected.
    pub away: Vec<String>,
    pub warnings: Vec<String>,
}

impl Tiers {
    pub fn parse(load: &Map) -> Result<Self> {
        Ok(Self {
            awaited: field(load, "syndics")?,
            away: field(load, "syndics_away")?,
            warnings: field(load, "warnings")?,
        })
    }

    /// Only those that say something.
    pub fn to_fields(&self) -> Map {
        let fields = [
            ("syndics", &self.awaited),
            ("syndics_away", &self.away),
            ("warnings", &self.warnings),
        ];
        fields
            .into_iter()
            .filter(|(_, it)| !it.is_empty())
            .map(|(name, it)| (name, &it[..]))
            .collect()
    }
}

/// A minion's request on its way to a master further up.
pub struct Errand {
    pub minion: MinionId,
    pub request: Map,
    /// The rule lists of the masters that it has passed, where only an upper one can apply them.
    pub limits: Vec<Value>,
    /// The job that it concerns, which must go to the master that sent that.
    pub job: Option<Jid>,
    pub patience: Duration,
}

impl Errand {
    pub fn parse(errand: &Map) -> Result<Self> {
        Ok(Self {
            minion: field(errand, "minion")?,
            request: field(errand, "request")?,
            limits: field(errand, "limits")?,
            job: field(errand, "job")?,
            patience: field(errand, "patience")?,
        })
    }

    pub fn to_map(&self) -> Map {
        map! {
            "minion" => &self.minion,
            "request" => &self.request,
            "limits" => &self.limits[..],
            "job" => self.job.as_ref(),
            "patience" => self.patience.as_secs(),
        }
    }

    /// The reply to an errand or a census. It is wrapped, because Salt's master answers a request
    /// that it does not know with an empty map.
    pub fn reply(outcome: Result<Value, Unanswered>) -> Value {
        Value::from(match outcome {
            Ok(value) => map! { "served" => value },
            Err(Unanswered::Unsent(why)) => map! { "unsent" => why },
            Err(Unanswered::Lost(why)) => map! { "lost" => why },
            Err(Unanswered::NotUnderstood) => Map::new(),
        })
    }

    pub fn outcome(reply: &Value) -> Result<Value, Unanswered> {
        match ["served", "unsent", "lost"].map(|name| reply.get(name)) {
            [Some(value), ..] => Ok(value.clone()),
            [_, Some(why), _] => Err(Unanswered::Unsent(why.to_string())),
            [.., Some(why)] => Err(Unanswered::Lost(why.to_string())),
            // Either master answers a request in which it has failed with an empty text.
            _ if reply.as_map().is_none() => {
                Err(Unanswered::Lost("the upper master failed".into()))
            }
            _ => Err(Unanswered::NotUnderstood),
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Unanswered {
    /// No master has acted on it.
    #[error("{0}")]
    Unsent(String),
    #[error("the upper master is Salt's")]
    NotUnderstood,
    /// One may have acted on it.
    #[error("{0}")]
    Lost(String),
}
