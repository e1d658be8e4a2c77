//! Finds the settings in a configuration that Salt honours and Sylvite does not.

use std::fmt::{self, Display, Formatter};

use crate::{Config, Place, Role};

const SALT_SETTINGS: &str = include_str!("salt-settings.txt");

/// Settings that, once switched on, keep someone out or make traffic private. Running without one
/// would allow what the administrator has forbidden.
const RESTRICTING: &[&str] = &[
    "always_verify_signature",
    "autoreject_file",
    "client_acl_blacklist",
    "cmd_blacklist_glob",
    "cmd_whitelist_glob",
    "disable_aes_with_tls",
    "disable_modules",
    "drop_messages_signature_fail",
    "eauth_acl_module",
    "file_ignore_glob",
    "file_ignore_regex",
    "fips_mode",
    "lock_saltenv",
    "master_finger",
    "max_minions",
    "mine_get",
    "minion_blackout",
    "publisher_acl_blacklist",
    "request_server_ttl",
    "require_minion_sign_messages",
    "ssl",
    "sudo_acl",
    "sudo_user",
    "verify_master_pubkey_sign",
    "whitelist_modules",
    "whitelist_state_modules",
];

/// A setting of Salt's that is set here and has no effect.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Lacking {
    pub name: String,
    pub place: Option<Place>,
    /// A daemon must not start without it.
    pub restricts_access: bool,
}

impl Config {
    pub fn lacking(&self) -> Vec<Lacking> {
        let given = self.given().iter().filter_map(|(name, value)| Some((name.as_str()?, value)));
        given
            .filter(|(name, _)| !Self::settings(self.role).any(|ours| ours.name == *name))
            .filter(|(name, _)| is_salt_setting(self.role, name))
            .map(|(name, value)| Lacking {
                name: name.into(),
                place: self.place_of(name),
                restricts_access: value.is_truthy() && RESTRICTING.contains(&name),
            })
            .collect()
    }
}

fn is_salt_setting(role: Role, name: &str) -> bool {
    let sections = SALT_SETTINGS.split('[').filter_map(|section| section.split_once(']'));
    sections
        .filter(|(daemon, _)| *daemon == "both" || *daemon == role.name())
        .any(|(_, names)| names.split_ascii_whitespace().any(|known| known == name))
}

impl Display for Lacking {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.place.iter().try_for_each(|place| write!(f, "{place}: "))?;
        write!(f, "Sylvite does not have Salt's setting '{}'", self.name)?;
        f.write_str(match self.restricts_access {
            true => ", and will not run without it because it restricts access",
            false => ", so it has no effect",
        })
    }
}

#[cfg(test)]
mod tests {
    use value::map;

    use super::*;

    #[test]
    fn only_salts_settings_are_named() {
        let given = map! {
            "hash_type" => "md5",
            "my_own_key" => 1,
            "snapper_states" => true,
            "ssl" => map! { "certfile" => "x" },
            "fips_mode" => false,
        };
        let lacking = Config::defaults(Role::Minion).with(&given).unwrap().lacking();
        let found: Vec<_> = lacking.iter().map(|it| (&*it.name, it.restricts_access)).collect();
        assert_eq!(found, [("snapper_states", false), ("ssl", true), ("fips_mode", false)]);
    }
}
