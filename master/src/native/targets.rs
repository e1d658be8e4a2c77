//! Targets that go by grains or pillar. A native minion is sent only what the master has matched
//! for it, so the master first fetches what it lacks, and names those that it cannot judge.

use std::sync::Arc;
use std::time::Duration;

use api::Result;
use parking_lot::Mutex;
use proto::message::Publish;
use proto::native::{Kind, Message};
use target::Target;
use tokio::sync::Notify;
use tokio::time::{Instant, timeout_at};

use crate::master::Master;
use crate::pool::Pool;
use crate::roster::{self, Member};

/// How long jobs wait for a minion's grains and pillar.
const PATIENCE: Duration = Duration::from_secs(10);
/// One that has not sent them is waited for again only after this long.
const RESPITE: Duration = Duration::from_secs(300);

/// Whether a minion is about to ask for its pillar, which brings its grains.
#[derive(Default)]
pub struct Awaited {
    since: Mutex<Option<Instant>>,
    ended: Notify,
}

impl Awaited {
    /// Returns false if it was awaited already.
    pub(super) fn begin(&self) -> bool {
        let mut since = self.since.lock();
        let is_new = since.is_none_or(|since| since.elapsed() >= RESPITE);
        if is_new {
            *since = Some(Instant::now());
        }
        is_new
    }

    fn deadline(&self) -> Option<Instant> {
        self.since.lock().map(|since| since + PATIENCE).filter(|end| *end > Instant::now())
    }
}

impl super::Lines {
    /// Call it once the member has the grains and pillar of a request.
    pub fn note_facts(&self) {
        *self.awaited.since.lock() = None;
        self.awaited.ended.notify_waiters();
    }
}

/// Waits a little for the data of connected minions on which the target of `request` depends.
pub async fn fill_gaps(master: &Arc<Master>, request: &Publish) -> Result<()> {
    if matches!(request.tgt_type.as_str(), "glob" | "list" | "pcre") {
        return Ok(());
    }
    let delimiter = request.kwargs.get_str("delimiter").map(String::from);
    let (tgt, tgt_type) = (request.tgt.clone(), request.tgt_type.clone());
    let ask = move |master: &Master| {
        // A bad target is reported by whoever goes on to use it.
        let target = roster::parse_target(&master.config, &tgt, &tgt_type, delimiter.as_deref());
        target.map_or(Ok(Vec::new()), |target| ask_for_facts(master, &target))
    };
    for member in master.work(Pool::Control, ask).await? {
        await_facts(&member).await;
    }
    Ok(())
}

/// Returns the members that are worth waiting for. It blocks.
fn ask_for_facts(master: &Master, target: &Target) -> Result<Vec<Arc<Member>>> {
    if !roster::needs_data(target) {
        return Ok(Vec::new());
    }
    master.reload_forgotten_data()?;
    let mut members = master.roster.all();
    members.retain(|member| {
        let (awaited, Some(line)) = (&member.lines.awaited, member.lines.daemon()) else {
            return false;
        };
        if is_undecided(member, target) && awaited.begin() {
            line.push(Message::bare(Kind::Refresh));
        }
        awaited.deadline().is_some() && target.by_id(&member.id).is_none()
    });
    Ok(members)
}

async fn await_facts(member: &Member) {
    let awaited = &member.lines.awaited;
    let ended = awaited.ended.notified();
    let Some((deadline, line)) = awaited.deadline().zip(member.lines.daemon()) else { return };
    tokio::select! {
        _ = timeout_at(deadline, ended) => {}
        () = line.closed() => {}
    }
}

fn is_undecided(member: &Member, target: &Target) -> bool {
    !member.has_data_for(target) && target.by_id(&member.id).is_none()
}

/// Takes the native minions that the job is not for out of `members`, which holds every minion if
/// `is_blind`. Returns the ids of those that cannot be judged. It blocks.
pub fn sift(
    master: &Master,
    target: &Target,
    members: &mut Vec<Arc<Member>>,
    is_blind: bool,
) -> Vec<String> {
    if !roster::needs_data(target) {
        return Vec::new();
    }
    members.retain(|member| {
        !member.is_native()
            || !(is_undecided(member, target) || (is_blind && !member.matches(target)))
    });
    let all = master.minions();
    let undecided = all.iter().filter(|it| it.is_native() && is_undecided(it, target));
    let ids: Vec<_> = undecided.map(|member| member.id.to_string()).collect();
    if let [first, others @ ..] = &ids[..] {
        tracing::warn!(
            "A job is not sent to {first} and {} more, whose grains and pillar the master lacks",
            others.len()
        );
    }
    ids
}
