//! A job on its way to the other masters' minions. Its notice is committed with its record, so it
//! gets there even if the master that took it dies in the same instant.

use api::Result;
use proto::event::Event;
use proto::message::Job;
use value::{Map, Value, map};

use super::inbox;
use crate::access::Principal;
use crate::delivery::{Plan, Share};
use crate::master::Master;

/// `announcement` gives the data of the job's `new` event.
pub fn notice(
    master: &Master,
    job: &Job,
    plan: &Plan,
    (pinned, unkept): (bool, bool),
    announcement: impl FnOnce() -> Map,
) -> Option<Map> {
    master.cluster.as_ref()?;
    let (mut load, announcement) = (job.to_load(), announcement());
    if pinned {
        load.extend(map! { "tgt" => announcement.get("minions"), "tgt_type" => "list" });
    }
    Some(map! { "job" => load, "new" => announcement, "plan" => plan.share(), "unkept" => unkept })
}

struct Notice {
    job: Job,
    announcement: Map,
    minions: Vec<String>,
    share: Share,
    unkept: bool,
}

impl Notice {
    fn parse(notice: &Map) -> Result<Self> {
        let field = |name| Value::from(notice.get(name));
        let announcement: Map = field("new").to()?;
        Ok(Self {
            job: Job::parse(field("job").to()?)?,
            minions: Value::from(announcement.get("minions")).to()?,
            share: Share::parse(&field("plan"))?,
            unkept: field("unkept").is_truthy(),
            announcement,
        })
    }
}

/// An error is the store's, and means that nothing has been sent. It blocks.
pub fn take(master: &Master, notice: &Map) -> Result<()> {
    let unreadable = |error: &_| tracing::error!("Cannot read a job of another master: {error}");
    let Ok(notice) = Notice::parse(notice).inspect_err(unreadable) else { return Ok(()) };
    let Notice { job, announcement, minions, share, unkept } = notice;
    let receivers = share.receivers(master, &job, minions)?;
    if unkept {
        master.ledger.enter(&job.jid, &Principal::internal(master, "master"), true);
    }
    for (end, data) in [("new", announcement), ("publish", job.to_load())] {
        inbox::show(master, &Event::stamped(format!("salt/job/{}/{end}", job.jid), data));
    }
    if let Some(Err(error)) = receivers.map(|receivers| master.send_job(&job, &receivers)) {
        tracing::error!("Cannot send job {} of another master: {error}", job.jid);
    }
    Ok(())
}
