//! `fileserver.*`: what the master serves as `salt://`.

use ::fileserver::Backends as Server;
use api::{Args, Ctx, Files, Listing, Module, Probe, Result, bail, function};
use git::Remote;
use value::{Map, OneOrMany, Value, map};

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
    fn names(&self, cx: &Probe) -> Result<Vec<String>> {
        let listed = self.backend.iter().flat_map(|it| it.split(',')).map(str::trim);
        let (denied, wanted): (Vec<_>, Vec<_>) = listed.partition(|name| name.starts_with('-'));
        if let Some(other) = wanted.iter().find(|name| !["roots", "git", "gitfs"].contains(name)) {
            bail!("Sylvite has no file server backend '{other}'");
        }
        let same =
            |one: &str, other: &str| one.trim_end_matches("fs") == other.trim_end_matches("fs");
        let mut names = Vec::from_iter(wanted.into_iter().map(String::from));
        if names.is_empty() {
            names = cx.config().files.fileserver_backend.to_vec();
        }
        names.retain(|name| !denied.iter().any(|it| same(&it[1..], name)));
        Ok(names)
    }

    fn open(&self, cx: &Probe) -> Result<Server> {
        server(cx, self.names(cx)?)
    }

    fn list(&self, cx: &Probe, saltenv: &str) -> Result<Listing> {
        self.open(cx)?.view(None).list(saltenv, "")
    }
}

fn server(cx: &Probe, backends: Vec<String>) -> Result<Server> {
    Server::new(&cx.config().with(&map! { "fileserver_backend" => backends })?)
}

/// Lists the environments. With `sources` they are listed under their backend.
#[function("fileserver.envs")]
fn envs(cx: &Probe, #[flatten] backends: Backends, sources: bool) -> Result<Value> {
    let sorted = |server: Server| {
        let mut envs = server.view(None).envs()?;
        envs.sort();
        Ok::<_, api::Error>(Value::from(envs))
    };
    if !sources {
        return sorted(backends.open(cx)?);
    }
    let of_one = |name: String| Ok((name.clone(), sorted(server(cx, vec![name])?)?));
    backends.names(cx)?.into_iter().map(of_one).collect::<Result<Map>>().map(Value::from)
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

/// Fetches the git remotes now, or those whose URLs or names are in `remotes`. One that cannot be
/// reached is a warning. The roots are always served as they are.
#[function("fileserver.update", open)]
fn update(
    cx: &Ctx,
    #[flatten] backends: Backends,
    #[default] remotes: OneOrMany<String>,
) -> Result<bool> {
    let server = backends.open(cx)?;
    let Some(git) = server.git() else { return Ok(true) };
    let wanted = Vec::from_iter(remotes.iter().flat_map(|it| it.split(',')).map(str::trim));
    if let Some(stray) = wanted.iter().find(|name| !git.remotes.iter().any(|it| it.is_called(name)))
    {
        bail!("'{}' is not among the gitfs_remotes", host::url::redact(stray));
    }
    let is_meant = |it: &&Remote| wanted.is_empty() || wanted.iter().any(|name| it.is_called(name));
    git.cache.update_all(&Vec::from_iter(git.remotes.iter().filter(is_meant))).map(|_| true)
}

/// Returns an empty map: listings are not cached.
#[function("fileserver.clear_file_list_cache")]
fn clear_file_list_cache(
    cx: &Probe,
    #[name("saltenv")] _saltenv: Option<Value>,
    #[flatten] backends: Backends,
) -> Result<Map> {
    backends.names(cx).map(|_| Map::new())
}

/// Deletes the mirrors of the git remotes, the pillar's too. They are fetched when next wanted.
#[function("fileserver.clear_cache")]
fn clear_cache(cx: &Ctx, #[flatten] backends: Backends) -> Result<Value> {
    let server = backends.open(cx)?;
    let Some(git) = server.git() else { return Ok("No cache was cleared".into()) };
    git.cache.clear()?;
    Ok(map! { "cleared" => vec!["The gitfs fileserver cache was successfully cleared"] }.into())
}

/// Keeps the git remotes, or those whose URLs match the glob `remote`, at their present commits.
#[function("fileserver.lock")]
fn lock(cx: &Ctx, #[flatten] backends: Backends, remote: Option<String>) -> Result<Value> {
    let locked = hold(&backends.open(cx)?, remote, true)?;
    Ok(if locked.is_empty() {
        "No locks were set".into()
    } else {
        map! { "locked" => locked }.into()
    })
}

/// Lets them be updated again.
#[function("fileserver.clear_lock")]
fn clear_lock(cx: &Ctx, #[flatten] backends: Backends, remote: Option<String>) -> Result<Value> {
    let cleared = hold(&backends.open(cx)?, remote, false)?;
    Ok(if cleared.is_empty() {
        "No locks were removed".into()
    } else {
        map! { "cleared" => cleared }.into()
    })
}

fn hold(server: &Server, glob: Option<String>, held: bool) -> Result<Vec<String>> {
    let (Some(git), mut done) = (server.git(), Vec::new()) else { return Ok(Vec::new()) };
    for remote in &git.remotes {
        let is_meant =
            glob.as_ref().is_none_or(|glob| pattern::glob::matches(glob, &remote.shown()));
        if is_meant && git.cache.hold(remote, held)? {
            let verb = if held { "Set" } else { "Removed" };
            done.push(format!("{verb} update lock for gitfs remote '{}'", remote.shown()));
        }
    }
    Ok(done)
}
