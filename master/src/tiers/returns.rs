//! Returns that a syndic brings: each is kept once and announced as if its minion had sent it.

use std::sync::Arc;

use api::{Result, bail};
use proto::MinionId;
use proto::message::{Return, not_stored};
use store::Change;
use value::{Map, Value, map};

use crate::master::Master;
use crate::pool::Pool;
use crate::requests::returns::{announce, is_kept, stored};
use crate::roster::Member;

/// What we keep of a job that was published below.
const RECORD_FIELDS: [&str; 6] = ["fun", "arg", "tgt", "tgt_type", "user", "metadata"];

struct Brought {
    minion: MinionId,
    given: Return,
    /// The lower master's record of the job, if the syndic sent it.
    job: Map,
}

pub async fn accept(master: &Arc<Master>, syndic: &Arc<Member>, loads: Value) -> Result<Value> {
    if let Err(refusal) = master.admit_syndic(syndic).await {
        tracing::error!("Refused returns from the syndic {}: {refusal}", syndic.id);
        return Ok(not_stored(refusal));
    }
    let id = syndic.id.clone();
    let brought = master.work(Pool::Codec, move |it| Ok(sift(it, &id, &loads))).await?;
    let (kept, unkept): (Vec<_>, Vec<_>) =
        brought.into_iter().partition(|it| is_kept(master, &it.given.jid));
    let changes = kept.iter().flat_map(|it| changes(&syndic.id, it)).collect::<Vec<_>>();
    let changed = match master.writer.apply(changes).await {
        Ok(changed) => changed,
        Err(error) => return Ok(not_stored(error)),
    };
    let is_first = changed.into_iter().skip(1).step_by(2);
    let news = kept.into_iter().zip(is_first).filter_map(|(it, is_first)| is_first.then_some(it));
    let news: Vec<_> = news.chain(unkept).collect();
    let tell = move |master: &Master| {
        for Brought { minion, given, .. } in news {
            let mut event = given.to_load();
            event.insert("id", &minion);
            announce(master, &minion, &given, event);
        }
        Ok(Value::Null)
    };
    master.work(Pool::Codec, tell).await
}

/// What cannot be read or believed is dropped alone. Refusing all would only bring it again.
fn sift(master: &Master, syndic: &MinionId, loads: &Value) -> Vec<Brought> {
    let mut brought = Vec::new();
    for load in loads.as_list().unwrap_or_default().iter().filter_map(Value::as_map) {
        for (minion, item) in load.get("return").and_then(Value::as_map).into_iter().flatten() {
            match read(load, minion, item) {
                Ok(it) if master.speaks_for(syndic, &it.minion) => brought.push(it),
                Ok(Brought { minion, given, .. }) => tracing::error!(
                    "Dropped a return for job {}: {syndic} does not speak for {minion}",
                    given.jid
                ),
                Err(error) => tracing::error!("Dropped a return from the syndic {syndic}: {error}"),
            }
        }
    }
    brought
}

fn read(load: &Map, minion: &Value, item: &Value) -> Result<Brought> {
    let mut fields: Map = item.to()?;
    let shared = ["jid", "fun", "out", "master_id"].into_iter();
    fields.extend(shared.filter_map(|name| Some((name, load.get(name)?))));
    // Clients wait for whichever minions an event of their job lists.
    fields.remove("minions");
    let given = Return::parse(fields)?;
    if given.jid.is_unassigned() {
        bail!("it names no job");
    }
    let job = load.get("load").and_then(Value::as_map).cloned().unwrap_or_default();
    Ok(Brought { minion: minion.to()?, given, job })
}

/// The job, which stays as it is if we have it already, and then the return.
fn changes(syndic: &MinionId, Brought { minion, given, job }: &Brought) -> [Change; 2] {
    let mut load = map! {
        "jid" => &given.jid,
        "fun" => &given.fun,
        "arg" => given.fun_args.as_list().unwrap_or_default(),
        "tgt" => minion,
        "tgt_type" => "glob",
    };
    load.extend(RECORD_FIELDS.iter().filter_map(|name| Some((*name, job.get(*name)?))));
    load.insert("sent_by", format!("syndic:{syndic}"));
    let (jid, minions) = (given.jid.to_string(), vec![minion.to_string()]);
    let job = store::Job { jid: jid.clone(), load, minions, ended: None };
    [Change::SaveJob(job), Change::SaveReturn { jid, answer: stored(minion, given) }]
}
