use std::path::PathBuf;
use std::time::Duration;

use value::{Map, OneOrMany};

use crate::setting::settings;

settings! {
    /// Syndics
    pub struct Tiers for Master {
        /// Takes syndics: other masters, whose minions this one then commands too.
        order_masters: bool = false,
        /// The keys that may act as syndics, each with the ids that it may speak for. Both are
        /// globs. Without it, any accepted key may, for any id that is not taken.
        syndic_minions: Option<Map> = (),
        /// How long `salt` waits to hear which minions a syndic has for a job, where this master
        /// cannot tell by itself.
        syndic_wait: Duration = 5,

        /// The master that `salt-syndic` puts this one under. A list names several.
        syndic_master: OneOrMany<String> = "masterofmasters",
        /// Its `ret_port`.
        syndic_master_port: u16 = 4506,
        /// Accepts only an upper master whose key has this fingerprint.
        syndic_finger: String = "",
        /// What this master's minions share with the whole tree: `peer`, `mine`, or both.
        syndic_forward: OneOrMany<String> = (),
        /// `sync` passes up every return and event. `cluster` passes up only those of the upper
        /// master's own jobs.
        syndic_mode: String = "sync",
        /// The most that the syndic keeps on disk for an upper master that is away.
        syndic_spool_megabytes: u64 = 1024,
        /// The account that a syndic started by root goes on as, if not the master's `user`.
        syndic_user: Option<String> = (),
        /// The syndic's log.
        syndic_log_file: PathBuf = "/var/log/salt/syndic",
        /// Where the syndic writes its process id.
        syndic_pidfile: PathBuf = "/var/run/salt-syndic.pid",
    }
}
