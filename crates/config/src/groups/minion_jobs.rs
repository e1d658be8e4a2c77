use std::time::Duration;

use value::{Map, OneOrMany, Value};

use crate::setting::settings;

settings! {
    /// The minion's jobs
    pub struct MinionJobs for Minion {
        /// The account that the daemon and its jobs run as.
        user: Option<String> = (),
        /// The most jobs that run at once; others wait their turn. -1 means no limit.
        process_count_max: i64 = -1,
        /// How many job ids to remember, so that a job that arrives twice runs once.
        minion_jid_queue_hwm: usize = 100,
        /// Gives a compound job's results as lists, in place of maps by function.
        multifunc_ordered: bool = false,
        /// Keeps each return in `minion_jobs` in the cache, for `saltutil.find_cached_job`.
        cache_jobs: bool = false,
        /// Collects grains afresh for every job.
        grains_refresh_pre_exec: bool = false,
        /// Refreshes grains and pillar every so many minutes.
        grains_refresh_every: i64 = 0,
        /// What to apply when the daemon has started: `highstate`, `sls` or `top`.
        startup_states: String = "",
        /// The states for `startup_states: sls`.
        sls_list: Value = value::list![],
        /// The top file for `startup_states: top`.
        top_file: String = "",
        /// Grains to send with the start event.
        start_event_grains: OneOrMany<String> = (),
        /// Also fires the start event under the tag `minion_start`.
        enable_legacy_startup_events: bool = true,
        /// Modules, or single functions, that nothing may call.
        disable_modules: OneOrMany<String> = (),
        /// The only modules that anything may call.
        whitelist_modules: OneOrMany<String> = (),
        /// The only state modules that a tree may use.
        whitelist_state_modules: OneOrMany<String> = (),
        /// Functions whose results are published in the mine. Pillar can add more.
        mine_functions: Map = Map::new(),
        /// Whether the daemon updates the mine by itself.
        mine_enabled: bool = true,
        /// The minutes between those updates.
        mine_interval: f64 = 60,
        /// Records each update as a job on the master.
        mine_return_job: bool = false,
        /// Jobs to run at set times. Pillar can add more.
        schedule: Map = Map::new(),
        /// Runs the schedule even before a master has answered.
        scheduler_before_connect: bool = false,
        /// Things to watch and send events about. Pillar can add more.
        beacons: Map = Map::new(),
        /// Runs beacons even before a master has answered.
        beacons_before_connect: bool = false,
        /// How often a beacon with no `interval` of its own looks.
        loop_interval: Duration = 1,
    }
}
