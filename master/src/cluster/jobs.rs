//! A job on its way to the other masters' minions. Its notice is committed with its record, so it
//! gets there even if the master that took it dies in the same instant.

use api::{Context, Result};
use proto::event::Event;
use proto::message::{Job, Publish, SECRETS};
use value::{Map, Value, map};

use super::inbox;
use crate::access::Principal;
use crate::delivery::{Plan, Share};
use crate::master::Master;
use crate::publish::expect_back;

/// The field with a job's real arguments, where they hold secrets. The rest of a notice is masked.
const SEALED: &str = "sealed";

/// `announcement` gives the data of the job's `new` event.
pub fn notice(
    master: &Master,
    (job, request): (&Job, &Publish),
    plan: &Plan,
    (pinned, unkept): (bool, bool),
    announcement: impl FnOnce() -> Map,
) -> Result<Option<Map>> {
    if master.cluster.is_none() {
        return Ok(None);
    }
    let (mut load, announcement) = (job.to_load(), announcement());
    if pinned {
        load.extend(map! { "tgt" => announcement.get("minions"), "tgt_type" => "list" });
    }
    let mut notice =
        map! { "job" => load, "new" => announcement, "plan" => plan.share(), "unkept" => unkept };
    if let Some(secrets) = request.kwargs.get(SECRETS) {
        let plain = map! { "arg" => &request.arg[..], SECRETS => secrets };
        let sealed = master.identity.shared_key()?.seal(&plain.into(), None);
        notice.insert(SEALED, Value::bytes(sealed));
    }
    Ok(Some(notice))
}

/// The job as minions are to get it.
fn unmasked(master: &Master, mut job: Job, sealed: Option<&[u8]>) -> Result<Job> {
    let Some(sealed) = sealed else { return Ok(job) };
    let plain = master.identity.shared_key()?.open(sealed, None);
    let plain =
        plain.context(|| "It has secrets, and only masters with one key pair share those")?;
    job.arg = Value::from(plain.get("arg")).to()?;
    job.extra.insert(SECRETS, plain.get(SECRETS));
    Ok(job)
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
    let sealed = notice.get(SEALED).and_then(Value::as_bytes);
    let Ok(notice) = Notice::parse(notice).inspect_err(unreadable) else { return Ok(()) };
    let Notice { job, announcement, minions, share, unkept } = notice;
    let receivers = share.receivers(master, &job, minions)?;
    if unkept {
        master.ledger.enter(&job.jid, &Principal::internal(master, "master"), true);
    }
    for (end, data) in [("new", announcement), ("publish", job.to_load())] {
        inbox::show(master, &Event::stamped(format!("salt/job/{}/{end}", job.jid), data));
    }
    let send = |receivers: Vec<String>| {
        let job = unmasked(master, job.clone(), sealed)?;
        expect_back(&job, receivers.iter().filter_map(|id| master.roster.get(id)));
        master.send_job(&job, &receivers)
    };
    if let Some(Err(error)) = receivers.map(send) {
        tracing::error!("Cannot send job {} of another master: {error}", job.jid);
    }
    Ok(())
}
