//! `salt`: runs a function on minions.

mod flags;
mod report;
mod tally;
mod watching;

use std::process::ExitCode;
use std::sync::Arc;

use api::{Context, Fleet, Order, Progress, Result, Status, bail};
use client::Client;
use config::{Config, Role};
use proto::message::DELIVER_WITHIN;
use value::{Value, yaml};

use self::flags::Flags;
use self::report::Report;
use crate::cli::{Command, Invocation, Printer, flags_of, say};
use crate::wiring;

pub const COMMAND: Command = Command {
    name: "exec",
    salt_name: Some("salt"),
    about: Some("Run a function on minions"),
    flags: flags_of::<Flags>,
    run,
};

/// Salt's exit code when nothing came back.
const NO_RETURN: u8 = 2;
/// Salt's exit code for a compound job whose arguments do not fit its functions.
const BAD_JOB: u8 = 42;

fn run(invocation: Invocation) -> Result<ExitCode> {
    let flags: Flags = invocation.parse()?;
    let config = flags.common.load(&invocation, Role::Master, flags.settings())?;
    if flags.config_dump {
        say(yaml::dump(&Value::from(config.opts()), &yaml::Style::BLOCK).trim_end());
        return Ok(ExitCode::SUCCESS);
    }
    let printer = Printer::new(&config, &flags.output)?;
    let order = match flags.order() {
        Ok(order) => order,
        Err(error) => {
            eprintln!("{error}");
            return Ok(BAD_JOB.into());
        }
    };
    // As in Salt, a refusal is printed like a result.
    execute(&config, &flags, order, &printer).or_else(|error| {
        printer.print(&error.to_string().into(), None, 1)?;
        Ok(ExitCode::FAILURE)
    })
}

fn execute(
    config: &Arc<Config>,
    flags: &Flags,
    mut order: Order,
    printer: &Printer,
) -> Result<ExitCode> {
    if flags.preview_target {
        let minions = preview(config, &order)?;
        printer.print(&minions.as_slice().into(), None, 0)?;
        return Ok(if minions.is_empty() { no_return() } else { ExitCode::SUCCESS });
    }
    let limit = config.client.batch_safe_limit;
    if order.batch.is_none() && limit > 1 && preview(config, &order)?.len() >= limit {
        if flags.deliver_within.is_some() {
            bail!(
                "The job was not sent: batch_safe_limit wants a batch, and --deliver-within cannot keep one."
            );
        }
        say("\nNOTICE: Too many minions targeted, switching to batch execution.");
        let size = config.client.batch_safe_size.parse().context(|| "batch_safe_size")?;
        order.batch = Some(flags.batch_of(size)?);
    }
    let client = Arc::new(flags.login.client(config)?);
    if flags.detach {
        return if order.batch.is_some() {
            detach_batch(&client, &order)
        } else {
            detach(&client, &order)
        };
    }
    let mut report = Report::new(config, flags, &order, printer);
    // `--progress` has a bar of its own.
    let live =
        (!flags.progress).then(|| watching::start(config, client.clone(), &mut order)).flatten();
    client.run(&order, &mut |step| watching::show(live.as_ref(), step, |it| report.show(it)))?;
    drop(live);
    report.finish()
}

fn preview(config: &Arc<Config>, order: &Order) -> Result<Vec<String>> {
    let cx = wiring::master_context(config.clone(), api::Job::default())?;
    runners::minions::matching(&cx, &order.tgt, &order.tgt_type, order.options.get_str("delimiter"))
}

fn detach(client: &Client, order: &Order) -> Result<ExitCode> {
    let mut left_out = false;
    let jid = client.launch(order, &mut |progress| match progress {
        Progress::Unreachable { minion, fate } => {
            left_out = true;
            eprintln!("{}", report::unreachable(&minion, &fate));
        }
        Progress::Silent { minion, fate, .. } => {
            let may_be_kept = order.options.contains_key(DELIVER_WITHIN);
            let is_away_below = fate.status == Status::Unknown && fate.connected == Some(false);
            left_out |= fate.status == Status::NotRun || (is_away_below && !may_be_kept);
            eprintln!("Minion {minion}: {fate}");
        }
        _ => {}
    })?;
    let Some(jid) = jid else { return Ok(if left_out { no_return() } else { no_match() }) };
    say(&format!("Executed command with job ID: {jid}"));
    Ok(u8::from(left_out).into())
}

/// Someone has to start the later minions, so this process goes on in the background.
fn detach_batch(client: &Client, order: &Order) -> Result<ExitCode> {
    let (mut started, mut left_out) = (false, false);
    client.run(order, &mut |progress| match progress {
        Progress::Unreachable { minion, fate } => {
            left_out = true;
            say(&report::unreachable(&minion, &fate));
        }
        Progress::Sent { jid, .. } if !std::mem::replace(&mut started, true) => {
            say(&format!("Executed batch command with job ID: {jid}"));
            if let Err(error) = sys::process::daemonize_with_exit_code(left_out.into()) {
                tracing::error!("Cannot go on in the background, so staying: {error}");
            }
        }
        _ => {}
    })?;
    Ok(match started {
        true => u8::from(left_out).into(),
        false if left_out => no_return(),
        false => no_match(),
    })
}

pub(super) fn no_match() -> ExitCode {
    say("No minions matched the target. No command was sent, no jid was assigned.");
    no_return()
}

fn no_return() -> ExitCode {
    eprintln!("ERROR: No return received");
    NO_RETURN.into()
}
