//! The `git` functions, which run the `git` program.

use api::{Args, Ctx, Module, Probe, Result, bail, function};
use host::file::FilePath;
use host::git::{Access, Git};
use host::process::{self, operand};
use value::{Map, Value};

#[rustfmt::skip]
pub const MODULE: Module = Module::new("git", &[
    VERSION, CLONE, INIT, ADD, COMMIT, CHECKOUT, FETCH, PULL, PUSH, MERGE, RESET, STASH, STATUS, DESCRIBE,
    REVISION, REV_PARSE, CURRENT_BRANCH, LIST_BRANCHES, LIST_TAGS, REMOTE_REFS, CONFIG_GET,
]).available_if(|_| process::which("git").map_or_else(|| bail!("git is not installed."), |_| Ok(())));

/// Options that are passed on.
#[derive(Args)]
struct Passed {
    /// Options for the subcommand.
    #[default("")]
    opts: Value,
    /// Options for git itself.
    #[default("")]
    git_opts: Value,
    #[flatten]
    access: Access,
}

impl Passed {
    fn run(
        &self,
        cx: &Ctx,
        cwd: Option<&FilePath>,
        subcommand: &str,
        rest: &[&str],
    ) -> Result<String> {
        let words = |options: &Value| {
            options.to::<Vec<String>>().or_else(|_| process::split(&options.to_string()))
        };
        let (before, after) = (words(&self.git_opts)?, words(&self.opts)?);
        let args = before
            .iter()
            .map(String::as_str)
            .chain([subcommand])
            .chain(after.iter().map(String::as_str));
        let folder = cwd.map(FilePath::absolute).transpose()?;
        self.access.git(folder).run(cx, &args.chain(rest.iter().copied()).collect::<Vec<_>>())
    }
}

fn repository<'a>(access: &'a Access, cwd: &FilePath) -> Result<Git<'a>> {
    Ok(access.git(Some(cwd.absolute()?)))
}

/// Those that are given, if none of them looks like an option.
fn operands<'a>(names: &[&'a Option<String>]) -> Result<Vec<&'a str>> {
    names.iter().filter_map(|name| name.as_deref()).map(|name| operand("name", name)).collect()
}

/// Returns git's version.
#[function("git.version", unsupported("versioninfo"))]
fn version(cx: &Probe) -> Result<Option<String>> {
    Ok(process::Command::new("git")
        .arg("--version")
        .query(cx)?
        .check()?
        .text()
        .split(' ')
        .nth(2)
        .map(Into::into))
}

/// Clones a repository into `cwd`, or into the folder `name` in it.
#[function("git.clone")]
fn clone(
    cx: &Ctx,
    cwd: FilePath,
    url: String,
    name: Option<String>,
    #[flatten] passed: Passed,
) -> Result<bool> {
    let target = name.map_or(cwd.absolute()?.into(), |name| cwd.join(name));
    passed.run(cx, None, "clone", &["--", &url, &target.to_string_lossy()]).map(|_| true)
}

/// Makes a new repository.
#[function("git.init", unsupported("template", "separate_git_dir", "shared"))]
fn init(cx: &Ctx, cwd: FilePath, bare: bool, #[flatten] passed: Passed) -> Result<String> {
    passed.run(
        cx,
        None,
        "init",
        &["--bare", "--", &cwd.absolute()?.to_string_lossy()][usize::from(!bare)..],
    )
}

/// Stages a file.
#[function("git.add")]
fn add(cx: &Ctx, cwd: FilePath, filename: String, #[flatten] passed: Passed) -> Result<String> {
    passed.run(cx, Some(&cwd), "add", &["--verbose", "--", &filename])
}

/// Commits what is staged, or one file.
#[function("git.commit")]
fn commit(
    cx: &Ctx,
    cwd: FilePath,
    message: String,
    #[flatten] passed: Passed,
    filename: Option<String>,
) -> Result<String> {
    passed.run(
        cx,
        Some(&cwd),
        "commit",
        &["-m", &message, "--"].into_iter().chain(filename.as_deref()).collect::<Vec<_>>(),
    )
}

/// Checks out a revision.
#[function("git.checkout")]
fn checkout(
    cx: &Ctx,
    cwd: FilePath,
    rev: Option<String>,
    force: bool,
    #[flatten] passed: Passed,
) -> Result<String> {
    passed.run(
        cx,
        Some(&cwd),
        "checkout",
        &[Vec::from_iter(force.then_some("--force")), operands(&[&rev])?].concat(),
    )
}

/// Fetches from a remote, and returns the new and updated branches and tags.
#[function("git.fetch", unsupported("refspecs"))]
fn fetch(
    cx: &Ctx,
    cwd: FilePath,
    remote: Option<String>,
    force: bool,
    #[flatten] passed: Passed,
) -> Result<Map> {
    let git = repository(&passed.access, &cwd)?;
    let refs = || {
        git.query(cx, &["for-each-ref", "--format=%(refname) %(objectname:short)"])
            .map(|text| pairs(&text, ' '))
    };
    let before = refs()?;
    passed.run(
        cx,
        Some(&cwd),
        "fetch",
        &[Vec::from_iter(force.then_some("--force")), operands(&[&remote])?].concat(),
    )?;
    let mut changes = Map::new();
    for (name, commit) in refs()?.iter().filter(|(name, commit)| before.get(*name) != Some(commit))
    {
        let path = name.to_string();
        let (kind, skip) =
            if path.starts_with("refs/tags/") { ("tags", 3) } else { ("branches", 4) };
        let short = path.splitn(skip, '/').last().unwrap_or(&path);
        match before.get(name) {
            None => changes
                .get_or_insert(format!("new {kind}"), value::list![])
                .as_list_mut()
                .map(|it| it.push(short.into())),
            Some(old) => {
                let updated =
                    changes.get_or_insert(format!("updated {kind}"), Map::new()).as_map_mut();
                updated
                    .map(|it| _ = it.insert(short, value::map! { "old" => old, "new" => commit }))
            }
        };
    }
    Ok(changes)
}

fn pairs(text: &str, separator: char) -> Map {
    text.lines().filter_map(|line| line.split_once(separator)).collect()
}

/// Fetches and merges.
#[function("git.pull")]
fn pull(cx: &Ctx, cwd: FilePath, #[flatten] passed: Passed) -> Result<String> {
    passed.run(cx, Some(&cwd), "pull", &[])
}

/// Pushes to a remote.
#[function("git.push")]
fn push(
    cx: &Ctx,
    cwd: FilePath,
    remote: Option<String>,
    r#ref: Option<String>,
    #[flatten] passed: Passed,
) -> Result<String> {
    passed.run(cx, Some(&cwd), "push", &operands(&[&remote, &r#ref])?)
}

/// Merges a revision.
#[function("git.merge")]
fn merge(
    cx: &Ctx,
    cwd: FilePath,
    rev: Option<String>,
    #[flatten] passed: Passed,
) -> Result<String> {
    passed.run(cx, Some(&cwd), "merge", &operands(&[&rev])?)
}

/// Runs `git reset`.
#[function("git.reset")]
fn reset(cx: &Ctx, cwd: FilePath, #[flatten] passed: Passed) -> Result<String> {
    passed.run(cx, Some(&cwd), "reset", &[])
}

/// Runs `git stash` with an action such as `save` or `pop`.
#[function("git.stash")]
fn stash(
    cx: &Ctx,
    cwd: FilePath,
    #[default("save")] action: String,
    #[flatten] mut passed: Passed,
) -> Result<String> {
    passed.opts = format!("{} {}", process::quote(operand("action", &action)?), passed.opts).into();
    passed.run(cx, Some(&cwd), "stash", &[])
}

/// Returns the paths that are modified, new, deleted and untracked.
#[function("git.status")]
fn status(cx: &Probe, cwd: FilePath, #[flatten] access: Access) -> Result<Map> {
    let (text, mut paths) = (
        repository(&access, &cwd)?.query(cx, &["status", "-z", "--porcelain", "--no-renames"])?,
        Map::new(),
    );
    for (code, path) in text.split('\0').filter_map(|entry| entry.split_at_checked(3)) {
        let kinds = [("M", "modified"), ("A", "new"), ("D", "deleted"), ("??", "untracked")];
        let kind = kinds.iter().find(|it| it.0 == code.trim()).map_or(code.trim(), |it| it.1);
        paths
            .get_or_insert(kind, value::list![])
            .as_list_mut()
            .into_iter()
            .for_each(|it| it.push(path.into()));
    }
    Ok(paths)
}

/// Names a revision by the nearest tag.
#[function("git.describe")]
fn describe(
    cx: &Probe,
    cwd: FilePath,
    #[default("HEAD")] rev: String,
    #[flatten] access: Access,
) -> Result<String> {
    repository(&access, &cwd)?.query(cx, &["describe", "--always", operand("revision", &rev)?])
}

/// Returns the commit that a revision names.
#[function("git.revision")]
fn revision(
    cx: &Probe,
    cwd: FilePath,
    #[default("HEAD")] rev: String,
    short: bool,
    #[flatten] access: Access,
) -> Result<String> {
    repository(&access, &cwd)?.query(
        cx,
        &["rev-parse", if short { "--short" } else { "--verify" }, operand("revision", &rev)?],
    )
}

/// Runs `git rev-parse`.
#[function("git.rev_parse")]
fn rev_parse(
    cx: &Ctx,
    cwd: FilePath,
    rev: Option<String>,
    #[flatten] passed: Passed,
) -> Result<String> {
    passed.run(cx, Some(&cwd), "rev-parse", &operands(&[&rev])?)
}

/// Returns the branch that is checked out, or `HEAD`.
#[function("git.current_branch")]
fn current_branch(cx: &Probe, cwd: FilePath, #[flatten] access: Access) -> Result<String> {
    repository(&access, &cwd)?.query(cx, &["rev-parse", "--abbrev-ref", "HEAD"])
}

/// Returns the local branches, or the remote ones.
#[function("git.list_branches")]
fn list_branches(
    cx: &Probe,
    cwd: FilePath,
    remote: bool,
    #[flatten] access: Access,
) -> Result<Value> {
    names_under(
        cx,
        &repository(&access, &cwd)?,
        if remote { "refs/remotes/" } else { "refs/heads/" },
    )
}

/// Returns the tags.
#[function("git.list_tags")]
fn list_tags(cx: &Probe, cwd: FilePath, #[flatten] access: Access) -> Result<Value> {
    names_under(cx, &repository(&access, &cwd)?, "refs/tags/")
}

fn names_under(cx: &Probe, git: &Git<'_>, prefix: &str) -> Result<Value> {
    Ok(git.query(cx, &["for-each-ref", "--format=%(refname:short)", prefix])?.lines().collect())
}

/// Returns a remote's references with their commits.
#[function("git.remote_refs")]
fn remote_refs(
    cx: &Probe,
    url: String,
    heads: bool,
    tags: bool,
    #[flatten] access: Access,
    filter: Option<String>,
) -> Result<Map> {
    let args = [
        Some("ls-remote"),
        heads.then_some("--heads"),
        tags.then_some("--tags"),
        Some("--"),
        Some(&url),
        filter.as_deref(),
    ];
    let text = access.git(None).query(cx, &args.into_iter().flatten().collect::<Vec<_>>())?;
    Ok(text
        .lines()
        .filter_map(|line| line.split_once('\t'))
        .map(|(commit, name)| (name, commit))
        .collect())
}

/// Returns a setting of a repository or, with `global`, of the user; with `all`, each of its values.
#[function("git.config_get")]
fn config_get(
    cx: &Probe,
    key: String,
    cwd: Option<FilePath>,
    #[flatten] access: Access,
    global: bool,
    all: bool,
) -> Result<Value> {
    if cwd.is_none() && !global {
        bail!("'cwd' argument required unless global=True");
    }
    let args =
        ["config", if global { "--global" } else { "--local" }, "--get-all", operand("key", &key)?];
    let values = access.git(cwd.as_deref()).ask(cx, &args)?;
    Ok(values
        .map(|text| {
            if all {
                text.lines().collect()
            } else {
                Value::from(text.lines().last().unwrap_or(""))
            }
        })
        .into())
}
