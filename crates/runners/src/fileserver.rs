//! `fileserver.*`: what the master serves as `salt://`.
//!
//! The roots are read as they are at each request, so the functions that refresh, clear or lock a
//! backend's cache have nothing to do. They answer as Salt's do in that case, for scripts' sake.

use api::{Args, Listing, Module, Probe, Result, bail, function};
use value::{Map, OneOrMany, map};

#[rustfmt::skip]
pub const MODULE: Module = Module::new("fileserver", &[
    CLEAR_CACHE, CLEAR_FILE_LIST_CACHE, CLEAR_LOCK, DIR_LIST, EMPTY_DIR_LIST, ENVS, FILE_LIST, LOCK,
    SYMLINK_LIST, UPDATE,
]);

#[derive(Args)]
struct Backends {
    /// The backends that are meant, or with a leading `-` those that are not.
    #[default]
    backend: OneOrMany<String>,
}

impl Backends {
    fn include_roots(&self) -> Result<bool> {
        let names: Vec<_> =
            self.backend.iter().flat_map(|it| it.split(',')).map(str::trim).collect();
        if let Some(other) = names.iter().find(|name| **name != "roots" && !name.starts_with('-')) {
            bail!("Sylvite has no file server backend '{other}'");
        }
        Ok(!names.contains(&"-roots"))
    }

    fn list(&self, cx: &Probe, saltenv: &str) -> Result<Listing> {
        if self.include_roots()? { cx.files().list(saltenv, "") } else { Ok(Listing::default()) }
    }
}

/// Lists the environments. With `sources` they are listed under their backend.
#[function("fileserver.envs")]
fn envs(cx: &Probe, #[flatten] backends: Backends, sources: bool) -> Result<value::Value> {
    let mut envs = if backends.include_roots()? { cx.files().envs()? } else { Vec::new() };
    envs.sort();
    Ok(if sources { map! { "roots" => envs }.into() } else { envs.into() })
}

/// Lists the files of an environment.
#[function("fileserver.file_list")]
fn file_list(
    cx: &Probe,
    #[default("base")] saltenv: String,
    #[flatten] backends: Backends,
) -> Result<Vec<String>> {
    Ok(backends.list(cx, &saltenv)?.files)
}

/// Lists the folders of an environment.
#[function("fileserver.dir_list")]
fn dir_list(
    cx: &Probe,
    #[default("base")] saltenv: String,
    #[flatten] backends: Backends,
) -> Result<Vec<String>> {
    Ok(backends.list(cx, &saltenv)?.dirs)
}

/// Lists the empty folders of an environment.
#[function("fileserver.empty_dir_list")]
fn empty_dir_list(
    cx: &Probe,
    #[default("base")] saltenv: String,
    #[flatten] backends: Backends,
) -> Result<Vec<String>> {
    Ok(backends.list(cx, &saltenv)?.empty_dirs)
}

/// Returns the links of an environment with their targets.
#[function("fileserver.symlink_list")]
fn symlink_list(
    cx: &Probe,
    #[default("base")] saltenv: String,
    #[flatten] backends: Backends,
) -> Result<Map> {
    Ok(backends.list(cx, &saltenv)?.symlinks.into_iter().collect())
}

/// Returns `True`: the roots are always served as they are now.
#[function("fileserver.update", open)]
fn update(_: &Probe, #[flatten] backends: Backends) -> Result<bool> {
    backends.include_roots().map(|_| true)
}

/// Returns an empty map: listings are not cached.
#[function("fileserver.clear_file_list_cache")]
fn clear_file_list_cache(
    _: &Probe,
    #[name("saltenv")] _saltenv: Option<value::Value>,
    #[flatten] backends: Backends,
) -> Result<Map> {
    backends.include_roots().map(|_| Map::new())
}

/// Says that nothing was cleared: the roots have no cache.
#[function("fileserver.clear_cache")]
fn clear_cache(_: &Probe, #[flatten] backends: Backends) -> Result<&'static str> {
    backends.include_roots().map(|_| "No cache was cleared")
}

/// Says that nothing was locked: the roots have no updates to hold back.
#[function("fileserver.lock", unsupported("remote"))]
fn lock(_: &Probe, #[flatten] backends: Backends) -> Result<&'static str> {
    backends.include_roots().map(|_| "No locks were set")
}

/// Says that no lock was removed: the roots have none.
#[function("fileserver.clear_lock", unsupported("remote"))]
fn clear_lock(_: &Probe, #[flatten] backends: Backends) -> Result<&'static str> {
    backends.include_roots().map(|_| "No locks were removed")
}
