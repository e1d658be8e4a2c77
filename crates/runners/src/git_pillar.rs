//! `git_pillar.*`.

use api::{Ctx, Module, Result, bail, function};
use git::{Cache, Purpose, Remote};
use value::Map;

pub const MODULE: Module = Module::new("git_pillar", &[UPDATE]);

/// Fetches the pillar's remotes now, or those with this `branch` and this URL or name in `repo`.
/// Returns for each whether that worked.
#[function("git_pillar.update")]
fn update(cx: &Ctx, branch: Option<String>, repo: Option<String>) -> Result<Map> {
    let all = Remote::all(cx.config())?;
    let is_meant = |remote: &&Remote| {
        remote.purpose == Purpose::Pillar
            && branch.as_ref().is_none_or(|branch| *branch == remote.branch)
            && repo.as_ref().is_none_or(|repo| remote.is_called(repo))
    };
    let remotes = Vec::from_iter(all.iter().filter(is_meant));
    match (remotes.is_empty(), branch.is_some() || repo.is_some()) {
        (true, true) => bail!("Specified git branch/repo not found in ext_pillar config"),
        (true, false) => bail!("No git_pillar remotes are configured"),
        (false, _) => {}
    }
    let names = remotes.iter().map(|remote| format!("{} {}", remote.branch, remote.shown()));
    Ok(names.zip(Cache::of(cx.config()).update_all(&remotes)?).collect())
}
