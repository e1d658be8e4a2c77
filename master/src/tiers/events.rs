//! Events that a syndic brings. Each is fired under `syndic/<id>/`, and also under its own tag if
//! it is from a minion that the syndic speaks for, and that minion could have fired it here.

use std::collections::BTreeMap;

use api::{Fate, Result, Status};
use proto::{Jid, MinionId};
use store::Change;
use value::{Map, Value, map};

use crate::master::Master;
use crate::requests::events::{into_map, is_well_formed, may_fire};
use crate::roster;

/// It blocks.
pub fn fire(master: &Master, syndic: &MinionId, events: Vec<(String, Value)>) -> Result<()> {
    for (tag, data) in events {
        let (prefixed, data) = (format!("syndic/{syndic}/{tag}"), into_map(data));
        if !is_well_formed(&prefixed) {
            tracing::warn!("Dropped an event from {syndic}: its tag {tag:.200?} is malformed");
            continue;
        }
        master.fire(prefixed, data.clone());
        note_nested(master, syndic, &tag);
        match subject(&tag) {
            Some((jid, "undelivered")) => pass_on_fates(master, syndic, &jid, &data),
            Some((jid, "")) => hear_receipt(master, syndic, &jid, &data)?,
            Some((jid, topic)) if topic.starts_with("below/") => {
                hear_receipt(master, syndic, &jid, &data)?;
            }
            // All that a Salt 3008 syndic says of a job's minions.
            Some((jid, "new")) if !is_complete(master, syndic) => {
                let listed = map! { "minions" => data.get("minions") };
                hear_receipt(master, syndic, &jid, &listed)?;
            }
            _ => fire_bare(master, syndic, tag, data),
        }
    }
    Ok(())
}

/// The job that a tag is about, and the rest of the tag.
fn subject(tag: &str) -> Option<(Jid, &str)> {
    match tag.strip_prefix("salt/job/").and_then(|rest| rest.split_once('/')) {
        Some((jid, topic)) => Some((Jid::new(jid).ok()?, topic)),
        None => Some((Jid::new(tag).ok().filter(|jid| jid.time().is_some())?, "")),
    }
}

fn is_complete(master: &Master, syndic: &str) -> bool {
    master.tiers.below.read().branch(syndic).is_some_and(|branch| branch.is_complete)
}

fn fire_bare(master: &Master, syndic: &MinionId, tag: String, mut data: Map) {
    let sender = data.get_or_insert("id", syndic).to_string();
    if tag.starts_with("salt/job/") {
        data.remove("minions");
    }
    if master.speaks_for(syndic, &sender) && may_fire(&sender, &tag) {
        master.fire(tag, data);
    }
}

fn note_nested(master: &Master, syndic: &MinionId, tag: &str) {
    let named = tag.strip_prefix("syndic/").or_else(|| tag.strip_prefix("salt/syndic/"));
    if let Some((nested, _)) = named.and_then(|rest| rest.split_once('/')) {
        master.tiers.below.write().add_nested(syndic, nested);
    }
}

/// A master below has said which of its minions have a job. `from` is the path to that master, if
/// this is all that it will say, and `syndics` are those of its own that have yet to speak.
fn hear_receipt(master: &Master, syndic: &MinionId, jid: &Jid, receipt: &Map) -> Result<()> {
    let names = |field| -> Vec<String> { Value::from(receipt.get(field)).to().unwrap_or_default() };
    let is_nested = |id: &str| master.tiers.below.read().has_nested(syndic, id);
    let mut minions = names("minions");
    minions.retain(|id| master.speaks_for(syndic, id));
    minions.retain(|id| master.minion(id).is_some() || !is_nested(id));
    if !minions.is_empty() {
        master
            .store
            .apply(&[Change::AddMinions { jid: jid.to_string(), minions: minions.clone() }])?;
    }
    let path = |rest: &str| format!("{syndic}/{rest}").trim_end_matches('/').to_owned();
    let mut told = map! { "jid" => jid, "minions" => minions };
    told.insert("syndics", names("syndics").iter().map(|it| path(it)).collect::<Value>());
    told.extend(receipt.get_str("from").map(|from| ("from", path(from))));
    if let Some(refusal) = receipt.get("refused").and_then(Value::as_map) {
        report_refusal(master, syndic, jid, refusal)?;
    }
    master.fire(format!("salt/job/{jid}/below/{syndic}"), told);
    Ok(())
}

fn report_refusal(master: &Master, syndic: &MinionId, jid: &Jid, refusal: &Map) -> Result<()> {
    let cause = refusal.get_str("message").unwrap_or_default();
    let why =
        format!("The job was not run under {syndic}, whose master did not publish it. {cause}");
    tracing::warn!("Job {jid}: {why}");
    let (tgt, tgt_type) = (Value::from(refusal.get("tgt")), refusal.get_str("tgt_type"));
    let (tgt_type, delimiter) = (tgt_type.unwrap_or("glob"), refusal.get_str("delimiter"));
    let Ok(target) = roster::parse_target(&master.config, &tgt, tgt_type, delimiter) else {
        return Ok(());
    };
    let fate = Fate::new(Status::NotRun, why).to_map();
    let mut fates: Map = master.matching(&target)?.iter().map(|it| (&it.id, &fate)).collect();
    fates.retain(|id, _| master.syndic_of(&id.to_string()).as_ref() == Some(syndic));
    // The job must not look like a success where we cannot name the minions that it missed.
    fates
        .extend((target.needs_pillar() || !is_complete(master, syndic)).then_some((syndic, &fate)));
    pass_on_fates(master, syndic, jid, &map! { "fates" => fates });
    Ok(())
}

fn pass_on_fates(master: &Master, syndic: &MinionId, jid: &Jid, told: &Map) {
    let fates = told.get("fates").and_then(Value::as_map).into_iter().flatten();
    let fates = fates.map(|(id, fate)| (id.to_string(), Fate::from_value(fate).to_map()));
    let is_nested =
        |id: &str| master.minion(id).is_none() && master.tiers.below.read().has_nested(syndic, id);
    let fates: BTreeMap<_, _> =
        fates.filter(|(id, _)| master.speaks_for(syndic, id) || is_nested(id)).collect();
    if !fates.is_empty() {
        master.fire(format!("salt/job/{jid}/undelivered"), map! { "jid" => jid, "fates" => fates });
    }
}
