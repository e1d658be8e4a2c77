use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::setting::{ByRole, settings};

settings! {
    /// Logging
    pub struct Logging for Minion, Master {
        /// The least level that is shown on the console: `trace`, `debug`, `info`, `warning`,
        /// `error`, `critical` or `quiet`.
        log_level: String = "warning",
        /// The log: a path, or a syslog server as `file:///dev/log`, `udp://host:514` or
        /// `tcp://host:514`, which may end in a facility such as `/LOG_LOCAL0`.
        log_file: PathBuf = ByRole { minion: "/var/log/salt/minion", master: "/var/log/salt/master" },
        /// The least level that is written to the log. Without it, `log_level` holds there too.
        log_level_logfile: Option<String> = (),
        /// Stricter levels for single modules, by the start of the name that the log shows.
        log_granular_levels: BTreeMap<String, String> = (),
        /// The format of console lines, as for Python's `logging`.
        log_fmt_console: String = "[%(levelname)-8s] %(message)s",
        /// The format of log lines.
        log_fmt_logfile: String = "%(asctime)s,%(msecs)03d [%(name)-17s:%(lineno)-4d][%(levelname)-8s][%(process)d] %(message)s",
        /// The `strftime` format of `%(asctime)s` on the console.
        log_datefmt: String = "%H:%M:%S",
        /// The `strftime` format of `%(asctime)s` in the log.
        log_datefmt_logfile: String = "%Y-%m-%d %H:%M:%S",
        /// The size at which the log is rotated. With 0 it never is.
        log_rotate_max_bytes: u64 = 0,
        /// How many rotated logs are kept.
        log_rotate_backup_count: u32 = 0,
    }
}
