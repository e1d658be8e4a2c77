//! `pkg.removed` and `pkg.purged`.

use std::collections::BTreeSet;

use api::{Args, Ctx, Outcome, Plan, Probe, Result, State};
use host::package::Wanted;
use value::{Map, Value, map};

use super::{Inventory, Packages, Repositories, Settings, VersionRules, listed, sorted};

#[derive(Args)]
struct Removal {
    #[flatten]
    packages: Packages,
    /// Compares versions without their epochs. The default is to do so for a version without one.
    ignore_epoch: Option<bool>,
    #[flatten]
    from: Repositories,
    #[flatten]
    settings: Settings,
}

/// Makes sure that packages are not installed. With a version, other versions may stay.
#[derive(Args)]
#[args(state = "pkg.removed", open)]
pub struct Removed {
    #[flatten]
    removal: Removal,
}

impl State for Removed {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        self.removal.plan(cx, "remove")
    }

    fn on_watch(&self, cx: &Probe) -> Result<Option<Plan<'_>>> {
        self.plan(cx).map(Some)
    }
}

/// Like `pkg.removed`, with the packages' configuration files.
#[derive(Args)]
#[args(state = "pkg.purged", open)]
pub struct Purged {
    #[flatten]
    removal: Removal,
}

impl State for Purged {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        self.removal.plan(cx, "purge")
    }

    fn on_watch(&self, cx: &Probe) -> Result<Option<Plan<'_>>> {
        self.plan(cx).map(Some)
    }
}

impl Removal {
    fn plan(&self, cx: &Probe, action: &'static str) -> Result<Plan<'_>> {
        let unwanted =
            if self.packages.is_empty() { Vec::new() } else { self.packages.wanted(cx)? };
        let targets = self.present(cx, &unwanted, action)?;
        if targets.is_empty() {
            let inventory = Inventory::installed(cx)?;
            return Ok(Plan::satisfied(if action == "purge" {
                "None of the targeted packages are installed or partially installed"
            } else if unwanted.iter().any(|it| inventory.has(&it.name)) {
                "All specified packages (matching specified versions) are already absent"
            } else {
                "All specified packages are already absent"
            }));
        }
        let change = map! { "new" => format!("{action}d"), "old" => "" };
        let preview = Outcome::pending(format!(
            "The following packages will be {action}d: {}.",
            listed(&targets)
        ))
        .with_changes(targets.iter().map(|name| (name, &change)).collect());
        Ok(Plan::change(preview, move |cx| self.remove(cx, &unwanted, &targets, action)))
    }

    /// Those of `unwanted` of which something is there to take away.
    fn present(&self, cx: &Probe, unwanted: &[Wanted], action: &str) -> Result<BTreeSet<String>> {
        let rules = VersionRules { ignore_epoch: self.ignore_epoch, ..VersionRules::default() };
        let (inventory, mut present) = (Inventory::installed(cx)?, BTreeSet::new());
        let leftovers: Map = match action {
            "purge" => cx.query("pkg.list_pkgs", Args::new().with("removed", true))?.to()?,
            _ => Map::new(),
        };
        for wanted in unwanted {
            if leftovers.contains_key(&wanted.name) || inventory.satisfies(cx, wanted, rules)? {
                present.insert(wanted.name.clone());
            }
        }
        Ok(present)
    }

    fn remove(
        &self,
        cx: &Ctx,
        unwanted: &[Wanted],
        targets: &BTreeSet<String>,
        action: &str,
    ) -> Result<Outcome> {
        let args = self.from.forward(Args::new().with("pkgs", Value::from_iter(targets)));
        let changes = cx.call(&format!("pkg.{action}"), self.settings.forward(args))?.to()?;
        let left = self.present(cx, unwanted, action)?;
        let absent = sorted(unwanted.iter().map(|it| &it.name).filter(|it| !targets.contains(*it)));
        let outcome = if !left.is_empty() {
            Outcome::failure(format!(
                "The following packages failed to {action}: {}.",
                listed(left)
            ))
        } else if absent.is_empty() {
            Outcome::success(format!("All targeted packages were {action}d."))
        } else {
            Outcome::success(format!(
                "The following packages were not installed: {} The following packages were \
                 {action}d: {}.",
                listed(absent),
                listed(targets)
            ))
        };
        Ok(outcome.with_changes(changes))
    }
}
