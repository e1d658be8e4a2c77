//! The `pkg` functions that install, upgrade and remove.

use api::{Args, Ctx, Error, Probe, Result, bail, function};
use host::arguments::Pairs;
use host::package::{Requirement, Wanted};
use pattern::glob;
use value::{Map, Value, map};

use super::database::{self, Database};
use super::options::Settings;
use super::provider::{self, Provider, Step, Target, Versions};
use super::query;

#[derive(Args)]
#[args(inert("normalize", "split_arch", "allow_updates", "resolve_capabilities"))]
pub struct Request {
    /// A package, or several with commas between them.
    name: Option<String>,
    /// Fetches the repositories' indexes first.
    refresh: bool,
    /// The version of `name`: exact, a glob, or conditions such as `>=1.2`.
    version: Option<String>,
    /// Packages in place of `name`, each alone or with its version.
    #[default]
    pkgs: Value,
    /// Package files in place of `name`, each as `name: URL`.
    #[default]
    sources: Pairs,
    /// Installs again what is installed already.
    reinstall: bool,
    /// Compares versions without their epochs.
    ignore_epoch: Option<bool>,
    /// A file of debconf answers to load first.
    debconf: Option<String>,
    /// The environment for `salt://`.
    saltenv: Option<String>,
    /// Checks the certificates of servers in `sources`.
    #[default(true)]
    verify_ssl: bool,
}

/// Installs packages and returns the `old` and `new` version of each that changed.
#[function("pkg.install", open)]
pub fn install(cx: &Ctx, #[flatten] request: Request, #[flatten] how: Settings) -> Result<Map> {
    let provider = provider::of(cx)?;
    let how = Settings { sysupgrade: how.sysupgrade.or(Some(request.refresh)), ..how };
    if request.refresh {
        provider.refresh(cx, &how.from)?;
    }
    if let Some(answers) = &request.debconf {
        cx.call("debconf.set_file", Args::new().arg(answers))?;
    }
    let before = Database::current(cx)?;
    let mut targets = request.targets(cx, provider, &how)?;
    for target in &mut targets {
        target.step = step(cx, provider, target, before.versions(&target.name), request.reinstall)?;
    }
    if targets.is_empty() {
        return Ok(Map::new());
    }
    let result = provider.install(cx, &targets, &how);
    let (old, new) = (&before.records.installed, &Database::reread(cx)?.records.installed);
    let mut changes = database::difference(old, new);
    let reinstalled = targets.iter().filter(|it| it.step == Step::Reinstall && result.is_ok());
    changes.extend(reinstalled.map(|it| (&it.name, database::change(&it.name, old, new))));
    report(result, "installing", changes)
}

impl Request {
    fn targets(&self, cx: &Probe, provider: &dyn Provider, how: &Settings) -> Result<Vec<Target>> {
        if self.sources.0.is_empty() {
            let wanted = Wanted::list(self.name.as_deref(), self.version.as_deref(), &self.pkgs)?;
            return wanted.iter().map(|wanted| self.resolve(cx, provider, wanted, how)).collect();
        }
        if self.pkgs.is_truthy() {
            bail!("Only one of \"pkgs\" and \"sources\" can be used.");
        }
        let from_file = |(name, url): (&Value, &Value)| {
            let file =
                query::fetch(cx, &url.to_string(), self.saltenv.as_deref(), self.verify_ssl)?;
            // A file that cannot be read is for the package manager to complain of.
            let (name, version) = match provider.inspect(cx, &file) {
                Ok(package) => (package.name, Some(package.version)),
                Err(_) => (name.to_string(), None),
            };
            Ok(Target { name, version, file: Some(file), step: Step::Install })
        };
        self.sources.0.iter().map(from_file).collect()
    }

    /// Settles on one version, or on none to leave the choice to the package manager.
    fn resolve(
        &self,
        cx: &Probe,
        provider: &dyn Provider,
        wanted: &Wanted,
        how: &Settings,
    ) -> Result<Target> {
        provider.check_name(&wanted.name)?;
        let name = provider.normalize(cx, &wanted.name)?.to_owned();
        let target =
            |version| Target { name: name.clone(), version, file: None, step: Step::Install };
        let Some(text) = wanted.version.as_deref().filter(|it| *it != "latest") else {
            return Ok(target(None));
        };
        let requirement = Requirement::parse(text, self.ignore_epoch);
        if let Some(version) = requirement.exact() {
            provider.check_name(&format!("{name}={version}"))?;
            return Ok(target(Some(version.into())));
        }
        let mut offered = provider.versions(cx, std::slice::from_ref(&name), &how.from)?;
        let offered = provider.newest_first(cx, offered.remove(&name).unwrap_or_default());
        for version in &offered {
            if requirement.is_met_by(version, |left, right| provider.compare(cx, left, right))? {
                return Ok(target(Some(version.clone())));
            }
        }
        let offered = if offered.is_empty() { "None".into() } else { offered.join(", ") };
        bail!("No version matching '{wanted}' could be found (available: {offered})")
    }
}

fn step(
    cx: &Probe,
    provider: &dyn Provider,
    target: &Target,
    installed: &[String],
    reinstall: bool,
) -> Result<Step> {
    let Some(current) = installed.last() else { return Ok(Step::Install) };
    let order = provider.compare(cx, target.version.as_ref().unwrap_or(current), current)?;
    Ok(match order {
        std::cmp::Ordering::Less => Step::Downgrade,
        std::cmp::Ordering::Equal if reinstall => Step::Reinstall,
        _ => Step::Install,
    })
}

/// A failure still says what was changed before it.
fn report(result: Result<()>, doing: &str, changes: Map) -> Result<Map> {
    match result {
        Ok(()) => Ok(changes),
        Err(error) => {
            let message = format!("Problem encountered {doing} package(s). {error}");
            Err(Error::new(message).with_changes(changes))
        }
    }
}

#[derive(Args)]
#[args(inert("version", "normalize", "split_arch", "ignore_epoch", "saltenv"))]
pub struct Selection {
    /// A package, or several with commas between them.
    name: Option<String>,
    /// Packages in place of `name`.
    #[default]
    pkgs: Value,
}

impl Selection {
    pub fn names(&self, cx: &Probe) -> Result<Vec<String>> {
        let provider = provider::of(cx)?;
        let name = |wanted: Wanted| {
            provider.check_name(&wanted.name)?;
            provider.normalize(cx, &wanted.name).map(Into::into)
        };
        Wanted::list(self.name.as_deref(), None, &self.pkgs)?.into_iter().map(name).collect()
    }
}

/// Removes packages and returns the `old` version of each that went. A name may hold a `*`.
#[function("pkg.remove", open)]
pub fn remove(cx: &Ctx, #[flatten] which: Selection, #[flatten] how: Settings) -> Result<Map> {
    uninstall(cx, &which.names(cx)?, false, &how)
}

/// Like `pkg.remove`, with the packages' configuration files.
#[function("pkg.purge", open)]
pub fn purge(cx: &Ctx, #[flatten] which: Selection, #[flatten] how: Settings) -> Result<Map> {
    uninstall(cx, &which.names(cx)?, true, &how)
}

fn uninstall(cx: &Ctx, patterns: &[String], purge: bool, how: &Settings) -> Result<Map> {
    let (provider, old) = (provider::of(cx)?, &Database::current(cx)?.records);
    let matching = |among: &Versions| -> Vec<String> {
        let asked = |name: &&String| patterns.iter().any(|pattern| glob::matches(pattern, name));
        among.keys().filter(asked).cloned().collect()
    };
    let leftovers = if purge { matching(&old.removed) } else { Vec::new() };
    let names = [matching(&old.installed), leftovers].concat();
    if names.is_empty() {
        return Ok(Map::new());
    }
    let result = provider.remove(cx, &names, purge, how);
    let new = &Database::reread(cx)?.records;
    let mut changes = database::difference(&old.installed, &new.installed);
    if purge && provider.name() == "aptpkg" {
        let removed = database::difference(&old.removed, &new.removed);
        changes = map! { "removed" => removed, "installed" => changes };
    }
    report(result, "removing", changes)
}

/// Upgrades every package, or those in `name` or `pkgs`, and returns what changed.
#[function("pkg.upgrade", open)]
pub fn upgrade(
    cx: &Ctx,
    #[default(true)] refresh: bool,
    dist_upgrade: bool,
    #[flatten] which: Selection,
    #[flatten] how: Settings,
    download_only: bool,
) -> Result<Map> {
    let (provider, names) = (provider::of(cx)?, which.names(cx)?);
    let how = Settings { downloadonly: how.downloadonly || download_only, ..how };
    if refresh {
        provider.refresh(cx, &how.from)?;
    }
    tracking(cx, "upgrading", || provider.upgrade(cx, &names, dist_upgrade, &how))
}

/// Does some work and returns how it changed the installed packages.
pub fn tracking(cx: &Ctx, doing: &str, work: impl FnOnce() -> Result<()>) -> Result<Map> {
    let before = Database::current(cx)?;
    let result = work();
    let after = Database::reread(cx)?;
    report(result, doing, database::difference(&before.records.installed, &after.records.installed))
}
