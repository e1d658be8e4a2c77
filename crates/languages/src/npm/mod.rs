//! `npm.*`: Node.js packages, global or in a project's folder.

pub mod states;

use api::{Args, Context, Ctx, Function, Module, Probe, Result, bail, function};
use host::arguments::Pairs;
use host::process::{Command, Output, operand};
use value::{Map, OneOrMany, Value};

pub const MODULE: Module = module(&[CACHE_CLEAN, CACHE_LIST, CACHE_PATH, INSTALL, LIST, UNINSTALL]);

const fn module(functions: &'static [Function]) -> Module {
    Module::new("npm", functions).available_if(|cx| host::survey::needs(cx, "npm"))
}

#[derive(Args)]
struct Npm {
    /// A project's folder. Without one, packages are global.
    dir: Option<String>,
    /// The account to run as.
    runas: Option<String>,
    /// Variables for npm's environment.
    #[default]
    env: Pairs,
}

impl Npm {
    fn command(&self, words: &[&str]) -> Command {
        let command = Command::new("npm").args(words).runas(self.runas.as_deref());
        let command = command.env("npm_config_update_notifier", "false").envs(self.env.variables());
        match &self.dir {
            Some(folder) => command.cwd(folder),
            None => command.arg("--global").cwd("/"),
        }
    }

    /// npm writes a log of every call, unless it is told to keep none.
    fn look(&self, cx: &Probe, words: &[&str], operands: Option<&str>) -> Result<Output> {
        let operands = operands.map(|it| operand("npm package", it)).transpose()?;
        self.command(words).env("npm_config_logs_max", "0").args(operands).query(cx)
    }

    /// The packages that match `spec`. npm also fails if none does or the tree has faults, and
    /// still lists it.
    fn packages(&self, cx: &Probe, spec: Option<&str>, depth: Option<u32>) -> Result<Map> {
        let depth = depth.map(|depth| format!("--depth={depth}"));
        let words: Vec<_> = ["list", "--json"].into_iter().chain(depth.as_deref()).collect();
        let output = self.look(cx, &words, spec)?;
        let tree = match json_in(&output.text()) {
            Some(tree) => tree,
            None => output.check().and_then(|_| None.context(|| "npm's list is not JSON"))?,
        };
        // Unmet dependencies, or a global folder that is not there yet, do not spoil the list.
        if let Some(error) = tree.get("error")
            && !matches!(error.get("code").and_then(Value::as_str), Some("ELSPROBLEMS" | "ENOENT"))
        {
            bail!("npm cannot list the packages: {}", error.get("summary").unwrap_or(error));
        }
        Ok(tree.get("dependencies").and_then(Value::as_map).cloned().unwrap_or_default())
    }

    fn add(
        &self,
        cx: &Ctx,
        packages: &[String],
        registry: Option<&str>,
        more: &[&str],
    ) -> Result<Value> {
        packages.iter().try_for_each(|it| operand("npm package", it).map(drop))?;
        let command = self.command(&["install", "--json"]).args(more);
        let command = crate::with_url(command, "--registry", "npm_config_registry", registry);
        let text = command.arg("--").args(packages).run(cx)?.check()?.text();
        Ok(json_in(&text).unwrap_or_else(|| text.into()))
    }

    fn remove(&self, cx: &Ctx, package: &str) -> Result<()> {
        self.command(&["uninstall"])
            .arg(operand("npm package", package)?)
            .run(cx)?
            .check()
            .map(drop)
    }

    fn cached(&self, cx: &Probe, package: Option<&str>) -> Result<String> {
        Ok(self.look(cx, &["cache", "ls"], package)?.check()?.text())
    }

    fn clean(&self, cx: &Ctx, package: Option<&str>, force: bool) -> Result<()> {
        // npm removes single entries by their keys, and everything if it is given none.
        let keys = package.map(|_| self.cached(cx, package)).transpose()?;
        if keys.as_deref() == Some("") {
            return Ok(());
        }
        let command = self.command(&["cache", "clean"]).flag("--force", force).arg("--");
        command.args(keys.iter().flat_map(|it| it.lines())).run(cx)?.check().map(drop)
    }
}

/// npm's answer, after whatever packages' scripts printed.
fn json_in(text: &str) -> Option<Value> {
    let starts = text.rmatch_indices("\n{").map(|(at, _)| at + 1).chain([0]);
    starts.filter_map(|at| value::json::load_prefix(&text[at..]).ok()).map(|it| it.0).next()
}

/// Installs packages, or without any a project's dependencies, and returns npm's report.
#[function("npm.install")]
fn install(
    cx: &Ctx,
    #[default] pkg: OneOrMany<String>,
    #[default] pkgs: OneOrMany<String>,
    #[flatten] npm: Npm,
    registry: Option<String>,
    dry_run: bool,
    #[default(true)] silent: bool,
) -> Result<Value> {
    let more = [dry_run.then_some("--dry-run"), silent.then_some("--loglevel=error")];
    let more: Vec<_> = more.into_iter().flatten().collect();
    npm.add(cx, if pkg.is_empty() { &pkgs } else { &pkg }, registry.as_deref(), &more)
}

/// Removes a package.
#[function("npm.uninstall")]
fn uninstall(cx: &Ctx, pkg: String, #[flatten] npm: Npm) -> Result<bool> {
    npm.remove(cx, &pkg).map(|()| true)
}

/// Returns the installed packages, or those that match `pkg`.
#[function("npm.list")]
fn list(cx: &Probe, pkg: Option<String>, #[flatten] npm: Npm, depth: Option<u32>) -> Result<Map> {
    npm.packages(cx, pkg.as_deref(), depth)
}

/// Removes a package from the cache, or with `force` everything.
#[function("npm.cache_clean")]
fn cache_clean(
    cx: &Ctx,
    path: Option<String>,
    runas: Option<String>,
    #[default] env: Pairs,
    force: bool,
) -> Result<bool> {
    Npm { dir: None, runas, env }.clean(cx, path.as_deref(), force).map(|()| true)
}

/// Returns the cache's keys, one a line.
#[function("npm.cache_list")]
fn cache_list(
    cx: &Probe,
    path: Option<String>,
    runas: Option<String>,
    #[default] env: Pairs,
) -> Result<String> {
    Npm { dir: None, runas, env }.cached(cx, path.as_deref())
}

/// Returns the cache's folder.
#[function("npm.cache_path")]
fn cache_path(cx: &Probe, runas: Option<String>, #[default] env: Pairs) -> Result<String> {
    Ok(Npm { dir: None, runas, env }.look(cx, &["config", "get", "cache"], None)?.check()?.text())
}
