//! The `pip` states.

use api::{Args, Ctx, Module, Outcome, Plan, Probe, Result, State, bail};
use host::arguments::CommaList;
use host::process::Output;
use host::survey::found;
use host::url::redact;
use value::{Map, Value, map};

use super::options::{Network, Options};
use super::requirement::{self, Requirement};
use super::{Installation, Pip};

pub const STATES: Module = Module::new("pip", &[Installed::STATE, Removed::STATE, UpToDate::STATE]);

/// Installs Python packages.
#[derive(Args)]
#[args(state = "pip.installed", open)]
struct Installed {
    /// The package, with any conditions on its version.
    name: String,
    /// Several packages, in place of `name`.
    #[default]
    pkgs: Vec<Value>,
    /// An older name for `bin_env`.
    pip_bin: Option<String>,
    /// Requirements files, local or `salt://`, in place of `name`.
    #[default]
    requirements: CommaList,
    #[flatten]
    pip: Pip,
    #[flatten]
    options: Options,
}

impl State for Installed {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let names = self.names()?;
        let plan = match self.requirements.is_empty() && self.options.editable.is_empty() {
            true => self.plan_packages(cx, super::requirements(&names)?)?,
            false => self.plan_files(cx)?,
        };
        let named = move |outcome: Outcome| outcome.with_extra("name", names.join(";"));
        Ok(match plan {
            Plan::Done(outcome) => Plan::Done(named(outcome)),
            Plan::Change { preview, apply } => {
                Plan::change(named(preview), move |cx| apply(cx).map(named))
            }
            other => other,
        })
    }
}

impl Installed {
    fn names(&self) -> Result<Vec<String>> {
        let text = |item: &Value| match item.as_map().and_then(|it| it.get_index(0)) {
            Some((name, versions)) => Ok(format!("{name} {versions}")),
            None => Ok(item.to()?),
        };
        if self.pkgs.is_empty() {
            Ok(vec![self.name.clone()])
        } else {
            self.pkgs.iter().map(text).collect()
        }
    }

    fn pip(&self) -> Pip {
        Pip { bin_env: self.pip.bin_env.clone().or(self.pip_bin.clone()), ..self.pip.clone() }
    }

    fn installation<'a>(&'a self, pip: &'a Pip, packages: Vec<Requirement>) -> Installation<'a> {
        Installation { pip, options: &self.options, files: &self.requirements, packages }
    }

    fn plan_packages(&self, cx: &Probe, wanted: Vec<Requirement>) -> Result<Plan<'_>> {
        let (pip, options) = (self.pip(), &self.options);
        let before = found(cx, pip.installed(cx, options.target.as_deref()))?;
        let texts: Vec<_> = wanted.iter().map(|it| redact(&it.text).into_owned()).collect();
        let settled = format!(
            "{}All specified packages are already installed{}",
            already(&wanted),
            if options.upgrade { " and up-to-date" } else { "" }
        );
        let again = options.reinstalls() || options.upgrade;
        let (present, missing): (Vec<_>, Vec<_>) =
            wanted.into_iter().partition(|it| !again && it.is_met_by(&before));
        let certain =
            |it: &Requirement| it.name.is_some() && !it.conditional && !it.is_met_by(&before);
        let doubtful = cx.scope.test && !missing.iter().any(certain);
        let installation = self.installation(&pip, missing);
        if installation.packages.is_empty() || doubtful && !installation.would_change(cx)? {
            return Ok(Plan::satisfied(settled));
        }
        let missing = installation.packages;
        let preview = Outcome::pending(match &texts[..] {
            [only] => format!("Python package {only} is set to be installed"),
            _ => format!("Python package(s) set to be installed:\n{}", texts.join("\n")),
        });
        Ok(Plan::change(preview, move |cx| {
            let changes = self.install(cx, &self.installation(&pip, missing), &before)?;
            let did = format!("{}All packages were successfully installed", already(&present));
            Ok(Outcome::success(if changes.is_empty() { settled } else { did })
                .with_changes(changes))
        }))
    }

    fn install(
        &self,
        cx: &Ctx,
        installation: &Installation,
        before: &requirement::Installed,
    ) -> Result<Map> {
        let output = installation.run(cx)?;
        if !output.success() {
            let texts: Vec<_> = installation.packages.iter().map(|it| redact(&it.text)).collect();
            bail!("Failed to install packages: {}. {}", texts.join(", "), error_of(&output));
        }
        let after = installation.pip.installed(cx, self.options.target.as_deref())?;
        let change = |package: &Requirement| match &package.name {
            Some(name) => {
                let version = after.get(name)?;
                let changed = self.options.reinstalls() || before.get(name) != Some(version);
                changed.then(|| format!("{name}=={version}"))
            }
            None => (after != *before || installed_any(&output))
                .then(|| format!("{}==???", redact(&package.text))),
        };
        let mut changed: Vec<_> = installation.packages.iter().filter_map(change).collect();
        if changed.is_empty() {
            let others = after.iter().filter(|(name, version)| before.get(*name) != Some(version));
            changed.extend(others.map(|(name, version)| format!("{name}=={version}")));
        }
        Ok(changed.into_iter().map(|package| (package, "Installed")).collect())
    }

    fn plan_files(&self, cx: &Probe) -> Result<Plan<'_>> {
        let pip = self.pip();
        if cx.scope.test
            && !found(cx, self.installation(&pip, Vec::new()).would_change(cx).map(|it| !it))?
        {
            let (files, editable) = self.subjects();
            return Ok(Plan::Done(Outcome::pending(sentences([
                files.map(|it| format!("Requirements file '{it}' will be processed.")),
                editable.map(|it| format!(
                    "Package will be installed in editable mode (i.e. setuptools \"develop mode\") from {it}."
                )),
            ]))));
        }
        Ok(Plan::change(Outcome::success(ALREADY), move |cx| self.install_files(cx, &pip)))
    }

    fn subjects(&self) -> (Option<String>, Option<String>) {
        let joined = |items: &[String]| {
            (!items.is_empty())
                .then(|| items.iter().map(|it| redact(it)).collect::<Vec<_>>().join(", "))
        };
        (joined(&self.requirements), joined(&self.options.editable))
    }

    fn install_files(&self, cx: &Ctx, pip: &Pip) -> Result<Outcome> {
        let ((files, editable), before) = (self.subjects(), pip.frozen(cx)?);
        let output = self.installation(pip, Vec::new()).run(cx)?;
        if !output.success() {
            return Ok(Outcome::failure(sentences([
                files.map(|it| format!("Unable to process requirements file \"{it}\"")),
                editable.map(|it| format!("Unable to install from VCS checkout {it}.")),
                Some(error_of(&output)),
            ])));
        }
        let changed = installed_any(&output) || pip.frozen(cx)? != before;
        let keys = [("requirements", files.is_some() && changed), ("editable", editable.is_some())];
        let comment = sentences([
            files.map(|it| match changed {
                true => format!("Successfully processed requirements file {it}."),
                false => ALREADY.into(),
            }),
            editable.map(|it| format!("Package successfully installed from VCS checkout {it}.")),
        ]);
        Ok(Outcome::success(comment).with_changes(keys.into_iter().filter(|(_, it)| *it).collect()))
    }
}

const ALREADY: &str = "Requirements were already installed.";

fn already(packages: &[Requirement]) -> String {
    let line =
        |it: &Requirement| format!("Python package {} was already installed\n", redact(&it.text));
    packages.iter().map(line).collect()
}

fn installed_any(output: &Output) -> bool {
    output.text().lines().any(|line| line.starts_with("Successfully installed"))
}

fn error_of(output: &Output) -> String {
    format!("Error: {} {}", output.text(), output.error_text())
}

fn sentences<const N: usize>(parts: [Option<String>; N]) -> String {
    parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
}

/// Removes a Python package.
#[derive(Args)]
#[args(state = "pip.removed")]
struct Removed {
    /// The package.
    name: String,
    /// Requirements files, whose packages go with it.
    #[default]
    requirements: CommaList,
    #[flatten]
    pip: Pip,
    #[flatten]
    network: Network,
}

impl State for Removed {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let Self { name, requirements, pip, network } = self;
        let key = requirement::normalize(name);
        if !found(cx, pip.installed(cx, None))?.contains_key(&key) {
            return Ok(Plan::satisfied("Package is not installed."));
        }
        Ok(Plan::change(
            Outcome::pending(format!("Package {name} is set to be removed")),
            move |cx| {
                let output =
                    pip.remove(cx, std::slice::from_ref(name), requirements, network, &[])?;
                // pip succeeds when it declines to touch a package outside its environment.
                if !output.success() || pip.installed(cx, None)?.contains_key(&key) {
                    bail!("Could not remove package. {}", error_of(&output));
                }
                let did = Outcome::success("Package was successfully removed.");
                Ok(did.with_changes(map! { name => "Removed" }))
            },
        ))
    }
}

/// Upgrades every Python package that is out of date.
#[derive(Args)]
#[args(state = "pip.uptodate")]
struct UpToDate {
    /// Only a label.
    #[name("name")]
    _name: String,
    #[flatten]
    pip: Pip,
}

impl State for UpToDate {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let packages = self.pip.upgrades(cx)?;
        if packages.is_empty() {
            return Ok(Plan::satisfied("System is already up-to-date."));
        }
        Ok(Plan::change(Outcome::pending("System update will be performed"), move |cx| {
            let report = self.pip.upgrade(cx, &packages)?;
            let outcome = Outcome::from_map(report.clone());
            Ok(if outcome.failed() {
                outcome
            } else {
                Outcome::success("Upgrade successful.").with_changes(report)
            })
        }))
    }
}
