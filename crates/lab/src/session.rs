//! One lab from start to end.

use std::ffi::OsString;
use std::fs::{self, File};
use std::net::{Ipv4Addr, TcpStream};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use api::{Context, Result, bail};

use crate::Plan;
use crate::layout::{Layout, MASTER};
use crate::processes::Processes;

const PATIENCE: Duration = Duration::from_secs(60);

/// What to do once the fleet is up.
pub enum Work {
    /// The plan's commands, up to the first that fails.
    Commands,
    Shell,
}

pub struct Lab {
    // Dropped in this order: nothing must still be writing when the folder is removed.
    processes: Processes,
    layout: Layout,
    daemons: Vec<(String, Child)>,
    plan: Plan,
}

impl Lab {
    /// Returns once every minion answers. `programs` are the binary's names, for the lab's `PATH`.
    pub fn start(plan: Plan, programs: &[&str]) -> Result<Self> {
        let processes = Processes::new()?;
        let layout = Layout::create(&plan, programs)?;
        let ids: Vec<_> = plan.minions.iter().map(|minion| minion.id.clone()).collect();
        let syndics: Vec<_> = plan.syndics.iter().map(|syndic| syndic.id.clone()).collect();
        let nodes = plan.syndics.iter().chain(&plan.minions);
        let keys: Vec<_> = nodes.map(|node| (node.id.clone(), node.under.clone())).collect();
        let mut lab = Self { processes, layout, daemons: Vec::new(), plan };
        eprintln!("Starting a master and {} in {}", ids.join(", "), lab.layout.path().display());
        eprintln!("The minions are not isolated: a state can change anything that you can.");
        let masters: Vec<_> =
            [MASTER].into_iter().chain(syndics.iter().map(String::as_str)).collect();
        masters.iter().try_for_each(|node| lab.spawn(node, "salt-master"))?;
        keys.iter().try_for_each(|(id, master)| lab.enrol(id, master))?;
        for master in masters {
            let address = (Ipv4Addr::LOCALHOST, lab.layout.ret_port(master));
            lab.wait_until("every master listens", |_| Ok(TcpStream::connect(address).is_ok()))?;
        }
        syndics.iter().try_for_each(|id| lab.spawn(id, "salt-syndic"))?;
        ids.iter().try_for_each(|id| lab.spawn(id, "salt-minion"))?;
        let ping = ["--timeout=1", "--list", &ids.join(","), "test.ping"];
        lab.wait_until("every minion answers", |lab| lab.succeeds("salt", &ping))?;
        Ok(lab)
    }

    pub fn run(&mut self, work: Work) -> Result<()> {
        if let Work::Shell = work {
            eprintln!(
                "Try: salt '*' test.ping. The folder is $LAB. Leaving the shell ends the lab."
            );
            let shell = std::env::var_os("SHELL").unwrap_or("sh".into());
            let child = self.command(shell).spawn().context(|| "Cannot start a shell")?;
            return self.processes.wait(child).map(drop);
        }
        for line in self.plan.commands.clone() {
            eprintln!("\n$ {line}");
            let child =
                self.command("sh").args(["-c", &line]).spawn().context(|| "Cannot start sh")?;
            let status = self.processes.wait(child)?;
            if !status.success() {
                bail!("'{line}' failed ({status})");
            }
        }
        Ok(())
    }

    /// Makes a minion's key and accepts just that one, since other users can reach loopback too.
    fn enrol(&mut self, id: &str, master: &str) -> Result<()> {
        let keys = self.layout.config_dir(id).join("pki/minion");
        let accepted = self.layout.config_dir(master).join("pki/master/minions");
        fs::create_dir_all(&keys).and_then(|()| fs::create_dir_all(&accepted))?;
        self.succeeds(
            "salt-key",
            &["--gen-keys=minion", "--gen-keys-dir", &keys.to_string_lossy()],
        )?;
        self.check_daemons()?;
        fs::copy(keys.join("minion.pub"), accepted.join(id))
            .context(|| format!("Cannot make a key for {id}"))?;
        Ok(())
    }

    fn spawn(&mut self, node: &str, program: &str) -> Result<()> {
        let log = File::options().append(true).create(true).open(self.layout.log(node))?;
        let mut command = self.command(self.layout.bin().join(program));
        command.env("SALT_CONFIG_DIR", self.layout.config_dir(node));
        // In a group of its own, so that Ctrl-C in the shell does not reach it.
        command.process_group(0).stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log);
        self.daemons
            .push((node.into(), command.spawn().context(|| format!("Cannot start {node}"))?));
        Ok(())
    }

    fn command(&self, program: impl Into<OsString>) -> Command {
        let mut path = self.layout.bin().into_os_string();
        path.extend([":".into(), std::env::var_os("PATH").unwrap_or("/usr/bin:/bin".into())]);
        let mut command = Command::new(program.into());
        command.current_dir(&self.plan.dir).env("PATH", path).env("LAB", self.layout.path());
        command.env("SALT_CONFIG_DIR", self.layout.config_dir(MASTER));
        // These would lead to the host's own master and minion.
        command.env_remove("SALT_MASTER_CONFIG").env_remove("SALT_MINION_CONFIG");
        command.env("SALT_SALTFILE", "/dev/null");
        command
    }

    fn succeeds(&mut self, program: &str, arguments: &[&str]) -> Result<bool> {
        let mut command = self.command(self.layout.bin().join(program));
        command.args(arguments).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        Ok(self.processes.wait(command.spawn()?)?.success())
    }

    fn wait_until(&mut self, what: &str, holds: impl Fn(&mut Self) -> Result<bool>) -> Result<()> {
        let started = Instant::now();
        // A ping sent before a minion has subscribed is lost, and costs its whole timeout.
        let mut pause = Duration::from_millis(50);
        loop {
            std::thread::sleep(pause);
            self.processes.check_interrupt()?;
            self.check_daemons()?;
            if holds(self)? {
                return Ok(());
            }
            if started.elapsed() > PATIENCE {
                let logs: Vec<_> =
                    self.daemons.iter().map(|(node, _)| said(&self.layout, node)).collect();
                bail!("Gave up waiting until {what}.\n{}", logs.join("\n"));
            }
            pause = (pause * 2).min(Duration::from_secs(1));
        }
    }

    fn check_daemons(&mut self) -> Result<()> {
        for (node, daemon) in &mut self.daemons {
            if let Some(status) = daemon.try_wait()? {
                bail!("{node} stopped ({status}).\n{}", said(&self.layout, node));
            }
        }
        Ok(())
    }
}

fn said(layout: &Layout, node: &str) -> String {
    let log = fs::read_to_string(layout.log(node)).unwrap_or_default();
    log.lines().map(|line| format!("{node}: {line}")).collect::<Vec<_>>().join("\n")
}
