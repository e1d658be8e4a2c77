//! `pip.*`: Python packages, in the system's Python or a virtual environment.

pub mod options;
pub mod requirement;
pub mod states;

use std::path::Path;

use api::{Args, Context, Ctx, Module, Probe, Result, bail, function};
use host::arguments::{CommaList, Pairs};
use host::process::{Command, Environment, Output, operand};
use options::{Network, Options, RequirementFiles, extra_words};
use requirement::{Installed, Requirement};
use value::{Map, OneOrMany, Value, map};

#[rustfmt::skip]
pub const MODULE: Module = Module::new("pip", &[
    FREEZE, INSTALL, IS_INSTALLED, LIST, LIST_UPGRADES, NORMALIZE, UNINSTALL, UPGRADE,
    UPGRADE_AVAILABLE, VERSION,
]);

/// Which pip runs, and how.
#[derive(Args, Clone)]
#[args(inert("use_vt"))]
pub struct Pip {
    /// A virtual environment, a Python or a pip. The default is the `python3` on the path.
    pub bin_env: Option<String>,
    /// The account to run as.
    pub user: Option<String>,
    /// The folder to run in.
    pub cwd: Option<String>,
    /// Variables for pip's environment.
    #[default]
    pub env_vars: Pairs,
}

impl Pip {
    fn program(&self, cx: &Probe) -> Result<Command> {
        let module = |python: &Path| Command::new(python).args(["-m", "pip"]);
        let given = self.bin_env.as_deref().filter(|it| !it.is_empty()).unwrap_or("python3");
        let path = Path::new(given);
        if given.contains('/') && path.is_dir() {
            let pythons = ["python", "bin/python", "bin/python3"].map(|it| path.join(it));
            let python = pythons.iter().find(|it| it.is_file());
            let python =
                python.context(|| format!("Could not find a pip binary in virtualenv {given}"))?;
            return Ok(module(python).env("VIRTUAL_ENV", path));
        }
        let program = Environment::of(cx).which(given);
        let program =
            program.context(|| format!("Could not find a pip binary: there is no {given}"))?;
        let is_python = given.rsplit('/').next().is_some_and(|name| name.contains("python"));
        Ok(if is_python { module(&program) } else { Command::new(program) })
    }

    fn command(&self, cx: &Probe, verb: &str) -> Result<Command> {
        let command = self.program(cx)?.args([verb, "--disable-pip-version-check"]);
        let command = command.runas(self.user.as_deref()).envs(self.env_vars.variables());
        Ok(self.cwd.iter().fold(command, |command, folder| command.cwd(folder)))
    }

    fn rows(&self, cx: &Probe, more: &[&str]) -> Result<Vec<Map>> {
        let command = self.command(cx, "list")?.arg("--format=json").args(more);
        let (rows, _) = value::json::load_prefix(&look(cx, command)?).context(|| "pip's list")?;
        Ok(rows.to()?)
    }

    /// The packages in the environment, or in the folder `target`.
    pub fn installed(&self, cx: &Probe, target: Option<&str>) -> Result<Installed> {
        let path: Vec<_> = target.into_iter().flat_map(|target| ["--path", target]).collect();
        let entry = |row: &Map| {
            Some((requirement::normalize(row.get_str("name")?), row.get_str("version")?.into()))
        };
        Ok(self.rows(cx, &path)?.iter().filter_map(entry).collect())
    }

    pub fn frozen(&self, cx: &Probe) -> Result<Vec<String>> {
        let text = look(cx, self.command(cx, "freeze")?.arg("--all"))?;
        Ok(text.lines().map(Into::into).collect())
    }

    fn upgrades(&self, cx: &Probe) -> Result<Map> {
        let entry = |row: &Map| {
            let (version, kind) = (row.get("latest_version")?, row.get("latest_filetype")?);
            Some((row.get("name")?.clone(), format!("{version} [{kind}]")))
        };
        Ok(self.rows(cx, &["--outdated", "--no-cache-dir"])?.iter().filter_map(entry).collect())
    }

    /// Upgrades one at a time, so that a package which fails does not hold back the others.
    fn upgrade(&self, cx: &Ctx, packages: &Map) -> Result<Map> {
        let (old, mut result, mut comment) = (self.installed(cx, None)?, true, String::new());
        for name in packages.keys() {
            let command = self.command(cx, "install")?.args(["--upgrade", "--"]);
            let output = command.arg(name.to_string()).run(cx)?;
            result &= output.success();
            comment += &output.error_text();
        }
        let mut changes = Map::new();
        for (name, new) in self.installed(cx, None)? {
            if old.get(&name) != Some(&new) {
                let was = old.get(&name).map_or("", String::as_str);
                changes.insert(name, map! { "old" => was, "new" => new });
            }
        }
        Ok(map! { "changes" => changes, "result" => result, "comment" => comment })
    }

    fn remove(
        &self,
        cx: &Ctx,
        packages: &[String],
        files: &[String],
        network: &Network,
        more: &[String],
    ) -> Result<Output> {
        packages.iter().try_for_each(|name| operand("Python package", name).map(drop))?;
        let files = RequirementFiles::fetch(cx, files, self.user.as_deref())?;
        let command = network.add_to(cx, self.command(cx, "uninstall")?.arg("--yes"))?;
        files.add_to(command).args(more).arg("--").args(packages).run(cx)
    }
}

/// Runs a query without letting Python leave compiled files behind.
fn look(cx: &Probe, command: Command) -> Result<String> {
    Ok(command.env("PYTHONDONTWRITEBYTECODE", "1").query(cx)?.check()?.text())
}

/// One call of `pip install`.
pub struct Installation<'a> {
    pub pip: &'a Pip,
    pub options: &'a Options,
    pub files: &'a [String],
    pub packages: Vec<Requirement>,
}

impl Installation<'_> {
    fn command(&self, cx: &Probe, more: &[&str]) -> Result<(Command, RequirementFiles)> {
        let files = RequirementFiles::fetch(cx, self.files, self.pip.user.as_deref())?;
        let command = files.add_to(self.options.add_to(cx, self.pip.command(cx, "install")?)?);
        Ok((command.args(more).arg("--").args(self.packages.iter().map(|it| &it.text)), files))
    }

    pub fn run(&self, cx: &Ctx) -> Result<Output> {
        let (command, _files) = self.command(cx, &[])?;
        command.run(cx)
    }

    /// Asks pip, for a dry run. If it cannot say, as before 22.2, the answer is yes.
    pub fn would_change(&self, cx: &Probe) -> Result<bool> {
        // To judge an editable install pip would write into its source.
        if self.options.reinstalls() || !self.options.editable.is_empty() {
            return Ok(true);
        }
        let asking = ["--dry-run", "--quiet", "--report=-", "--no-cache-dir"];
        let (command, _files) = self.command(cx, &asking)?;
        let report = look(cx, command).ok().and_then(|text| value::json::load(&text).ok());
        Ok(report.as_ref().and_then(|it| it.get("install")).is_none_or(Value::is_truthy))
    }
}

pub fn requirements(texts: &[String]) -> Result<Vec<Requirement>> {
    texts.iter().map(|text| Requirement::parse(text)).collect()
}

/// Installs packages, and returns pip's exit code and output.
#[function("pip.install", open)]
fn install(
    cx: &Ctx,
    #[default] pkgs: CommaList,
    #[name("requirements")]
    #[default]
    files: CommaList,
    #[flatten] pip: Pip,
    #[flatten] options: Options,
    saltenv: Option<String>,
) -> Result<Map> {
    if pkgs.is_empty() && files.is_empty() && options.editable.is_empty() {
        return Ok(map! { "retcode" => 0, "stdout" => "No packages to install." });
    }
    let cx = cx.scoped(|scope| scope.saltenv = saltenv.map(Into::into).or(scope.saltenv.take()));
    let packages = requirements(&pkgs)?;
    Ok(reported(
        &cx,
        &Installation { pip: &pip, options: &options, files: &files, packages }.run(&cx)?,
    ))
}

/// Removes packages, and returns pip's exit code and output.
#[function("pip.uninstall")]
fn uninstall(
    cx: &Ctx,
    #[default] pkgs: CommaList,
    #[name("requirements")]
    #[default]
    files: CommaList,
    #[flatten] pip: Pip,
    #[flatten] network: Network,
    saltenv: Option<String>,
    #[default] extra_args: OneOrMany<Value>,
) -> Result<Map> {
    let cx = cx.scoped(|scope| scope.saltenv = saltenv.map(Into::into).or(scope.saltenv.take()));
    Ok(reported(&cx, &pip.remove(&cx, &pkgs, &files, &network, &extra_words(&extra_args)?)?))
}

/// A program's failure is the job's too, if this function is all of the job.
pub fn reported(cx: &Probe, output: &Output) -> Map {
    if cx.scope.is_outermost() && !output.success() {
        cx.job().set_retcode(1);
    }
    output.to_map()
}

/// Returns the lines of `pip freeze`.
#[function("pip.freeze", open)]
fn freeze(cx: &Probe, #[flatten] pip: Pip) -> Result<Vec<String>> {
    pip.frozen(cx)
}

/// Returns the version of each package whose name starts with `prefix`.
#[function("pip.list", open)]
fn list(cx: &Probe, prefix: Option<String>, #[flatten] pip: Pip) -> Result<Installed> {
    let prefix = requirement::normalize(&prefix.unwrap_or_default());
    Ok(pip.installed(cx, None)?.into_iter().filter(|(name, _)| name.starts_with(&prefix)).collect())
}

/// Returns whether a package is installed.
#[function("pip.is_installed")]
fn is_installed(cx: &Probe, pkgname: String, #[flatten] pip: Pip) -> Result<bool> {
    Ok(pip.installed(cx, None)?.contains_key(&requirement::normalize(&pkgname)))
}

/// Returns the newest version of each package that is out of date.
#[function("pip.list_upgrades")]
fn list_upgrades(cx: &Probe, #[flatten] pip: Pip) -> Result<Map> {
    pip.upgrades(cx)
}

/// Returns whether a package is out of date.
#[function("pip.upgrade_available")]
fn upgrade_available(cx: &Probe, pkg: String, #[flatten] pip: Pip) -> Result<bool> {
    let wanted = requirement::normalize(&pkg);
    Ok(pip.upgrades(cx)?.keys().any(|name| requirement::normalize(&name.to_string()) == wanted))
}

/// Upgrades every package that is out of date.
#[function("pip.upgrade")]
fn upgrade(cx: &Ctx, #[flatten] pip: Pip) -> Result<Map> {
    pip.upgrade(cx, &pip.upgrades(cx)?)
}

/// Returns a package's name as the index compares it.
#[function("pip.normalize")]
fn normalize(_cx: &Probe, name: String) -> Result<String> {
    Ok(requirement::normalize(&name))
}

/// Returns pip's own version.
#[function("pip.version")]
fn version(
    cx: &Probe,
    bin_env: Option<String>,
    cwd: Option<String>,
    user: Option<String>,
) -> Result<String> {
    let pip = Pip { bin_env, cwd, user, env_vars: Pairs::default() };
    match look(cx, pip.command(cx, "--version")?)?.split_whitespace().nth(1) {
        Some(version) => Ok(version.into()),
        None => bail!("pip did not tell its version"),
    }
}
