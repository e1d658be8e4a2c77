//! How one state run stands. It holds IDs and counts, never a state's arguments or result.

use std::collections::BTreeSet;
use std::time::Duration;

use api::Progress;
use value::{ConvertError, FromValue, Map, Value, map};

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Status {
    /// Zero until the run has been compiled.
    pub total: usize,
    pub done: usize,
    pub changed: usize,
    pub failed: usize,
    pub activities: Vec<Activity>,
}

/// A state that is running, or is held up.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Activity {
    pub id: String,
    pub function: String,
    /// `None` for one whose turn has not come.
    pub age: Option<Duration>,
    pub waits_for: Option<String>,
    /// The job that an orchestration's step has sent.
    pub work: Option<Work>,
}

/// A job on minions.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Work {
    pub jid: String,
    pub pending: BTreeSet<String>,
    pub succeeded: usize,
    pub failed: usize,
    pub silent: usize,
}

impl Work {
    pub fn note(&mut self, progress: &Progress) {
        match progress {
            Progress::Sent { jid, minions, .. } => {
                self.jid.clone_from(jid);
                self.pending.extend(minions.iter().cloned());
            }
            Progress::Answered(answer) => self.returned(&answer.minion, answer.code() == 0),
            Progress::Silent { minion, .. } | Progress::Unreachable { minion, .. } => {
                self.pending.remove(minion);
                self.silent += 1;
            }
            _ => {}
        }
    }

    pub fn returned(&mut self, minion: &str, succeeded: bool) {
        self.pending.remove(minion);
        *(if succeeded { &mut self.succeeded } else { &mut self.failed }) += 1;
    }

    fn to_map(&self) -> Map {
        map! {
            "jid" => &self.jid,
            "pending" => self.pending.clone(),
            "succeeded" => self.succeeded,
            "failed" => self.failed,
            "silent" => self.silent,
        }
    }
}

impl Status {
    pub fn to_map(&self) -> Map {
        let activity = |it: &Activity| {
            map! {
                "id" => &it.id,
                "function" => &it.function,
                "age" => it.age.map(|age| age.as_secs_f64()),
                "waits_for" => it.waits_for.as_ref(),
                "work" => it.work.as_ref().map(Work::to_map),
            }
        };
        map! {
            "total" => self.total,
            "done" => self.done,
            "changed" => self.changed,
            "failed" => self.failed,
            "activities" => self.activities.iter().map(activity).collect::<Value>(),
        }
    }

    /// The jobs that its steps have under way.
    pub fn jobs(&self) -> impl Iterator<Item = &Work> {
        self.activities.iter().filter_map(|it| it.work.as_ref())
    }
}

fn field<T: FromValue>(fields: &Value, name: &str) -> Result<T, ConvertError> {
    fields.get(name).unwrap_or(&Value::Null).to()
}

/// A minion may claim any count, and sums of these cannot overflow.
fn count(fields: &Value, name: &str) -> Result<usize, ConvertError> {
    field::<usize>(fields, name).map(|count| count.min(1 << 24))
}

impl FromValue for Status {
    fn from_value(fields: Value) -> Result<Self, ConvertError> {
        Ok(Self {
            total: count(&fields, "total")?,
            done: count(&fields, "done")?,
            changed: count(&fields, "changed")?,
            failed: count(&fields, "failed")?,
            activities: field(&fields, "activities")?,
        })
    }
}

impl FromValue for Activity {
    fn from_value(fields: Value) -> Result<Self, ConvertError> {
        Ok(Self {
            id: field(&fields, "id")?,
            function: field(&fields, "function")?,
            age: field(&fields, "age")?,
            waits_for: field(&fields, "waits_for")?,
            work: field(&fields, "work")?,
        })
    }
}

impl FromValue for Work {
    fn from_value(fields: Value) -> Result<Self, ConvertError> {
        Ok(Self {
            jid: field(&fields, "jid")?,
            pending: field::<Vec<String>>(&fields, "pending")?.into_iter().collect(),
            succeeded: count(&fields, "succeeded")?,
            failed: count(&fields, "failed")?,
            silent: count(&fields, "silent")?,
        })
    }
}
