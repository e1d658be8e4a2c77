use std::time::Duration;

use value::{Map, OneOrMany, Value};

use crate::setting::settings;

settings! {
    /// States
    pub struct States for Minion, Master {
        /// Makes every state run a dry run unless it is given `test=False`.
        test: bool = false,
        /// The top file's path under the roots, for states and for pillar.
        state_top: String = "top.sls",
        /// The only environment whose top file is read. Without it, all are.
        state_top_saltenv: Option<String> = (),
        /// How the top files of several environments combine: `merge`, `same` or `merge_all`.
        top_file_merging_strategy: String = "merge",
        /// The order in which environments' top files are read, and their pillar is merged.
        env_order: Vec<String> = (),
        /// With the strategy `same`, the environment whose top file serves those that have none.
        default_top: String = "base",
        /// Whether the SLS names that the master adds come before those of the top file.
        master_tops_first: bool = false,
        /// Keeps jobs and states from choosing an environment other than `saltenv`.
        lock_saltenv: bool = false,
        /// Whether states run in the order written, where nothing else orders them.
        state_auto_order: bool = true,
        /// Whether any failed state ends its run.
        failhard: bool = false,
        /// Whether each finished state is announced on the master's event bus.
        state_events: bool = false,
        /// Whether a state run waits for another to end, in place of failing. A number limits how
        /// many may be ahead of it.
        state_queue: Value = false,
        /// How many `parallel` states run at once; 0 for any number.
        state_max_parallel: usize = 0,
        /// `terse` leaves states that had nothing to do out of a run's result.
        state_data: String = "",
        /// Requisites that count for nothing, such as `onchanges`.
        disabled_requisites: OneOrMany<String> = (),
        /// For `*`, a state module or a state function, compound targets of which a minion must
        /// match one for such states to run.
        global_state_conditions: Map = (),
        /// Seconds that a state waits for a `remote` requisite that has no `timeout` of its own.
        remote_timeout: Duration = 3600,
        /// Seconds after which the master takes a silent minion for dead, and fails the `remote`
        /// requisites that wait for it.
        remote_silence: Duration = 30,
    }
}
