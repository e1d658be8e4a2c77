//! Tells what has become of a job on each minion: when asked, and when it will get no return.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::SystemTime;

use api::{Fate, Result, Status};
use proto::Jid;
use proto::message::{DELIVER_WITHIN, FATE};
use store::{Deliveries, Delivery, Stage};
use value::{Map, Value, map};

use super::expiry;
use crate::access::{Denial, Principal};
use crate::master::Master;
use crate::roster::{self, Member, Whereabouts};

/// The reply to `job_fates`. A job that is not on record has none. It blocks.
pub fn answer_inquiry(
    master: &Master,
    sender: &Principal,
    jid: &Jid,
    minions: Vec<String>,
    with_returns: bool,
) -> Result<Value, Denial> {
    let job = master.store.job(jid).map_err(api::Error::from)?;
    let is_own = |job: &store::Job| job.load.get_str("sent_by") == Some(sender.origin());
    let Some(job) = job else { return Ok(map! { "fates" => Map::new() }.into()) };
    if !sender.is_unrestricted() {
        if !is_own(&job) {
            return Err(Denial::unauthorized(format!("Job {jid} is someone else's.")));
        }
        // A master that has restarted no longer knows who may hear the job's events.
        if !master.ledger.knows(jid) {
            master.ledger.enter(jid, sender, false);
        }
    }
    let minions = if minions.is_empty() { &job.minions } else { &minions };
    Ok(map! { "fates" => fates(master, &job, minions, with_returns)? }.into())
}

fn fates(master: &Master, job: &store::Job, minions: &[String], with_returns: bool) -> Result<Map> {
    // While that cannot be recorded, the job is shown as kept.
    let _ = expiry::expire(master);
    // Before the returns, since a return that comes meanwhile removes its delivery.
    let deliveries = master.store.deliveries(Deliveries::OfJob(&job.jid))?;
    let stages: HashMap<_, _> = deliveries.iter().map(|it| (&it.minion, it)).collect();
    let target = roster::parse_target(&master.config, &minions.into(), "list", None)?;
    let locate = |member: &Arc<Member>| (member.id.clone(), master.whereabouts(member));
    let places: HashMap<_, _> = master.matching(&target)?.iter().map(locate).collect();
    let describe = |minion: &String| {
        let place = places.get(minion.as_str()).unwrap_or(&Whereabouts::Unknown);
        let data = master.store.return_of(&job.jid, minion)?;
        let fate = match (&data, stages.get(minion)) {
            (Some(data), _) => of_return(data, place),
            (None, Some(delivery)) => of_delivery(delivery, place),
            (None, None) => untracked(place, job.load.contains_key(DELIVER_WITHIN)),
        };
        let mut shown = fate.to_map();
        shown.extend(data.filter(|_| with_returns).map(|data| ("data", data)));
        Ok((minion.clone(), shown))
    };
    minions.iter().map(describe).collect()
}

/// For minions that have not been sent a job, or are no longer expected to answer it.
pub(super) fn announce_unsent(
    master: &Master,
    jid: &str,
    deliveries: &[Delivery],
    far_away: &[Arc<Member>],
) {
    let mut fates = Map::new();
    for delivery in deliveries {
        let member = master.roster.get(&delivery.minion);
        let place = member.map_or(Whereabouts::Unknown, |member| master.whereabouts(&member));
        fates.insert(&delivery.minion, of_delivery(delivery, &place).to_map());
    }
    for member in far_away {
        let mut fate = untracked(&master.whereabouts(member), false);
        fate.comment.push_str(" Its syndic is away, so the job is neither sent to it nor kept.");
        fates.insert(&member.id, fate.to_map());
    }
    announce(master, jid, fates);
}

pub(super) fn announce_receipt(master: &Master, jid: &str, member: &Member, stage: Stage) {
    let (status, comment) = meaning(stage);
    let fate = Fate { connected: Some(true), ..Fate::new(status, comment) };
    announce(master, jid, map! { &member.id => fate.to_map() });
}

fn announce(master: &Master, jid: &str, fates: Map) {
    if !fates.is_empty() {
        master.fire(format!("salt/job/{jid}/undelivered"), map! { "jid" => jid, "fates" => fates });
    }
}

/// A minion marks a return that only says why there is no result.
fn of_return(data: &Map, place: &Whereabouts) -> Fate {
    let marked = data.get_str(FATE).and_then(Status::named);
    let fate = match marked.filter(|it| matches!(it, Status::NotRun | Status::Interrupted)) {
        Some(status) => Fate::new(status, data.get_str("return").unwrap_or_default()),
        None => Fate::new(Status::Returned, ""),
    };
    Fate { has_return: true, connected: is_connected(place), ..fate }
}

fn of_delivery(delivery: &Delivery, place: &Whereabouts) -> Fate {
    let (status, sentence) = meaning(delivery.stage);
    let absence = match (delivery.stage, place) {
        (Stage::Away | Stage::Expired, _) => not_connected(delivery.away_since),
        (Stage::Kept | Stage::Sent | Stage::Received, Whereabouts::Away { since }) => {
            not_connected(*since)
        }
        _ => String::new(),
    };
    let deadline = shown(delivery.deadline);
    let outlook = match delivery.stage {
        Stage::Kept | Stage::Expired => format!(" {deadline}."),
        Stage::Sent if delivery.deadline > SystemTime::now() => {
            format!(" If it has not, it is sent again until {deadline}.")
        }
        _ => String::new(),
    };
    let comment = format!("{absence}{sentence}{outlook}");
    Fate { connected: is_connected(place), ..Fate::new(status, comment) }
}

fn meaning(stage: Stage) -> (Status, &'static str) {
    match stage {
        Stage::Kept => (Status::Kept, "The job is kept for it until"),
        Stage::Sent => (Status::Unconfirmed, "It has not said whether it has the job."),
        Stage::Received => (Status::Running, "It has the job, and may still be running it."),
        Stage::Away => (Status::NotRun, "The job was not run."),
        Stage::Expired => (Status::NotRun, "The job was not run: it expired at"),
        Stage::Revoked => (Status::NotRun, "The job was not run: the minion's key has gone."),
        Stage::Unheard => (Status::Unknown, "Its key went before it said whether it had the job."),
        Stage::Missed => (Status::NotRun, "The job was not run: it never reached the minion."),
        Stage::Declined => (
            Status::NotRun,
            "The job was not run: by its own grains and pillar, the minion is no target.",
        ),
        Stage::Lost => (
            Status::Interrupted,
            "The job was interrupted: the minion took it, and has since lost its result or its key.",
        ),
    }
}

/// A minion on Salt's wire, or below a syndic, acknowledges nothing to this master.
fn untracked(place: &Whereabouts, was_to_be_kept: bool) -> Fate {
    let comment = match place {
        Whereabouts::Away { since } => not_connected(*since).trim_end().into(),
        Whereabouts::Connected { native: false } | Whereabouts::Unknown if was_to_be_kept => {
            "The job is not kept for it: it has not connected in native mode.".into()
        }
        _ => String::new(),
    };
    Fate { connected: is_connected(place), ..Fate::new(Status::Unknown, comment) }
}

fn is_connected(place: &Whereabouts) -> Option<bool> {
    match place {
        Whereabouts::Connected { native: true } => Some(true),
        Whereabouts::Away { .. } => Some(false),
        Whereabouts::Connected { native: false } | Whereabouts::Unknown => None,
    }
}

fn not_connected(since: Option<SystemTime>) -> String {
    let since = since.map_or("before the master started".into(), shown);
    format!("[Not connected] since {since}. ")
}

fn shown(time: SystemTime) -> String {
    let time = jiff::Timestamp::try_from(time).unwrap_or(jiff::Timestamp::MAX);
    time.strftime("%Y-%m-%d %H:%M:%S UTC").to_string()
}
