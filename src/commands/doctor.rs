//! `sylvite doctor`: says why this minion cannot reach or join its master.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use api::Result;
use config::{Config, Role};
use minion::doctor::{self, Finding, Gravity, Listener};
use value::{Map, map};

use crate::cli::pidfile::{self, Holder};
use crate::cli::{Command, Invocation, flags_of, idle_settings, named_user, say, with_id};

pub const COMMAND: Command = Command {
    name: "doctor",
    salt_name: None,
    about: Some("Say why this minion cannot reach or join its master"),
    flags: flags_of::<Flags>,
    run,
};

const EXAMPLES: &str = "Examples:
  sylvite doctor
  sylvite doctor --master salt2.example.org
  sylvite doctor -c /srv/test/etc/salt";

/// Checks this minion's settings, keys and folders, and tries to sign in to each of its masters.
/// It writes nothing on this host, and exits with 1 if it finds a problem.
#[derive(clap::Parser)]
#[command(after_help = EXAMPLES)]
struct Flags {
    /// The folder of the configuration files [default: $SALT_CONFIG_DIR, or /etc/salt]
    #[arg(short = 'c', long, value_name = "DIR")]
    config_dir: Option<PathBuf>,

    /// Try this master, in place of those that the configuration names
    #[arg(long, value_name = "HOST")]
    master: Option<String>,
}

fn run(invocation: Invocation) -> Result<ExitCode> {
    let flags: Flags = invocation.parse()?;
    let mut is_well = true;
    let mut tell = |finding: Finding| {
        is_well &= finding.gravity != Gravity::Problem;
        print(&finding);
    };
    if let Err(error) = examine(&flags, &mut tell) {
        tell(Finding::problem(
            error.to_string(),
            "The minion does not start until that is mended.",
        ));
    }
    Ok(if is_well { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn print(finding: &Finding) {
    let mut label = match finding.gravity {
        Gravity::Fine => "ok",
        Gravity::Warning => "warning",
        Gravity::Problem => "PROBLEM",
    };
    for line in finding.text.lines().chain(finding.remedy.lines()) {
        say(&format!("{:<9}{}", std::mem::take(&mut label), line.trim_end()));
    }
}

fn examine(flags: &Flags, tell: Listener) -> Result<()> {
    let overrides: Map = flags.master.iter().map(|master| ("master", master)).collect();
    let file = config::main_file(Role::Minion, flags.config_dir.as_deref())?;
    let mut config = with_id(Config::load(Role::Minion, &file, &overrides)?)?;
    check_settings(&config, tell)?;
    let is_local = config.minion.file_client == "local" && !config.given().contains_key("master");
    if is_local || config.link.master_type == "disable" {
        tell(Finding::fine("It is set to do without a master."));
        return Ok(());
    }
    let daemon = pidfile::holder(&config.common.pidfile);
    tell(about_daemon(&config, daemon.as_ref()));
    if daemon.is_some_and(|daemon| daemon.is_salt) {
        // To meet what Salt's minion meets.
        config = config.with(&map! { "native" => false, "require_native" => false })?;
    }
    let config = Arc::new(config);
    doctor::examine(&config, Arc::new(grains::LocalGrains::new(config.clone())), tell)
}

fn check_settings(config: &Config, tell: Listener) -> Result<()> {
    let (id, file) = (&config.common.id, config.file.display());
    tell(Finding::fine(match config.file.exists() {
        true => format!("The minion {id} has its settings from {file}."),
        false => format!("The minion {id} has no {file}, so defaults and included files apply."),
    }));
    idle_settings(config)?.into_iter().for_each(|text| tell(Finding::warning(text, "")));
    config.minion_jobs.user.iter().try_for_each(|name| named_user(name).map(drop))
}

fn about_daemon(config: &Config, daemon: Option<&Holder>) -> Finding {
    let pidfile = &config.common.pidfile;
    let Some(Holder { pid, is_salt }) = daemon else {
        return Finding::problem(
            format!("The minion is not running: {} names no such process.", pidfile.display()),
            "Start it: systemctl start sylvite-minion, or salt-minion where that is its unit.",
        );
    };
    let running = format!(
        "{}'s minion is running, as process {pid}",
        if *is_salt { "Salt" } else { "Sylvite" }
    );
    let written = |file: &Path| file.metadata().and_then(|it| it.modified()).ok();
    let mut places = ["master", "id"].into_iter().filter_map(|name| config.place_of(name));
    match places.find(|place| written(&place.file) > written(pidfile)) {
        Some(place) => Finding::warning(
            format!("{running}, and {} has changed since it started.", place.file.display()),
            "Restart it. What follows goes by the file as it is now.",
        ),
        None => Finding::fine(format!("{running}.")),
    }
}
