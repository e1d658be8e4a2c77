//! `pkg.group_installed` and `pkg.downloaded`.

use api::{Args, Outcome, Plan, Probe, Result, State, bail};
use host::package::Wanted;
use value::{Map, Value};

use super::{Inventory, Packages, Repositories, Settings, VersionRules, as_pkgs, listed};

/// Makes sure that the mandatory and default packages of a dnf group are installed.
#[derive(Args)]
#[args(state = "pkg.group_installed", open)]
pub struct GroupInstalled {
    /// The group.
    name: String,
    /// Default packages to leave out.
    #[default]
    skip: Vec<String>,
    /// Further packages to install.
    #[default]
    include: Vec<String>,
    #[flatten]
    from: Repositories,
    #[flatten]
    settings: Settings,
}

impl State for GroupInstalled {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let name = &self.name;
        let diff = cx.query("pkg.group_diff", self.from.forward(Args::new().arg(name)))?;
        let members = |kind: &str, state: &str| -> Vec<String> {
            diff.get(kind).and_then(|it| it.get(state)?.to().ok()).unwrap_or_default()
        };
        let mut targets = members("mandatory", "not installed");
        let mandatory = [members("mandatory", "installed"), targets.clone()].concat();
        let skipped = listed(mandatory.iter().filter(|it| self.skip.contains(it)));
        if !skipped.is_empty() {
            bail!("The following mandatory packages cannot be skipped: {skipped}");
        }
        let inventory = Inventory::installed(cx)?;
        targets.extend(members("default", "not installed"));
        targets.retain(|it| !self.skip.contains(it));
        targets.extend(self.include.iter().filter(|it| !inventory.has(it)).cloned());
        if targets.is_empty() {
            return Ok(Plan::satisfied(format!("Group '{name}' is already installed")));
        }
        let kinds = ["mandatory", "default", "optional"];
        let (will, was) = match kinds.iter().all(|kind| members(kind, "installed").is_empty()) {
            true => ("will be installed", "installed"),
            false => ("is partially installed and will be updated", "updated"),
        };
        Ok(Plan::change(Outcome::pending(format!("Group '{name}' {will}")), move |cx| {
            let args = self.settings.forward(self.from.forward(Args::new().with("pkgs", targets)));
            let changes = cx.call("pkg.install", args)?.to()?;
            Ok(Outcome::success(format!("Group '{name}' was {was}")).with_changes(changes))
        }))
    }
}

/// Makes sure that packages are in the package manager's cache, without installing them.
#[derive(Args)]
#[args(state = "pkg.downloaded", open, inert("downloadonly"))]
pub struct Downloaded {
    #[flatten]
    packages: Packages,
    /// Compares versions without their epochs. The default is to do so for a version without one.
    ignore_epoch: Option<bool>,
    #[flatten]
    from: Repositories,
    #[flatten]
    settings: Settings,
}

impl State for Downloaded {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        if self.packages.is_empty() {
            return Ok(Plan::satisfied("No packages to download provided"));
        }
        let missing = self.missing(cx)?;
        if missing.is_empty() {
            return Ok(Plan::satisfied("All specified packages are already downloaded"));
        }
        let names = listed(missing.iter().map(|wanted| &wanted.name));
        let preview =
            Outcome::pending(format!("The following packages would be downloaded: {names}"));
        Ok(Plan::change(preview, move |cx| {
            let args = Args::new().with("pkgs", as_pkgs(&missing)).with("downloadonly", true);
            let args = self.settings.forward(self.from.forward(args.with("reinstall", true)));
            cx.call("pkg.install", args)?;
            match listed(self.missing(cx)?) {
                left if left.is_empty() => {
                    Ok(Outcome::success(format!("Packages downloaded: {names}")))
                }
                left => bail!("The following packages failed to download: {left}"),
            }
        }))
    }
}

impl Downloaded {
    fn missing(&self, cx: &Probe) -> Result<Vec<Wanted>> {
        let cached: Map = cx.query("pkg.list_downloaded", Args::new())?.to()?;
        let versions =
            |files: &Value| Value::from_iter(files.as_map().into_iter().flat_map(Map::keys));
        let cached =
            Inventory(cached.iter().map(|(name, files)| (name, versions(files))).collect());
        let rules = VersionRules { ignore_epoch: self.ignore_epoch, ..VersionRules::default() };
        let mut missing = Vec::new();
        for wanted in self.packages.wanted(cx)? {
            if !cached.satisfies(cx, &wanted, rules)? {
                missing.push(wanted);
            }
        }
        Ok(missing)
    }
}
