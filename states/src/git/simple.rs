//! `git.cloned` and `git.present`: a repository that is made once and then left alone.

use api::{Args, Outcome, Plan, Probe, Result, State};
use host::file::FilePath;
use host::git::Access;
use host::process::operand;
use host::url::redact;
use value::{Map, map};

use super::{empty, is_repository, needs_emptying};

/// Clones a repository unless it has been cloned, and keeps it on a branch.
#[derive(Args)]
#[args(state = "git.cloned")]
pub struct Cloned {
    /// The repository's URL.
    name: String,
    /// The checkout's absolute path.
    target: FilePath,
    /// The branch to have checked out.
    branch: Option<String>,
    #[flatten]
    access: Access,
}

impl State for Cloned {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let (url, target, git) =
            (redact(&self.name), &self.target, self.access.git(Some(self.target.absolute()?)));
        let branch = self.branch.as_deref().map(|it| operand("branch", it)).transpose()?;
        if !is_repository(target) {
            let place = format!(
                "to {target}{}",
                branch.map(|it| format!(" with branch '{it}'")).unwrap_or_default()
            );
            let changes = map! { "new" => format!("{url} => {target}") };
            return Ok(Plan::change(
                Outcome::pending(format!("{url} would be cloned {place}"))
                    .with_changes(changes.clone()),
                move |cx| {
                    let args = ["clone"]
                        .into_iter()
                        .chain(branch.into_iter().flat_map(|it| ["--branch", it]));
                    self.access.git(None).run(
                        cx,
                        &args.chain(["--", &self.name, target.as_str()]).collect::<Vec<_>>(),
                    )?;
                    Ok(Outcome::success(format!("{url} cloned {place}")).with_changes(changes))
                },
            ));
        }
        let current = git.branch(cx)?.unwrap_or("HEAD".into());
        let Some(branch) = branch.filter(|branch| *branch != current) else {
            return Ok(Plan::satisfied(format!(
                "Repository already exists at {target} and is checked out to branch '{current}'"
            )));
        };
        let changes = map! { "branch" => map! { "old" => current, "new" => branch } };
        Ok(Plan::change(
            Outcome::pending(format!("Branch would be changed to '{branch}'"))
                .with_changes(changes.clone()),
            move |cx| {
                git.run(cx, &["checkout", branch, "--"])?;
                Ok(Outcome::success(format!("Branch changed to '{branch}'")).with_changes(changes))
            },
        ))
    }
}

/// Makes a new repository unless there is one.
#[derive(Args)]
#[args(state = "git.present", unsupported("template", "separate_git_dir"))]
pub struct Present {
    /// Its absolute path.
    name: FilePath,
    /// Empties a folder that is not a repository.
    force: bool,
    /// Whether it has no work tree.
    #[default(true)]
    bare: bool,
    /// Who may share it, as for `git init --shared`.
    shared: Option<String>,
    #[flatten]
    access: Access,
}

impl State for Present {
    fn plan(&self, _: &Probe) -> Result<Plan<'_>> {
        let (name, bare) = (&self.name, if self.bare { "bare " } else { "" });
        if is_repository(name.absolute()?) {
            return Ok(Plan::satisfied(""));
        }
        let forced = needs_emptying(name, "force", self.force)?;
        let mut changes: Map = forced.then_some(("forced init", true)).into_iter().collect();
        changes.insert("new", name);
        Ok(Plan::change(
            Outcome::pending(format!("New {bare}repository would be created"))
                .with_changes(changes.clone()),
            move |cx| {
                forced.then(|| empty(cx, name)).transpose()?;
                let shared =
                    self.shared.as_ref().map(|it| format!("--shared={}", it.to_lowercase()));
                let args = [
                    Some("init"),
                    self.bare.then_some("--bare"),
                    shared.as_deref(),
                    Some(name.as_str()),
                ];
                self.access.git(None).run(cx, &args.into_iter().flatten().collect::<Vec<_>>())?;
                Ok(Outcome::success(format!("Initialized {bare}repository in {name}"))
                    .with_changes(changes))
            },
        ))
    }
}
