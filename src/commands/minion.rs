//! `salt-minion`: the daemon, and the worker processes that it starts.

use std::io::Read;
use std::process::ExitCode;

use api::{Context, Result};
use config::{Config, Role};
use minion::{Ending, Order};

use crate::cli::{
    Command, DaemonFlags, Invocation, become_user, flags_of, hand_over_log, named_user, remember_id,
};
use crate::{logging, wiring};

pub const COMMAND: Command = Command {
    name: "minion",
    salt_name: Some("salt-minion"),
    about: Some("Run the minion daemon, which carries out the master's jobs"),
    flags: flags_of::<Flags>,
    run,
};

pub const WORKER: Command = Command {
    name: "minion-job",
    salt_name: None,
    about: None,
    flags: clap::Command::default,
    run: work,
};

const EXAMPLES: &str = "Examples:
  salt-minion -l info
  salt-minion --daemon -c /srv/test/etc/salt";

/// Connects to the master and runs the jobs that target this host.
#[derive(clap::Parser)]
#[command(after_help = EXAMPLES)]
struct Flags {
    #[command(flatten)]
    daemon: DaemonFlags,
}

fn run(invocation: Invocation) -> Result<ExitCode> {
    let flags = invocation.parse::<Flags>()?.daemon;
    let (config, pidfile) = flags.load(&invocation, Role::Minion)?;
    if let Err(error) = remember_id(&config) {
        tracing::warn!("Cannot keep this minion's id for later starts: {error}");
    }
    drop_root(&config)?;
    let prepared =
        minion::Prepared::new(config.clone(), wiring::lasting_services(&config)?, WORKER.name)?;
    flags.detach(&pidfile)?;
    mask::forget_with_jobs();
    Ok(match prepared.run().inspect_err(|error| tracing::error!("{error}")) {
        Ok(Ending::Signalled) => ExitCode::SUCCESS,
        Ok(Ending::Rejected) => ExitCode::from(minion::REJECTED),
        Err(_) => ExitCode::FAILURE,
    })
}

/// Gives up root if the `user` setting asks for it, first handing over the minion's own folders.
pub fn drop_root(config: &Config) -> Result<()> {
    let Some(name) = &config.minion_jobs.user else { return Ok(()) };
    let user = named_user(name)?;
    if user.uid == sys::account::effective_uid() {
        return Ok(());
    }
    let common = &config.common;
    for folder in [&common.pki_dir, &common.cachedir, &common.sock_dir] {
        sys::service::hand_over(folder, &user)
            .context(|| format!("Cannot give {} to '{name}'", folder.display()))?;
    }
    hand_over_log(config, &user);
    become_user(&user)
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
