//! The external pillar `git`: each repository is a pillar tree with a top file of its own.

use std::sync::Arc;

use api::{Commits, Ctx, Files, Result, bail};
use fileserver::{Mount, Mounted};
use git::{Cache, Remote};
use value::{Map, Value, list, map};

use crate::Compilation;

/// The branch that stands for the environment that is asked for.
const ANY_ENV: &str = "__env__";

impl Compilation<'_> {
    pub(crate) fn merge_repositories(&mut self, pillar: &mut Map, entries: &Value) -> Result<()> {
        let (config, mounts) = (self.cx.config().clone(), mounts(&self.cx, entries)?);
        let mut merged = Map::new();
        for (saltenv, own) in mounts.iter().filter(|(_, mount)| mount.is_at_the_top()) {
            let is_shared = |(env, other): &&(String, Arc<Mount>)| {
                config.git_pillar.git_pillar_includes && env == saltenv && !Arc::ptr_eq(other, own)
            };
            let trees = [own].into_iter().chain(mounts.iter().filter(is_shared).map(|it| &it.1));
            let roots = Mounted::new(&config, saltenv, trees.cloned().collect())?;
            let data = self.compile_repository(saltenv, Arc::new(roots))?;
            self.merge(&mut merged, &data);
        }
        self.merge(pillar, &merged);
        Ok(())
    }

    /// Only the part of its top file for its own environment counts.
    fn compile_repository(&mut self, saltenv: &str, roots: Arc<dyn Files>) -> Result<Map> {
        let settings = map! { "saltenv" => saltenv, "pillar_roots" => map! { saltenv => list![] } };
        let cx = self.cx.with_config(Arc::new(self.cx.config().with(&settings)?));
        let (index, errors) = (sls::SlsIndex::new(&*roots), std::mem::take(&mut self.errors));
        let mut inner = Compilation { cx, roots: &roots, index, strategy: self.strategy, errors };
        let mut data = Map::new();
        let compiled = inner.assignments().and_then(|assignments| {
            let mut own = assignments.iter().filter(|assignment| assignment.saltenv == saltenv);
            own.try_for_each(|assignment| inner.merge_environment(&mut data, assignment))
        });
        self.errors = inner.errors;
        compiled.map(|()| data)
    }
}

/// The trees that serve this compilation, each with its environment.
fn mounts(cx: &Ctx, entries: &Value) -> Result<Vec<(String, Arc<Mount>)>> {
    let (config, mut mounts) = (cx.config(), Vec::new());
    let (remotes, cache) = (Remote::for_pillar(config, entries)?, Cache::of(config));
    let snapshot = cache.snapshot_for(&remotes)?;
    let only = config.pillar.pillarenv.as_deref();
    for remote in &remotes {
        let (branch, saltenv) = aim(remote, only.or(config.common.saltenv.as_deref()));
        if only.is_some_and(|only| only != saltenv) {
            continue;
        }
        let tree = cache.tree(&snapshot, remote, &branch)?;
        let mount =
            tree.and_then(|it| Mount::new(it, remote.text("root"), remote.text("mountpoint")));
        match mount {
            Some(mount) => {
                cx.job().shared::<Commits>().note(mount.origin(&saltenv));
                mounts.push((saltenv, Arc::new(mount)));
            }
            None if remote.branch == ANY_ENV => {}
            None => bail!("'{}' has no '{branch}', or that has no such root", remote.shown()),
        }
    }
    Ok(mounts)
}

/// The branch to read, and the environment that it is.
fn aim(remote: &Remote, asked: Option<&str>) -> (String, String) {
    let asked = asked.unwrap_or("base");
    let branch = match &*remote.branch {
        ANY_ENV => match remote.text("all_saltenvs") {
            Some(branch) => return (branch, asked.into()),
            None if asked == "base" => &remote.base,
            None => asked,
        },
        fixed => fixed,
    };
    let saltenv = match remote.text("env").as_deref() {
        Some(ANY_ENV) => asked.into(),
        Some(named) => named.into(),
        None if branch == remote.base => "base".into(),
        None => branch.into(),
    };
    (branch.into(), saltenv)
}
