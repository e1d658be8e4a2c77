//! All minions of a job must meet in one place for its remote requisites. That is the master that
//! has run longest, and the others pass their minions' requests on to it.

use std::collections::HashMap;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::{Duration, Instant};

use api::{Error, Result, bail};
use parking_lot::Mutex;
use proto::Jid;
use store::postgres::Message;
use tokio::sync::oneshot;
use value::{Map, Value, map};

use super::{BEAT, Cluster, Node};
use crate::master::Master;
use crate::meetings;

/// Room for a request that is held, and for finding that the master which holds it has gone.
const PATIENCE: Duration = Duration::from_secs(45);

#[derive(Default)]
pub struct Calls {
    made: AtomicI64,
    waiting: Mutex<HashMap<i64, oneshot::Sender<Map>>>,
}

/// `None` if the meeting is here. If its master goes, the next one is asked, and starts the meeting
/// afresh as a master does that has restarted.
pub async fn ask_first(
    master: &Master,
    minion: &str,
    jid: &Jid,
    message: &Map,
) -> Result<Option<Value>> {
    let Some(cluster) = &master.cluster else { return Ok(None) };
    let deadline = Instant::now() + PATIENCE;
    while let Some(elder) = cluster.elder() {
        let mut answer =
            cluster.call(elder, map! { "minion" => minion, "jid" => jid, "ask" => message });
        while cluster.elder() == Some(elder) {
            if let Ok(answer) = tokio::time::timeout(BEAT, &mut answer).await {
                return read_answer(answer?).map(Some);
            }
            if Instant::now() > deadline {
                bail!("the master that holds the job's remote requisites does not answer");
            }
        }
    }
    Ok(None)
}

fn read_answer(mut answer: Map) -> Result<Value> {
    let failure = Error::new(answer.get_str("error").unwrap_or_default());
    answer.remove("reply").ok_or(failure)
}

impl Cluster {
    fn call(&self, to: i64, mut call: Map) -> oneshot::Receiver<Map> {
        let (number, (answered, answer)) =
            (self.calls.made.fetch_add(1, Ordering::Relaxed), oneshot::channel());
        let mut waiting = self.calls.waiting.lock();
        // Sweeping only when the table would grow keeps the cost for each call constant.
        if waiting.len() == waiting.capacity() {
            waiting.retain(|_, caller| !caller.is_closed());
        }
        waiting.insert(number, answered);
        call.extend(map! { "to" => to, "from" => self.database.instance(), "number" => number });
        self.outbox.put(&Message::Call(call));
        answer
    }
}

/// For any call or answer between two masters. It never waits.
pub fn take(node: &Node, call: Map) {
    let number = |name| call.get(name).and_then(|it| it.to::<i64>().ok());
    if number("to") != Some(node.cluster.database.instance()) {
        return;
    }
    if call.contains_key("ask") {
        tokio::spawn(answer(node.clone(), call));
    } else if let Some(caller) =
        number("number").and_then(|it| node.cluster.calls.waiting.lock().remove(&it))
    {
        // One that has stopped waiting needs no answer.
        let _ = caller.send(call);
    }
}

async fn answer(node: Node, call: Map) {
    let field = |name| Value::from(call.get(name));
    let serve = async {
        let (minion, jid): (String, Jid) = (field("minion").to()?, field("jid").to()?);
        meetings::serve_here(&node.master, &minion, &jid, field("ask").to()?).await
    };
    let mut answer = map! { "to" => field("from"), "number" => field("number") };
    match serve.await {
        Ok(reply) => answer.insert("reply", reply),
        Err(error) => answer.insert("error", error.to_string()),
    };
    node.cluster.outbox.put(&Message::Call(answer));
}
