//! Carries one job through: sends it, hears the returns, and asks after silent minions.

use std::time::{Duration, Instant};

use api::{Answer, Args, Batch, Fleet, Order, Progress, Result};
use proto::event::Event;
use value::Value;

use crate::Client;
use crate::batch::Rota;
use crate::bus::Listener;
use crate::watch::{Due, Patience, Watch};

const FIND_JOB: &str = "saltutil.find_job";

/// However late we are, as after a pager has held up the output, what has arrived meanwhile is
/// read before any minion is called silent.
const LAST_LOOK: Duration = Duration::from_millis(20);

/// The order with its subset chosen, or `None` if no minion that answers has the function.
pub fn narrowed(client: &Client, order: &Order) -> Result<Option<Order>> {
    let Some(count) = order.subset else { return Ok(Some(order.clone())) };
    let functions = order.fun.as_list().unwrap_or(std::slice::from_ref(&order.fun));
    let args = Args { positional: functions.to_vec(), ..Args::new() };
    let mut answers = client.gather(&question(order, "sys.list_functions", &args))?.answers;
    let is_able = |known: &[Value]| functions.iter().all(|function| known.contains(function));
    answers.retain(|_, answer| answer.value.as_list().is_some_and(is_able));
    let chosen = fastrand::choose_multiple(answers.into_keys(), count.min(1 << 20));
    Ok((!chosen.is_empty()).then(|| Order { subset: None, ..to_list(order, &chosen) }))
}

/// Another job for the same target.
fn question(order: &Order, fun: &str, args: &Args) -> Order {
    Order {
        options: order.options.iter().filter(|(name, _)| **name == "delimiter").collect(),
        timeout: order.timeout,
        gather_job_timeout: order.gather_job_timeout,
        ..Order::new(&order.tgt, &order.tgt_type, fun, args)
    }
}

fn to_list(order: &Order, minions: &[String]) -> Order {
    Order { tgt: minions.into(), tgt_type: "list".into(), ..order.clone() }
}

pub struct Follower<'a> {
    client: &'a Client,
    /// Once it has been sent, with its `jid`: all of a batch is one job.
    order: Order,
    report: &'a mut dyn FnMut(Progress),
    listener: Listener,
    watch: Watch,
    rota: Option<Rota>,
}

impl<'a> Follower<'a> {
    /// It listens before anything is sent, so that no return can be missed.
    pub fn new(
        client: &'a Client,
        order: Order,
        report: &'a mut dyn FnMut(Progress),
    ) -> Result<Self> {
        let settings = &client.config.client;
        let timeout = order.timeout.unwrap_or(settings.timeout);
        let reply = order.gather_job_timeout.unwrap_or(settings.gather_job_timeout).max(LAST_LOOK);
        let watch = Watch::new(Patience { timeout, reply });
        Ok(Self { client, order, report, listener: client.listener()?, watch, rota: None })
    }

    pub fn run(mut self) -> Result<()> {
        let mut unknown = Vec::new();
        match self.order.batch {
            Some(batch) => self.rota = Some(self.muster(batch)?),
            None => unknown = self.send(&self.order.clone())?,
        }
        while let Some(deadline) = self.next_deadline()? {
            let is_return = |tag: &str| tag.starts_with("salt/job/") && tag.contains("/ret/");
            match self
                .listener
                .next_matching(&is_return, Some(deadline.max(Instant::now() + LAST_LOOK)))
            {
                Some(event) => self.hear(event),
                None => self.act_on_silence(),
            }
        }
        unknown.into_iter().for_each(|minion| self.give_up(minion));
        Ok(())
    }

    /// A batch is made of the minions that answer a ping.
    fn muster(&mut self, batch: Batch) -> Result<Rota> {
        let gathered = self.client.gather(&question(&self.order, "test.ping", &Args::new()))?;
        for minion in gathered.absent {
            (self.report)(Progress::Unreachable { minion });
        }
        Ok(Rota::new(batch, gathered.answers.into_keys().collect()))
    }

    /// Gives the names in the target that the master does not know.
    fn send(&mut self, order: &Order) -> Result<Vec<String>> {
        let Some(sent) = self.client.publish(order)? else { return Ok(Vec::new()) };
        self.watch.expect(&sent.minions, Instant::now());
        self.order.jid.clone_from(&sent.jid);
        (self.report)(Progress::Sent { jid: sent.jid, minions: sent.minions });
        Ok(sent.missing)
    }

    /// Fills the batch's free places, and tells how long to listen. `None` when the job is over.
    fn next_deadline(&mut self) -> Result<Option<Instant>> {
        let starting =
            self.rota.as_mut().map(|rota| rota.start(Instant::now())).unwrap_or_default();
        if !starting.is_empty() {
            self.send(&to_list(&self.order, &starting))?;
            // One whose key has been deleted since the ping must not keep its place.
            for minion in starting {
                if !self.watch.knows(&minion) {
                    self.give_up(minion);
                }
            }
        }
        let opening = self.rota.as_ref().and_then(Rota::deadline);
        Ok(self.watch.deadline().into_iter().chain(opening).min())
    }

    fn hear(&mut self, Event { tag, mut data }: Event) {
        let parts = tag.strip_prefix("salt/job/").and_then(|rest| rest.split_once("/ret/"));
        let (Some((jid, minion)), Some(value)) = (parts, data.remove("return")) else { return };
        if jid != self.order.jid {
            let is_ours = value.get("jid").and_then(Value::as_str) == Some(&self.order.jid);
            if is_ours && data.get_str("fun") == Some(FIND_JOB) {
                self.watch.at_work(minion, Instant::now());
            }
        } else if self.watch.returned(minion) {
            let (retcode, outputter) =
                (data.remove("retcode").into(), data.get_str("out").map(Into::into));
            let answer =
                Answer { minion: minion.into(), jid: jid.into(), value, retcode, outputter };
            let failed = answer.code() != 0;
            (self.report)(Progress::Answered(answer));
            self.free_place(minion, failed);
        }
    }

    fn act_on_silence(&mut self) {
        while let Some(due) = self.watch.due(Instant::now()) {
            match due {
                Due::Ask(minions) => self.ask_after(&minions),
                Due::GiveUp(minions) => minions.into_iter().for_each(|minion| self.give_up(minion)),
            }
        }
    }

    /// A master that is restarting cannot be asked, yet the returns may still come.
    fn ask_after(&self, minions: &[String]) {
        let question = question(&self.order, FIND_JOB, &Args::new().arg(&self.order.jid));
        if let Err(error) = self.client.publish(&to_list(&question, minions)) {
            tracing::warn!("Cannot ask whether job {} is still running. {error}", self.order.jid);
        }
    }

    fn give_up(&mut self, minion: String) {
        (self.report)(Progress::Silent { jid: self.order.jid.clone(), minion: minion.clone() });
        self.free_place(&minion, true);
    }

    fn free_place(&mut self, minion: &str, failed: bool) {
        let Some(rota) = &mut self.rota else { return };
        let minions = rota.finish(minion, failed, Instant::now());
        if !minions.is_empty() {
            (self.report)(Progress::Spared { minions });
        }
    }
}
