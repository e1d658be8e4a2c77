//! What both daemons do at start: their flags, the pid file, and giving up root.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use api::{Context, Result};
use config::{Config, Role};
use sys::account::{self, User};
use sys::process::Identity;
use sys::service::PidFile;
use value::Map;

use super::{CommonFlags, Invocation, check_settings, pidfile};

#[derive(clap::Args)]
pub struct DaemonFlags {
    /// Go into the background
    #[arg(short, long)]
    daemon: bool,

    /// Run as this user
    #[arg(short, long)]
    user: Option<String>,

    /// Write the process id here
    #[arg(long = "pid-file", value_name = "FILE")]
    pidfile: Option<PathBuf>,

    /// There is no supervising process to disable.
    #[arg(long, hide = true)]
    disable_keepalive: bool,

    #[command(flatten)]
    common: CommonFlags,
}

impl DaemonFlags {
    /// Loads and checks the configuration, and makes sure that no other daemon is using it.
    pub fn load(&self, invocation: &Invocation, role: Role) -> Result<(Arc<Config>, PidFile)> {
        self.load_with(invocation, role, Map::new())
    }

    /// The same, with `settings` over the files' and under the flags'.
    pub fn load_with(
        &self,
        invocation: &Invocation,
        role: Role,
        mut settings: Map,
    ) -> Result<(Arc<Config>, PidFile)> {
        settings.extend(self.user.as_ref().map(|user| ("user", user)));
        let pidfile = self.pidfile.as_ref().map(std::path::absolute).transpose()?;
        settings.extend(pidfile.map(|path| ("pidfile", path)));
        let config = self.common.load(invocation, role, settings)?;
        check_settings(&config)?;
        let path = &config.common.pidfile;
        let cannot = || format!("Cannot start {}: {}", invocation.salt_name(), path.display());
        let pidfile = pidfile::claim(path).context(cannot)?;
        Ok((config, pidfile))
    }

    pub fn config_dir(&self) -> Option<&Path> {
        self.common.config_dir.as_deref()
    }

    /// Goes into the background if asked to. Call it before starting any thread.
    pub fn detach(&self, pidfile: &PidFile) -> Result<()> {
        if self.daemon {
            sys::process::daemonize()?;
            pidfile.update()?;
        }
        Ok(())
    }
}

/// The account that the `user` setting names.
pub fn named_user(name: &str) -> Result<User> {
    User::by_name(name).context(|| format!("setting 'user': there is no user '{name}'"))
}

/// Gives up root for good, unless that is who `user` is.
pub fn become_user(user: &User) -> Result<()> {
    if user.uid == account::effective_uid() {
        return Ok(());
    }
    Identity::of(user).assume().context(|| format!("Cannot become the user '{}'", user.name))
}

/// The log is opened anew for each line, so a daemon that gives up root must own it.
pub fn hand_over_log(config: &Config, user: &User) {
    let log = &config.logging.log_file;
    if log.is_absolute()
        && user.uid != account::effective_uid()
        && let Err(error) = sys::service::hand_over_log(log, user)
    {
        tracing::warn!("Cannot give {} to '{}': {error}", log.display(), user.name);
    }
}
