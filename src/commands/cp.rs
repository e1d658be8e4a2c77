//! `salt-cp`: copies files from the master to minions.

use std::path::PathBuf;
use std::process::ExitCode;

use api::{Args, Order, Result};
use client::copy::{self, Copied};
use client::{Client, login};
use config::Role;

use super::exec::no_match;
use crate::cli::{Command, CommonFlags, Invocation, OutputFlags, Printer, TargetFlags, flags_of};

pub const COMMAND: Command = Command {
    name: "cp",
    salt_name: Some("salt-cp"),
    about: Some("Copy files to minions"),
    flags: flags_of::<Flags>,
    run,
};

/// Salt's exit code for a source that does not exist.
const NO_SOURCE: u8 = 42;

const EXAMPLES: &str = "Examples:
  salt-cp 'web*' motd /etc/motd
  salt-cp --chunked -G role:web site/ /srv/www/";

/// Copies files to minions, inside a job. For large ones, cp.get_file and salt:// are the better way.
#[derive(clap::Parser)]
#[command(after_help = EXAMPLES, mut_arg("compound", |arg| arg.short(None)))]
struct Flags {
    /// The minions
    target: String,

    /// The files to send
    #[arg(required = true)]
    sources: Vec<PathBuf>,

    /// Where they go on each minion
    destination: String,

    /// Send in pieces, which allows folders and large files, and keeps modes
    #[arg(short = 'C', long)]
    chunked: bool,

    /// Do not compress the pieces
    #[arg(short = 'n', long)]
    no_compression: bool,

    /// How long to wait before asking silent minions whether they are still at work
    #[arg(short = 't', long, value_name = "SECONDS")]
    timeout: Option<f64>,

    #[command(flatten)]
    targeting: TargetFlags,

    #[command(flatten)]
    output: OutputFlags,

    #[command(flatten)]
    common: CommonFlags,
}

fn run(invocation: Invocation) -> Result<ExitCode> {
    let flags: Flags = invocation.parse()?;
    let mut settings = flags.output.settings();
    settings.extend(flags.timeout.filter(|seconds| *seconds > 0.0).map(|it| ("timeout", it)));
    let config = flags.common.load(&invocation, Role::Master, settings)?;
    let printer = Printer::new(&config, &flags.output)?;
    if let Some(missing) = flags.sources.iter().find(|source| !source.exists()) {
        eprintln!("{} does not exist", missing.display());
        return Ok(NO_SOURCE.into());
    }
    let mut target =
        Order::new(flags.targeting.read(&flags.target), flags.targeting.kind(), "", &Args::new());
    target.options.insert("delimiter", &flags.targeting.delimiter);
    let (client, sources) = (Client::new(config.clone(), login::user()), &flags.sources);
    let Copied { results, failed } = match flags.chunked {
        false => copy::whole(&client, target, sources, &flags.destination)?,
        true => {
            let pieces = copy::Pieces {
                size: config.client.salt_cp_chunk_size,
                compressed: !flags.no_compression,
            };
            copy::in_pieces(&client, target, sources, &flags.destination, pieces)?
        }
    };
    if results.is_empty() {
        return Ok(no_match());
    }
    printer.print(&results.into(), None, failed.into())?;
    Ok(u8::from(failed).into())
}
