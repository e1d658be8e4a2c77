//! `sylvite lab`.

use std::path::PathBuf;
use std::process::ExitCode;

use ::lab::{Lab, Plan, Work};
use api::Result;

use crate::cli::{Command, Invocation, flags_of};

pub const COMMAND: Command = Command {
    name: "lab",
    salt_name: None,
    about: Some("Try a state tree on a throwaway master and minions"),
    flags: flags_of::<Flags>,
    run,
};

const EXAMPLES: &str = "Examples:
  sylvite lab examples/webdb
  sylvite lab --shell examples/webdb";

/// Starts a master and the minions that DIR/lab.yaml lists, runs its commands, and cleans up.
///
/// The daemons run as you, on free loopback ports, in a temporary folder. The minions are not
/// isolated from this host: a state can change anything that you can.
#[derive(clap::Parser)]
#[command(after_help = EXAMPLES)]
struct Flags {
    /// The folder with lab.yaml, states/ and pillar/
    dir: PathBuf,

    /// Open a shell in place of running the commands
    #[arg(long)]
    shell: bool,
}

fn run(invocation: Invocation) -> Result<ExitCode> {
    let flags: Flags = invocation.parse()?;
    let names = super::ALL.iter().filter_map(|command| command.salt_name);
    let programs: Vec<_> = names.chain(["sylvite"]).collect();
    let work = if flags.shell { Work::Shell } else { Work::Commands };
    Lab::start(Plan::read(&flags.dir)?, &programs)?.run(work)?;
    Ok(ExitCode::SUCCESS)
}
