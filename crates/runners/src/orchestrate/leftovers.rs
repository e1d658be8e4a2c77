//! What became of the jobs that an earlier run sent for a step.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use api::{Answer, Args, Order, Probe, Progress, Result, Status};
use value::Value;

use crate::minions::store;

/// The minions that were sent a step's job, each by the latest time that it was.
#[derive(Default)]
pub struct Leftovers {
    pub sent: BTreeSet<String>,
    pub answers: Vec<Answer>,
    /// Those that neither have returned nor can be asked. They may be at work on it still.
    pub unheard: BTreeMap<String, Progress>,
}

impl Leftovers {
    pub fn of(cx: &Probe, jobs: &[String]) -> Result<Self> {
        let mut leftovers = Self::default();
        for jid in jobs.iter().rev() {
            let mut minions = minions_of(cx, jid)?;
            minions.retain(|minion| leftovers.sent.insert(minion.clone()));
            let mut unheard = wait_while_running(cx, jid, &minions)?;
            // A minion that finished while the master was away sends its return once it is back.
            let mut idle = &unreturned(cx, jid, &minions)? - &never_began(cx, jid);
            idle.retain(|minion| !unheard.contains_key(minion));
            wait_for_returns(cx, jid, &idle)?;
            for answer in answers(cx, jid)?.into_iter().filter(|it| minions.contains(&it.minion)) {
                unheard.remove(&answer.minion);
                leftovers.answers.push(answer);
            }
            leftovers.unheard.extend(unheard);
        }
        Ok(leftovers)
    }

    /// Whether the minions' states wait for each other, so that none can run without the rest.
    pub fn are_entwined(&self) -> bool {
        let runs = self.answers.iter().filter_map(|answer| answer.value.as_map());
        runs.flat_map(|run| run.values()).any(|state| state.get("__remote__").is_some())
    }
}

/// Returns once no minion says that it is running the job.
pub fn wait_out(cx: &Probe, jid: &str) -> Result<()> {
    wait_while_running(cx, jid, &minions_of(cx, jid)?).map(drop)
}

/// A job that was written down but never sent has none.
fn minions_of(cx: &Probe, jid: &str) -> Result<BTreeSet<String>> {
    Ok(store(cx)?.job(jid)?.into_iter().flat_map(|job| job.minions).collect())
}

/// The minions of which the master knows that for certain.
fn never_began(cx: &Probe, jid: &str) -> BTreeSet<String> {
    let fates = cx.fleet().and_then(|fleet| fleet.fates(jid)).unwrap_or_default().into_iter();
    fates.filter(|(_, fate)| fate.status == Status::NotRun).map(|(minion, _)| minion).collect()
}

fn answers(cx: &Probe, jid: &str) -> Result<Vec<Answer>> {
    let answer = |mut it: store::Return| Answer {
        minion: it.minion,
        jid: jid.into(),
        value: it.data.remove("return").into(),
        retcode: it.data.remove("retcode").into(),
        outputter: it.data.get_str("out").map(String::from),
    };
    Ok(store(cx)?.returns(jid)?.into_iter().map(answer).collect())
}

fn unreturned(cx: &Probe, jid: &str, minions: &BTreeSet<String>) -> Result<BTreeSet<String>> {
    let returned = store(cx)?.returns(jid)?.into_iter().map(|it| it.minion).collect();
    Ok(minions - &returned)
}

/// Gives the minions that cannot be asked.
fn wait_while_running(
    cx: &Probe,
    jid: &str,
    minions: &BTreeSet<String>,
) -> Result<BTreeMap<String, Progress>> {
    let (mut pending, mut unheard) = (unreturned(cx, jid, minions)?, BTreeMap::new());
    let mut announced = false;
    while !pending.is_empty() {
        let question = Order::new(pending, "list", "saltutil.find_job", &Args::new().arg(jid));
        let mut running = BTreeSet::new();
        cx.fleet()?.run(&question, &mut |progress| match &progress {
            Progress::Answered(it) if it.value.get("jid").and_then(Value::as_str) == Some(jid) => {
                running.insert(it.minion.clone());
            }
            Progress::Silent { minion, .. } => {
                drop(unheard.insert(minion.clone(), progress.clone()))
            }
            _ => {}
        })?;
        if !running.is_empty() && !std::mem::replace(&mut announced, true) {
            let names: Vec<_> = running.iter().map(String::as_str).collect();
            tracing::warn!("Waiting for job {jid}, which still runs on {}", names.join(", "));
        }
        pending = wait_for_returns(cx, jid, &running)?;
    }
    Ok(unheard)
}

/// Waits for as long as the `timeout` setting says, and gives those that have not returned.
fn wait_for_returns(cx: &Probe, jid: &str, minions: &BTreeSet<String>) -> Result<BTreeSet<String>> {
    if minions.is_empty() {
        return Ok(BTreeSet::new());
    }
    let mut events = cx.fleet()?.listen()?;
    let mut pending = unreturned(cx, jid, minions)?;
    let (prefix, deadline) =
        (format!("salt/job/{jid}/ret/"), Instant::now() + cx.config().client.timeout);
    while !pending.is_empty() {
        let Some((tag, _)) = events.next(Some(deadline))? else { break };
        if let Some(minion) = tag.strip_prefix(&prefix) {
            pending.remove(minion);
        }
    }
    Ok(pending)
}
