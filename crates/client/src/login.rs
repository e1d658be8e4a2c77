//! How a user on the master's host shows who they are.

use std::path::PathBuf;
use std::time::Duration;

use api::{Context, Result};
use config::Config;
use host::account;
use proto::message::Credentials;
use value::Value;

const DEFAULT_TOKEN_LIFE: Duration = Duration::from_secs(12 * 3600);

/// The name under which this process's jobs are recorded: `sudo_NAME` for root through `sudo`.
pub fn user() -> String {
    match std::env::var("SUDO_USER") {
        Ok(name) if account::is_root() => format!("sudo_{name}"),
        _ => account(),
    }
}

/// The account that this process runs as.
pub fn account() -> String {
    account::current_user_name()
}

/// The account that the master runs as.
pub fn master_user(config: &Config) -> &str {
    config.opts().get_str("user").unwrap_or("root")
}

/// What this user has without being asked: the master's own key, a token from `-T`, or the key
/// that `publisher_acl` has given them.
pub fn at_hand(config: &Config) -> Credentials {
    let own = || key(config, &account());
    let found = key(config, master_user(config)).or_else(|| token(config)).or_else(own);
    found.unwrap_or(Credentials::None)
}

fn key(config: &Config, user: &str) -> Option<Credentials> {
    let file = config.common.cachedir.join(format!(".{user}_key"));
    std::fs::read_to_string(file).ok().map(Credentials::Key)
}

/// The token that was saved last, unless it is too old to be valid.
pub fn token(config: &Config) -> Option<Credentials> {
    let file = token_file(config)?;
    let life = Value::from(config.opts().get("token_expire")).to().unwrap_or(DEFAULT_TOKEN_LIFE);
    let age = file.metadata().ok()?.modified().ok()?.elapsed().unwrap_or_default();
    let token = std::fs::read_to_string(file).ok().filter(|_| age < life)?;
    Some(Credentials::Token(token.trim().into()))
}

pub fn save_token(config: &Config, token: &str) -> Result<()> {
    let file = token_file(config).context(|| "There is no home folder to keep the token in")?;
    let saved = sys::atomic::write(&file, token.as_bytes(), 0o600);
    saved.context(|| format!("Cannot keep the token in {}", file.display()))
}

fn token_file(config: &Config) -> Option<PathBuf> {
    if let Some(file) = &config.client.token_file {
        return Some(account::expand_home(&file.to_string_lossy()));
    }
    let home = std::env::home_dir()?;
    let settings =
        std::env::var_os("XDG_CONFIG_HOME").map_or_else(|| home.join(".config"), PathBuf::from);
    Some(
        Some(settings.join("salt"))
            .filter(|folder| folder.is_dir())
            .unwrap_or(home)
            .join("salt_token"),
    )
}
