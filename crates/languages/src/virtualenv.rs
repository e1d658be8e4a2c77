//! Python's virtual environments: `virtualenv.create` and the state.

use std::path::{Path, PathBuf};

use api::{
    Args, Binder, Ctx, FromArgs, Module, Outcome, Plan, Probe, Result, State, bail, function,
};
use host::arguments::{CommaList, Pairs};
use host::process::{Command, Environment, Output, operand};
use host::survey::{found, setting};
use value::{Map, Value, map};

use crate::pip::options::Options;
use crate::pip::{self, Installation, Pip};

pub const MODULE: Module = Module::new("virtualenv", &[CREATE, GET_SITE_PACKAGES]);
pub const STATES: Module =
    Module::new("virtualenv", &[Managed::STATE, Managed::STATE.alias("virtualenv.manage")]);

#[derive(Args)]
#[args(inert("use_vt", "distribute", "pip"))]
struct Creation {
    /// `virtualenv`, `venv` or a Python. The default is `virtualenv` if it is installed.
    venv_bin: Option<String>,
    /// Lets it see the system's packages.
    system_site_packages: bool,
    /// Empties it first.
    clear: bool,
    /// The Python to base it on.
    python: Option<String>,
    /// Folders in which `virtualenv` looks for pip and setuptools.
    #[default]
    extra_search_dir: CommaList,
    /// Whether `virtualenv` must do without the network.
    never_download: Option<bool>,
    /// What a shell's prompt shows.
    prompt: Option<String>,
    /// Has `venv` link to Python.
    symlinks: bool,
    /// Has `venv` follow a Python that was upgraded in place.
    upgrade: bool,
    /// The account that creates and owns it.
    user: Option<String>,
}

impl Creation {
    fn command(&self, cx: &Probe) -> Result<Command> {
        let installed = || Environment::of(cx).which("virtualenv").map(|_| "virtualenv".into());
        let tool = self.venv_bin.clone().or(setting(cx, "venv_bin")?).or_else(installed);
        let tool = tool.as_deref().unwrap_or("venv");
        let python = self.python.as_deref().filter(|it| !it.trim().is_empty());
        let name = tool.rsplit('/').next().unwrap_or(tool);
        let is_python = name.starts_with("python") || name.starts_with("pypy");
        let command = match python {
            Some(_) if is_python => {
                bail!("Pass the target interpreter either as `venv_bin` or as `python`, not both.")
            }
            _ if tool == "venv" => Command::new(python.unwrap_or("python3")).args(["-m", "venv"]),
            _ if is_python => Command::new(tool).args(["-m", "venv"]),
            _ => Command::new(tool).args(python.map(|it| format!("--python={it}"))),
        };
        Ok(command
            .args(self.extra_search_dir.iter().map(|it| format!("--extra-search-dir={it}")))
            .args(
                self.never_download
                    .map(|never| if never { "--never-download" } else { "--download" }),
            )
            .args(self.prompt.as_ref().map(|it| format!("--prompt={it}")))
            .flag("--symlinks", self.symlinks)
            .flag("--upgrade", self.upgrade)
            .flag("--clear", self.clear)
            .flag("--system-site-packages", self.system_site_packages)
            .runas(self.user.as_deref()))
    }

    fn run(&self, cx: &Ctx, path: &str) -> Result<Output> {
        let existed = host::file::occupied(Path::new(path));
        let output = self.command(cx)?.arg(operand("path", path)?).run(cx)?;
        // Half an environment would pass for a whole one on the next run.
        if !output.success() && !existed {
            host::file::remove(cx, Path::new(path))?;
        }
        Ok(output)
    }
}

fn python_in(environment: &str) -> PathBuf {
    Path::new(environment).join("bin/python")
}

/// Creates a virtual environment, and returns the tool's exit code and output.
#[function("virtualenv.create", open)]
fn create(cx: &Ctx, path: String, #[flatten] creation: Creation) -> Result<Map> {
    Ok(pip::reported(cx, &creation.run(cx, &path)?))
}

/// Returns the folder that holds an environment's packages.
#[function("virtualenv.get_site_packages")]
fn get_site_packages(cx: &Probe, venv: String) -> Result<String> {
    let code = "import sysconfig; print(sysconfig.get_path('purelib'))";
    Ok(Command::new(python_in(&venv)).args(["-B", "-c", code]).query(cx)?.check()?.text())
}

/// Creates a virtual environment and installs packages in it.
#[derive(Args)]
#[args(
    state = "virtualenv.managed",
    open,
    unsupported("use_wheel", "no_use_wheel", "pip_download", "process_dependency_links")
)]
struct Managed {
    /// Its folder.
    name: String,
    #[flatten]
    creation: Creation,
    /// Requirements files, local or `salt://`.
    #[default]
    requirements: CommaList,
    /// Packages to install.
    #[default]
    pip_pkgs: CommaList,
    /// The folder that pip runs in.
    cwd: Option<String>,
    /// Variables for pip's environment.
    #[default]
    env_vars: Pairs,
    /// The package index.
    index_url: Option<String>,
    /// A second index.
    extra_index_url: Option<String>,
    /// Allows pre-releases.
    pre_releases: bool,
    /// Leaves out dependencies.
    no_deps: bool,
    /// Packages to build from source, or `:all:`.
    #[default]
    no_binary: CommaList,
    /// A proxy for pip.
    #[default]
    proxy: Value,
    /// What pip does when a path exists.
    pip_exists_action: Option<String>,
    /// Installs over what is there.
    pip_ignore_installed: bool,
    /// Takes the newest versions that are allowed.
    pip_upgrade: bool,
    /// Has pip use no cache.
    pip_no_cache_dir: bool,
    /// pip's cache.
    pip_cache_dir: Option<String>,
    /// An older name for `pip_cache_dir`.
    pip_download_cache: Option<String>,
}

impl State for Managed {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let (name, exists) = (&self.name, python_in(&self.name).exists());
        let would = |what| Outcome::pending(format!("Virtualenv {name} is set to be {what}"));
        let up_to_date = || {
            let changing = self.with_packages(|installation| installation.would_change(cx));
            found(cx, changing.map(|it| it != Some(true)))
        };
        let preview = match exists {
            false => would("created"),
            true if self.creation.clear => would("cleared").with_changes(self.to_be_cleared(cx)?),
            true if cx.scope.test && !up_to_date()? => would("updated"),
            true => Outcome::success(format!("Virtualenv {name} is already created")),
        };
        let cleared = preview.changes.clone();
        Ok(Plan::change(preview, move |cx| {
            let outcome = match exists && !self.creation.clear {
                true => Outcome::success("virtualenv exists"),
                false => self.create(cx, cleared)?,
            };
            let so_far = outcome.changes.clone();
            self.fill(cx, outcome).map_err(|error| error.with_changes(so_far))
        }))
    }
}

impl Managed {
    fn pip(&self) -> Pip {
        let (user, cwd) = (self.creation.user.clone(), self.cwd.clone());
        Pip { bin_env: Some(self.name.clone()), user, cwd, env_vars: self.env_vars.clone() }
    }

    /// `None` if there is nothing to install.
    fn with_packages<T>(&self, act: impl FnOnce(&Installation) -> Result<T>) -> Result<Option<T>> {
        if self.requirements.is_empty() && self.pip_pkgs.is_empty() {
            return Ok(None);
        }
        let given = map! {
            "proxy" => &self.proxy,
            "index_url" => self.index_url.as_ref(),
            "extra_index_url" => self.extra_index_url.as_ref(),
            "pre_releases" => self.pre_releases,
            "no_deps" => self.no_deps,
            "no_binary" => &self.no_binary[..],
            "exists_action" => self.pip_exists_action.as_ref(),
            "ignore_installed" => self.pip_ignore_installed,
            "upgrade" => self.pip_upgrade,
            "no_cache_dir" => self.pip_no_cache_dir,
            "cache_dir" => self.pip_cache_dir.as_ref(),
            "download_cache" => self.pip_download_cache.as_ref(),
        };
        let signature = Self::STATE.signature;
        let options = Options::bind(&mut Binder::new(&signature, given.into()))?;
        let (pip, packages) = (self.pip(), pip::requirements(&self.pip_pkgs)?);
        act(&Installation { pip: &pip, options: &options, files: &self.requirements, packages })
            .map(Some)
    }

    fn python_version(&self, cx: &Probe) -> Result<String> {
        let python = Command::new(python_in(&self.name)).runas(self.creation.user.as_deref());
        Ok(python.arg("-V").merge_stderr(true).query(cx)?.text())
    }

    fn to_be_cleared(&self, cx: &Probe) -> Result<Map> {
        // A broken pip is a common reason for clearing.
        let packages = self.pip().frozen(cx).unwrap_or_default();
        Ok(map! { "cleared_packages" => packages, "old" => self.python_version(cx)? })
    }

    fn create(&self, cx: &Ctx, mut changes: Map) -> Result<Outcome> {
        self.creation
            .run(cx, &self.name)
            .and_then(Output::check)
            .map_err(|it| it.prefixed("Failed to create virtualenv"))?;
        changes.insert("new", self.python_version(cx)?);
        let did = if self.creation.clear { "Cleared existing" } else { "Created new" };
        Ok(Outcome::success(format!("{did} virtualenv")).with_changes(changes))
    }

    fn fill(&self, cx: &Ctx, mut outcome: Outcome) -> Result<Outcome> {
        let done =
            self.with_packages(|it| Ok((it.pip.frozen(cx)?, it.run(cx)?, it.pip.frozen(cx)?)))?;
        let Some((before, output, after)) = done else { return Ok(outcome) };
        if !output.success() {
            outcome.result = Some(false);
            outcome.comment += &format!("\n{}\n{}", output.text(), output.error_text());
        }
        let only_in = |these: &[String], those: &[String]| {
            let lines: Value = these.iter().filter(|line| !those.contains(line)).collect();
            if lines.is_truthy() { lines } else { "".into() }
        };
        if before != after {
            let (new, old) = (only_in(&after, &before), only_in(&before, &after));
            outcome.changes.insert("packages", map! { "new" => new, "old" => old });
        }
        Ok(outcome)
    }
}
