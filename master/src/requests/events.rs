//! Events from minions. None may pass for the master's, or for another minion's.

use api::{Result, bail};
use proto::message::EventBatch;
use value::{Map, Value, map};

use super::Caller;
use crate::master::Master;

const LONGEST_TAG: usize = 4096;

/// Listeners match the start of a tag, so whatever starts with one of these is the master's.
const RESERVED: &[&str] = &[
    "salt/auth",
    "salt/key",
    "salt/run/",
    "salt/wheel/",
    "salt/cloud/",
    "salt/cluster/",
    "salt/presence/",
    "salt/fileserver/",
    "salt/stats/",
    "minion/refresh/",
    "resource/refresh/",
    "syndic/",
];

pub fn fire(master: &Master, caller: &Caller, batch: EventBatch) -> Result<()> {
    let id = &caller.member.id;
    let events = match batch {
        EventBatch::One { pretag: Some(_), .. } | EventBatch::Many { pretag: Some(_), .. } => {
            bail!("only a syndic may send a pretag, and only with a list of events");
        }
        EventBatch::One { tag, .. } => vec![(tag, caller.load_as_shown())],
        EventBatch::Many { events, .. } => {
            events.into_iter().map(|(tag, data)| (tag, into_map(data))).collect()
        }
    };
    for (tag, mut data) in events {
        if !may_fire(id, &tag) {
            tracing::warn!("Dropped an event from {id}: it may not use the tag {tag:.200?}");
            continue;
        }
        if tag == "_salt_error" {
            let message = data.get("data").and_then(|it| it.get("message")).unwrap_or(&Value::Null);
            tracing::error!("Received minion error from [{id}]: {message:?}");
        }
        // Reactors and clients take `id` for the sender, and wait for the `minions` of their job.
        data.insert("id", id);
        if tag.starts_with("salt/job/") {
            data.remove("minions");
        }
        master.fire(tag, data);
    }
    Ok(())
}

pub fn into_map(data: Value) -> Map {
    match data {
        Value::Map(map) => map,
        other => map! { "data" => other },
    }
}

/// Two line ends close the tag on the bus, so they could smuggle in data of their own.
pub fn is_well_formed(tag: &str) -> bool {
    (1..=LONGEST_TAG).contains(&tag.len()) && !tag.contains(char::is_control)
}

pub fn may_fire(id: &str, tag: &str) -> bool {
    // Salt 3006's clients listen for a job under its bare id as well.
    let is_jid = tag.bytes().take_while(u8::is_ascii_digit).count() >= 20;
    let reserved = tag == "key"
        || is_jid
        || tag.contains("salt/reactors/manage")
        || RESERVED.iter().any(|start| tag.starts_with(start));
    is_well_formed(tag) && !reserved && names_only(id, tag)
}

/// Where a tag has a place for a minion's id, it must hold the sender's.
fn names_only(id: &str, tag: &str) -> bool {
    match tag.split('/').collect::<Vec<_>>()[..] {
        ["salt", "job", _, "prog" | "start" | "live", named, ..] => named == id,
        ["salt", "job", ..] => false,
        ["salt", "minion" | "beacon" | "syndic", named, ..] => named == id,
        ["salt", "state_result", _, named, ..] => named == id,
        _ => true,
    }
}

#[cfg(test)]
mod tests {
    use super::may_fire;

    #[test]
    fn a_minion_may_speak_of_itself() {
        let tags = "app/deploy minion_start salt/minion/web1/start salt/beacon/web1/load/ \
                    salt/job/1/prog/web1/0 salt/job/1/start/web1 keys/renewed 2026/report";
        for tag in tags.split(' ') {
            assert!(may_fire("web1", tag), "{tag}");
        }
    }

    #[test]
    fn it_may_not_speak_for_the_master_or_for_another() {
        let tags = "salt/auth salt/keyx key salt/job/1/new salt/job/1/ret/web1 salt/job/1/prog/db1/0 \
                    salt/minion/db1/start salt/beacon/web10/load/ salt/run/1/ret salt/wheel/1/ret \
                    salt/presence/present minion/refresh/db1 syndic/x/salt/job/1/ret/db1 \
                    x/salt/reactors/manage/add 20260101000000000000 x\n\ny ";
        for tag in tags.split(' ') {
            assert!(!may_fire("web1", tag), "{tag}");
        }
    }
}
