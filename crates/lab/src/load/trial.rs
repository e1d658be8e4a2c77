//! A throwaway master with its simulated fleet.

use std::fs::{self, File};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use api::{Context, Result, bail};
use client::Client;
use config::{Config, Role};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use proto::zmtp::Endpoint;
use proto::{MinionId, keyfile};
use tempfile::TempDir;
use tokio::runtime::Runtime;
use value::{Map, Value};

use super::crowd::Crowd;
use super::minion::Minion;
use super::native::NativeLink;
use super::salt::SaltLink;
use super::usage::Usage;
use super::{Shape, Wire, facts, keys};
use crate::Plan;
use crate::layout::{Layout, MASTER};
use crate::processes::Processes;

/// How long a fleet may make no progress.
const PATIENCE: Duration = Duration::from_secs(120);
const LOOK_EVERY: Duration = Duration::from_millis(20);

pub struct Trial {
    // Dropped in this order: nothing must still be writing when the folders are removed.
    runtime: Runtime,
    pub(super) processes: Processes,
    layout: Layout,
    _tree: TempDir,
    master: Option<Child>,
    pub(super) crowd: Arc<Crowd>,
    pub(super) ids: Vec<MinionId>,
    /// Those that have not been started yet.
    unborn: Vec<Minion>,
}

impl Trial {
    /// Makes the keys and starts the master. The minions start with [`Step::Join`](super::Step).
    pub fn prepare(shape: Shape) -> Result<Self> {
        make_room_for_connections(shape)?;
        let (processes, tree) = (Processes::new()?, tempfile::tempdir()?);
        facts::write_pillar(&tree.path().join("pillar"), shape.pillar_files)?;
        let plan = Plan { dir: tree.path().into(), ..Plan::default() };
        let layout = Layout::create(&plan, &["salt", "salt-master"])?;
        let pki = layout.config_dir(MASTER).join("pki/master");
        let master_key = keyfile::load_or_create(&pki, "master", keys::BITS)?.public().clone();
        let endpoint = Endpoint::new("127.0.0.1", master_config(&layout)?.master.ret_port);
        let crowd = Arc::new(Crowd::new(shape, endpoint, master_key));
        let unborn = enrol(&crowd, &pki.join("minions"))?;
        let ids = unborn.iter().map(|minion| minion.id.clone()).collect();
        let runtime = Runtime::new()?;
        let mut trial =
            Self { runtime, processes, layout, _tree: tree, master: None, crowd, ids, unborn };
        trial.start_master()?;
        Ok(trial)
    }

    pub(super) fn start_minions(&mut self) {
        for minion in self.unborn.drain(..) {
            match self.crowd.shape.wire {
                Wire::Native => self.runtime.spawn(minion.live::<NativeLink>()),
                Wire::Salt => self.runtime.spawn(minion.live::<SaltLink>()),
            };
        }
    }

    pub(super) fn start_master(&mut self) -> Result<()> {
        let log = File::options().create(true).append(true).open(self.layout.log(MASTER))?;
        let started = self.command("salt-master").stdout(log.try_clone()?).stderr(log).spawn();
        self.master = Some(started.context(|| "Cannot start the master")?);
        Ok(())
    }

    pub(super) fn stop_master(&mut self) -> Result<()> {
        let Some(master) = self.master.take() else { return Ok(()) };
        kill(Pid::from_raw(master.id().try_into()?), Signal::SIGTERM)?;
        self.processes.wait(master).map(drop)
    }

    pub(super) fn master_usage(&self) -> Result<Usage> {
        Usage::of(self.master.as_ref().context(|| "The master is not running")?.id())
    }

    /// Waits until this many minions are connected, and does `meanwhile` between looks.
    pub(super) fn await_connected(
        &mut self,
        wanted: usize,
        mut meanwhile: impl FnMut(&Crowd) -> Result<()>,
    ) -> Result<()> {
        let mut progress = (self.crowd.connected(), Instant::now());
        while let connected = self.crowd.connected()
            && connected != wanted
        {
            self.check()?;
            if connected != progress.0 {
                progress = (connected, Instant::now());
            } else if progress.1.elapsed() > PATIENCE {
                let error = self.crowd.last_error();
                bail!(
                    "{connected} minions are connected, and not {wanted}. The last error: {error}"
                );
            }
            meanwhile(&self.crowd)?;
            std::thread::sleep(LOOK_EVERY);
        }
        self.check()
    }

    /// Fails after an interrupt, a wrong answer, or the master's end.
    pub(super) fn check(&mut self) -> Result<()> {
        self.processes.check_interrupt()?;
        if let Some(status) = self.master.as_mut().map(Child::try_wait).transpose()?.flatten() {
            let log = fs::read_to_string(self.layout.log(MASTER)).unwrap_or_default();
            bail!("The master has ended ({status}). Its log:\n{log}");
        }
        self.crowd.check()
    }

    /// Runs the real `salt '*' FUNCTION`, and gives the time that it took and what it printed.
    pub(super) fn salt(&mut self, function: &str) -> Result<(Duration, Map)> {
        let (mut command, file) = (self.command("salt"), self.layout.path().join("printed"));
        let timeout = format!("--timeout={}", PATIENCE.as_secs());
        command
            .args(["--static", "--out=json", &timeout, "*", function])
            .stdout(File::create(&file)?);
        let started = Instant::now();
        self.processes.wait(command.spawn().context(|| "Cannot start salt")?)?;
        let (time, printed) = (started.elapsed(), fs::read_to_string(file)?);
        match value::json::load(&printed) {
            Ok(Value::Map(answers)) => Ok((time, answers)),
            _ => bail!("salt '*' {function} printed: {printed:.300}"),
        }
    }

    /// What `salt` uses, without the cost of a process for each job.
    pub(super) fn client(&self) -> Result<Client> {
        Ok(Client::new(Arc::new(master_config(&self.layout)?), client::login::user()))
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(self.layout.bin().join(program));
        command.arg("--config-dir").arg(self.layout.config_dir(MASTER));
        command.stdin(Stdio::null()).env_remove("NOTIFY_SOCKET");
        command
    }
}

fn master_config(layout: &Layout) -> Result<Config> {
    Ok(Config::load(Role::Master, &layout.config_dir(MASTER).join("master"), &Map::new())?)
}

/// Makes the minions, and puts their keys in the master's folder of accepted ones.
fn enrol(crowd: &Arc<Crowd>, accepted: &std::path::Path) -> Result<Vec<Minion>> {
    fs::create_dir_all(accepted)?;
    let minion = |(number, key): (u64, proto::crypto::PrivateKey)| {
        let id = MinionId::new(&format!("minion{number:05}"))?;
        fs::write(accepted.join(&id), key.public().pem())?;
        Ok(Minion { id, key, crowd: crowd.clone(), instance: number })
    };
    (1..).zip(keys::generate(crowd.shape.minions)?).map(minion).collect()
}

/// The master keeps a third of its descriptors for subscribers, and the rest for requests.
fn make_room_for_connections(Shape { minions, wire, .. }: Shape) -> Result<()> {
    let for_minions = if wire == Wire::Salt { minions * 3 } else { minions * 3 / 2 };
    let (needed, (_, allowed)) = (for_minions as u64 + 400, getrlimit(Resource::RLIMIT_NOFILE)?);
    if needed > allowed {
        bail!(
            "{minions} minions need {needed} open files, and the limit is {allowed}: see ulimit -Hn"
        );
    }
    Ok(setrlimit(Resource::RLIMIT_NOFILE, allowed, allowed)?)
}
