//! `salt-syndic`: the daemon that puts this host's master under another.

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use api::{Context, Result};
use config::{Config, Role};
use syndic::{Daemon, Settings};
use value::{Map, map};

use crate::cli::{
    Command, DaemonFlags, Invocation, become_user, flags_of, hand_over_log, named_user, with_id,
};
use crate::wiring;

pub const COMMAND: Command = Command {
    name: "syndic",
    salt_name: Some("salt-syndic"),
    about: Some("Run the syndic daemon, which puts this host's master under another"),
    flags: flags_of::<Flags>,
    run,
};

/// Passes an upper master's jobs to the master on this host, and their returns back.
#[derive(clap::Parser)]
#[command(after_help = "Examples:\n  salt-syndic\n  salt-syndic --daemon --log-level=info")]
struct Flags {
    #[command(flatten)]
    daemon: DaemonFlags,
}

fn run(invocation: Invocation) -> Result<ExitCode> {
    let flags = invocation.parse::<Flags>()?.daemon;
    let read = |role, overrides: &Map| -> Result<Config> {
        Ok(Config::load(role, &config::main_file(role, flags.config_dir())?, overrides)?)
    };
    let minion = read(Role::Minion, &Map::new())?;
    let mut own = Settings::in_minion_file(&minion);
    let tiers = read(Role::Master, &own)?.tiers;
    own.extend(map! { "pidfile" => tiers.syndic_pidfile, "log_file" => tiers.syndic_log_file });
    own.extend(tiers.syndic_user.map(|user| ("user", user)));
    let (lower, pidfile) = flags.load_with(&invocation, Role::Master, own)?;
    let minion = Arc::new(with_id(minion)?);
    let settings = Settings::new(lower.clone(), &minion)?;
    drop_root(&lower, [minion.common.pki_dir.clone(), settings.folder()])?;
    let daemon = Daemon::prepare(settings, wiring::lasting_services(&minion)?.grains)?;
    flags.detach(&pidfile)?;
    let ended = daemon.run().inspect_err(|error| tracing::error!("{error}"));
    Ok(if ended.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// As in Salt, the account gets the minion's keys, among which the upper master's is kept.
fn drop_root(config: &Config, folders: [PathBuf; 2]) -> Result<()> {
    let Some(name) = &config.master.user else { return Ok(()) };
    let user = named_user(name)?;
    for folder in folders.iter().filter(|_| user.uid != sys::account::effective_uid()) {
        sys::service::hand_over(folder, &user)
            .context(|| format!("Cannot give {} to '{name}'", folder.display()))?;
    }
    hand_over_log(config, &user);
    become_user(&user)
}
