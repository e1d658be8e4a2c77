//! Finds a host's id when its configuration gives none.

use api::Result;
use config::{Config, Role};
use value::{Value, map};

pub fn with_id(config: Config) -> Result<Config> {
    let common = &config.common;
    let domain =
        common.append_domain.as_deref().map(|it| format!(".{}", it.trim_start_matches('.')));
    let mut id = match (common.id.as_str(), config.role) {
        ("", Role::Minion) => remembered(&config).unwrap_or_else(|| guess(&config)),
        ("", Role::Master) => {
            format!("{}_master", remembered(&config).unwrap_or_else(|| guess(&config)))
        }
        (_, _) if domain.is_none() => return Ok(config),
        (given, _) => given.into(),
    };
    id.extend(domain.filter(|domain| !id.ends_with(domain)));
    Ok(config.with(&map! { "id" => id })?)
}

/// Keeps a guessed id for later starts. Only the minion daemon does, as in Salt.
pub fn remember_id(config: &Config) -> std::io::Result<()> {
    let guessed = config.place_of("id").is_none() && remembered(config).is_none();
    match guessed && config.common.minion_id_caching {
        true => sys::atomic::write(&id_file(config), config.common.id.as_bytes(), 0o644),
        false => Ok(()),
    }
}

fn id_file(config: &Config) -> std::path::PathBuf {
    config.common.root_dir.join("etc/salt/minion_id")
}

fn remembered(config: &Config) -> Option<String> {
    let text =
        config.common.minion_id_caching.then(|| std::fs::read_to_string(id_file(config)))?.ok()?;
    let id = text.lines().next()?.trim_start_matches('\u{feff}').trim();
    (!matches!(id, "" | "localhost")).then(|| id.into())
}

fn guess(config: &Config) -> String {
    let mut id = grains::guess_id();
    if config.common.minion_id_lowercase {
        id = id.to_lowercase();
    }
    let kept = match &config.common.minion_id_remove_domain {
        Value::Bool(true) => id.split_once('.'),
        Value::Str(domain) => id
            .match_indices('.')
            .map(|(at, _)| (&id[..at], &id[at + 1..]))
            .find(|(_, rest)| rest.eq_ignore_ascii_case(domain)),
        _ => None,
    };
    kept.map_or(id.as_str(), |(host, _)| host).into()
}
