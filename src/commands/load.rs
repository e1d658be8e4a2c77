//! `sylvite load`.

use std::process::ExitCode;

use ::lab::load::{Shape, Step, Trial, Wire};
use api::Result;
use clap::builder::RangedU64ValueParser as Within;
use value::{Map, Value, map};

use crate::cli::{Command, Invocation, flags_of, say};

pub const COMMAND: Command = Command {
    name: "load",
    salt_name: None,
    about: Some("Measure a throwaway master under simulated minions"),
    flags: flags_of::<Flags>,
    run,
};

const EXAMPLES: &str = "Examples:
  sylvite load --minions 10000 ping restart
  sylvite load --minions 1000 --salt-wire --pillar-files 25 pillar
  sylvite load --minions 10 --jobs 100000 soak";

/// Starts a master on loopback, connects simulated minions to it, and measures each STEP.
///
/// The minions have keys and connections of their own and check every answer, but run nothing on
/// this host. A wrong or missing answer ends the command with 1.
#[derive(clap::Parser)]
#[command(after_help = EXAMPLES)]
struct Flags {
    /// What to measure once the minions have joined, in this order
    #[arg(value_name = "STEP", default_value = "ping")]
    steps: Vec<Measurement>,

    /// How many minions there are
    #[arg(long, value_name = "N", default_value = "1000", value_parser = Within::<usize>::new().range(1..=100_000))]
    minions: usize,

    /// Have them speak Salt's protocol, and not native mode
    #[arg(long)]
    salt_wire: bool,

    /// How many files each minion's pillar is rendered from
    #[arg(long, value_name = "N", default_value = "1", value_parser = Within::<usize>::new().range(1..=10_000))]
    pillar_files: usize,

    /// How many jobs a soak sends
    #[arg(long, value_name = "N", default_value = "10000", value_parser = Within::<usize>::new().range(10..=100_000_000))]
    jobs: usize,

    /// Print each step's figures as a line of JSON
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Measurement {
    /// salt '*' test.ping
    Ping,
    /// All fetch their pillar at once
    Pillar,
    /// The master restarts, and is sent jobs while the minions come back
    Restart,
    /// Many jobs, with the master's memory and open files after a tenth and after all
    Soak,
}

impl Measurement {
    fn step(self) -> (&'static str, Step) {
        match self {
            Self::Ping => ("ping", Step::Ping),
            Self::Pillar => ("pillar", Step::Pillar),
            Self::Restart => ("restart", Step::Restart),
            Self::Soak => ("soak", Step::Soak),
        }
    }
}

fn run(invocation: Invocation) -> Result<ExitCode> {
    let Flags { steps, minions, salt_wire, pillar_files, jobs, json } = invocation.parse()?;
    let wire = if salt_wire { Wire::Salt } else { Wire::Native };
    let mut trial = Trial::prepare(Shape { minions, wire, pillar_files, jobs })?;
    let asked = steps.into_iter().map(Measurement::step);
    for (name, step) in [("join", Step::Join)].into_iter().chain(asked) {
        let mut line = map! { "step" => name, "minions" => minions };
        line.extend(trial.measure(step).map_err(|error| error.prefixed(name))?);
        say(&if json { value::json::dump(&line.into()) } else { describe(&line) });
    }
    Ok(ExitCode::SUCCESS)
}

fn describe(line: &Map) -> String {
    let figure = |(name, value): (&Value, &Value)| match value {
        Value::Str(step) => format!("{step:<7}"),
        Value::Float(number) => format!("{name} {number:.2}"),
        count => format!("{name} {count}"),
    };
    Vec::from_iter(line.iter().map(figure)).join("  ")
}
