//! The ways to hand a minion its join token other than the configuration. None puts it on a
//! command line, which every user of the host can read.

use std::path::Path;
use std::sync::OnceLock;

use api::{Context, Result};

const VARIABLE: &str = "SYLVITE_JOIN_TOKEN";

static FROM_ENVIRONMENT: OnceLock<String> = OnceLock::new();

/// Takes the token out of the environment, where commands would inherit it and `environ.items`
/// would send it to the master. Call it before starting any thread.
pub fn take_from_environment() {
    // CI services set a secret that a job may not have to the empty text.
    if let Some(text) = sys::process::take_variable(VARIABLE).filter(|text| !text.is_empty()) {
        FROM_ENVIRONMENT.get_or_init(|| text.to_string_lossy().into_owned());
    }
}

pub fn from_environment() -> Option<&'static str> {
    FROM_ENVIRONMENT.get().map(String::as_str)
}

pub fn from_file(path: &Path) -> Result<String> {
    // The name is left out, since a slip here puts the token itself in its place.
    std::fs::read_to_string(path).context(|| "Cannot read the file that --join-token-file names")
}
