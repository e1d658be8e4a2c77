//! `jobs.follow`: attaches to a job that is running, and stays with it to its end.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use api::{Args, Context, Ctx, Events, Module, Order, Probe, Result, bail, function};
use progress::summons::{self, Wanted};
use progress::{Board, Live, Role, Work};
use proto::Jid;
use store::Job;
use value::{Map, Value, map};

use crate::minions::store;

pub const MODULE: Module = Module::new("jobs", &[FOLLOW]);

const FIND_JOB: &str = "saltutil.find_job";
/// How long after the last return the next part of a batch may still be sent.
const LINGER: Duration = Duration::from_secs(1);
const ROUND: Duration = Duration::from_millis(250);

/// Waits for a job or an orchestration that is running, and returns its results. On a terminal it
/// shows meanwhile what the job is doing. It fails if the job does.
#[function("jobs.follow")]
fn follow(cx: &Ctx, jid: Jid) -> Result<Value> {
    // First, so that nothing falls between the history and the bus.
    let mut events = cx.fleet()?.listen()?;
    let job = store(cx)?.job(&jid)?.context(|| format!("The job history has no job {jid}"))?;
    let age =
        jid.time().and_then(|time| jiff::Timestamp::now().duration_since(time).try_into().ok());
    let started = age.and_then(|age| Instant::now().checked_sub(age)).unwrap_or_else(Instant::now);
    let function = job.load.get("fun").map(Value::to_string).unwrap_or_default();
    let board = Board::new(function.trim_start_matches("runner."), &jid, Role::Follows, started);
    let live = Live::start(cx.config(), board, None);
    live.iter().for_each(Live::explain_ctrl_c);
    match job.minions.is_empty() {
        true => follow_runner(cx, &mut *events, live.as_ref(), &jid),
        false => Minions::new(cx, &job).follow(&mut *events, live.as_ref(), &job),
    }
}

/// Has minions that were sent a job unwatched begin to send their status.
fn summon(cx: &Probe, work: &Work) {
    ask(
        cx,
        work.pending.iter(),
        "saltutil.report_job",
        Args::new().arg(&work.jid).with("progress", true),
    );
}

/// A master that is restarting cannot be asked, yet the returns may still come.
fn ask<'a>(cx: &Probe, minions: impl Iterator<Item = &'a String>, fun: &str, args: Args) {
    let minions: Value = minions.collect();
    let order =
        Order { options: map! { "nocache" => true }, ..Order::new(&minions, "list", fun, &args) };
    if minions.is_truthy()
        && let Err(error) = cx.fleet().and_then(|fleet| fleet.send(&order))
    {
        tracing::warn!("Cannot send {fun}. {error}");
    }
}

fn follow_runner(
    cx: &Probe,
    events: &mut dyn Events,
    live: Option<&Live>,
    jid: &str,
) -> Result<Value> {
    let stored = || -> Result<Option<Map>> {
        Ok(store(cx)?.returns(jid)?.pop().and_then(|it| it.data.get("return")?.to().ok()))
    };
    if let Some(record) = stored()? {
        return Ok(result_of_runner(cx, record));
    }
    summons::serve(cx.config(), jid, Wanted::Progress)?;
    let patience = cx.config().client.timeout + cx.config().client.gather_job_timeout;
    let (alive, end) = (progress::runner_tag(jid), format!("salt/run/{jid}/ret"));
    let (mut deadline, mut summoned) = (Instant::now() + patience, HashSet::new());
    while let Some((tag, data)) = events.next(Some(deadline))? {
        if tag == end {
            return Ok(result_of_runner(cx, data));
        }
        if tag == alive {
            deadline = Instant::now() + patience;
        }
        let Some(live) = live else { continue };
        live.board().hear(&tag, &data, Instant::now());
        if tag == alive {
            let jobs: Vec<_> = live.board().jobs().cloned().collect();
            for mut work in jobs {
                work.pending.retain(|minion| summoned.insert((work.jid.clone(), minion.clone())));
                summon(cx, &work);
            }
        }
    }
    summons::take(cx.config(), jid, Wanted::Progress);
    match stored()? {
        Some(record) => Ok(result_of_runner(cx, record)),
        None => bail!("Job {jid} has no result and is not running: it was interrupted"),
    }
}

fn result_of_runner(cx: &Probe, mut record: Map) -> Value {
    cx.job().set_retcode(crate::job::exit_code(&record).into());
    record.remove("return").unwrap_or_default()
}

/// A job on minions.
struct Minions<'a> {
    cx: &'a Probe,
    work: Work,
    /// When each that is pending last showed that it is at work.
    heard: HashMap<String, Instant>,
    results: Map,
    outputter: Option<Value>,
}

impl<'a> Minions<'a> {
    fn new(cx: &'a Probe, job: &Job) -> Self {
        let pending = job.minions.iter().cloned().collect();
        let work = Work { jid: job.jid.clone(), pending, ..Work::default() };
        Self { cx, work, heard: HashMap::new(), results: Map::new(), outputter: None }
    }

    fn follow(mut self, events: &mut dyn Events, live: Option<&Live>, job: &Job) -> Result<Value> {
        self.read_history()?;
        live.inspect(|_| summon(self.cx, &self.work));
        let may_be_batch =
            !self.work.pending.is_empty() && job.load.get_str("tgt_type") == Some("list");
        let linger = if may_be_batch { LINGER } else { Duration::ZERO };
        let (mut last_busy, mut next_roll_call) = (Instant::now(), Instant::now());
        while !self.work.pending.is_empty() || last_busy.elapsed() < linger {
            if Instant::now() >= next_roll_call {
                self.call_the_roll()?;
                next_roll_call = Instant::now() + self.interval();
            }
            live.inspect(|live| live.board().work = Some(self.work.clone()));
            let (was_busy, round_ends) = (!self.work.pending.is_empty(), Instant::now() + ROUND);
            while Instant::now() < round_ends
                && let Some((tag, data)) = events.next(Some(round_ends))?
            {
                live.inspect(|live| live.board().hear(&tag, &data, Instant::now()));
                self.hear(&tag, &data, live.is_some());
            }
            last_busy = if was_busy { Instant::now() } else { last_busy };
        }
        Ok(self.conclude())
    }

    /// Twice within the time that a minion has for its answer.
    fn interval(&self) -> Duration {
        (self.cx.config().client.gather_job_timeout / 2).max(ROUND)
    }

    fn read_history(&mut self) -> Result<()> {
        for answer in store(self.cx)?.returns(&self.work.jid)? {
            self.returned(&answer.minion, &answer.data);
        }
        Ok(())
    }

    /// Gives up on those that have not answered the last calls, and asks after the others.
    fn call_the_roll(&mut self) -> Result<()> {
        let (now, patience) = (Instant::now(), self.interval() * 3);
        let is_lost = |minion: &&String| {
            now - *self.heard.entry(minion.to_string()).or_insert(now) >= patience
        };
        let lost: Vec<_> = self.work.pending.iter().filter(is_lost).cloned().collect();
        if !lost.is_empty() {
            // A return may have passed while the bus was down.
            self.read_history()?;
        }
        for minion in lost {
            if self.work.pending.remove(&minion) {
                self.work.silent += 1;
                self.results.insert(minion, "Minion did not return. [No response]");
            }
        }
        ask(self.cx, self.work.pending.iter(), FIND_JOB, Args::new().arg(&self.work.jid));
        Ok(())
    }

    fn hear(&mut self, tag: &str, data: &Map, is_shown: bool) {
        let is_ours = |jid: Option<&str>| jid == Some(&self.work.jid);
        let found_job = || {
            let job = data.get("return").filter(|_| data.get_str("fun") == Some(FIND_JOB))?;
            job.get("jid")?.as_str()
        };
        match tag.splitn(5, '/').collect::<Vec<_>>()[..] {
            ["salt", "job", jid, "ret", minion] if is_ours(Some(jid)) => {
                self.returned(minion, data)
            }
            ["salt", "job", _, "ret", minion] if is_ours(found_job()) => {
                self.heard.insert(minion.into(), Instant::now());
            }
            ["salt", "job", jid, "new"] if is_ours(Some(jid)) => {
                let sent = data.get("minions").and_then(|it| it.to::<Vec<String>>().ok());
                let new = sent.into_iter().flatten().filter(|it| !self.results.contains_key(it));
                let more = Work { jid: jid.into(), pending: new.collect(), ..Work::default() };
                if is_shown {
                    summon(self.cx, &more);
                }
                self.work.pending.extend(more.pending);
            }
            _ => {}
        }
    }

    fn returned(&mut self, minion: &str, data: &Map) {
        if !self.results.contains_key(minion) {
            let retcode = data.get("retcode").cloned().unwrap_or_default();
            self.work.returned(minion, api::Answer { retcode, ..Default::default() }.code() == 0);
            self.results.insert(minion, data.get("return"));
            self.outputter = self.outputter.take().or_else(|| data.get("out").cloned());
        }
    }

    fn conclude(mut self) -> Value {
        self.cx.job().set_retcode((self.work.failed + self.work.silent > 0).into());
        self.results.sort_keys();
        match self.outputter {
            Some(outputter) => map! { "outputter" => outputter, "data" => self.results }.into(),
            None => self.results.into(),
        }
    }
}
