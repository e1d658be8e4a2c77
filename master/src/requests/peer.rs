//! Jobs and runners that one minion asks for. As from Salt, a refusal is an empty map.

use std::sync::Arc;
use std::time::Duration;

use api::{Args, Kind, Result, bail};
use proto::Jid;
use proto::message::{PublishReply, Request};
use value::{Map, Value, argument, map};

use crate::access::Principal;
use crate::master::Master;
use crate::pool::Pool;
use crate::publish;
use crate::roster::Member;
use crate::runner::Call;

const USUAL_WAIT: Duration = Duration::from_secs(5);
const LONGEST_WAIT: Duration = Duration::from_secs(3600);

pub async fn publish(
    master: &Arc<Master>,
    member: &Arc<Member>,
    request: Request,
) -> Result<Value> {
    let waits = matches!(request, Request::PeerPublishAndWait { .. });
    let (Request::PeerPublish { fun, arg, tgt, tgt_type, ret, tmo, form, no_parse }
    | Request::PeerPublishAndWait { fun, arg, tgt, tgt_type, ret, tmo, form, no_parse }) = request
    else {
        bail!("{} is not a request to publish", request.command());
    };
    let (fun, arg) = typed_call(fun, arg, &no_parse);
    let mut job = publish::plain(tgt, tgt_type.as_deref().unwrap_or("glob"), fun, arg);
    job.ret = ret.unwrap_or_default();
    let sender = Principal::of_peer(master, member);
    let PublishReply::Published { jid, minions, .. } = publish::publish(master, sender, job).await
    else {
        return Ok(Map::new().into());
    };
    if !waits {
        return Ok(map! { "jid" => jid, "minions" => minions }.into());
    }
    let patience = tmo.to().unwrap_or(USUAL_WAIT).min(LONGEST_WAIT);
    let mut returns = gather(master, member, &jid, minions.len(), patience).await?;
    match form.as_deref() {
        Some("full") => drop(returns.insert("__jid__", jid)),
        _ => {
            returns.iter_mut().for_each(|(_, it)| *it = it.get("ret").cloned().unwrap_or_default())
        }
    }
    Ok(returns.into())
}

/// Arguments are typed here, before the rules see them, as Salt's master does. Names that are
/// separated by commas make a compound job, with each function's arguments in one text.
fn typed_call(fun: Value, arg: Vec<Value>, no_parse: &[String]) -> (Value, Vec<Value>) {
    let Some(names) = fun.as_str().filter(|names| names.contains(',')) else {
        return (fun, typed(arg, no_parse).to_wire());
    };
    let of = |index: usize| {
        let text = arg.get(index).map(Value::to_string).unwrap_or_default();
        Value::from(typed(text.split_whitespace().map(Value::from).collect(), no_parse).to_wire())
    };
    (names.split(',').collect(), (0..names.split(',').count()).map(of).collect())
}

pub fn typed(arg: Vec<Value>, no_parse: &[String]) -> Args {
    let (positional, named) = argument::parse_values(arg, no_parse);
    Args { positional, named }
}

async fn gather(
    master: &Arc<Master>,
    member: &Arc<Member>,
    jid: &Jid,
    expected: usize,
    patience: Duration,
) -> Result<Map> {
    let deadline = tokio::time::Instant::now() + patience;
    loop {
        let committed = master.writer.next_commit();
        let (member, jid) = (member.clone(), jid.clone());
        let found = master.work(Pool::Disk, move |it| returns(it, &member, &jid)).await?;
        if found.len() >= expected || tokio::time::timeout_at(deadline, committed).await.is_err() {
            return Ok(found);
        }
    }
}

/// The returns so far, of a job that this minion published. It blocks.
pub fn returns(master: &Master, member: &Member, jid: &Jid) -> Result<Map> {
    if !master.ledger.is_from(jid, &Principal::of_peer(master, member)) {
        tracing::warn!("{} asked for the returns of job {jid}, which is not its own", member.id);
        return Ok(Map::new());
    }
    let entry = |answer: store::Return| {
        let mut shown = map! { "ret" => answer.data.get("return") };
        shown.extend(answer.data.get("out").map(|out| ("out", out)));
        (answer.minion, shown)
    };
    Ok(master.store.returns(jid)?.into_iter().map(entry).collect())
}

pub async fn run(master: &Arc<Master>, member: &Member, fun: String, args: Args) -> Result<Value> {
    if !master.access.peer_run.for_minion(&member.id).lists(&fun, &args) {
        tracing::warn!("No rule in peer_run lets {} run {fun:.200?}", member.id);
        return Ok(Map::new().into());
    }
    let sender = Principal::of_peer(master, member);
    let mut record =
        Call::admit(master, Kind::Runner, fun, args, sender.origin())?.run(master.clone()).await;
    Ok(record.remove("return").unwrap_or_default())
}
