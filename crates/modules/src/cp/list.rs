//! What the file server has.

use std::collections::BTreeSet;

use api::{Probe, Result, function};
use digest::HashType;
use host::source::Download;
use value::{Map, Value, map};

use super::{environment, source};

/// Returns the file server's environments.
#[function("cp.envs")]
pub fn envs(cx: &Probe) -> Result<BTreeSet<String>> {
    Ok(cx.files().envs()?.into_iter().collect())
}

/// Returns the file server's files that start with `prefix`.
#[function("cp.list_master")]
pub fn list_master(
    cx: &Probe,
    saltenv: Option<String>,
    #[default("")] prefix: String,
) -> Result<Vec<String>> {
    cx.files().list_files(environment(cx, &saltenv), prefix.trim_matches('/'))
}

/// Returns the file server's folders that start with `prefix`.
#[function("cp.list_master_dirs")]
pub fn list_master_dirs(
    cx: &Probe,
    saltenv: Option<String>,
    #[default("")] prefix: String,
) -> Result<Vec<String>> {
    Ok(cx.files().list(environment(cx, &saltenv), prefix.trim_matches('/'))?.dirs)
}

/// Returns the file server's links that start with `prefix`, each with its target.
#[function("cp.list_master_symlinks")]
pub fn list_master_symlinks(
    cx: &Probe,
    saltenv: Option<String>,
    #[default("")] prefix: String,
) -> Result<Map> {
    Ok(cx
        .files()
        .list(environment(cx, &saltenv), prefix.trim_matches('/'))?
        .symlinks
        .into_iter()
        .collect())
}

/// Returns the names of all SLS files.
#[function("cp.list_states")]
pub fn list_states(cx: &Probe, saltenv: Option<String>) -> Result<BTreeSet<String>> {
    let files = cx.files().list_files(environment(cx, &saltenv), "")?;
    let names = files
        .iter()
        .filter_map(|path| path.strip_suffix("/init.sls").or(path.strip_suffix(".sls")));
    Ok(names.map(|name| name.replace('/', ".")).collect())
}

/// Returns the digest of a file on the file server or on this host.
#[function("cp.hash_file")]
pub fn hash_file(cx: &Probe, path: String, saltenv: Option<String>) -> Result<Value> {
    let Some(file) = source(cx, &path, &saltenv)?.fetch(cx, Download::default())? else {
        return Ok("".into());
    };
    let name = &cx.config().common.hash_type;
    Ok(map! { "hsum" => name.parse::<HashType>()?.hex_of_file(&file)?, "hash_type" => name }.into())
}

/// Returns the mode of a file on the file server or on this host.
#[function("cp.stat_file")]
pub fn stat_file(
    cx: &Probe,
    path: String,
    saltenv: Option<String>,
    #[default(true)] octal: bool,
) -> Result<Value> {
    const REGULAR_FILE: u32 = 0o100_000;
    Ok(match source(cx, &path, &saltenv)?.mode(cx)? {
        Some(mode) if octal => format!("{mode:04o}").into(),
        mode => mode.map(|mode| mode | REGULAR_FILE).into(),
    })
}
