//! The flags that choose a configuration and a log.

use std::path::PathBuf;
use std::sync::Arc;

use api::Result;
use config::{Config, Role};
use value::Map;

use super::Invocation;
use crate::logging;

#[derive(clap::Args, Default)]
#[command(next_help_heading = "General")]
pub struct CommonFlags {
    /// The folder of the configuration files [default: $SALT_CONFIG_DIR, or /etc/salt]
    #[arg(short = 'c', long, value_name = "DIR")]
    pub config_dir: Option<PathBuf>,

    /// What to show on the console: quiet, critical, error, warning, info, debug or trace
    #[arg(short = 'l', long, value_name = "LEVEL")]
    pub log_level: Option<String>,

    /// Where to write the log
    #[arg(long, value_name = "FILE")]
    pub log_file: Option<String>,

    /// What to write to the log
    #[arg(long = "log-file-level", value_name = "LEVEL")]
    pub log_level_logfile: Option<String>,
}

impl CommonFlags {
    /// Loads the configuration, with `overrides` and these flags over it, and starts the log.
    pub fn load(&self, call: &Invocation, role: Role, mut overrides: Map) -> Result<Arc<Config>> {
        let flags = [
            ("log_level", &self.log_level),
            ("log_file", &self.log_file),
            ("log_level_logfile", &self.log_level_logfile),
        ];
        overrides.extend(flags.into_iter().filter_map(|(name, flag)| Some((name, flag.as_ref()?))));
        overrides.insert("__cli", call.salt_name());
        if let Some(token) = super::join_token::from_environment().filter(|_| role == Role::Minion)
        {
            overrides.get_or_insert("join_token", token);
        }
        let file = config::main_file(role, self.config_dir.as_deref())?;
        let config = Config::load(role, &file, &overrides)?;
        logging::start(&config.logging)?;
        crate::wiring::resolve_sdb(super::identity::with_id(config)?).map(Arc::new)
    }
}
