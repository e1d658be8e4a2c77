//! The daemon: one thread, and one loop that owns all state. Links, workers and beacons are tasks
//! that send it [`Input`]s. Anything slow or large runs in a worker process.

mod commands;
mod facts;
mod jobs;
mod link;
mod native;
mod receipts;
mod resend;
mod routines;
mod subscription;
mod upper;
mod workers;

use std::collections::VecDeque;
use std::process::ExitStatus;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use api::{Context, Registry, Result, Services};
use config::Config;
use proto::event::{Bus, BusOptions, Event};
use proto::message::{EventBatch, Job, Request};
use proto::zmtp::Endpoint;
use proto::{Jid, JidClock};
use sys::memory::QUIET_SPELL;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::mpsc;
use value::{Map, Value, map};

use self::facts::Refresh;
use self::jobs::Jobs;
use self::link::Link;
use self::resend::Resending;
use self::routines::Routines;
use self::subscription::Subscription;
pub use self::upper::{Heard, Hearing, Upper, Uppers};
use crate::identity::Identity;
use crate::restrict::restricted;
use crate::{local, masters};

/// Senders wait when the loop is this far behind.
const INPUTS: usize = 256;
/// How long queued returns and events may delay a shutdown.
const LAST_WORDS: Duration = Duration::from_secs(2);
/// A little more than answering a ping touches, with the libraries.
const IDLE_CODE_BYTES: usize = 7 << 20;

/// Why the daemon stopped.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Signalled,
    /// Every master has rejected its key.
    Rejected,
}

pub enum Input {
    /// `is_new` unless this master has been served before, without a refusal since.
    Connected {
        peer: usize,
        is_new: bool,
    },
    Disconnected {
        peer: usize,
    },
    Rejected {
        peer: usize,
    },
    Published {
        peer: usize,
        job: Job,
    },
    /// `None` for a job of an earlier daemon, whose status nobody collected.
    Exited {
        jid: Jid,
        status: Option<ExitStatus>,
    },
    Refreshed {
        peer: usize,
        facts: Result<Map>,
    },
    /// An earlier one has failed, or the master lacks our grains.
    RetryRefresh {
        peer: usize,
    },
    /// There may be returns on disk to send.
    Spooled,
    Resent {
        peer: usize,
        succeeded: bool,
    },
    Beacons(Vec<(String, Value)>),
    /// A step in settling jobs with this peer.
    Errand(usize, receipts::Errand),
}

/// A master that is served now. A minion without one has a single peer with no link.
#[derive(Default)]
struct Peer {
    link: Option<Rc<Link>>,
    is_connected: bool,
    is_rejected: bool,
    pillar: Option<Map>,
    /// Those in that pillar.
    secrets: mask::Noted,
    held: VecDeque<Job>,
    refresh: Refresh,
    /// One was asked for while this master was away.
    missed_refresh: bool,
    /// This master has not yet given its pillar, or had the start event. Its jobs are held, since
    /// targets and blackout depend on that pillar.
    is_new: bool,
}

struct Daemon {
    config: Arc<Config>,
    /// This host's own, for inline functions.
    services: Services,
    /// The functions before `disable_modules` and its kin, for beacons.
    unrestricted: Registry,
    worker_command: &'static str,
    bus: Bus,
    inputs: mpsc::Sender<Input>,
    clock: JidClock,
    peers: Vec<Peer>,
    grains: Option<Map>,
    /// The tags to fire once no refresh is under way.
    awaiting_refresh: Vec<String>,
    /// How the environment of jobs differs from the daemon's. `None` unsets.
    environment: Map,
    jobs: Jobs,
    resending: Resending,
    routines: Routines,
}

/// A daemon whose settings and key have been checked, before it has any thread or socket.
pub struct Prepared {
    identity: Identity,
    groups: Vec<Vec<Endpoint>>,
    services: Services,
    worker_command: &'static str,
}

impl Prepared {
    /// Workers are this executable, called with `worker_command`.
    pub fn new(
        config: Arc<Config>,
        services: Services,
        worker_command: &'static str,
    ) -> Result<Self> {
        let (identity, groups) =
            (Identity::new(&config, services.grains.clone())?, masters::groups(&config)?);
        if !groups.is_empty() {
            // Now, and not between signing in and subscribing, when jobs would be missed.
            identity.proof()?;
        }
        Ok(Self { identity, groups, services, worker_command })
    }

    /// Runs until a signal or a rejection.
    pub fn run(self) -> Result<Ending> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let ending = tokio::task::LocalSet::new().block_on(&runtime, self.start());
        // A name lookup may still be under way.
        runtime.shutdown_background();
        ending
    }

    async fn start(self) -> Result<Ending> {
        let config = self.identity.config.clone();
        let (inputs, received) = mpsc::channel(INPUTS);
        let options = BusOptions { queue_bytes: 16 << 20, ..BusOptions::default() };
        let (bus, events) = Bus::bind(&local::sockets(&config), &options)
            .context(|| "Cannot open the event bus")?;
        let daemon = Daemon {
            peers: connect(Rc::new(self.identity), self.groups, &inputs),
            routines: Routines::new(&config),
            environment: workers::login_environment(&config),
            unrestricted: self.services.registry.clone(),
            services: restricted(self.services, &config),
            config,
            worker_command: self.worker_command,
            bus,
            inputs,
            clock: JidClock::default(),
            grains: None,
            awaiting_refresh: Vec::new(),
            jobs: Jobs::default(),
            resending: Resending::default(),
        };
        daemon.serve(received, events).await
    }
}

fn connect(
    identity: Rc<Identity>,
    groups: Vec<Vec<Endpoint>>,
    inputs: &mpsc::Sender<Input>,
) -> Vec<Peer> {
    if groups.is_empty() {
        return vec![Peer::default()];
    }
    let peer = |(index, candidates)| {
        let link = Link::start(identity.clone(), candidates, inputs.clone());
        tokio::task::spawn_local(Subscription::new(link.clone(), index).run());
        Peer { link: Some(link), ..Peer::default() }
    };
    groups.into_iter().enumerate().map(peer).collect()
}

impl Daemon {
    async fn serve(
        mut self,
        mut inputs: mpsc::Receiver<Input>,
        mut events: mpsc::Receiver<Event>,
    ) -> Result<Ending> {
        let (mut terminate, mut interrupt) =
            (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
        self.adopt_jobs();
        if self.peers[0].link.is_none() {
            self.on_connected(0, true);
        }
        self.reload_routines();
        tell_systemd("READY=1");
        let mut was_busy = true;
        let ending = loop {
            tokio::select! {
                _ = terminate.recv() => break Ending::Signalled,
                _ = interrupt.recv() => break Ending::Signalled,
                Some(input) = inputs.recv() => self.on_input(input),
                Some(event) = events.recv() => self.on_event(event),
                () = self.routines.next_due() => self.run_due(),
                () = tokio::time::sleep(QUIET_SPELL), if was_busy => {
                    sys::memory::shed_code_over(IDLE_CODE_BYTES);
                    was_busy = false;
                    continue;
                }
            }
            was_busy = true;
            if self.peers.iter().all(|peer| peer.is_rejected) {
                break Ending::Rejected;
            }
        };
        tell_systemd("STOPPING=1");
        tracing::info!("The minion is stopping. Running jobs go on, and return by themselves.");
        for link in self.peers.iter().filter_map(|peer| peer.link.as_ref()) {
            let _ = tokio::time::timeout(LAST_WORDS, link.drained()).await;
        }
        Ok(ending)
    }

    fn on_input(&mut self, input: Input) {
        match input {
            Input::Connected { peer, is_new } => self.on_connected(peer, is_new),
            Input::Disconnected { peer } => self.set_connected(peer, false),
            Input::Rejected { peer } => self.peers[peer].is_rejected = true,
            Input::Published { peer, job } => self.on_published(peer, job),
            Input::Exited { jid, status } => self.on_exited(&jid, status),
            Input::Refreshed { peer, facts } => self.on_refreshed(peer, facts),
            Input::RetryRefresh { peer } if self.peers[peer].is_connected => {
                self.refresh(peer, false)
            }
            Input::RetryRefresh { peer } => self.peers[peer].missed_refresh = true,
            Input::Errand(peer, errand) => self.on_errand(peer, errand),
            Input::Spooled => self.resend(),
            Input::Resent { peer, succeeded } => self.on_resent(peer, succeeded),
            Input::Beacons(events) => self.tell_masters(&EventBatch::Many { events, pretag: None }),
        }
    }

    fn on_connected(&mut self, peer: usize, is_new: bool) {
        self.set_connected(peer, true);
        self.peers[peer].is_new |= is_new;
        if is_new || self.peers[peer].missed_refresh {
            self.refresh(peer, false);
        }
        self.ask_for_open_jobs(peer, None);
        self.resend();
    }

    fn set_connected(&mut self, peer: usize, is_connected: bool) {
        let peer = &mut self.peers[peer];
        let has_changed = std::mem::replace(&mut peer.is_connected, is_connected) != is_connected;
        if let Some(credentials) =
            peer.link.as_ref().and_then(|link| link.credentials()).filter(|_| has_changed)
        {
            let tag = if is_connected { "__master_connected" } else { "__master_disconnected" };
            self.bus.fire(&Event::stamped(tag, map! { "master" => &credentials.endpoint.host }));
        }
    }

    /// The peer for work that no master asked for: the first that is ready, or else the first.
    fn home(&self) -> usize {
        let ready = self.peers.iter().position(|peer| peer.is_connected && peer.pillar.is_some());
        ready.or_else(|| self.peers.iter().position(|peer| peer.pillar.is_some())).unwrap_or(0)
    }

    fn tell_masters(&self, events: &EventBatch) {
        let connected = self.peers.iter().filter(|peer| peer.is_connected);
        for link in connected.filter_map(|peer| peer.link.as_ref()) {
            link.post(Request::Events(events.clone()), None);
        }
    }

    /// Sends the loop an input after a pause.
    fn remind(&self, pause: Duration, input: Input) {
        let inputs = self.inputs.clone();
        tokio::task::spawn_local(async move {
            tokio::time::sleep(pause).await;
            inputs.send(input).await.is_ok()
        });
    }
}

fn tell_systemd(state: &str) {
    if let Err(error) = sys::service::notify(state) {
        tracing::warn!("Cannot tell systemd {state}: {error}");
    }
}
