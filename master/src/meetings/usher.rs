//! Looks after one meeting: summons the minions that are waited for, and closes it at the end.

use std::sync::Arc;
use std::time::{Duration, Instant};

use rendezvous::SUMMONS;
use value::Value;

use super::room::Room;
use crate::access::Principal;
use crate::master::Master;
use crate::publish::{self, publish};
use crate::roster::Whereabouts;

const ROUND: Duration = Duration::from_millis(250);
/// A meeting that no minion has visited for this long is closed.
const IDLE: Duration = Duration::from_secs(120);

pub fn silence(master: &Master) -> Duration {
    master.config.states.remote_silence.max(Duration::from_secs(1))
}

pub async fn run(master: Arc<Master>, room: Arc<Room>) {
    while !room.is_over() && room.last_visit.lock().elapsed() < IDLE.max(silence(&master)) {
        let mut due = room.with(|meeting| meeting.check_on_minions(Instant::now()));
        due.retain(|minion| !gives_up_on(&master, &room, minion));
        if !due.is_empty() {
            summon(&master, &room, due).await;
        }
        // Rung or not, it is time for the next round.
        let _ = tokio::time::timeout(ROUND, room.bell.notified()).await;
    }
    master.meetings.0.write().remove(room.jid.as_str());
}

/// One that is known to have been away for long enough need not be waited for all over again.
fn gives_up_on(master: &Master, room: &Room, minion: &str) -> bool {
    let member = room.targets.lock().get(minion).cloned();
    let Some(Whereabouts::Away { since: Some(since) }) = member.map(|it| master.whereabouts(&it))
    else {
        return false;
    };
    since.elapsed().is_ok_and(|away| away >= silence(master))
        && room.with(|meeting| meeting.give_up_on(minion))
}

/// If this fails, the minions stay silent and are summoned again.
async fn summon(master: &Arc<Master>, room: &Room, minions: Vec<Arc<str>>) {
    let about = vec![Value::from(room.jid.as_str())];
    let mut job = publish::plain(minions.into(), "list", SUMMONS.into(), about);
    job.kwargs.insert("nocache", true);
    publish(master, Principal::internal(master, "rendezvous"), job).await;
}
