use std::path::PathBuf;
use std::time::Duration;

use crate::setting::settings;

settings! {
    /// The `salt`, `salt-run` and `salt-cp` commands
    pub struct Client for Master {
        /// Seconds that minions may be silent before they are asked whether they still run the job.
        timeout: Duration = 5,
        /// Seconds that they have to answer that question.
        gather_job_timeout: Duration = 10,
        /// Seconds that the master has to accept a job.
        publish_timeout: Duration = 30,
        /// Prints each job's id, as `--show-jid` does.
        show_jid: bool = false,
        /// Names the minions that do not return. `False` is `--hide-timeout`.
        show_timeout: bool = true,
        /// Ends the output of `salt` with counts, as `--summary` does.
        cli_summary: bool = false,
        /// A job for this many minions or more runs in batches. With 0 there is no such limit.
        batch_safe_limit: usize = 0,
        /// The size of those batches.
        batch_safe_size: String = 8,
        /// Where `-T` keeps the login token. Without it, that is `salt_token` in `~/.config/salt`
        /// if that folder exists, and else in the home folder.
        token_file: Option<PathBuf> = (),
        /// How many bytes `salt-cp --chunked` sends in one job.
        salt_cp_chunk_size: u64 = 65536,
        /// Keeps runners' results in the job history.
        runner_returns: bool = true,
        /// Shows when a job's last return came, as `EndTime`.
        job_cache_store_endtime: bool = false,
    }
}
