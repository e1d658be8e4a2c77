//! The entries of an orchestration's journal, and what they add up to.
//!
//! The first is a [`Header`]. Each later one is an [`Attempt`], which replaces any earlier one at
//! the same step; the result of a step that was skipped; or the id of the job that resumed the run.

use std::collections::{BTreeMap, HashMap};

use api::{Context, Outline, Outlined, Result};
use digest::HashType;
use jiff::Timestamp;
use value::{Map, Value, json, map};

use super::request::Request;

/// Arguments that say when a step runs and how it is judged, and not what it does.
const PACING: &str = "allow_fail batch batch_wait concurrent expect_minions fail_function \
    fail_minions failhard fire_event max_fail no_log order parallel queue retry teardown timeout";
/// What the names of requisites start with.
const REQUISITES: &str = "require watch onchanges onfail prereq listen use";

pub struct Header {
    pub request: Request,
    pub user: String,
    pub is_dry_run: bool,
    /// The job that this one carries on.
    pub resumes: Option<String>,
    /// How many runs came before this one.
    pub round: u32,
    /// Of each step, only what names it and its target: the rest may hold secrets.
    pub outline: Outline,
}

impl Header {
    pub fn to_map(&self) -> Map {
        map! {
            "request" => self.request.to_map(),
            "user" => &self.user,
            "test" => self.is_dry_run,
            "resumes" => self.resumes.as_ref(),
            "round" => self.round,
            "outline" => &self.outline,
        }
    }

    fn from_map(map: &Map) -> Result<Self> {
        Ok(Self {
            request: Request::from_map(&field(map, "request").to()?)?,
            user: field(map, "user").to()?,
            is_dry_run: field(map, "test").to()?,
            resumes: field(map, "resumes").to()?,
            round: field(map, "round").to()?,
            outline: field(map, "outline").to()?,
        })
    }
}

/// One try at a step.
#[derive(Clone, Default)]
pub struct Attempt {
    pub id: String,
    /// The orchestration that made it, and that run's [`Header::round`].
    pub by: String,
    pub round: u32,
    pub fingerprint: Fingerprint,
    /// In microseconds since 1970.
    pub started: i64,
    pub ended: Option<i64>,
    /// The jobs that were sent for it, oldest first, with those of the attempts that it goes on from.
    pub jobs: Vec<String>,
    pub result: Option<Map>,
}

impl Attempt {
    pub fn has_failed(&self) -> bool {
        self.result.as_ref().is_some_and(|result| result.get("result") == Some(&false.into()))
    }

    pub fn is_finished(&self) -> bool {
        self.result.is_some() && !self.has_failed()
    }

    pub fn has_changed(&self) -> bool {
        self.result.as_ref().and_then(|it| it.get("changes")).is_some_and(Value::is_truthy)
    }

    pub fn to_map(&self, tag: &str) -> Map {
        map! {
            "step" => tag,
            "id" => &self.id,
            "by" => &self.by,
            "round" => self.round,
            "arguments" => self.fingerprint.0.clone(),
            "started" => self.started,
            "ended" => self.ended,
            "jobs" => &self.jobs[..],
            "result" => self.result.as_ref(),
        }
    }

    fn from_map(map: &Map) -> Result<Self> {
        Ok(Self {
            id: field(map, "id").to()?,
            by: field(map, "by").to()?,
            round: field(map, "round").to()?,
            fingerprint: Fingerprint(field(map, "arguments").to()?),
            started: field(map, "started").to()?,
            ended: field(map, "ended").to()?,
            jobs: field(map, "jobs").to()?,
            result: field(map, "result").to()?,
        })
    }
}

/// A digest of each argument that says what a step does.
#[derive(Clone, Default)]
pub struct Fingerprint(BTreeMap<String, String>);

impl Fingerprint {
    pub fn of(step: &Outlined) -> Self {
        let counts = |name: &str| {
            let stem = name.split('_').next().unwrap_or_default();
            !name.starts_with("__")
                && !PACING.split(' ').any(|it| it == name)
                && !REQUISITES.split(' ').any(|it| it == stem)
        };
        let style = json::Style { sort_keys: true, ..json::Style::default() };
        let digest = |value| HashType::Sha256.hex(json::dump_with(value, &style).as_bytes());
        let arguments = step.low.iter().map(|(name, value)| (name.to_string(), value));
        Self(arguments.filter(|it| counts(&it.0)).map(|(name, it)| (name, digest(it))).collect())
    }

    /// The names of the arguments in which two steps differ.
    pub fn differences<'a>(&'a self, other: &'a Self) -> Vec<&'a str> {
        let added = other.0.keys().filter(|name| !self.0.contains_key(*name));
        let changed = self.0.keys().filter(|name| self.0.get(*name) != other.0.get(*name));
        changed.chain(added).map(String::as_str).collect()
    }
}

/// A whole journal.
pub struct Record {
    pub header: Header,
    /// By tag, as are the results of the steps that this run skipped.
    pub attempts: HashMap<String, Attempt>,
    pub skipped: HashMap<String, Map>,
    pub resumed_by: Option<String>,
}

impl Record {
    pub fn read(entries: &[Map]) -> Result<Self> {
        let (first, rest) = entries.split_first().context(|| "its journal is empty")?;
        let (attempts, skipped) = Default::default();
        let mut record =
            Self { header: Header::from_map(first)?, attempts, skipped, resumed_by: None };
        for entry in rest {
            if let Some(tag) = entry.get_str("step") {
                record.attempts.insert(tag.into(), Attempt::from_map(entry)?);
            } else if let Some(tag) = entry.get_str("skipped") {
                record.skipped.insert(tag.into(), field(entry, "result").to()?);
            } else if let Some(jid) = entry.get_str("resumed_by") {
                record.resumed_by = Some(jid.into());
            }
        }
        Ok(record)
    }

    pub fn skip_entry(tag: &str, result: &Map) -> Map {
        map! { "skipped" => tag, "result" => result }
    }

    pub fn resumption_entry(jid: &str) -> Map {
        map! { "resumed_by" => jid }
    }
}

/// The outline that goes into a [`Header`].
pub fn bare(outline: &Outline) -> Outline {
    let kept = ["state", "fun", "__id__", "name", "__sls__", "tgt", "batch", "no_log"];
    let bare = |step: &Outlined| Outlined {
        low: kept.into_iter().filter_map(|key| Some((key, step.low.get(key)?))).collect(),
        needs: step.needs.clone(),
    };
    Outline(outline.0.iter().map(bare).collect())
}

pub fn now() -> i64 {
    Timestamp::now().as_microsecond()
}

fn field<'a>(map: &'a Map, name: &str) -> &'a Value {
    map.get(name).unwrap_or(&Value::Null)
}
