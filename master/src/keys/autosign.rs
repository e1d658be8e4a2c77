//! The rules by which a key is accepted or rejected without an operator.

use std::fs;
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use api::{Context, Result};
use config::Config;
use proto::MinionId;
use value::Map;

use crate::access::name_matches;

/// A list that cannot be read is an error, since it may name this very minion.
pub fn rejects(config: &Config, id: &MinionId) -> Result<bool> {
    let Some(path) = &config.keys.autoreject_file else { return Ok(false) };
    let listed = entries(path).context(|| format!("Cannot read {}", path.display()))?;
    Ok(listed.iter().any(|pattern| name_matches(pattern, id)))
}

pub fn accepts(config: &Config, id: &MinionId, grains: &Map) -> bool {
    let listed = |path| trusted_entries(config, path).iter().any(|it| name_matches(it, id));
    config.keys.auto_accept
        || config.keys.autosign_file.as_deref().is_some_and(listed)
        || take_invitation(config, id)
        || has_listed_grain(config, grains)
}

/// A file in `minions_autosign` admits the minion that it is named for, once.
fn take_invitation(config: &Config, id: &MinionId) -> bool {
    let path = config.common.pki_dir.join("minions_autosign").join(id);
    let Ok(written) = path.metadata().and_then(|it| it.modified()) else { return false };
    let minutes = written.elapsed().unwrap_or_default().as_secs() / 60;
    let expired = config.keys.autosign_timeout > 0 && minutes >= config.keys.autosign_timeout;
    if expired {
        tracing::warn!("{} has outlived autosign_timeout", path.display());
    }
    fs::remove_file(&path).is_ok() && !expired
}

/// The names come from the folder, so that nothing a stranger sends becomes a path.
fn has_listed_grain(config: &Config, grains: &Map) -> bool {
    let folder = config.keys.autosign_grains_dir.as_ref().filter(|_| !grains.is_empty());
    let files = folder.and_then(|folder| fs::read_dir(folder).ok()).into_iter().flatten();
    files.flatten().any(|file| {
        let value = grains.get(&*file.file_name().to_string_lossy());
        value.is_some_and(|it| trusted_entries(config, &file.path()).contains(&it.to_string()))
    })
}

/// Nothing from a file that others could have written.
fn trusted_entries(config: &Config, path: &Path) -> Vec<String> {
    let forbidden = if config.keys.permissive_pki_access { 0o002 } else { 0o022 };
    if path.metadata().is_ok_and(|status| status.mode() & forbidden != 0) {
        tracing::warn!("{} is ignored, because others than its owner can write it", path.display());
        return Vec::new();
    }
    let report = |error: &io::Error| tracing::error!("Cannot read {}: {error}", path.display());
    entries(path).inspect_err(report).unwrap_or_default()
}

fn entries(path: &Path) -> io::Result<Vec<String>> {
    let text = match fs::read_to_string(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        read => read?,
    };
    let lines = text.lines().map(str::trim).filter(|it| !it.is_empty() && !it.starts_with('#'));
    Ok(lines.map(String::from).collect())
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, SystemTime};

    use config::Role;
    use value::map;

    use super::*;

    fn site(files: &[(&str, &str, u32)]) -> (tempfile::TempDir, Config) {
        let top = tempfile::tempdir().unwrap();
        let at = |name| top.path().join(name);
        for (name, text, mode) in files {
            fs::create_dir_all(at(*name).parent().unwrap()).unwrap();
            sys::atomic::write(&at(*name), text.as_bytes(), *mode).unwrap();
        }
        let settings = map! {
            "pki_dir" => top.path(),
            "autosign_file" => at("sign"),
            "autoreject_file" => at("reject"),
            "autosign_grains_dir" => at("grains"),
        };
        (top, Config::defaults(Role::Master).with(&settings).unwrap())
    }

    fn signs(config: &Config, id: &str, grains: Map) -> bool {
        accepts(config, &MinionId::new(id).unwrap(), &grains)
    }

    #[test]
    fn a_list_holds_globs_and_whole_expressions() {
        let (_top, config) = site(&[("sign", "# db1\nweb*\ndb\\d\\d\n", 0o644)]);
        let signed = ["web1", "db01", "db1", "db011"].map(|id| signs(&config, id, map! {}));
        assert_eq!(signed, [true, true, false, false]);
    }

    #[test]
    fn a_list_that_others_can_write_rejects_but_does_not_accept() {
        let (_top, config) = site(&[("sign", "*", 0o664), ("reject", "bad*", 0o666)]);
        assert!(!signs(&config, "web1", map! {}));
        assert!(rejects(&config, &MinionId::new("bad1").unwrap()).unwrap());
    }

    #[test]
    fn a_grain_must_have_a_listed_value() {
        let (_top, config) = site(&[("grains/uuid", "abc\n\n", 0o644)]);
        let signed = ["abc", "abd", ""].map(|uuid| signs(&config, "x", map! { "uuid" => uuid }));
        assert_eq!(signed, [true, false, false]);
    }

    #[test]
    fn an_invitation_is_good_once_and_for_a_time() {
        let invited = ["minions_autosign/new", "minions_autosign/late"];
        let (top, config) = site(&invited.map(|name| (name, "", 0o644)));
        let long_ago = SystemTime::now() - Duration::from_secs(3 * 3600);
        fs::File::open(top.path().join(invited[1])).unwrap().set_modified(long_ago).unwrap();
        let signed = ["new", "new", "late"].map(|id| signs(&config, id, map! {}));
        assert_eq!(signed, [true, false, false]);
    }
}
