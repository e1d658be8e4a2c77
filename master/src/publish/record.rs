//! Writes a publication down before it is sent, and knows it when its sender asks again.

use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use api::{Context, Result, bail};
use proto::Jid;
use proto::message::{Job, NOT_AFTER, Publish, PublishReply, REQUEST_ID, Tiers};
use store::{Change, Publication};
use value::{Map, Value, map};

use super::Audience;
use crate::access::Principal;
use crate::delivery::Plan;
use crate::master::Master;
use crate::pool::Pool;

/// One sender's ids cannot stand in the way of another's.
fn request_key(sender: &Principal, request: &Publish) -> Option<String> {
    request.kwargs.get_str(REQUEST_ID).map(|id| format!("{id:.64} {}", sender.origin()))
}

pub fn is_unkept(request: &Publish) -> bool {
    request.kwargs.get("nocache").is_some_and(Value::is_truthy)
}

/// A master that has been stalled must not run what its user has long taken for failed.
pub fn check_still_wanted(request: &Publish) -> Result<()> {
    let not_after = request.kwargs.get(NOT_AFTER).cloned().unwrap_or_default();
    let not_after: Option<Duration> = not_after.to().context(|| NOT_AFTER)?;
    if not_after.is_some_and(|time| UNIX_EPOCH + time < SystemTime::now()) {
        bail!("The job was not sent: its sender had stopped waiting for the master.");
    }
    Ok(())
}

/// Returns false if this request has been published before.
pub async fn save(
    master: &Master,
    (sender, request): (&Principal, &Publish),
    job: &Job,
    audience: &Audience,
    plan: &Plan,
) -> Result<bool> {
    let mut details = map! { "missing" => &audience.missing[..], "pinned" => audience.pinned };
    details.extend(audience.tiers.to_fields());
    // A batch is sent several times under one id, whose record has the first target and all minions.
    if request.jid.is_some() {
        details.extend(map! { "job" => job.to_load(), "minions" => &audience.minions[..] });
    }
    let mut load = job.to_load();
    load.insert("sent_by", sender.origin());
    let (jid, minions) = (job.jid.to_string(), audience.minions.clone());
    let publication = Publication {
        job: store::Job { jid, load, minions, ended: None },
        request: request_key(sender, request),
        details,
        deliveries: if is_unkept(request) { Vec::new() } else { plan.deliveries.clone() },
        kept_for: plan.kept_for,
        notice: crate::cluster::notice(
            master,
            (job, request),
            plan,
            (audience.pinned, is_unkept(request)),
            || super::announcement(job, audience),
        )?,
    };
    let saved = master.writer.apply([Change::SavePublication(publication.into())]).await;
    Ok(saved.context(|| "The job was not sent, as it cannot be recorded")? == [true])
}

/// The reply that this request had, or would have had, if it has been published before.
pub async fn earlier_reply(
    master: &Arc<Master>,
    sender: &Principal,
    request: &Publish,
) -> Result<Option<PublishReply>> {
    let key = request_key(sender, request).filter(|_| master.config.master.job_cache);
    let key = key.context(|| {
        "The job may have been published: without job_cache and a request id, the master cannot tell."
    })?;
    let look_up = move |it: &Master| {
        let found = it.store.publication_for(&key)?;
        found.map(|(jid, details)| reply_of(it, Jid::new(&jid)?, &details)).transpose()
    };
    let reply = master.work(Pool::Disk, look_up).await;
    let reply = reply.context(|| "The job may have been published: its record cannot be read")?;
    if let Some(PublishReply::Published { jid, .. }) = &reply {
        master.ledger.enter(jid, sender, is_unkept(request));
    }
    Ok(reply)
}

fn reply_of(master: &Master, jid: Jid, details: &Map) -> Result<PublishReply> {
    let minions = match details.get("minions") {
        Some(minions) => minions.to()?,
        None => master.store.job(&jid)?.map(|job| job.minions).unwrap_or_default(),
    };
    let missing = details.get("missing").unwrap_or(&Value::Null).to()?;
    Ok(PublishReply::Published { jid, minions, missing, tiers: Tiers::parse(details)? })
}
