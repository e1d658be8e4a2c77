//! The agent that `salt-ssh` starts on a host.

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use api::Result;
use ssh::Agent;

use crate::cli::{Command, Invocation, check_settings, flags_of};
use crate::{logging, wiring};

pub const COMMAND: Command = Command {
    name: ssh::AGENT_COMMAND,
    salt_name: None,
    about: None,
    flags: flags_of::<Flags>,
    run,
};

/// Runs the job that salt-ssh sends on standard input.
#[derive(clap::Parser)]
struct Flags {
    /// The folder for working data
    folder: PathBuf,
}

fn run(invocation: Invocation) -> Result<ExitCode> {
    let agent = Agent::attach(&invocation.parse::<Flags>()?.folder)?;
    let config = Arc::new(agent.config()?);
    logging::start(&config.logging)?;
    check_settings(&config)?;
    let (cx, _) = wiring::minion_context(config, agent.job()?)?;
    agent.run(&cx)?;
    Ok(ExitCode::SUCCESS)
}
