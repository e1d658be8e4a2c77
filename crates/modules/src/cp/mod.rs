//! `cp.*`: the files behind `salt://` and other URLs.

mod cache;
mod get;
mod list;
mod receive;

use api::{Context, Module, Probe, Result, SaltUrl};
use host::source::Source;

#[rustfmt::skip]
pub const MODULE: Module = Module::new("cp", &[
    cache::CACHE_DEST, cache::CACHE_DIR, cache::CACHE_FILE, cache::CACHE_FILES,
    cache::CACHE_LOCAL_FILE, cache::CACHE_MASTER, cache::IS_CACHED, cache::LIST_MINION,
    get::GET_DIR, get::GET_FILE, get::GET_FILE_STR, get::GET_TEMPLATE, get::GET_URL,
    list::ENVS, list::HASH_FILE, list::LIST_MASTER, list::LIST_MASTER_DIRS,
    list::LIST_MASTER_SYMLINKS, list::LIST_STATES, list::STAT_FILE,
    receive::RECV, receive::RECV_CHUNKED,
]);

/// As in Salt, a template that names no environment gets the configured one, and not its own.
fn environment<'a>(cx: &'a Probe, saltenv: &'a Option<String>) -> &'a str {
    saltenv.as_deref().or(cx.config().common.saltenv.as_deref()).unwrap_or("base")
}

fn source<'a>(cx: &'a Probe, url: &'a str, saltenv: &'a Option<String>) -> Result<Source<'a>> {
    Source::parse(url, environment(cx, saltenv))
}

/// The environment of a `salt://` folder, and its path with one slash at the end.
fn folder<'a>(
    cx: &'a Probe,
    url: &'a str,
    saltenv: &'a Option<String>,
) -> Result<(&'a str, String)> {
    let parsed = SaltUrl::parse(url).context(|| format!("Unsupported path: {url}"))?;
    let prefix = match parsed.path.trim_matches('/') {
        "" => String::new(),
        path => format!("{path}/"),
    };
    Ok((parsed.saltenv.unwrap_or(environment(cx, saltenv)), prefix))
}
