//! Carries one job through: sends it, hears the returns, and asks after silent minions.

use std::collections::{BTreeMap, HashSet};
use std::time::{Duration, Instant};

use api::{Answer, Args, Batch, Fate, Fleet, Gathered, Order, Progress, Result, Status};
use proto::event::Event;
use proto::message::DELIVER_WITHIN;
use value::{Map, Value};

use crate::batch::{ALL_AT_ONCE, Rota};
use crate::bus::{Heard, Listener};
use crate::lookout::Lookout;
use crate::watch::{Due, Patience, Watch};
use crate::{Client, fates};

const FIND_JOB: &str = "saltutil.find_job";
const BELOW: &str = "/below/";
const UNDELIVERED: &str = "/undelivered";

/// However late we are, as after a pager has held up the output, what has arrived meanwhile is
/// read before any minion is called silent.
const LAST_LOOK: Duration = Duration::from_millis(20);

/// The order with its subset chosen, or `None` if no minion that answers has the function. Silent
/// minions are reported only if the subset falls short.
pub fn narrowed(
    client: &Client,
    order: &Order,
    report: &mut dyn FnMut(Progress),
) -> Result<Option<Order>> {
    let Some(count) = order.subset else { return Ok(Some(order.clone())) };
    let functions = order.fun.as_list().unwrap_or(std::slice::from_ref(&order.fun));
    let args = Args { positional: functions.to_vec(), ..Args::new() };
    let Gathered { mut answers, fates, .. } =
        client.gather(&question(order, "sys.list_functions", &args))?;
    let is_able = |known: &[Value]| functions.iter().all(|function| known.contains(function));
    answers.retain(|_, answer| answer.value.as_list().is_some_and(is_able));
    if answers.len() < count {
        fates.into_iter().for_each(|(minion, fate)| report(Progress::Unreachable { minion, fate }));
    }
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

/// For a minion that the master has left out of a job.
pub fn left_out(order: &Order) -> Fate {
    let why = match order.tgt_type == "list" || order.batch.is_some() {
        true => "no accepted minion has this name",
        false => "the master lacks the grains or pillar by which to judge the target",
    };
    Fate::new(Status::NotRun, format!("The job was not run: {why}."))
}

pub struct Follower<'a> {
    client: &'a Client,
    /// Once it has been sent, with its `jid`: all of a batch is one job.
    order: Order,
    report: &'a mut dyn FnMut(Progress),
    listener: Listener,
    watch: Watch,
    rota: Option<Rota>,
    lookout: Lookout,
    /// Whether the last question after silent minions went out.
    could_ask: bool,
    /// Those that have been waited for again on the master's word alone.
    reprieved: HashSet<String>,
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
        let (listener, reprieved) = (client.listener()?, HashSet::new());
        Ok(Self {
            client,
            order,
            report,
            listener,
            watch,
            rota: None,
            lookout: Lookout::default(),
            could_ask: true,
            reprieved,
        })
    }

    pub fn run(mut self) -> Result<()> {
        let mut unknown = Vec::new();
        match self.order.batch.or(self.order.gate.as_ref().map(|_| ALL_AT_ONCE)) {
            Some(batch) => self.rota = Some(self.muster(batch)?),
            None => unknown = self.send(&self.order.clone())?,
        }
        while let Some(deadline) = self.next_deadline()? {
            let is_news = |tag: &str| {
                tag.starts_with("salt/job/")
                    && (tag.contains("/ret/") || tag.contains(BELOW) || tag.ends_with(UNDELIVERED))
            };
            match self.listener.hear(&is_news, Some(deadline.max(Instant::now() + LAST_LOOK))) {
                Heard::Event(event) => self.hear(event),
                Heard::Nothing => self.act_on_silence(),
                Heard::Lost => self.outlast_restart(deadline),
            }
        }
        unknown.retain(|minion| !self.watch.knows(minion));
        unknown.into_iter().for_each(|minion| self.give_up(minion, left_out(&self.order)));
        Ok(())
    }

    /// A batch is made of the minions that answer a ping.
    fn muster(&mut self, batch: Batch) -> Result<Rota> {
        let gate = self.order.gate.clone();
        if let Some(known) = gate.as_ref().and_then(|gate| gate.minions()) {
            return Ok(Rota::new(batch, known, gate));
        }
        let gathered = self.client.gather(&question(&self.order, "test.ping", &Args::new()))?;
        for (minion, fate) in gathered.fates {
            (self.report)(Progress::Unreachable { minion, fate });
        }
        Ok(Rota::new(batch, gathered.answers.into_keys().collect(), gate))
    }

    /// Gives the names in the target that the master does not know.
    fn send(&mut self, order: &Order) -> Result<Vec<String>> {
        let Some(mut sent) = self.client.publish(order)? else { return Ok(Vec::new()) };
        self.order.jid.clone_from(&sent.jid);
        match (sent.tiers.awaited.is_empty(), self.rota.is_some()) {
            (true, _) => {}
            // These have answered the batch's ping, so some syndic has them.
            (false, true) => sent.minions.append(&mut sent.missing),
            (false, false) => {
                let until = Instant::now() + self.client.config.tiers.syndic_wait;
                self.lookout = Lookout::new(sent.tiers.awaited, until);
            }
        }
        self.expect(sent.minions);
        for syndic in sent.tiers.away {
            let why = "[Not connected] It is a syndic, and no minion below it has the job.";
            self.give_up(syndic, Fate { connected: Some(false), ..Fate::new(Status::NotRun, why) });
        }
        Ok(sent.missing)
    }

    fn expect(&mut self, minions: Vec<String>) {
        if !minions.is_empty() {
            self.watch.expect(&minions, Instant::now());
            (self.report)(Progress::Sent { jid: self.order.jid.clone(), minions });
        }
    }

    /// For minions that only their syndic has told us of.
    fn expect_also(&mut self, mut minions: Vec<String>) {
        minions.retain(|minion| !self.watch.knows(minion));
        self.expect(minions);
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
                    self.give_up(minion, left_out(&self.order));
                }
            }
        }
        let opening = self.rota.as_ref().and_then(Rota::deadline);
        Ok(self
            .watch
            .deadline()
            .into_iter()
            .chain(opening)
            .chain(self.lookout.deadline(Instant::now()))
            .min())
    }

    fn hear(&mut self, Event { tag, data }: Event) {
        let Some(rest) = tag.strip_prefix("salt/job/") else { return };
        if let Some((jid, minion)) = rest.split_once("/ret/") {
            self.hear_return(jid, minion, data);
        } else if rest.split_once(BELOW).is_some_and(|(jid, _)| jid == self.order.jid) {
            let minions = self.lookout.hear(&data);
            self.expect_also(minions);
        } else if rest.strip_suffix(UNDELIVERED) == Some(&self.order.jid) {
            let told = data.get("fates").and_then(Value::as_map).map(fates::read);
            told.into_iter().flatten().for_each(|(minion, fate)| self.settle(minion, fate));
        }
    }

    fn hear_return(&mut self, jid: &str, minion: &str, data: Map) {
        let Some(value) = data.get("return") else { return };
        if jid != self.order.jid {
            let is_ours = value.get("jid").and_then(Value::as_str) == Some(&self.order.jid);
            let is_at_work = is_ours && data.get_str("fun") == Some(FIND_JOB);
            if is_at_work && self.watch.at_work(minion, Instant::now()) {
                (self.report)(Progress::AtWork { minion: minion.into() });
            }
            return;
        }
        if self.lookout.is_posted() {
            self.expect_also(vec![minion.into()]);
        }
        if self.watch.returned(minion) {
            self.pass_on(fates::answer(jid, minion, data));
        }
    }

    fn pass_on(&mut self, answer: Answer) {
        let (minion, failed) = (answer.minion.clone(), answer.code() != 0);
        (self.report)(Progress::Answered(answer));
        self.free_place(&minion, failed);
    }

    /// Returns that were stored while the bus was closed have to be fetched.
    fn outlast_restart(&mut self, deadline: Instant) {
        let patience = Instant::now() + self.client.config.client.publish_timeout;
        let (is_back, awaited) =
            (self.listener.rejoin(Some(deadline.max(patience))), self.watch.awaited());
        if !is_back {
            let fate = Fate::new(Status::Unknown, "The master is not responding.");
            return awaited.into_iter().for_each(|minion| self.settle(minion, fate.clone()));
        }
        self.watch.renew(Instant::now());
        let is_kept_on_purpose = self.order.options.contains_key(DELIVER_WITHIN);
        for (minion, fate) in self.inquire(&awaited) {
            let is_over = match fate.status {
                Status::Returned | Status::NotRun | Status::Interrupted => true,
                Status::Kept => is_kept_on_purpose,
                Status::Running | Status::Unconfirmed | Status::Unknown => false,
            };
            if is_over {
                self.settle(minion, fate);
            }
        }
    }

    fn inquire(&self, minions: &[String]) -> BTreeMap<String, Fate> {
        if minions.is_empty() {
            return BTreeMap::new();
        }
        self.client.fates_of(&self.order.jid, minions).unwrap_or_else(|error| {
            let fate = Fate::new(Status::Unknown, error.to_string());
            minions.iter().map(|minion| (minion.clone(), fate.clone())).collect()
        })
    }

    fn act_on_silence(&mut self) {
        while let Some(due) = self.watch.due(Instant::now()) {
            match due {
                Due::Ask(minions) => self.ask_after(&minions),
                Due::GiveUp(minions) => self.judge(minions),
            }
        }
    }

    /// A master with a full disk publishes nothing, yet the returns may still come.
    fn ask_after(&mut self, minions: &[String]) {
        let question = question(&self.order, FIND_JOB, &Args::new().arg(&self.order.jid));
        let asked = self.client.publish(&to_list(&question, minions));
        self.could_ask = asked.is_ok();
        if let Err(error) = asked {
            tracing::warn!("Cannot ask whether job {} is still running. {error}", self.order.jid);
        }
    }

    /// One that has the job and is connected gets another turn: its return may be on the way.
    fn judge(&mut self, minions: Vec<String>) {
        let (mut fates, mut spared) = (self.inquire(&minions), Vec::new());
        for minion in minions {
            let fate = fates.remove(&minion).unwrap_or_default();
            let may_return = fate.status == Status::Running && fate.connected == Some(true);
            match may_return && (!self.could_ask || self.reprieved.insert(minion.clone())) {
                true => spared.push(minion),
                false => self.conclude(minion, fate),
            }
        }
        self.watch.reprieve(&spared, Instant::now());
    }

    /// Stops waiting for a minion, unless that has happened already.
    fn settle(&mut self, minion: String, fate: Fate) {
        if self.watch.returned(&minion) {
            self.conclude(minion, fate);
        }
    }

    fn conclude(&mut self, minion: String, fate: Fate) {
        if !fate.has_return {
            return self.give_up(minion, fate);
        }
        match self.client.stored_answer(&self.order.jid, &minion) {
            Ok(answer) => self.pass_on(answer),
            Err(error) => {
                let comment = format!("Its return is stored, but cannot be fetched. {error}");
                self.give_up(minion, Fate { comment, ..fate });
            }
        }
    }

    fn give_up(&mut self, minion: String, fate: Fate) {
        let jid = self.order.jid.clone();
        (self.report)(Progress::Silent { jid, minion: minion.clone(), fate });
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
