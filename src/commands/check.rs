//! `sylvite check`: finds a state tree's mistakes without applying it.

use std::process::ExitCode;
use std::sync::Arc;

use api::Result;
use fileserver::LocalRoots;
use value::json;

use super::tree::{Tree, TreeFlags};
use crate::cli::{Command, Invocation, flags_of, say};

pub const COMMAND: Command = Command {
    name: "check",
    salt_name: None,
    about: Some("Find the mistakes in a state tree, and what it needs that Sylvite lacks"),
    flags: flags_of::<Flags>,
    run,
};

const EXAMPLES: &str = "Examples:
  sylvite check --file-root states --pillar-root pillar --id web1
  sylvite check --file-root . nginx --grains '{os_family: RedHat}' --pillar pillar.example
  sylvite check -c /etc/salt --out json";

/// Renders and compiles a state tree, and checks its functions, arguments and requisites. It needs
/// no master and no root, and applies nothing.
#[derive(clap::Parser)]
#[command(after_help = EXAMPLES)]
struct Flags {
    /// SLS names or globs [default: those that the top file assigns]
    sls: Vec<String>,

    /// Compile each SLS on its own, in place of all as one run
    #[arg(long)]
    each: bool,

    #[command(flatten)]
    tree: TreeFlags,

    /// Also fail on warnings, on files that were not checked and on what Sylvite lacks
    #[arg(long)]
    strict: bool,

    /// The form of the report
    #[arg(long, value_parser = ["text", "json"], default_value = "text")]
    out: String,
}

fn run(invocation: Invocation) -> Result<ExitCode> {
    let flags: Flags = invocation.parse()?;
    let Tree { cx, master, .. } = &flags.tree.open()?;
    let python = crate::wiring::python(cx.config(), python::Keeper::Services);
    let request = check::Request {
        sls: flags.sls.iter().flat_map(|names| names.split(',')).map(String::from).collect(),
        each: flags.each,
        pillar: flags.tree.pillar()?,
        run_commands: flags.tree.run_commands,
        other_configs: vec![master.clone()],
        survey: Some(Box::new(move |cx, path, shown| python.survey(cx, path, shown))),
    };
    let pillar = pillar::Compiler::new(Arc::new(LocalRoots::pillar(cx.config())?));
    let findings = check::check(cx, &pillar, &request)?;
    match flags.out.as_str() {
        "json" => say(&json::dump(&findings.to_value())),
        _ => say(&findings.to_string()),
    }
    let passed = if flags.strict { findings.is_spotless() } else { findings.errors.is_empty() };
    Ok(if passed { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
