//! `sylvite check`: finds a state tree's mistakes without applying it.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use api::{Context, Ctx, Job, Result};
use config::{Config, Role};
use fileserver::LocalRoots;
use value::{Map, Value, json, map, merge, yaml};

use crate::cli::{Command, Invocation, flags_of, say, with_id};
use crate::{logging, wiring};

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

/// The master's settings that decide what its minions' states and pillar compile to.
const FROM_MASTER: &[&str] = &[
    "file_roots",
    "pillar_",
    "ext_pillar",
    "renderer",
    "jinja_",
    "nodegroups",
    "state_top",
    "top_file_",
    "default_top",
    "env_order",
];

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

    /// Take states from this folder; may be repeated
    #[arg(long, value_name = "DIR")]
    file_root: Vec<PathBuf>,

    /// Take pillar from this folder; may be repeated
    #[arg(long, value_name = "DIR")]
    pillar_root: Vec<PathBuf>,

    /// Read the minion's and the master's settings here [default: /etc/salt, or none with --file-root]
    #[arg(short = 'c', long, value_name = "DIR")]
    config_dir: Option<PathBuf>,

    /// Check for the minion with this id
    #[arg(long)]
    id: Option<String>,

    /// Grains over this host's: a YAML or JSON file, or a {dictionary}; may be repeated
    #[arg(long, value_name = "FILE")]
    grains: Vec<String>,

    /// Pillar over the pillar tree's, given as for --grains
    #[arg(long, value_name = "FILE")]
    pillar: Vec<String>,

    /// Take states only from this environment
    #[arg(long, value_name = "NAME")]
    saltenv: Option<String>,

    /// Take pillar only from this environment
    #[arg(long, value_name = "NAME")]
    pillarenv: Option<String>,

    /// Let templates run commands, and call other functions that may change this host
    #[arg(long)]
    run_commands: bool,

    /// Also fail on warnings, on files that were not checked and on what Sylvite lacks
    #[arg(long)]
    strict: bool,

    /// The form of the report
    #[arg(long, value_parser = ["text", "json"], default_value = "text")]
    out: String,

    /// What to log: quiet, error, warning, info, debug or trace
    #[arg(short = 'l', long, value_name = "LEVEL", default_value = "error")]
    log_level: String,
}

impl Flags {
    /// A tree that is given by flag is checked alike on every host, whatever is in /etc/salt.
    fn configuration(&self, role: Role) -> Result<Config> {
        if self.config_dir.is_none() && !self.file_root.is_empty() {
            return Ok(Config::defaults(role).with(&map! { "pillar_roots" => Map::new() })?);
        }
        let file = config::main_file(Role::Minion, self.config_dir.as_deref())?;
        let file = if role == Role::Master { file.with_file_name(role.name()) } else { file };
        Ok(Config::load(role, &file, &Map::new())?)
    }

    fn settings(&self, minion: &Config, master: &Config, scratch: &Path) -> Result<Map> {
        let mut settings = master.given().clone();
        let serves = minion.minion.file_client != "local";
        settings.retain(|name, _| {
            serves && FROM_MASTER.iter().any(|it| name.to_string().starts_with(it))
        });
        for (name, folders) in
            [("file_roots", &self.file_root), ("pillar_roots", &self.pillar_root)]
        {
            if !folders.is_empty() {
                let saltenv = if name == "file_roots" { &self.saltenv } else { &self.pillarenv };
                let folders = folders.iter().map(|it| existing(it)).collect::<Result<Value>>()?;
                settings.insert(name, map! { saltenv.as_deref().unwrap_or("base") => folders });
            }
        }
        let configured = minion.given().get("grains").and_then(Value::as_map).cloned();
        settings.extend(map! {
            "grains" => layered(configured.unwrap_or_default(), &self.grains)?,
            "file_client" => "local",
            "root_dir" => "/",
            "cachedir" => scratch,
            "log_level" => &self.log_level,
            "log_level_logfile" => "quiet",
        });
        let chosen = [("id", &self.id), ("saltenv", &self.saltenv), ("pillarenv", &self.pillarenv)];
        settings.extend(chosen.into_iter().filter_map(|(name, flag)| Some((name, flag.as_ref()?))));
        Ok(settings)
    }
}

fn existing(folder: &Path) -> Result<PathBuf> {
    folder.canonicalize().context(|| format!("Cannot read {}", folder.display()))
}

/// Merges files, and dictionaries written in place, over `data`.
fn layered(mut data: Map, layers: &[String]) -> Result<Map> {
    for layer in layers {
        let over = match layer.trim_start().starts_with('{') {
            true => yaml::load(layer).context(|| format!("Cannot read {layer}"))?.to()?,
            false => config::read_file(Path::new(layer))?,
        };
        merge::update_map(&mut data, &over, false);
    }
    Ok(data)
}

fn run(invocation: Invocation) -> Result<ExitCode> {
    let flags: Flags = invocation.parse()?;
    let scratch = tempfile::tempdir().context(|| "Cannot make a temporary folder")?;
    let (minion, master) = (flags.configuration(Role::Minion)?, flags.configuration(Role::Master)?);
    let config =
        Arc::new(with_id(minion.with(&flags.settings(&minion, &master, scratch.path())?)?)?);
    logging::start(&config.logging)?;
    let cx = Ctx::new(config.clone(), Arc::new(wiring::local_services(&config)?), Job::default());
    let request = check::Request {
        sls: flags.sls.iter().flat_map(|names| names.split(',')).map(String::from).collect(),
        each: flags.each,
        pillar: layered(Map::new(), &flags.pillar)?,
        run_commands: flags.run_commands,
        other_configs: vec![master],
    };
    let pillar = pillar::Compiler::new(Arc::new(LocalRoots::pillar(&config)?));
    let findings = check::check(&cx, &pillar, &request)?;
    match flags.out.as_str() {
        "json" => say(&json::dump(&findings.to_value())),
        _ => say(&findings.to_string()),
    }
    let passed = if flags.strict { findings.is_spotless() } else { findings.errors.is_empty() };
    Ok(if passed { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
