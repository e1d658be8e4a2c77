//! The flags that choose a state tree, and a minion to compile it for, with no daemon.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use api::{Args, Context, Ctx, Job, Result};
use config::{Config, Role};
use value::{Map, Value, map, merge, yaml};

use crate::cli::with_id;
use crate::{logging, wiring};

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

#[derive(clap::Args)]
pub struct TreeFlags {
    /// Take states from this folder; may be repeated
    #[arg(long, value_name = "DIR")]
    file_root: Vec<PathBuf>,

    /// Take pillar from this folder; may be repeated
    #[arg(long, value_name = "DIR")]
    pillar_root: Vec<PathBuf>,

    /// Read the minion's and the master's settings here [default: /etc/salt, or none with --file-root]
    #[arg(short = 'c', long, value_name = "DIR")]
    pub config_dir: Option<PathBuf>,

    /// Compile for the minion with this id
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
    pub saltenv: Option<String>,

    /// Take pillar only from this environment
    #[arg(long, value_name = "NAME")]
    pub pillarenv: Option<String>,

    /// Let templates run commands and call whatever may change this host, and run the tree's Python
    #[arg(long)]
    pub run_commands: bool,

    /// What to log: quiet, error, warning, info, debug or trace
    #[arg(short = 'l', long, value_name = "LEVEL", default_value = "error")]
    pub log_level: String,
}

pub struct Tree {
    pub cx: Ctx,
    pub master: Config,
    /// The context's cache.
    _scratch: tempfile::TempDir,
}

impl TreeFlags {
    /// Starts the log too.
    pub fn open(&self) -> Result<Tree> {
        let scratch = tempfile::tempdir().context(|| "Cannot make a temporary folder")?;
        let (minion, master) =
            (self.configuration(Role::Minion)?, self.configuration(Role::Master)?);
        let settings = self.settings(&minion, &master, scratch.path())?;
        let config = Arc::new(with_id(minion.with(&settings)?)?);
        logging::start(&config.logging)?;
        let cx =
            Ctx::new(config.clone(), Arc::new(wiring::local_services(&config)?), Job::default());
        if self.run_commands {
            let args = Args::new().with("saltenv", engine::top::environments(&cx)?);
            cx.call("saltutil.sync_all", args.with("refresh", false))?;
        }
        Ok(Tree { cx, master, _scratch: scratch })
    }

    pub fn pillar(&self) -> Result<Map> {
        layered(Map::new(), &self.pillar)
    }

    /// A tree that is given by flag compiles alike on every host, whatever is in /etc/salt.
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
        // A master's external pillars may be kept there, and not in the tree.
        if let Some(own) = master.python.extension_modules.as_ref().filter(|_| self.run_commands) {
            let folders = [own].into_iter().chain(&minion.python.module_dirs);
            settings.insert("module_dirs", folders.collect::<Value>());
        }
        let configured = minion.given().get("grains").and_then(Value::as_map).cloned();
        settings.extend(map! {
            "grains" => layered(configured.unwrap_or_default(), &self.grains)?,
            "file_client" => "local",
            "root_dir" => "/",
            "cachedir" => scratch,
            "sock_dir" => scratch,
            "extension_modules" => scratch.join("extmods"),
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
