//! A minion that connects asks which jobs are open for it, and says what it knows of each.

use std::sync::Arc;
use std::time::SystemTime;

use api::{Context, Result, bail};
use proto::Jid;
use proto::message::{Job, OpenJob, OpenJobs, Receipt, not_stored, pack};
use store::{Change, Deliveries, Delivery, Stage};
use value::{Map, Value, list};

use super::{advance, fate, key_digest};
use crate::master::Master;
use crate::pool::Pool;
use crate::roster::Member;

/// The most jobs in one reply, and in one batch of receipts.
const PAGE: u32 = 256;
/// A reply takes no further job once it has this many bytes.
const PAGE_BYTES: usize = 4 << 20;

pub async fn open_jobs(
    master: &Arc<Master>,
    member: &Arc<Member>,
    after: Option<i64>,
) -> Result<Value> {
    let member = member.clone();
    let page = move |it: &Master| Ok(page(it, &member, after.unwrap_or_default())?.to_value());
    Ok(master.work(Pool::Disk, page).await.unwrap_or_else(not_stored))
}

fn page(master: &Master, member: &Member, after: i64) -> Result<OpenJobs> {
    let which = Deliveries::OpenFor { minion: &member.id, after, most: PAGE };
    let (key, mut page, mut bytes) = (key_digest(member), OpenJobs::default(), 0);
    for delivery in master.store.deliveries(which)? {
        if bytes > PAGE_BYTES {
            break;
        }
        page.next = Some(delivery.publication);
        let open = (delivery.key == key).then(|| offer(master, &delivery)).transpose()?.flatten();
        let job = open.as_ref().and_then(|open| open.job.as_ref());
        bytes += job.map_or(0, |job| pack(&job.to_load().into()).len());
        page.jobs.extend(open);
    }
    Ok(page)
}

/// A kept job is on record as sent before it leaves, so that it cannot also expire.
fn offer(master: &Master, delivery: &Delivery) -> Result<Option<OpenJob>> {
    let is_due = delivery.stage != Stage::Received && SystemTime::now() < delivery.deadline;
    let job = is_due.then(|| job_for(master, delivery)).transpose()?;
    let job = job.filter(|job| !crate::publish::is_masked(job));
    let claim = || master.store.apply(&[advance(delivery, Stage::Sent)]);
    if delivery.stage == Stage::Kept && !(is_due && claim()? == [true]) {
        return Ok(None);
    }
    Ok(Some(OpenJob { jid: Jid::new(&delivery.jid)?, job }))
}

/// The job as it was published.
fn job_for(master: &Master, delivery: &Delivery) -> Result<Job> {
    let gone = || format!("Job {} has left the history", delivery.jid);
    let (_, details) = master.store.publication(delivery.publication)?.context(gone)?;
    let mut load = match details.get("job").and_then(Value::as_map) {
        Some(load) => load.clone(),
        None => master.store.job(&delivery.jid)?.context(gone)?.load,
    };
    load.remove("sent_by");
    let mut job = Job::parse(load)?;
    if details.get("pinned").is_some_and(Value::is_truthy) {
        (job.tgt, job.tgt_type) = (list![&delivery.minion], "list".into());
    }
    Ok(job)
}

pub async fn take_receipts(master: &Arc<Master>, member: &Member, jobs: Map) -> Result<Value> {
    if jobs.len() > PAGE as usize {
        bail!("it has more than {PAGE} receipts");
    }
    let mut steps = Vec::new();
    for (jid, receipt) in &jobs {
        let receipt = receipt.as_str().and_then(Receipt::named).context(|| "unknown receipt")?;
        steps.extend(steps_for(receipt).iter().map(|(from, to)| (jid.to_string(), *from, *to)));
    }
    let minion = member.id.to_string();
    let change = |(jid, from, to)| Change::Advance { jid, minion: minion.clone(), from, to };
    let changes: Vec<_> = steps.iter().cloned().map(change).collect();
    let taken = match master.writer.apply(changes).await {
        Ok(taken) => taken,
        Err(error) => return Ok(not_stored(error)),
    };
    for ((jid, _, to), is_taken) in steps.iter().zip(taken) {
        if is_taken && *to != Stage::Received {
            fate::announce_receipt(master, jid, member, *to);
        }
    }
    Ok(true.into())
}

/// A minion that once acknowledged a job cannot claim later that it never had it.
fn steps_for(receipt: Receipt) -> &'static [(Stage, Stage)] {
    match receipt {
        Receipt::Received => &[(Stage::Sent, Stage::Received)],
        Receipt::Declined => &[(Stage::Sent, Stage::Declined)],
        Receipt::Missed => &[(Stage::Sent, Stage::Missed), (Stage::Received, Stage::Lost)],
        Receipt::Lost => &[(Stage::Sent, Stage::Lost), (Stage::Received, Stage::Lost)],
    }
}
