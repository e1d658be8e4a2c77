//! The daemon's life: it starts, serves until it is told to stop, and stops.

mod connections;
mod folders;
mod seats;
mod takeover;
mod timetable;
mod upkeep;

use std::sync::Arc;
use std::time::Duration;

use api::{Context, Result, bail};
use config::Config;
use proto::event::{Bus, BusOptions, Event, Framing, Guests, Sockets};
use store::{KeyDir, Writer};
use sys::account::User;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::mpsc;
use tokio::task::JoinSet;

use self::connections::Ports;
use crate::access::{self, Access, Ledger, LocalKeys};
use crate::cluster::{self, Cluster};
use crate::keys::{self, Identity, Lifetimes, Spare};
use crate::master::{Master, Wiring};
use crate::pool::Pools;
use crate::publish::Broadcast;
use crate::reactor::{self, Reactor};
use crate::requests::FileService;
use crate::roster::{self, Changes, Roster};
use crate::tiers::{self, Tiers};

/// Templates recurse, and their depth limits assume this much room. Unused pages cost nothing.
const STACK_BYTES: usize = 64 << 20;
/// How long work that is under way may delay the end.
const LAST_GRACE: Duration = Duration::from_secs(5);

/// A master that has its ports and folders. It has started no thread, so its process may still
/// give up root or go into the background.
pub struct Daemon {
    config: Arc<Config>,
    local_keys: LocalKeys,
    ports: Ports,
}

/// The events that writers put on the bus, and those that wait for the reactor.
type Inboxes = (mpsc::Receiver<Event>, reactor::Queue);

impl Daemon {
    /// `user` is the account that it will run as.
    pub fn prepare(config: Arc<Config>, user: User) -> Result<Self> {
        if let Some(contradiction) = config.native.contradiction() {
            bail!("{contradiction}");
        }
        // Here a mistake still reaches the terminal.
        Lifetimes::parse(&config)?;
        cluster::check_settings(&config)?;
        let ports = Ports::bind(&config)?;
        folders::prepare(&config, &user)?;
        Ok(Self { local_keys: LocalKeys::issue(&config, user)?, config, ports })
    }

    /// Serves until `SIGTERM` or `SIGINT`.
    pub fn run(self, wiring: Box<dyn Wiring>) -> Result<()> {
        let mut builder = tokio::runtime::Builder::new_multi_thread();
        let runtime = builder.thread_stack_size(STACK_BYTES).enable_all().build()?;
        let started = {
            let _inside = runtime.enter();
            assemble(self.config, self.local_keys, wiring, &self.ports)
        };
        let ended =
            started.and_then(|(it, inboxes)| runtime.block_on(serve(it, inboxes, self.ports)));
        runtime.shutdown_timeout(LAST_GRACE);
        ended
    }
}

fn assemble(
    config: Arc<Config>,
    local_keys: LocalKeys,
    wiring: Box<dyn Wiring>,
    ports: &Ports,
) -> Result<(Arc<Master>, Inboxes)> {
    let ledger = Arc::<Ledger>::default();
    let (bus, written) = open_bus(&config, &ledger)?;
    let (identity, store) = (Identity::load(&config)?, store::open(&config)?);
    let keys = KeyDir::new(&config.common.pki_dir);
    let join = |database| Cluster::join(&config, &identity, database).map(Arc::new);
    let cluster = store.clone().shared().map(join).transpose()?;
    Spare::discard_all(&config)?;
    takeover::import_minion_data(&config, &keys, &*store)?;
    let (reactor, reactions) = Reactor::new(&config)?;
    let master = Master {
        roster: Roster::new(&config, store.minion_data_epoch()?),
        access: Access::new(&config, local_keys)?,
        writer: Writer::start(store.clone())?,
        files: FileService::new(&config)?,
        broadcast: Broadcast::new(&config, &identity.key, &ports.limits)?,
        tiers: Tiers::new(&config)?,
        pools: Pools::new(&config),
        metrics: crate::metrics::Metrics::new(ports.metrics.is_some()),
        presence: Default::default(),
        courier: Default::default(),
        clock: cluster.as_deref().map(Cluster::clock).unwrap_or_default(),
        runners: Default::default(),
        meetings: Default::default(),
        config,
        cluster,
        wiring,
        identity,
        keys,
        ledger,
        store,
        bus,
        reactor,
        activity: Default::default(),
    };
    Ok((master.into(), (written, reactions)))
}

fn open_bus(config: &Config, ledger: &Arc<Ledger>) -> Result<(Bus, mpsc::Receiver<Event>)> {
    let guests = access::has_guests(config).then(|| ledger.clone() as Arc<dyn Guests>);
    let options = BusOptions {
        framing: if config.master.events_for_3006 { Framing::Prefixed } else { Framing::Bare },
        publish_mode: if guests.is_some() { 0o666 } else { 0o660 },
        guests,
        ..BusOptions::default()
    };
    let bus = Bus::bind(&Sockets::of_master(&config.common.sock_dir), &options)?;
    folders::mark_as_running(config)?;
    Ok(bus)
}

async fn serve(
    master: Arc<Master>,
    (mut written, reactions): Inboxes,
    mut ports: Ports,
) -> Result<()> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    roster::catch_up(&master, Changes::everything()).await.context(|| "Cannot read the keys")?;
    master.recall_syndics().context(|| "Cannot read which keys are syndics")?;
    let mut tasks = JoinSet::new();
    if let Some(listener) = ports.metrics.take() {
        tasks.spawn(crate::metrics::serve(master.clone(), listener));
    }
    ports.serve(&master, &mut tasks)?;
    cluster::serve(&master, &mut tasks);
    tasks.spawn(keys::sweep(master.clone(), Lifetimes::parse(&master.config)?));
    tasks.spawn(reactor::react(master.clone(), reactions));
    tasks.spawn(roster::follow_folders(master.clone()));
    tasks.spawn(tiers::follow_presence(master.clone()));
    tasks.spawn(upkeep::run(master.clone()));
    tasks.spawn(crate::delivery::watch_deadlines(master.clone()));
    tasks.spawn(timetable::run(master.clone()));
    tasks.spawn(upkeep::ping_after_rotations(master.clone()));
    tasks.spawn(upkeep::shed_when_quiet(master.clone()));
    sys::memory::shed();
    tracing::info!("The master is ready");
    tell_systemd("READY=1");
    loop {
        tokio::select! {
            _ = terminate.recv() => break,
            _ = interrupt.recv() => break,
            Some(event) = written.recv() => {
                master.relay(&event);
                master.reactor.offer(event);
            }
            // One with nothing to do may end. Without one that has failed, we would only seem well.
            Some(ended) = tasks.join_next() => match ended {
                Ok(ended) => ended?,
                Err(error) => bail!("An internal error occurred: {error}"),
            },
        }
    }
    tracing::info!("The master is shutting down");
    tell_systemd("STOPPING=1");
    tasks.shutdown().await;
    cluster::leave(&master).await;
    // An empty write returns once all before it are committed.
    Ok(master.writer.apply([]).await.map(drop)?)
}

fn tell_systemd(state: &str) {
    if let Err(error) = sys::service::notify(state) {
        tracing::warn!("Cannot tell systemd {state}: {error}");
    }
}
