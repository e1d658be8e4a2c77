//! One job's meeting, shared by the requests that wait on it.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use api::{Result, bail};
use parking_lot::Mutex;
use proto::Jid;
use rendezvous::{Ending, Meeting, Question};
use tokio::sync::{Notify, OnceCell, watch};
use value::{Map, Value};

use crate::master::Master;
use crate::pool::Pool;
use crate::roster::{self, Member, Whereabouts};

pub struct Room {
    pub jid: Jid,
    /// Told when there may be minions to summon.
    pub bell: Notify,
    /// Those that the questions name.
    pub targets: Mutex<HashMap<Arc<str>, Arc<Member>>>,
    pub last_visit: Mutex<Instant>,
    meeting: Mutex<Meeting>,
    revision: watch::Sender<u64>,
    furnished: OnceCell<()>,
    /// Held while targets are matched, so that a thousand minions with one question match it once.
    learning: tokio::sync::Mutex<()>,
}

impl Room {
    pub fn new(jid: Jid, silence: Duration) -> Self {
        Self {
            jid,
            bell: Notify::new(),
            targets: Mutex::default(),
            last_visit: Instant::now().into(),
            meeting: Meeting::new(silence).into(),
            revision: watch::Sender::new(0),
            furnished: OnceCell::new(),
            learning: Default::default(),
        }
    }

    /// Wakes those who wait, if `act` changes anything.
    pub fn with<T>(&self, act: impl FnOnce(&mut Meeting) -> T) -> T {
        let mut meeting = self.meeting.lock();
        let (done, now) = (act(&mut meeting), meeting.revision());
        self.revision.send_if_modified(|told| std::mem::replace(told, now) != now);
        done
    }

    pub fn changes(&self) -> watch::Receiver<u64> {
        self.revision.subscribe()
    }

    pub fn is_over(&self) -> bool {
        self.furnished.initialized() && self.with(|meeting| meeting.has_all_returns())
    }

    /// Reads what happened before the room was opened. All that is later is heard as it happens.
    pub async fn furnish(self: &Arc<Self>, master: &Arc<Master>) -> Result<()> {
        *self.last_visit.lock() = Instant::now();
        let room = self.clone();
        let read = || master.work(Pool::Disk, move |master| room.read_history(master));
        self.furnished.get_or_try_init(read).await.copied()
    }

    /// Takes note of the minions that a publication says are still to get the job.
    pub fn expect(&self, job: &Map) {
        if let Some(audience) = job.get("audience").and_then(Value::as_list) {
            self.with(|meeting| meeting.expect(audience.iter().filter_map(Value::as_str)));
        }
    }

    pub async fn learn(
        self: &Arc<Self>,
        master: &Arc<Master>,
        asked: Vec<&Question>,
    ) -> Result<()> {
        let is_new = |question: &&Question| !self.with(|meeting| meeting.knows(question));
        for question in asked.into_iter().filter(is_new).collect::<Vec<_>>() {
            let _turn = self.learning.lock().await;
            if is_new(&question) {
                let (room, question) = (self.clone(), question.clone());
                let resolve = move |it: &Master| {
                    room.resolve(it, &question);
                    Ok(())
                };
                master.work(Pool::Control, resolve).await?;
                self.bell.notify_one();
            }
        }
        Ok(())
    }

    fn read_history(&self, master: &Master) -> Result<()> {
        let job = master.store.job(&self.jid)?.unwrap_or_default();
        self.expect(&job.load);
        self.with(|meeting| meeting.sent_to(job.minions.iter().map(String::as_str)));
        for store::Return { minion, data } in master.store.returns(&self.jid)? {
            let ending = Ending::of(&data);
            self.with(|meeting| meeting.returned(&minion, ending));
        }
        Ok(())
    }

    fn resolve(&self, master: &Master, question: &Question) {
        let members = match matching(master, question) {
            Ok(members) => members,
            Err(error) => return self.with(|it| it.learn(question, Err(error.to_string()))),
        };
        let ids: Vec<_> = members.iter().map(|member| Arc::from(member.id.as_str())).collect();
        let is_native = |member: &&Arc<Member>| {
            let whereabouts = master.whereabouts(member);
            matches!(
                whereabouts,
                Whereabouts::Connected { native: true } | Whereabouts::Away { .. }
            )
        };
        let natives: Vec<_> = members.iter().filter(is_native).map(|it| it.id.clone()).collect();
        self.targets.lock().extend(ids.iter().cloned().zip(members));
        let outsiders = self.with(|meeting| {
            meeting.learn(question, Ok(ids));
            natives.iter().for_each(|minion| meeting.runs_sylvite(minion));
            meeting.outsiders(question)
        });
        // The minion that asks is not told their names.
        if !outsiders.is_empty() {
            let (jid, tgt) = (&self.jid, &question.tgt);
            tracing::warn!(
                "Job {jid} has not been sent to {outsiders}, which its remote target {tgt:.200?} matches"
            );
        }
    }
}

fn matching(
    master: &Master,
    Question { tgt, tgt_type, .. }: &Question,
) -> Result<Vec<Arc<Member>>> {
    let target =
        roster::parse_target(&master.config, &tgt.into(), roster::exact_type(tgt_type), None)?;
    if roster::needs_data(&target) && !master.config.master.minion_data_cache {
        bail!("the master needs minion_data_cache to match grains or pillar");
    }
    master.matching(&target)
}
