//! `salt-minion`: the daemon, and the worker processes that it starts.

use std::io::Read;
use std::path::PathBuf;
use std::process::ExitCode;

use api::{Context, Result};
use config::{Config, Role};
use minion::{Ending, Order};
use sys::account::User;
use sys::process::Identity;
use sys::service::PidFile;
use value::map;

use crate::cli::{Command, CommonFlags, Invocation, check_settings, remember_id};
use crate::{logging, wiring};

pub const COMMAND: Command = Command {
    name: "minion",
    salt_name: Some("salt-minion"),
    about: Some("Run the minion daemon, which carries out the master's jobs"),
    run,
};

pub const WORKER: Command = Command { name: "minion-job", salt_name: None, about: None, run: work };

/// `EX_NOPERM`, as Salt's minion exits when its key is rejected.
const REJECTED: u8 = 77;

/// Connects to the master and runs the jobs that target this host.
#[derive(clap::Parser)]
struct Flags {
    /// Go into the background
    #[arg(short, long)]
    daemon: bool,

    /// Run as this user
    #[arg(short, long)]
    user: Option<String>,

    /// Write the process id here
    #[arg(long = "pid-file", value_name = "FILE")]
    pidfile: Option<PathBuf>,

    /// There is no supervising process to disable.
    #[arg(long, hide = true)]
    disable_keepalive: bool,

    #[command(flatten)]
    common: CommonFlags,
}

fn run(invocation: Invocation) -> Result<ExitCode> {
    let flags: Flags = invocation.parse()?;
    let pidfile = flags.pidfile.map(std::path::absolute).transpose()?;
    let mut settings = map! { "user" => flags.user, "pidfile" => pidfile };
    settings.retain(|_, value| !value.is_null());
    let config = flags.common.load(&invocation, Role::Minion, settings)?;
    check_settings(&config)?;
    if let Err(error) = remember_id(&config) {
        tracing::warn!("Cannot keep this minion's id for later starts: {error}");
    }
    let path = &config.common.pidfile;
    let pidfile =
        PidFile::claim(path).context(|| format!("Cannot start the minion: {}", path.display()))?;
    become_user(&config)?;
    let prepared =
        minion::Prepared::new(config.clone(), wiring::local_services(&config)?, WORKER.name)?;
    if flags.daemon {
        sys::process::daemonize()?;
        pidfile.update()?;
    }
    Ok(match prepared.run().inspect_err(|error| tracing::error!("{error}")) {
        Ok(Ending::Signalled) => ExitCode::SUCCESS,
        Ok(Ending::Rejected) => ExitCode::from(REJECTED),
        Err(_) => ExitCode::FAILURE,
    })
}

/// Gives up root if the `user` setting asks for it, first handing over the minion's own folders.
fn become_user(config: &Config) -> Result<()> {
    let Some(name) = &config.minion_jobs.user else { return Ok(()) };
    let user =
        User::by_name(name).context(|| format!("setting 'user': there is no user '{name}'"))?;
    if user.uid == sys::account::effective_uid() {
        return Ok(());
    }
    let common = &config.common;
    for folder in [&common.pki_dir, &common.cachedir, &common.sock_dir] {
        sys::service::hand_over(folder, &user)
            .context(|| format!("Cannot give {} to '{name}'", folder.display()))?;
    }
    Identity::of(&user).assume().context(|| format!("Cannot become the user '{name}'"))
}

fn work(_: Invocation) -> Result<ExitCode> {
    let mut input = Vec::new();
    std::io::stdin().lock().read_to_end(&mut input)?;
    let order = Order::decode(&input).context(|| "Only the minion daemon runs this command")?;
    logging::start(&order.config.logging)?;
    let services = wiring::local_services(&order.config)?;
    let worked = minion::work(order, services).inspect_err(|error| tracing::error!("{error}"));
    Ok(if worked.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
