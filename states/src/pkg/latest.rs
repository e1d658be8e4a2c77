//! `pkg.latest` and `pkg.uptodate`.

use api::{Args, Ctx, Outcome, Plan, Probe, Result, State, bail};
use host::arguments::CommaList;
use value::{Map, Value, map};

use super::{Index, Inventory, Packages, Repositories, Settings, listed, newer_versions, sorted};

/// Up to this many packages are named in a comment.
const MOST_NAMED: usize = 10;

/// Makes sure that packages are installed, at the newest version on offer.
#[derive(Args)]
#[args(
    state = "pkg.latest",
    open,
    unsupported("sources"),
    inert("watch_flags", "skip_suggestions")
)]
pub struct Latest {
    #[flatten]
    packages: Packages,
    /// Whether to fetch the indexes first. The default is to do so once a run.
    refresh: Option<bool>,
    #[flatten]
    from: Repositories,
    #[flatten]
    settings: Settings,
}

impl State for Latest {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        if self.packages.is_empty() {
            return Ok(Plan::satisfied("No packages to install provided"));
        }
        let names = sorted(self.packages.wanted(cx)?.into_iter().map(|wanted| wanted.name));
        let newer = newer_versions(cx, &Vec::from_iter(&names), self.refresh, &self.from)?;
        let inventory = Inventory::installed(cx)?;
        let current: Vec<_> = names.into_iter().filter(|name| !newer.contains_key(name)).collect();
        let unknown = current.iter().filter(|name| !inventory.has(name));
        let unknown: Vec<_> =
            unknown.map(|it| format!("No information found for '{it}'.")).collect();
        if !unknown.is_empty() {
            bail!("{}", unknown.join(" "));
        }
        if newer.is_empty() {
            return Ok(Plan::satisfied(match &current[..] {
                [name] => format!("Package {name} is already up-to-date"),
                all if all.len() > MOST_NAMED => {
                    format!("All {} packages are up-to-date.", all.len())
                }
                all => format!("All packages are up-to-date ({}).", listed(all)),
            }));
        }
        let preview = preview(&newer, &current, &inventory);
        Ok(Plan::change(preview, move |cx| self.upgrade(cx, &newer, &current)))
    }

    fn on_watch(&self, cx: &Probe) -> Result<Option<Plan<'_>>> {
        self.plan(cx).map(Some)
    }
}

fn version_changes(newer: &Map, inventory: &Inventory) -> Map {
    let old = |name: &Value| Vec::from_iter(inventory.versions(&name.to_string())).join(",");
    newer.iter().map(|(name, new)| (name, map! { "new" => new, "old" => old(name) })).collect()
}

fn preview(newer: &Map, current: &[String], inventory: &Inventory) -> Outcome {
    let mut comment =
        format!("The following packages would be installed/upgraded: {}", listed(newer.keys()));
    let with_version =
        |name| format!("{name} ({})", Vec::from_iter(inventory.versions(name)).join(","));
    match current.len() {
        0 => {}
        1..=MOST_NAMED => {
            let names = listed(current.iter().map(String::as_str).map(with_version));
            comment += &format!("\nThe following packages are already up-to-date: {names}");
        }
        count => comment += &format!("\n{count} packages are already up-to-date"),
    }
    Outcome::pending(comment).with_changes(version_changes(newer, inventory))
}

impl Latest {
    fn upgrade(&self, cx: &Ctx, newer: &Map, current: &[String]) -> Result<Outcome> {
        let args = Args::new().with("pkgs", Value::from_iter(newer.keys()));
        let changes =
            cx.call("pkg.install", self.settings.forward(self.from.forward(args)))?.to()?;
        let inventory = Inventory::installed(cx)?;
        let arrived = |name: &&Value| {
            inventory.versions(&name.to_string()).any(|it| Some(it) == newer.get_str(*name))
        };
        let (done, failed): (Vec<_>, Vec<_>) = newer.keys().partition(arrived);
        let sentence = |what: &str, names: String| {
            (!names.is_empty()).then(|| format!("The following packages {what}: {names}"))
        };
        let sentences = [
            sentence("failed to update", listed(&failed)),
            sentence("were successfully installed/upgraded", listed(done)),
            match current.len() {
                0..=MOST_NAMED => sentence("were already up-to-date", listed(current)),
                count => Some(format!("{count} packages were already up-to-date ")),
            },
        ];
        let comment = Vec::from_iter(sentences.into_iter().flatten()).join(" ");
        Ok(Outcome::new(Some(failed.is_empty()), comment).with_changes(changes))
    }
}

/// Upgrades every installed package that has a newer version.
#[derive(Args)]
#[args(state = "pkg.uptodate", open, inert("resolve_capabilities"))]
pub struct UpToDate {
    /// Only a label.
    #[name("name")]
    _name: Value,
    /// Fetches the indexes first.
    refresh: bool,
    /// Upgrades only these.
    #[default]
    pkgs: CommaList,
    /// Lets the upgrade add and remove packages, where the package manager tells the two apart.
    dist_upgrade: bool,
    #[flatten]
    from: Repositories,
    #[flatten]
    settings: Settings,
}

impl State for UpToDate {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let args = self.from.forward(Args::new());
        let listing = args.clone().with("dist_upgrade", self.dist_upgrade || !self.pkgs.is_empty());
        let list = |refresh| cx.query("pkg.list_upgrades", listing.with("refresh", refresh));
        let mut newer: Map = Index::using(cx, Some(self.refresh), list)?.to()?;
        newer.retain(|name, _| self.pkgs.is_empty() || self.pkgs.contains(&name.to_string()));
        if newer.is_empty() {
            return Ok(Plan::satisfied("System is already up-to-date"));
        }
        let expected = version_changes(&newer, &Inventory::installed(cx)?);
        let preview = Outcome::pending("System update will be performed").with_changes(expected);
        Ok(Plan::change(preview, move |cx| {
            let named = Vec::from_iter(newer.keys().filter(|_| !self.pkgs.is_empty()));
            let args = self.settings.forward(args).with("dist_upgrade", self.dist_upgrade);
            let args = args.with("refresh", false).with("pkgs", named.as_slice());
            let changes: Map = cx.call("pkg.upgrade", args)?.to()?;
            let outcome = match listed(named.into_iter().filter(|it| !changes.contains_key(*it))) {
                names if names.is_empty() => Outcome::success("Upgrade ran successfully"),
                names => {
                    Outcome::failure(format!("The following package(s) failed to update: {names}"))
                }
            };
            Ok(outcome.with_changes(changes))
        }))
    }
}
