//! The flags that choose a configuration and a log.

use std::path::PathBuf;
use std::sync::Arc;

use api::{Result, bail};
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
        let file = config::main_file(role, self.config_dir.as_deref())?;
        let config = Config::load(role, &file, &overrides)?;
        logging::start(&config.logging)?;
        super::identity::with_id(config).map(Arc::new)
    }
}

/// Warns of each Salt setting that has no effect here, and fails on those that restrict access.
/// The daemons and `salt-call` do so at start; the master's commands leave it to the master.
pub fn check_settings(config: &Config) -> Result<()> {
    let (restricting, others): (Vec<_>, Vec<_>) =
        config.lacking().into_iter().partition(|setting| setting.restricts_access);
    others.iter().for_each(|setting| tracing::warn!("{setting}"));
    if !restricting.is_empty() {
        bail!("{}", restricting.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n"));
    }
    Ok(())
}
