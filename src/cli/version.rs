//! What `--version` and `--versions-report` print.

use std::sync::Arc;

use api::{Args, Ctx, Job, Result};
use config::{Config, Role};

use crate::wiring;

/// Scripts take the second word of `salt --version` for the release whose behaviour they get.
pub fn short() -> String {
    format!("{} (Sylvite {})", config::SALT_VERSION, env!("CARGO_PKG_VERSION"))
}

/// It reads no configuration, since it is asked for most when that is broken.
pub fn report() -> String {
    let ask = || -> Result<String> {
        let config = Arc::new(Config::defaults(Role::Minion));
        let cx =
            Ctx::new(config.clone(), Arc::new(wiring::local_services(&config)?), Job::default());
        Ok(cx.call("test.versions_report", Args::new())?.to_string())
    };
    ask().unwrap_or_else(|error| format!("{}\nThere is no fuller report: {error}", short()))
}
