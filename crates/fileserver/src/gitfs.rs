//! Salt's `gitfs` backend: environments that are branches and tags.

use std::collections::BTreeSet;

use api::Result;
use config::Config;
use git::{Cache, Remote, Snapshot};
use pattern::{Regex, glob};
use value::{OneOrMany, Value};

use crate::Mount;
use crate::roots::Rules;

pub struct Gitfs {
    pub remotes: Vec<Remote>,
    pub cache: Cache,
    pub(crate) rules: Rules,
}

impl Gitfs {
    pub fn new(config: &Config) -> Result<Self> {
        let rules = Rules::of(config)?.for_git();
        Ok(Self { remotes: Remote::for_files(config)?, cache: Cache::of(config), rules })
    }

    pub fn envs(&self, snapshot: &Snapshot) -> Result<BTreeSet<String>> {
        let mut all = BTreeSet::new();
        for remote in &self.remotes {
            for name in envs_of(remote, snapshot)? {
                all.extend(is_exposed(remote, &name)?.then_some(name));
            }
        }
        Ok(all)
    }

    /// In the order that they are searched.
    pub fn mounts(&self, snapshot: &Snapshot, saltenv: &str) -> Result<Vec<Mount>> {
        let mut mounts = Vec::new();
        for remote in &self.remotes {
            let Some(name) = ref_of(remote, saltenv)? else { continue };
            let Some(tree) = self.cache.tree(snapshot, remote, &name)? else { continue };
            let setting = |name| own(remote, saltenv, name).or_else(|| remote.text(name));
            mounts.extend(Mount::new(tree, setting("root"), setting("mountpoint")));
        }
        Ok(mounts)
    }
}

fn own(remote: &Remote, saltenv: &str, setting: &str) -> Option<String> {
    remote.per_saltenv()?.get(saltenv)?.get(setting).map(Value::to_string)
}

fn ref_of(remote: &Remote, saltenv: &str) -> Result<Option<String>> {
    if !is_exposed(remote, saltenv)? {
        return Ok(None);
    }
    let is_mapped = !remote.setting::<bool>("disable_saltenv_mapping")?;
    let usual = if saltenv == "base" { Some(&*remote.base) } else { is_mapped.then_some(saltenv) };
    Ok(remote.text("all_saltenvs").or(own(remote, saltenv, "ref")).or(usual.map(String::from)))
}

fn envs_of(remote: &Remote, snapshot: &Snapshot) -> Result<Vec<String>> {
    let named = remote.per_saltenv().into_iter().flat_map(|all| all.keys()).map(Value::to_string);
    let renamed = Vec::from_iter(named.filter_map(|env| Some((own(remote, &env, "ref")?, env))));
    let is_mapped = !remote.setting::<bool>("disable_saltenv_mapping")?;
    let refs = snapshot.names(remote).filter(|name| renamed.iter().all(|it| it.0 != *name));
    let envs = refs.filter_map(|name| match name == remote.base {
        true => Some("base"),
        false => is_mapped.then_some(name),
    });
    let base_is_commit = remote.base.bytes().all(|byte| byte.is_ascii_hexdigit());
    let envs = envs.chain(base_is_commit.then_some("base"));
    Ok(envs.chain(renamed.iter().map(|it| &*it.1)).map(String::from).collect())
}

fn is_exposed(remote: &Remote, saltenv: &str) -> Result<bool> {
    let matches = |pattern: &String| {
        let whole = || Regex::new(&format!(r"\A(?:{pattern})\Z")).ok()?.is_found(saltenv).ok();
        glob::matches(pattern, saltenv) || whole() == Some(true)
    };
    let allowed: OneOrMany<String> = remote.setting("saltenv_whitelist")?;
    let denied: OneOrMany<String> = remote.setting("saltenv_blacklist")?;
    Ok((allowed.is_empty() || allowed.iter().any(matches)) && !denied.iter().any(matches))
}
