//! Tells of settings that have no effect: those that Sylvite lacks, and those that are mistyped.

use api::{Result, bail};
use config::{Config, Role};

/// Shorter names are within a letter of too many words that people use for their own data.
const SHORTEST_GUESSED: usize = 6;

/// From this length on, two wrong letters still leave no doubt.
const LONG_NAME: usize = 14;

/// Warns of each setting that has no effect here, and fails on those that restrict access.
/// The daemons and `salt-call` do so at start; the master's commands leave it to the master.
pub fn check_settings(config: &Config) -> Result<()> {
    idle_settings(config)?.iter().for_each(|warning| tracing::warn!("{warning}"));
    Ok(())
}

/// A sentence for each setting that has no effect. It fails if one of them restricts access.
pub fn idle_settings(config: &Config) -> Result<Vec<String>> {
    let lacking = config.lacking();
    let restricting = lacking.iter().filter(|setting| setting.restricts_access);
    let refusals: Vec<_> = restricting.map(ToString::to_string).collect();
    if !refusals.is_empty() {
        bail!("{}", refusals.join("\n"));
    }
    let names = config.given().keys().filter_map(|name| name.as_str());
    let mistyped =
        names.filter(|name| lacking.iter().all(|it| it.name != *name)).filter_map(|name| {
            let (meant, place) = (meant_by(config, name)?, config.place_of(name)?);
            Some(format!("{place}: '{name}' is not a setting. Did you mean '{meant}'?"))
        });
    Ok(lacking.iter().map(ToString::to_string).chain(mistyped).collect())
}

/// Any other key is the user's own data, so this guesses only at a near miss of a setting that is
/// not given as well.
fn meant_by(config: &Config, typed: &str) -> Option<&'static str> {
    let names = |role| Config::settings(role).map(|setting| setting.name);
    if names(Role::Minion).chain(names(Role::Master)).any(|name| name == typed) {
        return None;
    }
    let is_near = |name: &&str| {
        let allowed = if name.len() < LONG_NAME { 1 } else { 2 };
        name.len() >= SHORTEST_GUESSED
            && name.len().abs_diff(typed.len()) <= allowed
            && strsim::osa_distance(typed, name) <= allowed
    };
    let near = names(config.role).filter(is_near);
    near.min_by_key(|name| strsim::osa_distance(typed, name))
        .filter(|name| !config.given().contains_key(*name))
}

#[cfg(test)]
mod tests {
    use value::map;

    use super::*;

    #[test]
    fn only_a_near_miss_is_taken_for_a_setting() {
        let config = Config::defaults(Role::Minion).with(&map! { "grains" => map! {} }).unwrap();
        for (typed, meant) in [
            ("mastre", Some("master")),
            ("Master", Some("master")),
            ("master-port", Some("master_port")),
            ("file_root", Some("file_roots")),
            ("acceptence_wait_tme", Some("acceptance_wait_time")),
            ("users", None),
            ("roles", None),
            ("grain", None),
            ("ret_port", None),
        ] {
            assert_eq!(meant_by(&config, typed), meant, "{typed}");
        }
    }
}
