//! Who is asking, and what they may do.

mod blacklist;
mod denial;
mod ledger;
mod local_keys;
mod login;
mod password_file;
mod principal;
mod rules;
mod socket_owner;

use api::Result;
pub use blacklist::Blacklist;
use config::Config;
pub use denial::Denial;
pub use ledger::Ledger;
pub use local_keys::LocalKeys;
pub use login::{check_token, get_token, make_token, revoke_token};
use pattern::{Regex, glob};
pub use principal::{Principal, Reach};

use self::login::Logins;
use self::rules::{MinionTable, UserTable};
use crate::pool::Turnstile;

/// The access settings, parsed once. A rule that cannot be read is reported and grants nothing.
pub struct Access {
    local_keys: LocalKeys,
    publisher_acl: UserTable,
    logins: Logins,
    peer: MinionTable,
    pub blacklist: Blacklist,
    pub peer_run: MinionTable,
    pub mine_get: Option<MinionTable>,
    pub sign_ins: Turnstile,
}

impl Access {
    pub fn new(config: &Config, local_keys: LocalKeys) -> Result<Self> {
        let settings = &config.access;
        Ok(Self {
            local_keys,
            publisher_acl: UserTable::parse(config, "publisher_acl", &settings.publisher_acl),
            logins: Logins::new(config)?,
            peer: MinionTable::parse(config, "peer", &settings.peer),
            blacklist: Blacklist::parse(&settings.publisher_acl_blacklist)?,
            peer_run: MinionTable::parse(config, "peer_run", &settings.peer_run),
            mine_get: settings
                .mine_get
                .as_ref()
                .map(|it| MinionTable::parse(config, "mine_get", it)),
            sign_ins: Turnstile::new(16),
        })
    }
}

/// Whether users other than the master's own are meant to reach it.
pub fn has_guests(config: &Config) -> bool {
    !config.access.publisher_acl.is_empty() || !config.access.external_auth.is_empty()
}

/// Salt's lists of names may hold a glob, or a regular expression for the whole name.
pub fn name_matches(pattern: &str, name: &str) -> bool {
    // Compiling costs far more than the rest, and most entries are plain names.
    let by_regex = || {
        pattern.contains(|c: char| !(c.is_alphanumeric() || "_-".contains(c)))
            && Regex::new(pattern).is_ok_and(|it| matches!(it.fullmatch(name), Ok(Some(_))))
    };
    glob::matches(pattern, name) || by_regex()
}
