//! Tells of a job's outermost state run while it goes on, but only once somebody has asked.
//!
//! It has a thread of its own, since the state that is running may take an hour and another minion
//! may be waiting for the one before it. Unasked, that thread only looks for a summons.

mod outcomes;
mod status;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock, mpsc};
use std::time::Duration;

use api::{Ctx, Module, Probe, Result, Uplink, function};
use config::Role;
use progress::summons::{self, Wanted};
use progress::{Entry, Feed};
use rendezvous::{Finished, Plan};
use value::{Map, Value, map};

use self::outcomes::Teller;
use self::status::Herald;
use crate::Graph;
use crate::run::{Line, positions};

pub const MODULE: Module = Module::new("saltutil", &[REPORT_JOB]);

const LOOK_EVERY: Duration = Duration::from_millis(100);
/// Once another minion is waiting. It also gathers quick states into one report.
const LOOK_OFTEN: Duration = Duration::from_millis(10);
/// How long the last report may hold up the job's return.
const LAST_WORD: Duration = Duration::from_secs(5);

/// Has the running state job `jid` report to the master how each of its IDs ends, or with `progress`
/// what it is doing. The master and `salt-run jobs.follow` call this themselves.
#[function("saltutil.report_job", inline)]
fn report_job(cx: &Probe, jid: String, progress: bool) -> Result<Map> {
    let is_running = |jid: &str| {
        cx.query("saltutil.find_job", api::Args::new().arg(jid)).is_ok_and(|job| job.is_truthy())
    };
    summons::prune(cx.config(), is_running);
    // Also for a job that is not here: it may be just behind this one.
    summons::serve(cx.config(), &jid, if progress { Wanted::Progress } else { Wanted::Outcomes })?;
    Ok(map! { "running" => is_running(&jid) })
}

/// Whether the job has a run under way.
#[derive(Default)]
struct Busy(AtomicBool);

pub struct Reporter {
    source: Arc<Source>,
    /// Dropped to end the thread, which drops the sender of the other in its turn.
    thread: Option<(mpsc::Sender<()>, mpsc::Receiver<()>)>,
}

/// What there is to report, and to whom.
struct Source {
    cx: Ctx,
    feed: Arc<Feed>,
    plan: OnceLock<Plan>,
    own_line: OnceLock<Option<Arc<dyn Uplink>>>,
}

impl Reporter {
    /// `None` for a run that a state or a template of another has started.
    pub fn start(cx: &Ctx) -> Option<Self> {
        if cx.job().shared::<Busy>().0.swap(true, Ordering::Relaxed) {
            return None;
        }
        let feed = cx.job().shared::<Feed>();
        feed.open();
        let (plan, own_line) = Default::default();
        let source = Arc::new(Source { cx: cx.clone(), feed, plan, own_line });
        let can_be_asked = cx.config().role == Role::Master || is_from_master(cx);
        let thread = can_be_asked.then(|| spawn(source.clone())).flatten();
        Some(Self { source, thread })
    }

    pub fn feed(&self) -> &Feed {
        &self.source.feed
    }

    pub fn line(&self) -> Line {
        line(&self.source.cx)
    }

    pub fn compiled(&self, graph: &Graph) {
        self.begin_pass(graph);
        if self.line().is_ok() {
            self.source.plan.get_or_init(|| outcomes::plan(graph));
        }
    }

    /// Has the return say which IDs have finished, if its results cannot.
    pub fn ended(&self, is_terse: bool) {
        let is_cut_short = || self.feed().outcomes(|_, _| ()).iter().any(|(_, it)| it.is_none());
        if self.line().is_ok() && (is_terse || is_cut_short()) {
            self.source.cx.job().shared::<Finished>().set(outcomes::finished_ids(self.feed()));
        }
    }

    pub fn begin_pass(&self, graph: &Graph) {
        let (positions, mask) = (positions(graph), mask::current());
        let nodes = graph.order.iter().map(|&node| &graph.nodes[node]).filter(|it| !it.is_preview);
        self.feed().begin(nodes.map(|node| {
            let chunk = &graph.chunks[node.chunk];
            let needs = node.needs.iter().filter_map(|(need, _)| positions.get(*need).copied());
            let (module, function) = (chunk.module.clone(), chunk.function.clone());
            let id = match mask.text(&chunk.id) {
                std::borrow::Cow::Owned(masked) => masked.into(),
                _ => chunk.id.clone(),
            };
            Entry { id, module, function, needs: needs.collect() }
        }));
    }
}

impl Drop for Reporter {
    fn drop(&mut self) {
        if let Some((stop, stopped)) = self.thread.take() {
            drop(stop);
            // Whatever it has not said by then is in the return.
            let _ = stopped.recv_timeout(LAST_WORD);
        }
        self.source.cx.job().shared::<Busy>().0.store(false, Ordering::Relaxed);
    }
}

fn is_from_master(cx: &Probe) -> bool {
    let job = &cx.job().published;
    cx.uplink().is_some()
        && job.get_str("tgt") != Some("salt-call")
        && !job.contains_key("schedule")
}

fn line(cx: &Probe) -> Line {
    let is_one_run = cx.job().published.get_str("fun").is_some_and(|it| it.starts_with("state."));
    match &cx.services().uplink {
        _ if cx.config().role == Role::Master => {
            Err("a step of an orchestration can wait only for other steps")
        }
        None => Err("this host runs without a master"),
        Some(_) if !is_from_master(cx) => {
            Err("this run is in no job with other minions; start it with salt or salt.state")
        }
        Some(_) if !is_one_run => Err("the job must be a single state.* function"),
        Some(uplink) => Ok(uplink.clone()),
    }
}

fn spawn(source: Arc<Source>) -> Option<(mpsc::Sender<()>, mpsc::Receiver<()>)> {
    let ((stop, stopping), (alive, stopped)) = (mpsc::channel(), mpsc::channel::<()>());
    let thread = std::thread::Builder::new().spawn(move || {
        source.report_until(&stopping);
        drop(alive);
    });
    thread.inspect_err(|error| tracing::error!("The run cannot be reported on: {error}")).ok()?;
    Some((stop, stopped))
}

impl Source {
    fn report_until(&self, stopping: &mpsc::Receiver<()>) {
        let is_watched =
            self.cx.job().published.get(progress::OPTION).is_some_and(Value::is_truthy);
        let (mut teller, mut herald) = (None, is_watched.then(Herald::from_the_start));
        let is_summoned = |wanted| summons::take(self.cx.config(), &self.cx.job().jid, wanted);
        loop {
            if is_summoned(Wanted::Outcomes) && line(&self.cx).is_ok() {
                teller = Some(Teller::new());
            }
            if is_summoned(Wanted::Progress) {
                self.feed.watch();
                herald = Some(Herald::new());
            }
            teller.iter_mut().for_each(|teller| teller.speak_if_due(self, false));
            herald.iter_mut().for_each(|herald| herald.speak_if_due(self));
            let pause = if teller.as_ref().is_some_and(Teller::is_awaited) {
                LOOK_OFTEN
            } else {
                LOOK_EVERY
            };
            if stopping.recv_timeout(pause) != Err(mpsc::RecvTimeoutError::Timeout) {
                return teller.iter_mut().for_each(|teller| teller.speak_if_due(self, true));
            }
        }
    }

    /// A report must not wait behind a state's own request.
    fn uplink(&self) -> Option<&dyn Uplink> {
        self.own_line.get_or_init(|| self.cx.uplink().map(Uplink::another_line)).as_deref()
    }
}
