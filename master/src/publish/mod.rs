//! A job's way out: find its minions, check the sender's rights, record it, announce it, send it.

mod audience;
mod broadcast;
mod chosen_id;
pub mod job_folders;
mod record;
mod secrets;

use std::sync::Arc;

use api::{Context, Result};
pub use audience::limits_above;
pub use broadcast::Broadcast;
use proto::message::{DELIVER_WITHIN, FROM_ABOVE, Job, Publish, PublishReply, SECRETS};
pub use secrets::{expect_back, hiding, is_masked};
use value::{Map, Value, lookup, map};

use self::audience::{Audience, vet};
use crate::access::{Denial, Principal};
use crate::delivery::Plan;
use crate::master::Master;
use crate::native;
use crate::pool::Pool;
use crate::reactor;
use crate::roster::{self, Changes};

/// The options that travel with a job to the minions.
const PASSED_ON: &[&str] = &[
    "master_id",
    "ret_config",
    "metadata",
    "module_executors",
    "executor_opts",
    "ret_kwargs",
    DELIVER_WITHIN,
    "start_event",
    "live_progress",
    "audience",
    SECRETS,
];

/// The option in which Salt passes the sender's rules to lower masters.
const AUTH_LIST: &str = "auth_list";

/// A job with these functions and target, and no options.
pub fn plain(tgt: Value, tgt_type: &str, fun: Value, arg: Vec<Value>) -> Publish {
    let (ret, kwargs, to) = Default::default();
    Publish { tgt, tgt_type: tgt_type.into(), fun, arg, ret, jid: None, user: None, kwargs, to }
}

pub async fn publish(master: &Arc<Master>, sender: Principal, request: Publish) -> PublishReply {
    // A syndic passes on the rules of whoever sent the job above.
    let rules = request.kwargs.get(AUTH_LIST).filter(|rules| rules.is_truthy());
    let order = Arc::new((sender.bound_by(master, rules), request));
    try_publish(master, order.clone()).await.unwrap_or_else(|denial| {
        report_refusal(master, &order.0, &order.1, &denial);
        denial.into()
    })
}

/// For a request that its sender has sent before, without hearing what came of it.
pub async fn republish(master: &Arc<Master>, sender: Principal, request: Publish) -> PublishReply {
    match record::earlier_reply(master, &sender, &request).await {
        Ok(Some(reply)) => reply,
        Ok(None) => publish(master, sender, request).await,
        Err(error) => Denial::from(error).into(),
    }
}

/// The tag has no job id, since one that the sender chose may be another's.
fn report_refusal(master: &Master, sender: &Principal, request: &Publish, denial: &Denial) {
    tracing::warn!("A job was refused: {}", denial.message);
    let event = map! {
        "user" => sender.name(),
        "fun" => &request.fun,
        "tgt" => &request.tgt,
        "tgt_type" => &request.tgt_type,
        "error" => map! { "name" => denial.name, "message" => &denial.message },
    };
    // A reaction to this event that is refused in its turn would never end.
    if sender.origin() != reactor::ORIGIN {
        master.fire("salt/job/error", event);
    }
}

async fn try_publish(
    master: &Arc<Master>,
    order: Arc<(Principal, Publish)>,
) -> Result<PublishReply, Denial> {
    let (sender, request) = &*order;
    roster::catch_up(master, Changes::default()).await?;
    native::fill_gaps(master, request).await?;
    let vetted = order.clone();
    let audience =
        master.work(Pool::Control, move |it| Ok(vet(it, &vetted.0, &vetted.1))).await??;
    if audience.is_empty() {
        let error = format!("Master could not resolve minions for target {}", request.tgt);
        return Ok(PublishReply::NoMatch { error });
    }
    let mut job = job_of(master, sender, request, &audience);
    let Some(plan) = record(master, sender, request, &secrets::masked(&job), &audience).await?
    else {
        let earlier = record::earlier_reply(master, sender, request).await?;
        return Ok(earlier.context(|| "The job was published before, and has left the history")?);
    };
    tracing::info!("User {} Published command {} with jid {}", sender.name(), job.fun, job.jid);
    let announcement = announcement(&secrets::masked(&job), &audience);
    secrets::expect_back(&job, audience.members.iter().cloned());
    let Audience { minions, missing, pinned, tiers, .. } = audience;
    if pinned {
        (job.tgt, job.tgt_type) = (minions.as_slice().into(), "list".into());
    }
    let (jid, receivers) = (job.jid.clone(), minions.clone());
    let send = move |master: &Master| {
        // The job is on record, so it is too late to refuse it.
        if master.config.master.job_folders
            && let Err(error) = job_folders::add(&master.config, &job.jid)
        {
            tracing::error!("Salt's own clients will not wait for job {}: {error}", job.jid);
        }
        master.fire_here(format!("salt/job/{}/new", job.jid), announcement);
        master.fire_here(format!("salt/job/{}/publish", job.jid), secrets::masked(&job).to_load());
        plan.carry_out(master, &job, &receivers)
    };
    master.work(Pool::Control, send).await?;
    Ok(PublishReply::Published { jid, minions, missing, tiers })
}

fn job_of(master: &Master, sender: &Principal, request: &Publish, audience: &Audience) -> Job {
    let mut extra = Map::new();
    extra.extend(master.config.master.master_id.iter().map(|id| ("master_id", id)));
    extra.extend(PASSED_ON.iter().filter_map(|name| Some((*name, request.kwargs.get(*name)?))));
    let delimiter = request.kwargs.get_str("delimiter").filter(|it| *it != lookup::DELIMITER);
    extra.extend(delimiter.map(|delimiter| ("delimiter", delimiter)));
    if sender.is_unrestricted() && request.kwargs.contains_key(FROM_ABOVE) {
        let of_syndic = [FROM_ABOVE, "id"].into_iter();
        extra.extend(of_syndic.filter_map(|name| Some((name, request.kwargs.get(name)?))));
    }
    extra.extend(sender.peer().map(|peer| ("id", peer)));
    if master.config.tiers.order_masters && !audience.pinned {
        extra.extend(audience.limits.first().map(|rules| (AUTH_LIST, rules)));
    }
    extra.extend((!request.to.is_null()).then_some(("to", &request.to)));
    Job {
        jid: request.jid.clone().unwrap_or_else(|| master.clock.next()),
        fun: request.fun.clone(),
        arg: request.arg.clone(),
        tgt: request.tgt.clone(),
        tgt_type: request.tgt_type.clone(),
        ret: request.ret.clone(),
        user: Some(sender.name().into()),
        extra,
    }
}

/// A job that cannot be recorded is not sent. `None` if this request is on record already.
async fn record(
    master: &Arc<Master>,
    sender: &Principal,
    request: &Publish,
    job: &Job,
    audience: &Audience,
) -> Result<Option<Plan>, Denial> {
    record::check_still_wanted(request)?;
    if is_masked(job) && request.kwargs.contains_key(DELIVER_WITHIN) {
        return Err(api::Error::new(
            "The job was not sent: one with secrets in it cannot be kept.",
        )
        .into());
    }
    let (has_history, unkept) = (master.config.master.job_cache, record::is_unkept(request));
    if request.jid.is_some() && !sender.is_unrestricted() {
        let (sender, job) = (sender.clone(), job.clone());
        master
            .work(Pool::Control, move |it| Ok(chosen_id::claim(it, &sender, &job, unkept)))
            .await??;
    } else {
        // Before anything is awaited, which would leave time to claim the id.
        master.ledger.enter(&job.jid, sender, unkept);
    }
    let plan = Plan::new(master, request, &audience.members, has_history && !unkept)?;
    if has_history && !record::save(master, (sender, request), job, audience, &plan).await? {
        return Ok(None);
    }
    Ok(Some(plan))
}

fn announcement(job: &Job, audience: &Audience) -> Map {
    map! {
        "jid" => &job.jid,
        "tgt_type" => &job.tgt_type,
        "tgt" => &job.tgt,
        "user" => job.user.as_ref(),
        "fun" => &job.fun,
        "arg" => &job.arg[..],
        "minions" => &audience.minions[..],
        "missing" => &audience.missing[..],
    }
}
