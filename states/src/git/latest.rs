//! `git.latest`.

use api::{Args, Context, Ctx, Outcome, Plan, Probe, Result, State, bail};
use host::file::FilePath;
use host::git::{Access, Git};
use host::process::operand;
use host::url::redact;
use value::{Map, Value, map};

use super::remote::{Wanted, short};
use super::{empty, is_repository, needs_emptying, sentences};

/// Keeps a checkout at a remote's revision.
#[derive(Args)]
#[args(
    state = "git.latest",
    open,
    unsupported("bare", "mirror", "refspec_branch", "refspec_tag", "sync_tags")
)]
pub struct Latest {
    /// The repository's URL.
    name: String,
    /// The checkout's absolute path.
    target: FilePath,
    /// A branch, a tag or a commit.
    #[default("HEAD")]
    rev: String,
    /// The local branch to have checked out.
    branch: Option<String>,
    /// Whether an existing checkout moves, or is only fetched.
    #[default(true)]
    update_head: bool,
    /// Changes branch although there are uncommitted changes.
    force_checkout: bool,
    /// Empties a target that is not a repository.
    force_clone: bool,
    /// Fetches references that were moved by force.
    force_fetch: bool,
    /// Discards local commits and changes. With `remote-changes`, only when the remote has moved.
    #[default(false)]
    force_reset: Value,
    /// Updates submodules too.
    submodules: bool,
    /// The remote's name.
    #[default("origin")]
    remote: String,
    /// Whether all tags are fetched.
    #[default(true)]
    fetch_tags: bool,
    /// How many commits of history to get.
    depth: Option<u32>,
    #[flatten]
    access: Access,
}

/// The checkout as it is.
struct Local {
    commit: Option<String>,
    url: Option<String>,
    /// The branch to change to.
    switch: Option<String>,
    edited: bool,
}

impl State for Latest {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let (target, git) = (&self.target, self.access.git(Some(self.target.absolute()?)));
        [&self.remote]
            .into_iter()
            .chain(&self.branch)
            .try_for_each(|name| operand("name", name).map(drop))?;
        let wanted =
            Wanted::resolve(cx, &self.access.git(None), &self.name, &self.remote, &self.rev)?;
        if !is_repository(target) {
            return self.plan_clone(git, wanted);
        }
        let local = self.observe(cx, &git)?;
        let there = local.commit.as_ref().is_some_and(|it| it.starts_with(&wanted.commit));
        let fetched = there || git.commit(cx, &wanted.commit)?.is_some();
        let discards = local.edited
            && self.force_reset.is_truthy()
            && !(there && self.force_reset == "remote-changes");
        let moves = self.update_head && (!there || discards || local.switch.is_some());
        if fetched && !moves && local.url.as_ref() == Some(&self.name) {
            let edits = ", but with uncommitted changes. Set 'force_reset' to True to purge uncommitted changes.";
            return Ok(Plan::satisfied(format!(
                "Repository {target} is up-to-date{}",
                if local.edited { edits } else { "" }
            )));
        }
        if moves && local.edited && !discards && !(local.switch.is_some() && self.force_checkout) {
            bail!(
                "Repository would be updated to {}, but there are uncommitted changes. Set 'force_reset' to True to force this update and discard these changes.",
                wanted.title
            );
        }
        let preview = self.preview(&local, &wanted, fetched, discards);
        Ok(Plan::change(preview, move |cx| self.update(cx, &git, &local, &wanted)))
    }
}

impl Latest {
    fn observe(&self, cx: &Probe, git: &Git<'_>) -> Result<Local> {
        let branch = git.branch(cx)?;
        Ok(Local {
            edited: !git
                .query(
                    cx,
                    &["status", "--porcelain", "--untracked-files=no", "--ignore-submodules"],
                )?
                .is_empty(),
            commit: git.commit(cx, "HEAD")?,
            url: git.ask(cx, &["config", "--get", &format!("remote.{}.url", self.remote)])?,
            switch: self.branch.clone().filter(|wanted| Some(wanted) != branch.as_ref()),
        })
    }

    fn plan_clone<'a>(&'a self, git: Git<'a>, wanted: Wanted) -> Result<Plan<'a>> {
        let (url, target) = (redact(&self.name), &self.target);
        let forced = needs_emptying(target, "force_clone", self.force_clone)?;
        let mut changes: Map = forced.then_some(("forced clone", true)).into_iter().collect();
        changes.insert("new", format!("{url} => {target}"));
        let comment = match forced {
            true => format!(
                "Target directory {target} exists. Since force_clone=True, the contents of {target} would be deleted, and {url} would be cloned into this directory."
            ),
            false => format!("Repository {url} would be cloned to {target}"),
        };
        Ok(Plan::change(Outcome::pending(comment).with_changes(changes.clone()), move |cx| {
            if forced {
                empty(cx, target)?;
            }
            let (mut args, depth) = (
                vec!["clone", "--origin", &self.remote],
                self.depth.map(|it| format!("--depth={it}")),
            );
            args.extend(depth.as_deref());
            args.extend(
                wanted
                    .reference
                    .iter()
                    .filter(|_| depth.is_some())
                    .flat_map(|name| ["--branch", name]),
            );
            self.access
                .git(None)
                .run(cx, &[&args[..], &["--", &self.name, target.as_str()]].concat())
                .context(|| "Clone failed")?;
            let mut said = vec![format!("{url} cloned to {target}")];
            self.settle_clone(cx, &git, &wanted, &mut said)
                .map_err(|error| error.with_changes(changes.clone()))?;
            changes.insert("revision", map! { "old" => (), "new" => git.commit(cx, "HEAD")? });
            Ok(Outcome::success(sentences(&said)).with_changes(changes))
        }))
    }

    fn settle_clone(
        &self,
        cx: &Ctx,
        git: &Git<'_>,
        wanted: &Wanted,
        said: &mut Vec<String>,
    ) -> Result<()> {
        let local = self.observe(cx, git)?;
        if let Some(branch) = &local.switch {
            git.run(cx, &["checkout", "-B", branch, &wanted.commit, "--"])?;
            said.push(format!(
                "Branch '{branch}' checked out, with {} as a starting point",
                wanted.title
            ));
        } else if !local.commit.is_some_and(|it| it.starts_with(&wanted.commit)) {
            git.run(cx, &["reset", "--hard", &wanted.commit, "--"])?;
            said.push(format!("Repository was reset to {}", wanted.title));
        }
        self.finish(cx, git, wanted, said)
    }

    fn preview(&self, local: &Local, wanted: &Wanted, fetched: bool, discards: bool) -> Outcome {
        let (mut said, mut changes, old) =
            (Vec::new(), Map::new(), local.commit.as_deref().unwrap_or(""));
        said.extend(
            (local.url.as_ref() != Some(&self.name)).then(|| {
                format!("Remote '{}' would be set to {}", self.remote, redact(&self.name))
            }),
        );
        said.extend((!fetched).then(|| format!("Remote '{}' would be fetched", self.remote)));
        said.extend(
            local.switch.as_ref().map(|branch| format!("Branch '{branch}' would be checked out")),
        );
        said.extend(discards.then(|| "Uncommitted changes would be discarded".into()));
        if self.update_head && !old.starts_with(&wanted.commit) {
            said.push(format!(
                "Repository would be updated from {} to {}",
                short(old),
                short(&wanted.commit)
            ));
            changes.insert(
                "revision",
                map! { "old" => local.commit.clone(), "new" => &wanted.commit },
            );
        }
        Outcome::pending(sentences(&said)).with_changes(changes)
    }

    fn update(&self, cx: &Ctx, git: &Git<'_>, local: &Local, wanted: &Wanted) -> Result<Outcome> {
        let (mut said, mut changes, url) = (Vec::new(), Map::new(), redact(&self.name));
        if local.url.as_ref() != Some(&self.name) {
            git.run(
                cx,
                &[
                    "remote",
                    if local.url.is_some() { "set-url" } else { "add" },
                    "--",
                    &self.remote,
                    &self.name,
                ],
            )?;
            said.push(format!("Remote '{}' set to {url}", self.remote));
            changes.insert("new", format!("{url} => {}", self.remote));
        }
        if git.commit(cx, &wanted.commit)?.is_none() || local.switch.is_some() {
            let (heads, tags) = (
                format!("+refs/heads/*:refs/remotes/{}/*", self.remote),
                "refs/tags/*:refs/tags/*",
            );
            let args = [
                Some("fetch"),
                self.force_fetch.then_some("--force"),
                Some(&self.remote),
                Some(&heads),
                self.fetch_tags.then_some(tags),
            ];
            git.run(cx, &args.into_iter().flatten().collect::<Vec<_>>())
                .context(|| "Fetch failed")?;
            said.push(format!("{url} was fetched, resulting in updated refs"));
        }
        if self.update_head {
            self.advance(cx, git, local, wanted, &mut said, &mut changes)?;
            self.finish(cx, git, wanted, &mut said)?;
        }
        let commit = git.commit(cx, "HEAD")?;
        if commit != local.commit {
            changes.insert("revision", map! { "old" => local.commit.clone(), "new" => commit });
        } else if self.update_head && local.edited {
            changes.insert("forced update", true);
        }
        changes.extend(
            local
                .switch
                .as_ref()
                .filter(|_| self.update_head && changes.is_empty())
                .map(|it| ("local branch", it)),
        );
        Ok(Outcome::success(sentences(&said)).with_changes(changes))
    }

    /// Moves the head, by force only where that was allowed.
    fn advance(
        &self,
        cx: &Ctx,
        git: &Git<'_>,
        local: &Local,
        wanted: &Wanted,
        said: &mut Vec<String>,
        changes: &mut Map,
    ) -> Result<()> {
        let commit = git
            .commit(cx, &wanted.commit)?
            .context(|| format!("Fetch did not retrieve rev '{}'", self.rev))?;
        let base = local
            .switch
            .as_ref()
            .map_or(Ok(local.commit.clone()), |it| git.commit(cx, &format!("refs/heads/{it}")))?;
        let forward = base
            .as_ref()
            .map_or(Ok(Some(String::new())), |it| {
                git.ask(cx, &["merge-base", "--is-ancestor", it, &commit])
            })?
            .is_some();
        if !forward && !self.force_reset.is_truthy() {
            bail!(
                "Repository would be updated to {}, but this is not a fast-forward merge. Set 'force_reset' to True to force this update.",
                wanted.title
            );
        }
        if local.edited {
            git.run(cx, &["reset", "--hard"])?;
            said.push("Uncommitted changes were discarded".into());
        }
        match (&local.switch, &base) {
            (Some(branch), None) => said.push(format!(
                "New branch '{branch}' was checked out, with {} as a starting point",
                wanted.title
            )),
            (Some(branch), Some(_)) => said.push(format!("'{branch}' was checked out")),
            _ => {}
        }
        match &local.switch {
            Some(branch) => git.run(cx, &["checkout", "-B", branch, &commit, "--"])?,
            None => {
                git.run(cx, &["reset", if forward { "--keep" } else { "--hard" }, &commit, "--"])?
            }
        };
        changes.extend((!forward).then_some(("forced update", true)));
        let verb = if forward { "fast-forwarded" } else { "hard-reset" };
        said.extend(
            base.filter(|base| *base != commit)
                .map(|_| format!("Repository was {verb} to {}", wanted.title)),
        );
        Ok(())
    }

    /// Sets the branch's upstream, and brings submodules along.
    fn finish(
        &self,
        cx: &Ctx,
        git: &Git<'_>,
        wanted: &Wanted,
        said: &mut Vec<String>,
    ) -> Result<()> {
        let upstream = git.ask(cx, &["rev-parse", "--abbrev-ref", "@{upstream}"])?;
        match &wanted.upstream {
            _ if upstream == wanted.upstream || git.branch(cx)?.is_none() => {}
            None => said.push(
                git.run(cx, &["branch", "--unset-upstream"])
                    .map(|_| "Tracking branch was unset".into())?,
            ),
            Some(new) if git.commit(cx, new)?.is_some() => {
                git.run(cx, &["branch", "--set-upstream-to", new])?;
                said.push(format!(
                    "Tracking branch was {} to {new}",
                    if upstream.is_some() { "updated" } else { "set" }
                ));
            }
            Some(_) => {}
        }
        self.submodules
            .then(|| git.run(cx, &["submodule", "update", "--init", "--recursive"]))
            .transpose()
            .map(drop)
    }
}
