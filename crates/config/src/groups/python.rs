use std::path::PathBuf;
use std::time::Duration;

use value::{Map, OneOrMany};

use crate::Config;
use crate::setting::settings;

settings! {
    /// Custom Python modules
    pub struct Python for Minion, Master {
        /// The interpreter, 3.8 or later: a path, or a name to find in `PATH`.
        python_executable: String = "python3",
        /// More folders to import from, and to find Salt extensions in.
        python_path: Vec<PathBuf> = (),
        /// The seconds that one call may spend in Python, not counting the functions that it calls.
        /// With 0 there is no limit.
        python_timeout: Duration = 3600,
        /// The same limit for importing a module, collecting custom grains and a beacon's look.
        python_load_timeout: Duration = 60,
        /// Where synced modules are kept. Without it, `extmods` in the `cachedir`.
        extension_modules: Option<PathBuf> = (),
        /// More folders that hold `modules` or `_modules`, `states` or `_states`, and so on.
        module_dirs: Vec<PathBuf> = (),
        /// More folders of state modules.
        states_dirs: Vec<PathBuf> = (),
        /// More folders of grain modules.
        grains_dirs: Vec<PathBuf> = (),
        /// More folders of returners.
        returner_dirs: Vec<PathBuf> = (),
        /// More folders of runners.
        runner_dirs: Vec<PathBuf> = (),
        /// More folders of renderers.
        render_dirs: Vec<PathBuf> = (),
        /// More folders of utility modules.
        utils_dirs: Vec<PathBuf> = (),
        /// Whether a highstate begins by syncing modules.
        autoload_dynamic_modules: bool = true,
        /// Whether a sync removes the modules that are no longer in the state tree.
        clean_dynamic_modules: bool = true,
        /// The only modules to sync, as a list for each kind: `{modules: [mine]}`.
        extmod_whitelist: Map = (),
        /// Modules not to sync, in the same form.
        extmod_blacklist: Map = (),
        /// Returners that get the result of every job that the minion daemon runs.
        r#return: OneOrMany<String> = (),
    }
}

impl Config {
    /// The folder that `saltutil.sync_*` fills.
    pub fn synced_modules(&self) -> PathBuf {
        let default = || self.common.cachedir.join("extmods");
        self.python.extension_modules.clone().unwrap_or_else(default)
    }
}
