//! What a minion says.

use std::fmt;
use std::time::Duration;

use value::{ConvertError, FromValue, Map, Value, map};

const MOST_QUESTIONS: usize = 1000;
const LONGEST_QUESTION: usize = 64 << 10;

/// How one ID has ended on the minions that a target matches.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Question {
    pub tgt: String,
    pub tgt_type: String,
    pub id: String,
}

/// All that one minion learns of another's state.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Outcome {
    pub result: Option<bool>,
    pub changed: bool,
}

/// A run as it has been compiled.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Plan {
    pub ids: Vec<String>,
    pub waits: Vec<Wait>,
}

/// One of a run's own remote requisites.
#[derive(Debug, Clone, PartialEq)]
pub struct Wait {
    pub question: Question,
    /// The ID that comes to it first, and the keyword that it is written under there.
    pub by: String,
    pub keyword: String,
    /// The IDs that cannot finish until it is answered, as ascending indexes into the plan's.
    pub holds: Vec<usize>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Ask {
    pub questions: Vec<Question>,
    /// The minion has run no state yet, and wants to know whether it may.
    pub is_starting: bool,
    /// How long the master may wait for something to say.
    pub hold: Duration,
}

/// With nothing in it, a sign of life.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Tell {
    pub plan: Option<Plan>,
    /// Beside a plan, all that have finished. Otherwise those that have since the last word.
    pub finished: Vec<(String, Outcome)>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Message {
    Ask(Ask),
    Tell(Tell),
}

impl fmt::Display for Question {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} on {}", self.id, self.tgt)
    }
}

impl Outcome {
    /// The outcome of an ID that has both states under it.
    #[must_use]
    pub fn and(self, other: Self) -> Self {
        let result = match (self.result, other.result) {
            (Some(false), _) | (_, Some(false)) => Some(false),
            (one, another) => one.and(another),
        };
        Self { result, changed: self.changed || other.changed }
    }

    pub(crate) fn to_map(self) -> Map {
        map! { "result" => self.result, "changed" => self.changed }
    }
}

impl Message {
    pub fn questions(&self) -> Vec<&Question> {
        match self {
            Self::Ask(ask) => ask.questions.iter().collect(),
            Self::Tell(tell) => {
                tell.plan.iter().flat_map(|plan| &plan.waits).map(|it| &it.question).collect()
            }
        }
    }

    pub fn to_map(&self) -> Map {
        match self {
            Self::Ask(ask) => map! {
                "ask" => ask.questions.iter().map(Question::to_map).collect::<Value>(),
                "starting" => ask.is_starting,
                "hold" => ask.hold.as_secs_f64(),
            },
            Self::Tell(tell) => map! {
                "plan" => tell.plan.as_ref().map(Plan::to_map),
                "finished" => tell.finished.iter().map(|(id, it)| (id, it.to_map())).collect::<Map>(),
            },
        }
    }

    pub fn parse(message: Map) -> Result<Self, ConvertError> {
        let fields = &Value::from(message);
        let parsed = if fields.get("ask").is_some() {
            let (is_starting, hold) = (field(fields, "starting")?, field(fields, "hold")?);
            Self::Ask(Ask { questions: field(fields, "ask")?, is_starting, hold })
        } else {
            let finished = field::<Map>(fields, "finished")?.into_iter();
            let finished = finished.map(|(id, outcome)| Ok((id.to()?, outcome.to()?)));
            let finished = finished.collect::<Result<_, ConvertError>>()?;
            Self::Tell(Tell { plan: field(fields, "plan")?, finished })
        };
        match parsed.questions().len() {
            ..=MOST_QUESTIONS => Ok(parsed),
            count => {
                let expected = format!("at most {MOST_QUESTIONS} remote requisites in one run");
                Err(ConvertError::new(expected, &count.into()))
            }
        }
    }
}

impl Question {
    pub fn to_map(&self) -> Map {
        map! { "tgt" => &self.tgt, "tgt_type" => &self.tgt_type, "id" => &self.id }
    }
}

impl Plan {
    fn to_map(&self) -> Map {
        let wait = |it: &Wait| {
            map! {
                "question" => it.question.to_map(),
                "by" => &it.by,
                "keyword" => &it.keyword,
                "holds" => &it.holds[..],
            }
        };
        map! {
            "ids" => &self.ids[..],
            "waits" => self.waits.iter().map(wait).collect::<Value>(),
        }
    }
}

/// An absent field reads as nil.
pub(crate) fn field<T: FromValue>(fields: &Value, name: &str) -> Result<T, ConvertError> {
    fields.get(name).unwrap_or(&Value::Null).to()
}

impl FromValue for Question {
    fn from_value(fields: Value) -> Result<Self, ConvertError> {
        let text = |name| field::<String>(&fields, name);
        let (tgt, tgt_type, id) = (text("tgt")?, text("tgt_type")?, text("id")?);
        match tgt.len() + tgt_type.len() + id.len() {
            ..=LONGEST_QUESTION => Ok(Self { tgt, tgt_type, id }),
            _ => Err(ConvertError::new(format!("at most {LONGEST_QUESTION} bytes"), &fields)),
        }
    }
}

impl FromValue for Outcome {
    fn from_value(fields: Value) -> Result<Self, ConvertError> {
        Ok(Self { result: field(&fields, "result")?, changed: field(&fields, "changed")? })
    }
}

impl FromValue for Wait {
    fn from_value(fields: Value) -> Result<Self, ConvertError> {
        Ok(Self {
            question: field(&fields, "question")?,
            by: field(&fields, "by")?,
            keyword: field(&fields, "keyword")?,
            holds: field(&fields, "holds")?,
        })
    }
}

impl FromValue for Plan {
    fn from_value(fields: Value) -> Result<Self, ConvertError> {
        Ok(Self { ids: field(&fields, "ids")?, waits: field(&fields, "waits")? })
    }
}
