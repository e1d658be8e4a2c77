//! `salt-call`: runs one function on this host.

use std::path::PathBuf;
use std::process::ExitCode;

use api::{Args, Callable, Ctx, Error, ErrorKind, Job, Kind, Result, bail};
use config::Role;
use minion::Caller;
use value::{Map, Value, argument, map};

use crate::cli::{
    Command, CommonFlags, Invocation, OutputFlags, Printer, become_user, check_settings, flags_of,
    named_user, watch_run,
};
use crate::wiring;

pub const COMMAND: Command = Command {
    name: "call",
    salt_name: Some("salt-call"),
    about: Some("Run a function on this host, with or without a master"),
    flags: flags_of::<Flags>,
    run,
};

/// Salt's exit code for a function that does not exist.
const NO_SUCH_FUNCTION: u8 = 255;

const EXAMPLES: &str = "Examples:
  salt-call state.apply
  salt-call --local --file-root states state.apply web test=True
  salt-call --local --out=json grains.get os";

/// Runs a function on this host, with the master's files and pillar or, with --local, its own.
#[derive(clap::Parser)]
#[command(after_help = EXAMPLES)]
struct Flags {
    /// The function, such as state.apply
    #[arg(required_unless_present_any = ["doc", "grains"])]
    function: Option<String>,

    /// Its arguments, read as YAML; key=value is a keyword argument
    #[arg(allow_negative_numbers = true)]
    arguments: Vec<String>,

    /// Use no master
    #[arg(long)]
    local: bool,

    /// With --local, take states from this folder; may be repeated
    #[arg(long, value_name = "DIR")]
    file_root: Vec<PathBuf>,

    /// With --local, take pillar from this folder; may be repeated
    #[arg(long, value_name = "DIR")]
    pillar_root: Vec<PathBuf>,

    /// Act as the minion with this id
    #[arg(long)]
    id: Option<String>,

    /// Run as this user, in place of the one that the configuration names
    #[arg(long = "priv", value_name = "USER")]
    user: Option<String>,

    /// Use this master
    #[arg(long, value_name = "HOST")]
    master: Option<String>,

    /// Join the master with the token in this file [default: $SYLVITE_JOIN_TOKEN]
    #[arg(long, value_name = "FILE")]
    join_token_file: Option<PathBuf>,

    /// How long to wait for the master's answer to a sign-in
    #[arg(short = 't', long = "timeout", value_name = "SECONDS")]
    auth_timeout: Option<f64>,

    /// Keep working data in this folder
    #[arg(long, value_name = "DIR")]
    cachedir: Option<PathBuf>,

    /// Exit with the function's own code, in place of 1 for any failure
    #[arg(long)]
    retcode_passthrough: bool,

    /// Do not send the result to the master
    #[arg(long)]
    no_return_event: bool,

    /// Returners that get the result too
    #[arg(long = "return", value_name = "NAME,...")]
    returners: Vec<String>,

    /// Leave these keyword arguments as text
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    no_parse: Vec<String>,

    /// Print the job's id and exit code with its result
    #[arg(long = "metadata")]
    print_metadata: bool,

    /// Store this YAML with the job on the master
    #[arg(long = "set-metadata", value_name = "YAML")]
    metadata: Option<String>,

    /// Report only the states that changed or failed
    #[arg(long = "output-diff")]
    state_output_diff: bool,

    /// Print the grains
    #[arg(short, long)]
    grains: bool,

    /// Print the documentation of the functions whose names start with FUNCTION
    #[arg(short, long, alias = "documentation")]
    doc: bool,

    /// Grains are collected on demand and never cached, so these have nothing to do.
    #[arg(long, alias = "refresh-grains-cache", hide = true)]
    skip_grains: bool,

    #[command(flatten)]
    output: OutputFlags,

    #[command(flatten)]
    common: CommonFlags,
}

impl Flags {
    fn settings(&self) -> Result<Map> {
        let mut settings = self.output.settings();
        if self.local {
            settings.extend(map! { "file_client" => "local", "local" => true });
        }
        for (name, folders) in
            [("file_roots", &self.file_root), ("pillar_roots", &self.pillar_root)]
        {
            if !folders.is_empty() {
                let folders =
                    folders.iter().map(std::path::absolute).collect::<Result<Value, _>>()?;
                settings.insert(name, map! { "base" => folders });
            }
        }
        let optional = map! {
            "id" => self.id.as_ref(),
            "master" => self.master.as_ref(),
            "join_token" => self.join_token_file.as_deref().map(crate::cli::join_token::from_file).transpose()?,
            "auth_timeout" => self.auth_timeout,
            "cachedir" => self.cachedir.as_ref().map(std::path::absolute).transpose()?,
            "state_output_diff" => self.state_output_diff.then_some(true),
        };
        settings.extend(optional.into_iter().filter(|(_, value)| !value.is_null()));
        Ok(settings)
    }

    fn job(&self, function: &str) -> Job {
        let jid = proto::Jid::now().to_string();
        let mut published = map! { "fun" => function, "pid" => std::process::id(), "jid" => &jid, "tgt" => "salt-call" };
        published.extend(self.metadata.as_deref().map(|text| ("metadata", argument::parse(text))));
        Job::new(jid, published)
    }

    fn args(&self) -> Args {
        let (positional, named) = argument::parse_words(&self.arguments, &self.no_parse);
        Args { positional, named }
    }
}

fn run(invocation: Invocation) -> Result<ExitCode> {
    sys::memory::expect_one_job();
    let flags: Flags = invocation.parse()?;
    let config = flags.common.load(&invocation, Role::Minion, flags.settings()?)?;
    check_settings(&config)?;
    match &flags.user {
        Some(name) => become_user(&named_user(name)?)?,
        None => super::minion::drop_root(&config)?,
    }
    let own_roots = !(flags.file_root.is_empty() && flags.pillar_root.is_empty());
    if own_roots && config.minion.file_client != "local" {
        bail!("--file-root and --pillar-root need --local: a master serves its own roots");
    }
    let printer = Printer::new(&config, &flags.output)?.revealing_if_asked(&flags.args());
    let name = flags.function.as_deref().unwrap_or_default();
    let (cx, caller) = wiring::minion_context(config, flags.job(name))?;
    if flags.doc {
        printer.print(&documentation(&cx, name)?, None, 0)?;
    } else if flags.grains {
        printer.print(&map! { "local" => cx.grains() }.into(), None, 0)?;
    } else {
        return match cx.registry().find(&cx, Kind::Module, name) {
            Ok(function) => call(&cx, &caller, &*function, &flags, &printer),
            Err(error) => {
                eprintln!("{error}");
                Ok(ExitCode::from(NO_SUCH_FUNCTION))
            }
        };
    }
    Ok(ExitCode::SUCCESS)
}

fn documentation(cx: &Ctx, prefix: &str) -> Result<Value> {
    cx.call("sys.doc", Args::new().arg(format!("{prefix}*")))
}

fn call(
    cx: &Ctx,
    caller: &Caller,
    function: &dyn Callable,
    flags: &Flags,
    printer: &Printer,
) -> Result<ExitCode> {
    if !flags.no_return_event
        && let Err(refusal) = caller.sign_in()
    {
        eprintln!("{}", refusal.message);
        return Ok(ExitCode::from(refusal.exit_code));
    }
    let (signature, running) = (function.signature(), caller.start(cx, &flags.arguments)?);
    let live = watch_run(cx, signature.name);
    let result = cx.invoke(function, flags.args()).map_err(|error| match error.kind() {
        ErrorKind::Signature => Error::new(format!(
            "Passed invalid arguments: {error}.\n\nUsage: {}",
            signature.usage()
        )),
        _ => error.prefixed(format!("Error running '{}'", signature.name)),
    })?;
    drop(live);
    let retcode = cx.job().retcode_for(&result);
    running.returning_to(&flags.returners).finish(
        &result,
        retcode,
        signature.outputter,
        !flags.no_return_event,
    );
    let (shown, outputter) = match flags.print_metadata {
        true => {
            (map! { "jid" => &cx.job().jid, "return" => result, "retcode" => retcode }.into(), None)
        }
        false => (result, signature.outputter),
    };
    // The process is about to end, which frees a large result faster than dropping it does.
    let shown = std::mem::ManuallyDrop::new(Value::from(map! { "local" => shown }));
    printer.print(&shown, outputter, retcode)?;
    Ok(ExitCode::from(if flags.retcode_passthrough {
        retcode as u8
    } else {
        (retcode != 0).into()
    }))
}
