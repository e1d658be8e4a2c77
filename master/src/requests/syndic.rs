//! Requests that cross tiers: a syndic reports for the minions below it, and asks in their names.

use std::sync::Arc;
use std::time::Duration;

use api::{Context, Result, bail};
use proto::Jid;
use proto::message::{Errand, EventBatch, Request, Unanswered};
use value::{Map, Value};

use super::{mine, peer};
use crate::master::Master;
use crate::pool::Pool;
use crate::roster::Member;
use crate::{meetings, tiers};

/// Longer than a master holds a question, and shorter than a minion waits for the answer.
const LONGEST_MEETING: Duration = Duration::from_secs(20);

pub async fn census(master: &Arc<Master>, syndic: &Arc<Member>, page: Map) -> Value {
    let take = async {
        master.check_syndic(&syndic.id)?;
        let id = syndic.id.clone();
        master.work(Pool::Disk, move |it| it.apply_census(&id, &page)).await
    };
    let taken = take.await.inspect_err(|error| tracing::error!("Syndic {}: {error}", syndic.id));
    Errand::reply(taken.map(Value::from).map_err(|error| Unanswered::Unsent(error.to_string())))
}

/// This event is the first sign that a key on Salt's wire is a syndic's.
pub async fn hear_greeting(master: &Arc<Master>, member: &Member, batch: &EventBatch) {
    if let EventBatch::One { tag, .. } = batch
        && tag.strip_prefix("salt/syndic/").and_then(|it| it.strip_suffix("/start"))
            == Some(&member.id)
        && let Err(refusal) = master.admit_syndic(member).await
    {
        tracing::error!("The syndic {} has started in vain: {refusal}", member.id);
    }
}

pub async fn events(
    master: &Arc<Master>,
    syndic: &Arc<Member>,
    events: Vec<(String, Value)>,
) -> Result<Value> {
    master.admit_syndic(syndic).await?;
    let id = syndic.id.clone();
    master.work(Pool::Disk, move |it| tiers::fire_events(it, &id, events)).await.map(Value::from)
}

pub async fn errand(master: &Arc<Master>, syndic: &Member, errand: &Map) -> Value {
    Errand::reply(match admit(master, syndic, errand) {
        Ok((minion, request, limits)) => {
            let served = serve(master, &minion, request, &limits).await;
            served.map_err(|error| Unanswered::Lost(error.to_string()))
        }
        Err(error) => Err(Unanswered::Unsent(error.to_string())),
    })
}

fn admit(
    master: &Master,
    syndic: &Member,
    errand: &Map,
) -> Result<(Arc<Member>, Request, Vec<Value>)> {
    master.check_syndic(&syndic.id)?;
    let Errand { minion, request, limits, .. } = Errand::parse(errand)?;
    let member = master.represented_by(&syndic.id, &minion);
    let member = member.context(|| format!("{} does not speak for {minion}", syndic.id))?;
    Ok((member, Request::parse(&request)?.context(|| "there is no such request")?, limits))
}

/// Pillar, files and runners are each master's own, and are not among these.
async fn serve(
    master: &Arc<Master>,
    minion: &Arc<Member>,
    request: Request,
    limits: &[Value],
) -> Result<Value> {
    match request {
        Request::MineGet { tgt, tgt_type, fun } => {
            mine::get(master, minion, (tgt, tgt_type, fun)).await
        }
        Request::PeerReturns { jid } => peer::returns_so_far(master, minion, jid).await,
        Request::PeerPublish { .. } | Request::PeerPublishAndWait { .. } => {
            peer::publish(master, minion, request, limits).await
        }
        Request::Rendezvous { jid, message } => rendezvous(master, minion, jid, message).await,
        other => bail!("a syndic cannot ask '{}' for a minion", other.command()),
    }
}

/// A job's remote requisites are settled by the highest master of ours that it has come through.
pub async fn rendezvous(
    master: &Arc<Master>,
    minion: &Arc<Member>,
    jid: Jid,
    message: Map,
) -> Result<Value> {
    if master.came_from_above(&jid).await? {
        let request = Request::Rendezvous { jid: jid.clone(), message: message.clone() };
        match master.ask_above(minion, &request, (Vec::new(), Some(&jid)), LONGEST_MEETING).await {
            Err(Unanswered::NotUnderstood) => {}
            answered => return Ok(answered?),
        }
    }
    meetings::serve(master, minion, &jid, message).await
}
