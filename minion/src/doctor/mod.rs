//! Finds out what keeps this minion from its masters, and writes nothing on this host.

mod files;
mod master;

use std::sync::Arc;

use api::{Grains, Result};
use config::Config;

use crate::identity::Identity;
use crate::masters;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Gravity {
    Fine,
    /// The minion can join all the same.
    Warning,
    Problem,
}

pub struct Finding {
    pub gravity: Gravity,
    pub text: String,
    /// What mends it, a line for each step.
    pub remedy: String,
}

/// Is told each finding as it is made, since the next may take a timeout to come.
pub type Listener<'a> = &'a mut dyn FnMut(Finding);

impl Finding {
    pub fn fine(text: impl Into<String>) -> Self {
        Self { gravity: Gravity::Fine, text: text.into(), remedy: String::new() }
    }

    pub fn warning(text: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { gravity: Gravity::Warning, text: text.into(), remedy: remedy.into() }
    }

    pub fn problem(text: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { gravity: Gravity::Problem, text: text.into(), remedy: remedy.into() }
    }
}

/// Looks at the minion's files, and then follows its way to each master up to the first obstacle.
/// It fails on settings with which the daemon would not start.
pub fn examine(config: &Arc<Config>, grains: Arc<dyn Grains>, tell: Listener) -> Result<()> {
    let identity = Identity::new(config, grains)?;
    let endpoints = masters::groups(config)?.concat();
    files::check_folders(&identity, tell);
    let identity = files::check_keys(&identity, tell).map(|key| identity.on_trial(key));
    for endpoint in &endpoints {
        if let Err(obstacle) = master::visit(config, endpoint, identity.as_ref(), tell) {
            tell(obstacle);
        }
    }
    Ok(())
}

/// As `salt-key` prints it, unless the master has another `hash_type`.
fn fingerprint(config: &Config, key: &proto::crypto::PublicKey) -> String {
    let hash_type = config.common.hash_type.parse().unwrap_or(digest::HashType::Sha256);
    proto::keyfile::fingerprint(key.pem(), hash_type)
}

/// A word for a command that the reader may paste into a shell.
fn quoted(word: impl ToString) -> String {
    let word = word.to_string();
    match word.chars().all(|it| it.is_ascii_alphanumeric() || "/._-".contains(it)) {
        true => word,
        false => format!("'{}'", word.replace('\'', r"'\''")),
    }
}
