//! `salt-run`: runs a runner on the master.

use std::io::{IsTerminal, stderr};
use std::process::ExitCode;
use std::sync::Arc;

use api::{Args, Context, Ctx, Kind, Result};
use client::login;
use config::{Config, Role};
use runners::job::{self, Onlooker};
use value::{Map, Value, argument, map};

use crate::cli::{
    Command, CommonFlags, Invocation, LoginFlags, OutputFlags, Printer, flags_of, say, watch_run,
};
use crate::wiring;

pub const COMMAND: Command = Command {
    name: "run",
    salt_name: Some("salt-run"),
    about: Some("Run an orchestration or another runner on the master"),
    flags: flags_of::<Flags>,
    run,
};

const EXAMPLES: &str = "Examples:
  salt-run state.orchestrate orch.deploy pillar='{version: v2}'
  salt-run manage.status
  salt-run jobs.lookup_jid 20260316190000123456
  salt-run state.event 'salt/job/*' pretty=True";

/// Runs a runner: a function that works on the master, such as an orchestration.
#[derive(clap::Parser)]
#[command(after_help = EXAMPLES)]
struct Flags {
    /// The runner, such as state.orchestrate
    #[arg(required_unless_present = "doc")]
    function: Option<String>,

    /// Its arguments, read as YAML; key=value is a keyword argument
    #[arg(allow_negative_numbers = true)]
    arguments: Vec<String>,

    /// How long to wait before asking silent minions whether they are still at work
    #[arg(short = 't', long, value_name = "SECONDS")]
    timeout: Option<f64>,

    /// Go on in the background; the result goes to the event bus and the job history
    #[arg(long = "async")]
    detach: bool,

    /// Give the job this id
    #[arg(long, conflicts_with = "eauth")]
    jid: Option<String>,

    /// Print no result
    #[arg(long)]
    quiet: bool,

    /// Print the documentation of the runners whose names start with FUNCTION
    #[arg(short, long, alias = "documentation")]
    doc: bool,

    /// Leave these keyword arguments as text
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    no_parse: Vec<String>,

    /// Grains are collected on demand, so this has nothing to do.
    #[arg(long, hide = true)]
    skip_grains: bool,

    #[command(flatten)]
    login: LoginFlags,

    #[command(flatten)]
    output: OutputFlags,

    #[command(flatten)]
    common: CommonFlags,
}

impl Flags {
    fn name(&self) -> &str {
        self.function.as_deref().unwrap_or_default()
    }

    fn args(&self) -> Args {
        let (positional, named) = argument::parse_words(&self.arguments, &self.no_parse);
        Args { positional, named }
    }
}

fn run(invocation: Invocation) -> Result<ExitCode> {
    let flags: Flags = invocation.parse()?;
    let mut settings = flags.output.settings();
    settings.extend(flags.timeout.filter(|seconds| *seconds > 0.0).map(|it| ("timeout", it)));
    let config = flags.common.load(&invocation, Role::Master, settings)?;
    let printer = Arc::new(Printer::new(&config, &flags.output)?.revealing_if_asked(&flags.args()));
    if flags.doc {
        print_manuals(&wiring::master_context(config, api::Job::default())?, flags.name());
        return Ok(ExitCode::SUCCESS);
    }
    let record = match flags.login.eauth {
        Some(_) => run_by_master(&config, &flags)?,
        None => Some(run_here(config.clone(), &flags, &printer)?),
    };
    let Some(record) = record else { return Ok(ExitCode::SUCCESS) };
    if !flags.quiet {
        print_result(&printer, record.get("return").unwrap_or(&Value::Null))?;
    }
    // Only a person is told: what scripts read stays as it is in Salt.
    if let Some(jid) = runners::resumable(&config, &record).filter(|_| stderr().is_terminal()) {
        eprintln!("To go on from here: salt-run state.orchestrate resume={jid}");
    }
    Ok(job::exit_code(&record).into())
}

fn run_here(config: Arc<Config>, flags: &Flags, printer: &Arc<Printer>) -> Result<Map> {
    let job = job::trusted(job::new(flags.jid.as_deref(), &login::user())?);
    become_master_user(&config)?;
    let cx = wiring::master_context(config, job)?;
    if flags.detach {
        cx.registry().find(&cx, Kind::Runner, flags.name())?;
        announce_detached(&cx.job().jid);
        sys::process::daemonize().context(|| "Cannot go on in the background")?;
    } else if cx.config().client.show_jid {
        say(&format!("jid: {}", cx.job().jid));
    }
    if !flags.quiet {
        let printer = printer.clone();
        cx.job().shared::<Onlooker>().watch(move |event| {
            // If the output is broken, printing the result will say so.
            let _ =
                printer.print(&map! { "suffix" => "progress", "event" => event }.into(), None, 0);
        });
    }
    // Other runners run no states, and `jobs.follow` has a picture of its own.
    let is_shown = flags.name().starts_with("state.") && !flags.quiet && !flags.detach;
    let _live = is_shown.then(|| watch_run(&cx, flags.name()));
    Ok(job::run(&cx, Kind::Runner, flags.name(), flags.args()))
}

/// A user who logs in has no rights on this host, so the daemon runs it. `None` with `--async`.
fn run_by_master(config: &Arc<Config>, flags: &Flags) -> Result<Option<Map>> {
    let (client, args) = (flags.login.client(config)?, flags.args());
    if flags.detach {
        announce_detached(&client.start_runner(flags.name(), args.positional, args.named)?);
        return Ok(None);
    }
    client.run_runner(flags.name(), args.positional, args.named).map(Some)
}

/// What root left in the master's folders would lock a master out that runs as another user.
fn become_master_user(config: &Config) -> Result<()> {
    let name = login::master_user(config);
    if !host::account::is_root() || name == "root" {
        return Ok(());
    }
    let user = host::account::User::by_name(name);
    let user = user.context(|| format!("The master's user '{name}' does not exist"))?;
    sys::process::Identity::of(&user).assume().context(|| format!("Cannot become '{name}'"))
}

/// Scripts take the id from the end of this line.
fn announce_detached(jid: &str) {
    tracing::warn!(
        "Running in asynchronous mode. The result will be on the event bus and in the job history. \
         This execution is running under tag salt/run/{jid}"
    );
}

/// A runner chooses an outputter by returning its name, alone with `data` or among other keys.
fn print_result(printer: &Printer, result: &Value) -> Result<()> {
    let outputter = result.get("outputter").and_then(Value::as_str);
    let is_wrapper = outputter.is_some() && result.as_map().is_some_and(|map| map.len() == 2);
    printer.print(result.get("data").filter(|_| is_wrapper).unwrap_or(result), outputter, 0)
}

fn print_manuals(cx: &Ctx, prefix: &str) {
    let glob = format!("{prefix}*");
    let runners = cx.registry().usable(cx, Kind::Runner);
    for runner in runners.iter().filter(|it| pattern::glob::matches(&glob, it.name)) {
        say(&format!("{}:\n{}", runner.name, runner.manual()));
    }
}
