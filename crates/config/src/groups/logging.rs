use std::path::PathBuf;

use crate::setting::{ByRole, settings};

settings! {
    /// Logging
    pub struct Logging for Minion, Master {
        /// The least level that is shown on the console: `trace`, `debug`, `info`, `warning`,
        /// `error`, `critical` or `quiet`.
        log_level: String = "warning",
        /// The daemon's log.
        log_file: PathBuf = ByRole { minion: "/var/log/salt/minion", master: "/var/log/salt/master" },
        /// The least level that is written to the log. Without it, `log_level` holds there too.
        log_level_logfile: Option<String> = (),
    }
}
