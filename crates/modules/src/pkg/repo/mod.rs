//! The `pkg` functions for repositories.

mod entry;
mod ini;
mod keys;
mod lists;
mod sources;

use api::{Args, Ctx, Module, Probe, Result, function};
use host::arguments::CommaList;
use value::{Map, Value};

use super::provider;

pub const MODULE: Module = Module::new("pkg", &[DEL_REPO, GET_REPO, LIST_REPOS, MOD_REPO])
    .available_if(|cx| provider::require(cx, &["aptpkg", "yumpkg", "zypperpkg"]));

pub const APT: Module = Module::new(
    "pkg",
    &[keys::ADD_REPO_KEY, keys::DEL_REPO_KEY, keys::GET_REPO_KEYS, sources::EXPAND_REPO_DEF],
)
.available_if(|cx| provider::require(cx, &["aptpkg"]));

#[derive(Args)]
#[args(unsupported("root", "ppa_auth"), inert("strict_config"))]
struct Place {
    /// dnf: the directories of `.repo` files, in place of the usual ones.
    #[default]
    basedir: CommaList,
}

impl Place {
    /// `None` on apt, whose sources are of another kind.
    fn files(&self, cx: &Probe) -> Result<Option<ini::RepoFiles>> {
        Ok(match provider::of(cx)?.name() {
            "aptpkg" => None,
            name => Some(ini::RepoFiles::new(name == "zypperpkg", &self.basedir)),
        })
    }
}

/// Returns every repository: for apt by URI, and otherwise by id.
#[function("pkg.list_repos", open)]
fn list_repos(cx: &Probe, #[flatten] place: Place) -> Result<Map> {
    place.files(cx)?.map_or_else(sources::list, |files| files.list())
}

/// Returns one repository, which is empty if there is none. For apt, `repo` is a line of
/// `sources.list` or `ppa:owner/name`.
#[function("pkg.get_repo", open)]
fn get_repo(cx: &Probe, repo: String, #[flatten] place: Place) -> Result<Map> {
    place.files(cx)?.map_or_else(|| sources::get(&repo), |files| files.get(&repo))
}

/// Adds a repository or changes it. The keywords are those of the state `pkgrepo.managed`.
#[function("pkg.mod_repo")]
fn mod_repo(
    cx: &Ctx,
    repo: String,
    #[flatten] place: Place,
    #[keywords] with: Map,
) -> Result<Value> {
    match place.files(cx)? {
        Some(files) => files.modify(cx, &repo, with).map(Value::from),
        None => cx.invoke(&sources::MODIFY, Args::from(with).arg(repo)),
    }
}

/// Removes a repository, and its file if nothing else is in it.
#[function("pkg.del_repo", open)]
fn del_repo(
    cx: &Ctx,
    repo: String,
    #[flatten] place: Place,
    #[default(true)] refresh: bool,
) -> Result<String> {
    match place.files(cx)? {
        Some(files) => files.delete(cx, &repo),
        None => sources::delete(cx, &repo, refresh),
    }
}
