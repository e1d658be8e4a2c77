//! A minion's answer to a job: kept first, then announced.

use std::sync::Arc;

use api::{Result, bail};
use proto::message::{FATE, Return, not_stored};
use proto::{Jid, MinionId};
use rendezvous::Finished;
use store::Change;
use value::{Map, Value, map};

use super::{Caller, events};
use crate::master::Master;
use crate::roster::Whereabouts;

/// The functions whose failed states get events of their own.
const STATE_RUNS: [&str; 2] = ["state.highstate", "state.sls"];

/// Whether the store will keep this job's returns, and so can tell a second one from the first.
pub fn is_kept_once(master: &Master, jid: &Jid) -> bool {
    !jid.is_unassigned() && is_kept(master, jid)
}

pub fn is_kept(master: &Master, jid: &Jid) -> bool {
    master.config.master.job_cache && jid.as_str() != "nocache" && !master.ledger.is_unkept(jid)
}

pub async fn accept(
    master: &Arc<Master>,
    caller: &Arc<Caller>,
    mut given: Return,
) -> Result<Value> {
    let id = &caller.member.id;
    if given.extra.contains_key("resource_id") {
        bail!("it answers for a resource, and Sylvite does not have Salt's resources");
    }
    let signed = caller.clone();
    if !master.work_sized(caller.bytes, move |master| signature_passes(master, &signed)).await? {
        return Ok(false.into());
    }
    if given.fun.as_str().is_some_and(|fun| fun.starts_with("state.")) {
        caller.member.pin.set(None);
    }
    let mut event = caller.load_as_shown();
    // Clients wait for whichever minions an event of their job lists.
    event.remove("minions");
    let is_unasked = given.jid.is_unassigned();
    if is_unasked {
        given.jid = master.clock.next();
        event.extend(own_job(id, &given));
    } else {
        master.note_minion(id).await;
    }
    let unkept = given.extra.get("nocache").is_some_and(Value::is_truthy);
    let kept = match is_kept(master, &given.jid) && !unkept {
        true => keep(master, id, &given).await,
        false => Ok(true),
    };
    let is_news = match &kept {
        Ok(is_first) => *is_first && master.courier.is_news(&given.jid, id, true),
        // It would get another id, and so another event, each time that it came again.
        Err(_) if is_unasked => {
            !matches!(master.whereabouts(&caller.member), Whereabouts::Connected { native: true })
        }
        // Whoever is waiting gets the answer even if the disk is full.
        Err(_) => master.courier.is_news(&given.jid, id, false),
    };
    if is_news {
        let id = id.clone();
        master.work_sized(caller.bytes, move |it| announce(it, &id, &given, event)).await?;
    }
    let refuse = |error| {
        tracing::error!("A return from {id} cannot be stored: {error}");
        not_stored(error)
    };
    Ok(kept.map_or_else(refuse, |_| Value::Null))
}

fn signature_passes(master: &Master, caller: &Caller) -> bool {
    let (settings, id) = (&master.config.keys, &caller.member.id);
    let (fault, drops) = match caller.opened.is_signed_by(&caller.member.key) {
        Some(true) => return true,
        None if !settings.require_minion_sign_messages => return true,
        None => ("has no signature", true),
        Some(false) => ("has a wrong signature", settings.drop_messages_signature_fail),
    };
    tracing::warn!("A return from {id} {fault}, and is {}", if drops { "dropped" } else { "kept" });
    !drops
}

/// The record of a job that the minion started itself, by `salt-call` or from its schedule.
fn own_job(id: &MinionId, given: &Return) -> Map {
    let arg = given.extra.get("arg").unwrap_or(&given.fun_args);
    let arg = if arg.is_null() { value::list![] } else { arg.clone() };
    map! { "jid" => &given.jid, "arg" => arg, "tgt_type" => "glob", "tgt" => id }
}

/// Returns whether this was the minion's first answer to the job.
async fn keep(master: &Master, id: &MinionId, given: &Return) -> Result<bool> {
    let mut load = own_job(id, given);
    load.extend(map! { "fun" => &given.fun, "sent_by" => format!("minion:{id}") });
    let noted = ["user", "metadata", "schedule"].into_iter();
    load.extend(noted.filter_map(|name| Some((name, given.extra.get(name)?))));
    let jid = given.jid.to_string();
    let job = store::Job { jid: jid.clone(), load, minions: vec![id.to_string()], ended: None };
    let answer = stored(id, given);
    let changed = master.writer.apply([Change::SaveJob(job), Change::SaveReturn { jid, answer }]);
    Ok(changed.await?.last() == Some(&true))
}

/// What the history keeps of a return.
pub fn stored(id: &MinionId, given: &Return) -> store::Return {
    let mut data = map! { "return" => &given.value };
    let out = given.extra.get("out").unwrap_or(&Value::Null);
    let optional = [("retcode", &given.retcode), ("success", &given.success), ("out", out)];
    data.extend(optional.into_iter().filter(|(_, value)| !value.is_null()));
    data.extend(given.extra.get_str(FATE).map(|fate| (FATE, fate)));
    let ours = [api::Links::FIELD, Finished::FIELD, api::Commits::FIELD].into_iter();
    data.extend(ours.filter_map(|name| Some((name, given.extra.get(name)?))));
    store::Return { minion: id.to_string(), data }
}

pub fn announce(master: &Master, id: &MinionId, given: &Return, event: Map) {
    tracing::info!("Got return from {id} for job {}", given.jid);
    master.fire(format!("salt/job/{}/ret/{id}", given.jid), event);
    let Some(fun) = given.fun.as_str().filter(|fun| STATE_RUNS.contains(fun)) else { return };
    let states = given.value.as_map().filter(|_| given.retcode.is_truthy()).into_iter().flatten();
    for (key, state) in states.filter(|(_, state)| state.get("result") == Some(&false.into())) {
        let key = key.to_string();
        let (module, function) = (key.split("_|-").next(), key.rsplit("_|-").next());
        let name = format!("{}.{}", module.unwrap_or_default(), function.unwrap_or_default());
        let mut data = state.as_map().cloned().unwrap_or_default();
        data.remove("minions");
        data.extend(map! { "retcode" => &given.retcode, "id" => id });
        if events::may_fire(id, &name) {
            master.fire(&name, data.clone());
        }
        let error = format!("Error: {name}");
        data.extend(
            map! { "jid" => &given.jid, "success" => false, "return" => error, "fun" => fun },
        );
        data.extend(given.extra.get("user").map(|user| ("user", user)));
        master.fire(format!("salt/job/{}/sub/{id}/error/{fun}", given.jid), data);
    }
}
