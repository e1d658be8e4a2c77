//! What code on the master asks of its minions and its event bus.

use std::collections::BTreeMap;
use std::str::FromStr;
use std::time::{Duration, Instant};

use value::{ConvertError, FromValue, Map, Value};

use crate::{Args, Ctx, Fate, Job, Probe, Result};

/// A job to send, and how to wait for it.
#[derive(Clone, Default)]
pub struct Order {
    pub tgt: Value,
    pub tgt_type: String,
    /// A name, or for a compound job a list of names.
    pub fun: Value,
    /// As on the wire: for a compound job, one list for each function.
    pub arg: Vec<Value>,
    /// The returners that minions use beside the master, separated by commas.
    pub returners: String,
    /// Empty to have the master choose one.
    pub jid: String,
    /// Further fields of the job, such as `delimiter`, `metadata` and `ret_config`.
    pub options: Map,
    /// How long minions may be silent before they are asked whether they still run the job.
    /// `None` means the configured time, here and in `gather_job_timeout`.
    pub timeout: Option<Duration>,
    /// How long they have to answer that question.
    pub gather_job_timeout: Option<Duration>,
    /// Runs it on only this many of the minions that answer and have the function, chosen at random.
    pub subset: Option<usize>,
    pub batch: Option<Batch>,
    /// With one, the job goes out to each minion when the gate admits it.
    pub gate: Option<std::sync::Arc<dyn crate::Gate>>,
}

impl Order {
    pub fn new(tgt: impl Into<Value>, tgt_type: &str, fun: &str, args: &Args) -> Self {
        let (tgt, tgt_type) = (tgt.into(), tgt_type.into());
        Self { tgt, tgt_type, fun: fun.into(), arg: args.to_wire(), ..Self::default() }
    }
}

/// Works through the minions a few at a time.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Batch {
    pub size: BatchSize,
    /// How long a finished minion's place stays empty.
    pub wait: Duration,
    /// Starts no more minions once one has failed.
    pub failhard: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum BatchSize {
    Count(usize),
    Percent(f64),
}

impl BatchSize {
    /// How many of this many minions work at once: never fewer than one.
    pub fn of(self, minions: usize) -> usize {
        match self {
            Self::Count(count) => count.max(1),
            Self::Percent(share) => ((share * minions as f64 / 100.0) as usize).max(1),
        }
    }
}

impl FromStr for BatchSize {
    type Err = ConvertError;

    fn from_str(text: &str) -> Result<Self, ConvertError> {
        let size = match text.contains('%') {
            true => {
                let share = text.trim().trim_matches('%').parse().ok();
                share.filter(|share: &f64| share.is_finite() && *share >= 0.0).map(Self::Percent)
            }
            false => text.trim().parse().ok().map(Self::Count),
        };
        size.ok_or_else(|| {
            ConvertError::new("a count such as 3 or a share such as 25%", &text.into())
        })
    }
}

impl FromValue for BatchSize {
    fn from_value(value: Value) -> Result<Self, ConvertError> {
        String::from_value(value)?.parse()
    }
}

/// What one minion returned.
#[derive(Clone, Default, PartialEq)]
pub struct Answer {
    pub minion: String,
    pub jid: String,
    pub value: Value,
    /// As the minion gave it: a number, or for a compound job one for each function.
    pub retcode: Value,
    /// The outputter that the function prefers.
    pub outputter: Option<String>,
}

impl Answer {
    /// Zero if all went well, and else the worst code.
    pub fn code(&self) -> i32 {
        let codes: Vec<&Value> = match &self.retcode {
            Value::Map(codes) => codes.values().collect(),
            Value::List(codes) => codes.iter().collect(),
            code => vec![code],
        };
        let failures = codes.into_iter().filter(|code| code.is_truthy());
        failures.map(|code| code.to().unwrap_or(1)).max().unwrap_or(0)
    }

    /// The form in which Salt's client gives it.
    pub fn to_map(&self) -> Map {
        let mut map = value::map! { "ret" => &self.value };
        map.extend(self.outputter.as_ref().map(|outputter| ("out", outputter)));
        map.extend(value::map! { "retcode" => &self.retcode, "jid" => &self.jid });
        map
    }
}

/// One step in the course of a job.
#[derive(Clone, PartialEq)]
pub enum Progress {
    /// The job went out to these minions. In batch mode that happens many times.
    Sent {
        jid: String,
        minions: Vec<String>,
    },
    Answered(Answer),
    /// It was sent the job, or was named in a list and is unknown, and it is no longer waited for.
    Silent {
        jid: String,
        minion: String,
        fate: Fate,
    },
    /// It did not answer the ping before a batch, and is not sent the job.
    Unreachable {
        minion: String,
        fate: Fate,
    },
    /// It has outlasted the timeout, and says that it is still running the job.
    AtWork {
        minion: String,
    },
    /// `failhard` has stopped a batch before these were sent the job.
    Spared {
        minions: Vec<String>,
    },
}

/// How a job ended, by minion.
#[derive(Clone, Default)]
pub struct Gathered {
    pub answers: BTreeMap<String, Answer>,
    /// Those that were silent or unreachable.
    pub absent: Vec<String>,
    /// What the master knows of each of those.
    pub fates: BTreeMap<String, Fate>,
}

impl Gathered {
    pub fn note(&mut self, progress: Progress) {
        match progress {
            Progress::Answered(answer) => {
                self.answers.insert(answer.minion.clone(), answer);
            }
            Progress::Silent { minion, fate, .. } | Progress::Unreachable { minion, fate } => {
                self.fates.insert(minion.clone(), fate);
                self.absent.insert(self.absent.partition_point(|it| *it < minion), minion);
            }
            Progress::Sent { .. } | Progress::Spared { .. } | Progress::AtWork { .. } => {}
        }
    }
}

/// A reader of the master's event bus.
pub trait Events {
    /// The next event's tag and data, or `None` once the deadline has passed.
    fn next(&mut self, deadline: Option<Instant>) -> Result<Option<(String, Map)>>;
}

/// Sends jobs to minions.
pub trait Fleet: Send + Sync {
    /// Sends a job without waiting for it, and gives its id: `None` if no minion matches.
    fn send(&self, order: &Order) -> Result<Option<String>>;

    /// Sends a job and reports on it until it is over. If no minion matches, nothing is reported.
    fn run(&self, order: &Order, report: &mut dyn FnMut(Progress)) -> Result<()>;

    /// Those that a job would go to, if this fleet has its own list and not the master's keys.
    fn members(&self, _order: &Order) -> Result<Option<Vec<String>>> {
        Ok(None)
    }

    /// What has become of a job on each of its minions.
    fn fates(&self, jid: &str) -> Result<BTreeMap<String, Fate>>;

    /// Hears every event from now on.
    fn listen(&self) -> Result<Box<dyn Events>>;

    fn fire(&self, tag: &str, data: Map) -> Result<()>;

    /// Has the master daemon call a wheel function, and gives its result.
    fn wheel(&self, fun: &str, args: Args) -> Result<Value>;

    /// Runs a job to its end.
    fn gather(&self, order: &Order) -> Result<Gathered> {
        let mut gathered = Gathered::default();
        self.run(order, &mut |progress| gathered.note(progress))?;
        Ok(gathered)
    }
}

/// Makes the context for a new job on the master that is configured on the caller's host.
pub type MasterContext = fn(&Probe, Job) -> Result<Ctx>;

#[cfg(test)]
mod tests {
    use value::{list, map};

    use super::*;

    #[test]
    fn a_batch_is_a_count_or_a_share_and_never_empty() {
        let of_ten = |text: &str| text.parse::<BatchSize>().ok().map(|size| size.of(10));
        let sizes = ["3", "25%", "%70", "1%", "0", "-1", "x", "nan%"].map(of_ten);
        assert_eq!(sizes, [Some(3), Some(2), Some(7), Some(1), Some(1), None, None, None]);
    }

    #[test]
    fn any_code_but_zero_is_a_failure() {
        let code = |retcode: Value| Answer { retcode, ..Answer::default() }.code();
        let codes = [().into(), 0.into(), list![0, -9], map! { "a" => 2, "b" => 1 }.into()];
        assert_eq!(codes.map(code), [0, 0, -9, 2]);
    }
}
