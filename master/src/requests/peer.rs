//! Jobs and runners that one minion asks for. As from Salt, a refusal is an empty map.

use std::sync::Arc;
use std::time::Duration;

use api::{Args, Kind, Result, bail};
use proto::Jid;
use proto::message::{Publish, PublishReply, Request, Unanswered};
use value::{Map, Value, argument, map};

use crate::access::Principal;
use crate::master::Master;
use crate::pool::Pool;
use crate::publish;
use crate::roster::Member;
use crate::runner::Call;
use crate::tiers::Forward;

const USUAL_WAIT: Duration = Duration::from_secs(5);
const LONGEST_WAIT: Duration = Duration::from_secs(3600);
/// How much longer than the wait itself an upper master may take.
const SLACK_ABOVE: Duration = Duration::from_secs(20);

/// `limits` are the minion's rules at the masters that the request has come up through.
pub async fn publish(
    master: &Arc<Master>,
    member: &Arc<Member>,
    request: Request,
    limits: &[Value],
) -> Result<Value> {
    let as_asked = request.clone();
    let waits = matches!(request, Request::PeerPublishAndWait { .. });
    let (Request::PeerPublish { fun, arg, tgt, tgt_type, ret, tmo, form, no_parse }
    | Request::PeerPublishAndWait { fun, arg, tgt, tgt_type, ret, tmo, form, no_parse }) = request
    else {
        bail!("{} is not a request to publish", request.command());
    };
    let (fun, arg) = typed_call(fun, arg, &no_parse);
    let job = publish::plain(tgt, tgt_type.as_deref().unwrap_or("glob"), fun, arg);
    // Only what we have given it. If it could name secrets, it could blot its job out of the history.
    let mut job = publish::hiding(job, &member.secrets.lock());
    job.ret = ret.unwrap_or_default();
    let sender = Principal::of_peer(master, member).bound_by(master, limits);
    let patience = tmo.to().unwrap_or(USUAL_WAIT).min(LONGEST_WAIT);
    let mut warning = None;
    if let Some(limits) = limits_above(master, &sender, &job).await? {
        match master.ask_above(member, &as_asked, (limits, None), patience + SLACK_ABOVE).await {
            Ok(reply) => return Ok(reply),
            Err(why @ (Unanswered::Unsent(_) | Unanswered::NotUnderstood)) => {
                tracing::warn!("A job of {} reaches only this master's minions: {why}", member.id);
                warning = Some(format!("It reached only this master's minions: {why}"));
            }
            // To publish it here too could run it twice.
            Err(lost) => bail!("{lost}"),
        }
    }
    let PublishReply::Published { jid, minions, .. } = publish::publish(master, sender, job).await
    else {
        return Ok(Map::new().into());
    };
    if !waits {
        let mut reply = map! { "jid" => jid, "minions" => minions };
        reply.extend(warning.map(|warning| ("warning", warning)));
        return Ok(reply.into());
    }
    let mut returns = gather(master, member, &jid, minions.len(), patience).await?;
    match form.as_deref() {
        Some("full") => drop(returns.insert("__jid__", jid)),
        _ => {
            returns.iter_mut().for_each(|(_, it)| *it = it.get("ret").cloned().unwrap_or_default())
        }
    }
    Ok(returns.into())
}

/// `Some` if the job is one for the master above: the rules that it must apply for us. One that is
/// refused here stays here, to be refused in the usual way.
async fn limits_above(
    master: &Arc<Master>,
    sender: &Principal,
    job: &Publish,
) -> Result<Option<Vec<Value>>> {
    if !master.forwards(Forward::Peer) {
        return Ok(None);
    }
    let (sender, job) = (sender.clone(), job.clone());
    master.work(Pool::Control, move |it| Ok(publish::limits_above(it, &sender, &job))).await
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

/// The returns so far, of a job that this minion published here or above.
pub async fn returns_so_far(master: &Arc<Master>, member: &Arc<Member>, jid: Jid) -> Result<Value> {
    if master.forwards(Forward::Peer)
        && !master.ledger.is_from(&jid, &Principal::of_peer(master, member))
    {
        let (question, about) =
            (Request::PeerReturns { jid: jid.clone() }, (Vec::new(), Some(&jid)));
        return Ok(master.ask_above(member, &question, about, SLACK_ABOVE).await?);
    }
    let member = member.clone();
    master.work(Pool::Disk, move |it| returns(it, &member, &jid)).await.map(Value::from)
}

/// It blocks.
fn returns(master: &Master, member: &Member, jid: &Jid) -> Result<Map> {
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
    let call = Call::admit(master, Kind::Runner, fun, args, sender.origin())?;
    let call = call.hiding(&member.secrets.lock());
    let mut record = call.run(master.clone()).await;
    Ok(record.remove("return").unwrap_or_default())
}
