//! What Sylvite's peers add to Salt's messages, so that no job is lost or run twice.

use value::{Map, Value, map};

use super::Job;
use super::fields::{field, into_map};
use crate::{Jid, Result};

/// An option of a publication: a random text, by which the master knows it when it comes again.
pub const REQUEST_ID: &str = "request_id";
/// An option of a publication: the Unix time at which its sender stops waiting, and it is void.
pub const NOT_AFTER: &str = "not_after";
/// An option of a publication: the seconds for which it is kept for minions that are away.
pub const DELIVER_WITHIN: &str = "deliver_within";
/// A field of a return that stands in for a result: `not_run` or `interrupted`.
pub const FATE: &str = "fate";
/// The one key of the reply to a return or to receipts that the master could not write down.
pub const NOT_STORED: &str = "not_stored";

pub fn not_stored(why: impl ToString) -> Value {
    map! { NOT_STORED => why.to_string() }.into()
}

/// `Some` if the reply asks the minion to try again later.
pub fn why_not_stored(reply: &Value) -> Option<&str> {
    reply.get(NOT_STORED)?.as_str()
}

/// What a minion says of a job before, or in place of, its return.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Receipt {
    /// It has the job, and a return will come.
    Received,
    /// The job never reached it, and it will not run it now.
    Missed,
    /// By its own grains and pillar, it does not match the target.
    Declined,
    /// It took the job, and has neither its process nor its result.
    Lost,
}

impl Receipt {
    pub fn name(self) -> &'static str {
        match self {
            Self::Received => "received",
            Self::Missed => "missed",
            Self::Declined => "declined",
            Self::Lost => "lost",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        let all = [Self::Received, Self::Missed, Self::Declined, Self::Lost];
        all.into_iter().find(|receipt| receipt.name() == name)
    }
}

/// A job to which the master has no answer from this minion.
pub struct OpenJob {
    pub jid: Jid,
    /// Present if the minion is to run it, should it never have had it.
    pub job: Option<Job>,
}

/// One page of the reply to [`Request::OpenJobs`](super::Request).
#[derive(Default)]
pub struct OpenJobs {
    pub jobs: Vec<OpenJob>,
    /// The cursor of the next page.
    pub next: Option<i64>,
}

impl OpenJobs {
    pub fn parse(reply: Value) -> Result<Self> {
        let reply = into_map(reply)?;
        let read = |open: Map| {
            let job = field::<Option<Map>>(&open, "job")?.map(Job::parse).transpose()?;
            Ok(OpenJob { jid: field(&open, "jid")?, job })
        };
        let jobs = field::<Vec<Map>>(&reply, "jobs")?.into_iter().map(read);
        Ok(Self { jobs: jobs.collect::<Result<_>>()?, next: field(&reply, "next")? })
    }

    pub fn to_value(&self) -> Value {
        let write = |open: &OpenJob| map! { "jid" => &open.jid, "job" => open.job.as_ref().map(Job::to_load) };
        map! { "jobs" => self.jobs.iter().map(write).collect::<Value>(), "next" => self.next }
            .into()
    }
}
