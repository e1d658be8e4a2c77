//! `salt-api`: the daemon that offers this host's master over HTTPS.

use std::process::ExitCode;

use api::{Builtins, Kind, Param, ParamKind, Result};
use config::{Config, Role};
use rest::Daemon;
use value::{Map, map};

use crate::cli::{
    Command, DaemonFlags, Invocation, become_user, flags_of, hand_over_log, named_user,
};
use crate::wiring::BUILTINS;

pub const COMMAND: Command = Command {
    name: "api",
    salt_name: Some("salt-api"),
    about: Some("Run the API daemon, which offers this host's master over HTTPS"),
    flags: flags_of::<Flags>,
    run,
};

/// Serves the routes of Salt's rest_cherrypy, as the master's configuration describes.
#[derive(clap::Parser)]
#[command(after_help = "Examples:\n  salt-api\n  salt-api --daemon --log-level=info")]
struct Flags {
    #[command(flatten)]
    daemon: DaemonFlags,
}

fn run(invocation: Invocation) -> Result<ExitCode> {
    let flags = invocation.parse::<Flags>()?.daemon;
    let file = config::main_file(Role::Master, flags.config_dir())?;
    let own = Config::load(Role::Master, &file, &Map::new())?.rest;
    let own = map! { "pidfile" => own.api_pidfile, "log_file" => own.api_logfile };
    let (config, pidfile) = flags.load_with(&invocation, Role::Master, own)?;
    let daemon = Daemon::prepare(config.clone(), runner_lacks)?;
    if let Some(name) = &config.master.user {
        let user = named_user(name)?;
        hand_over_log(&config, &user);
        become_user(&user)?;
    }
    flags.detach(&pidfile)?;
    let ended = daemon.run().inspect_err(|error| tracing::error!("{error}"));
    Ok(if ended.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn runner_lacks(runner: &str, argument: &str) -> bool {
    let mut functions = Builtins(BUILTINS).modules(Kind::Runner).flat_map(|it| it.functions);
    let takes =
        |param: &&Param| param.name == argument || matches!(param.kind, ParamKind::Keywords);
    let found = functions.find(|function| function.signature.name == runner);
    found.is_some_and(|function| !function.signature.parameters().iter().any(takes))
}
