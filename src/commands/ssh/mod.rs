//! `salt-ssh`: runs a function or a command on hosts that have no minion.

mod flags;

use std::process::ExitCode;
use std::sync::Arc;

use api::{Answer, Fleet, Order, Progress, Result};
use client::login;
use config::{Config, Role};
use ssh::Hosts;
use value::{Map, map};

use self::flags::Flags;
use crate::cli::{Command, Invocation, Printer, flags_of, say};
use crate::wiring;

pub const COMMAND: Command = Command {
    name: "ssh",
    salt_name: Some("salt-ssh"),
    about: Some("Run a function over ssh, on hosts that have no minion"),
    flags: flags_of::<Flags>,
    run,
};

/// As `salt` exits when its target matches nothing.
const NO_MATCH: u8 = 2;

fn run(invocation: Invocation) -> Result<ExitCode> {
    let flags: Flags = invocation.parse()?;
    let config = load(&invocation, &flags)?;
    let printer = Printer::new(&config, &flags.output)?;
    let mut hosts = Hosts::new(config, wiring::local_services, &login::user());
    if flags.list_hosts {
        let roster = hosts.roster()?;
        printer.print(&map! { &roster.file => roster.addresses() }.into(), None, 0)?;
        return Ok(ExitCode::SUCCESS);
    }
    (hosts.copying, hosts.deploys_key) = (flags.copying(), flags.deploys_key());
    let order = flags.order()?;
    if flags.verbose {
        let headline = format!("Executing job with jid {}", order.jid);
        say(&format!("{headline}\n{}\n\n", "-".repeat(headline.len())));
    }
    let Some(code) = run_job(&hosts, &order, &printer, flags.r#static)? else {
        tracing::error!("No matching targets found in roster.");
        return Ok(NO_MATCH.into());
    };
    Ok(code.into())
}

/// The master's configuration, with a log of its own.
fn load(invocation: &Invocation, flags: &Flags) -> Result<Arc<Config>> {
    let mut settings = flags.settings()?;
    let file = config::main_file(Role::Master, flags.common.config_dir.as_deref())?;
    settings.insert("log_file", Config::load(Role::Master, &file, &settings)?.ssh.ssh_log_file);
    let config = flags.common.load(invocation, Role::Master, settings)?;
    // No daemon need ever run here, to speak of these.
    for lacking in config.lacking().iter().filter(|it| it.name.starts_with("ssh_")) {
        tracing::warn!("{lacking}");
    }
    Ok(config)
}

/// Gives the exit code, or `None` if no host matches.
fn run_job(hosts: &Hosts, order: &Order, printer: &Printer, as_one: bool) -> Result<Option<u8>> {
    let (mut worst, mut held, mut printed) = (None, Vec::new(), Ok(()));
    hosts.run(order, &mut |progress| {
        let Progress::Answered(answer) = progress else { return };
        worst = worst.max(Some(ssh::exit_code(&answer)));
        if as_one {
            held.push(answer);
        } else if let Err(error) = print(printer, &[answer]) {
            printed = Err(error);
        }
    })?;
    if !held.is_empty() {
        print(printer, &held)?;
    }
    printed.map(|()| worst)
}

fn print(printer: &Printer, answers: &[Answer]) -> Result<()> {
    let results: Map = answers.iter().map(|answer| (&answer.minion, &answer.value)).collect();
    let outputter = answers.iter().map(|it| it.outputter.as_deref());
    let shared = outputter.reduce(|one, other| one.filter(|_| one == other)).flatten();
    printer.print(&results.into(), shared, answers.iter().map(Answer::code).max().unwrap_or(0))
}
