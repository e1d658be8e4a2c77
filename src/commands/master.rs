//! `salt-master`: the daemon.

use std::process::ExitCode;
use std::sync::Arc;

use api::{Context, Ctx, Job, Result, Services};
use config::{Config, Role};
use master::{Daemon, Wiring};
use sys::account::User;
use value::{Map, map};

use super::runner_job;
use crate::cli::{
    Command, DaemonFlags, Invocation, become_user, flags_of, hand_over_log, named_user,
};
use crate::wiring;

pub const COMMAND: Command = Command {
    name: "master",
    salt_name: Some("salt-master"),
    about: Some("Run the master daemon, which serves minions and carries jobs"),
    flags: flags_of::<Flags>,
    run,
};

const EXAMPLES: &str = "Examples:
  salt-master -l info
  salt-master --daemon --user salt";

/// Accepts minions, serves them files and pillar, and carries jobs and events.
#[derive(clap::Parser)]
#[command(after_help = EXAMPLES)]
struct Flags {
    #[command(flatten)]
    daemon: DaemonFlags,
}

fn run(invocation: Invocation) -> Result<ExitCode> {
    let flags = invocation.parse::<Flags>()?.daemon;
    let (config, pidfile) = flags.load(&invocation, Role::Master)?;
    let user = match &config.master.user {
        Some(name) => named_user(name)?,
        None => User::current().context(|| "The master needs an account to run as")?,
    };
    let daemon = Daemon::prepare(config.clone(), user.clone())?;
    hand_over_log(&config, &user);
    become_user(&user)?;
    // Mistakes in the roots' settings are better found now than by the first minion.
    wiring::local_services(&config)?;
    let remotes = git::Remote::all(&config)?;
    flags.detach(&pidfile)?;
    mask::forget_with_jobs();
    crate::chores::start(&config, remotes)?;
    let ended = daemon.run(Box::new(Parts { config, pillar_renderer: Arc::default() }));
    let ended = ended.inspect_err(|error| tracing::error!("{error}"));
    Ok(if ended.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

struct Parts {
    config: Arc<Config>,
    /// Shared, so that a pillar file is parsed once for all minions.
    pillar_renderer: Arc<render::Renderer>,
}

impl Wiring for Parts {
    fn pillar_context(&self, minion: &str, grains: Map) -> Result<Ctx> {
        let config = Arc::new(self.config.with(&map! { "id" => minion })?);
        let (grains, render) = (Arc::new(grains), self.pillar_renderer.clone());
        let services = Services { grains, render, ..wiring::local_services(&config)? };
        Ok(Ctx::new(config, Arc::new(services), Job::default()))
    }

    fn master_context(&self) -> Result<Ctx> {
        wiring::master_context(self.config.clone(), Job::default())
    }

    /// Through `/proc`, which still leads to this very program after an upgrade has replaced it.
    fn runner_command(&self) -> std::process::Command {
        let mut command = std::process::Command::new("/proc/self/exe");
        command.arg(runner_job::COMMAND.name).arg("--config-dir").arg(self.config.dir());
        command
    }
}
