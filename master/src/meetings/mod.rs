//! Requisites between minions: a meeting for each job in which some minion has asked about one.
//!
//! The `rendezvous` crate draws the conclusions. This feeds it with the job history, the roster and
//! the clock. A meeting is only in memory, and is opened again by the next minion that asks.

mod hearing;
mod room;
mod usher;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use api::Result;
use parking_lot::RwLock;
use proto::Jid;
use rendezvous::{Ask, Meeting, Message, Reply};
use value::{Map, Value};

use self::room::Room;
use crate::master::Master;
use crate::pool::Pool;
use crate::roster::Member;

const LONGEST_HOLD: Duration = Duration::from_secs(10);
/// A minion that is woken in vain sleeps this long, or a thousand would wake for each of a thousand
/// reports.
const NAP: Duration = Duration::from_millis(10);

#[derive(Default)]
pub struct Meetings(RwLock<HashMap<String, Arc<Room>>>);

impl Meetings {
    fn get(&self, jid: &str) -> Option<Arc<Room>> {
        self.0.read().get(jid).cloned()
    }
}

/// Answers all that a minion says or asks about a job's remote requisites.
pub async fn serve(
    master: &Arc<Master>,
    member: &Arc<Member>,
    jid: &Jid,
    message: Map,
) -> Result<Value> {
    match crate::cluster::ask_first(master, &member.id, jid, &message).await? {
        Some(reply) => Ok(reply),
        None => serve_here(master, &member.id, jid, message).await,
    }
}

pub async fn serve_here(
    master: &Arc<Master>,
    minion: &str,
    jid: &Jid,
    message: Map,
) -> Result<Value> {
    let reply = match Message::parse(message) {
        Ok(message) => attend(master, minion, jid, message).await?,
        Err(error) => Reply::Refused(format!("the master cannot read the request: {error}")),
    };
    Ok(reply.to_map().into())
}

async fn attend(master: &Arc<Master>, minion: &str, jid: &Jid, message: Message) -> Result<Reply> {
    let room = master.meetings.get(jid);
    if room.is_none() && matches!(message, Message::Tell(_)) {
        let beat = Meeting::beat(usher::silence(master));
        return Ok(Reply::Heard { has_plan: false, wanted: Vec::new(), beat });
    }
    let is_known = room.as_ref().is_some_and(|room| room.with(|it| it.is_member(minion)));
    if !is_known && !was_sent(master, minion, jid).await? {
        return Ok(Reply::Refused(match master.config.master.job_cache {
            true => "the master has no record of sending this job to this minion".into(),
            false => "the master needs job_cache for remote requisites".into(),
        }));
    }
    let room = room.unwrap_or_else(|| open(master, jid));
    room.furnish(master).await?;
    room.learn(master, message.questions()).await?;
    Ok(match message {
        Message::Tell(tell) => room.with(|it| it.tell(minion, tell, Instant::now())),
        Message::Ask(ask) => hold(&room, minion, &ask).await,
    })
}

async fn was_sent(master: &Arc<Master>, minion: &str, jid: &Jid) -> Result<bool> {
    let jid = jid.clone();
    let job = master.work(Pool::Disk, move |it| Ok(it.store.job(&jid)?)).await?;
    Ok(job.is_some_and(|job| job.minions.iter().any(|it| it == minion)))
}

fn open(master: &Arc<Master>, jid: &Jid) -> Arc<Room> {
    let mut rooms = master.meetings.0.write();
    let room = rooms.entry(jid.to_string()).or_insert_with(|| {
        let room = Arc::new(Room::new(jid.clone(), usher::silence(master)));
        tokio::spawn(usher::run(master.clone(), room.clone()));
        room
    });
    room.clone()
}

/// Replies as soon as the minion can get on, or else when it wants to hear anyway.
async fn hold(room: &Room, minion: &str, ask: &Ask) -> Reply {
    let deadline = tokio::time::Instant::now() + ask.hold.min(LONGEST_HOLD);
    let mut changes = room.changes();
    loop {
        let (reply, is_ready) = room.with(|it| it.ask(minion, ask, Instant::now()));
        let now = tokio::time::Instant::now();
        if is_ready || now >= deadline {
            return reply;
        }
        // At the deadline, the reply is made once more.
        let _ = tokio::time::timeout_at(deadline, changes.changed()).await;
        tokio::time::sleep_until(now + NAP).await;
    }
}
