//! `pkg.installed`.

use api::{Args, Ctx, Outcome, Plan, Probe, Result, State, bail};
use host::arguments::Pairs;
use host::package::Wanted;
use value::{Map, Value, map};

use super::{
    Index, Inventory, Packages, Repositories, Settings, VersionRules, as_pkgs, listed,
    newer_versions,
};

/// Makes sure that packages are installed, at a version if one is given.
#[derive(Args)]
#[args(
    state = "pkg.installed",
    open,
    unsupported("pkg_verify"),
    inert("skip_suggestions", "report_reboot_exit_codes", "use_scheduler", "extra_install_flags")
)]
pub struct Installed {
    #[flatten]
    packages: Packages,
    /// Package files in place of `name`, each as `name: URL`.
    #[default]
    sources: Pairs,
    /// Whether to fetch the indexes before installing. The default is to do so once a run.
    refresh: Option<bool>,
    /// A newer version than the one given will do.
    allow_updates: bool,
    /// Compares versions without their epochs. The default is to do so for a version without one.
    ignore_epoch: Option<bool>,
    /// Installs the packages again, every time.
    reinstall: bool,
    /// Whether the packages are held at their versions. The default is to leave that as it is.
    hold: Option<bool>,
    /// A file of debconf answers to load before installing.
    debconf: Option<String>,
    /// Checks the certificates of servers in `sources`.
    #[default(true)]
    verify_ssl: bool,
    #[flatten]
    from: Repositories,
    #[flatten]
    settings: Settings,
}

/// The wanted packages, by what they need.
#[derive(Default)]
struct Survey {
    all: Vec<Wanted>,
    missing: Vec<Wanted>,
    again: Vec<Wanted>,
    fine: Vec<Wanted>,
    /// `refresh`, unless looking for the latest versions has seen to it.
    refresh: Option<bool>,
}

impl State for Installed {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        if self.packages.is_empty() {
            return Ok(Plan::satisfied("No packages to install provided"));
        }
        let survey = self.survey(cx)?;
        if !(survey.missing.is_empty() && survey.again.is_empty()) {
            // It costs a look at the index, which a real run can do without.
            let preview =
                if cx.scope.test { self.preview(cx, &survey)? } else { Outcome::default() };
            return Ok(Plan::change(preview, move |cx| self.install(cx, &survey)));
        }
        let mut comment = String::from("All specified packages are already installed");
        if survey.fine.iter().any(|wanted| wanted.version.is_some()) {
            comment += " and are at the desired version";
        }
        if self.hold.is_none() {
            return Ok(Plan::satisfied(comment));
        }
        Ok(Plan::delegate(move |cx| {
            let mut outcome = Outcome::success(comment);
            for (name, hold) in self.apply_holds(cx, &survey.fine)? {
                outcome.comment += &format!(".\n{}", hold.comment);
                outcome.result = super::held::worse(outcome.result, hold.result);
                outcome.changes.extend(hold.changed().then_some((name, hold.changes)));
            }
            Ok(outcome)
        }))
    }

    fn on_watch(&self, cx: &Probe) -> Result<Option<Plan<'_>>> {
        self.plan(cx).map(Some)
    }
}

impl Installed {
    fn rules(&self) -> VersionRules {
        let allow_updates = self.allow_updates && !self.uses_files();
        VersionRules { ignore_epoch: self.ignore_epoch, allow_updates }
    }

    fn uses_files(&self) -> bool {
        !self.sources.0.is_empty()
    }

    fn survey(&self, cx: &Probe) -> Result<Survey> {
        let inventory = Inventory::installed(cx)?;
        let mut survey = Survey { refresh: self.refresh, ..Survey::default() };
        let mut all = self.wanted(cx)?;
        let is_latest = |wanted: &Wanted| wanted.version.as_deref() == Some("latest");
        let names: Vec<_> = all.iter().filter(|it| is_latest(it)).map(|it| &it.name).collect();
        let newer = newer_versions(cx, &names, self.refresh, &self.from)?;
        for wanted in all.iter_mut().filter(|it| is_latest(it)) {
            let installed = inventory.versions(&wanted.name).next_back();
            wanted.version = newer.get_str(&wanted.name).or(installed).map(Into::into);
            survey.refresh = Some(false);
        }
        survey.all.clone_from(&all);
        for wanted in all {
            let list = match inventory.has(&wanted.name) {
                true if self.reinstall => &mut survey.again,
                true if self.is_satisfied(cx, &inventory, &wanted)? => &mut survey.fine,
                _ => &mut survey.missing,
            };
            list.push(wanted);
        }
        Ok(survey)
    }

    fn wanted(&self, cx: &Probe) -> Result<Vec<Wanted>> {
        if !self.uses_files() {
            return self.packages.wanted(cx);
        }
        if self.packages.pkgs.is_truthy() {
            bail!("Only one of \"pkgs\" and \"sources\" is permitted.");
        }
        let named = |name: &Value| Wanted { name: name.to_string(), version: None };
        Ok(self.sources.0.keys().map(named).collect())
    }

    /// With `sources`, the version to have is the file's.
    fn is_satisfied(&self, cx: &Probe, inventory: &Inventory, wanted: &Wanted) -> Result<bool> {
        let Some(url) = self.sources.0.get(&wanted.name) else {
            return inventory.satisfies(cx, wanted, self.rules());
        };
        let args = Args::new().arg(url).with("verify_ssl", self.verify_ssl);
        let version = cx.query("lowpkg.bin_pkg_info", args)?.get("version").map(Value::to_string);
        inventory.satisfies(cx, &Wanted { name: wanted.name.clone(), version }, self.rules())
    }

    fn preview(&self, cx: &Probe, survey: &Survey) -> Result<Outcome> {
        let offered = if self.uses_files() { Map::new() } else { self.offered(cx, survey)? };
        let change = |new: Option<&str>| map! { "new" => new.unwrap_or("installed"), "old" => "" };
        let (mut lines, mut changes) = (Vec::new(), Map::new());
        if !survey.missing.is_empty() {
            let names = survey.missing.iter().map(|wanted| &wanted.name);
            changes.extend(names.clone().map(|name| (name, change(offered.get_str(name)))));
            let names = listed(names);
            lines.push(format!("The following packages would be installed/updated: {names}"));
        }
        if !survey.again.is_empty() {
            changes.extend(survey.again.iter().map(|wanted| (wanted.to_string(), change(None))));
            let names = listed(&survey.again);
            lines.push(format!("The following packages would be reinstalled: {names}"));
        }
        Ok(Outcome::pending(lines.join("\n")).with_changes(changes))
    }

    /// The version that each missing package would get, where the index tells.
    fn offered(&self, cx: &Probe, survey: &Survey) -> Result<Map> {
        let (any, pinned): (Vec<_>, Vec<_>) =
            survey.missing.iter().partition(|it| it.version.is_none());
        let names: Vec<_> = any.iter().map(|wanted| &wanted.name).collect();
        let mut offered = newer_versions(cx, &names, survey.refresh, &self.from)?;
        for wanted in pinned {
            let args = self.from.forward(Args::new().arg(&wanted.name));
            let index = Inventory(cx.query("pkg.list_repo_pkgs", args)?.to()?);
            let text = wanted.version.as_deref().unwrap_or_default().trim_start_matches('=');
            let version = index.versions(&wanted.name).find(|it| pattern::glob::matches(text, it));
            offered.extend(version.map(|version| (&wanted.name, version)));
        }
        Ok(offered)
    }

    fn install(&self, cx: &Ctx, survey: &Survey) -> Result<Outcome> {
        let targets = survey.missing.iter().chain(&survey.again);
        let args = match self.uses_files() {
            true => {
                let source = |it: &Wanted| map! { &it.name => self.sources.0.get(&it.name) };
                Args::new().with("sources", Value::from_iter(targets.map(source)))
            }
            false => Args::new().with("pkgs", as_pkgs(targets)),
        };
        let args = (self.settings.forward(self.from.forward(args)))
            .with("reinstall", !survey.again.is_empty())
            .with("ignore_epoch", self.ignore_epoch)
            .with("debconf", self.debconf.as_ref())
            .with("verify_ssl", self.verify_ssl);
        let install = |refresh| cx.call("pkg.install", args.with("refresh", refresh));
        let changes = Index::using(cx, survey.refresh, install)?.to()?;
        self.report(cx, survey, changes)
    }

    fn report(&self, cx: &Ctx, survey: &Survey, mut changes: Map) -> Result<Outcome> {
        let inventory = Inventory::installed(cx)?;
        let (mut done, mut failed) = (Vec::new(), Vec::new());
        for wanted in &survey.missing {
            let installed = inventory.satisfies(cx, wanted, self.rules())?;
            if installed { &mut done } else { &mut failed }.push(wanted);
        }
        let holds = self.apply_holds(cx, survey.all.iter().filter(|it| !failed.contains(it)))?;
        let mut lines = Vec::from_iter(failure_line(&failed).into_iter().chain(done_line(&done)));
        for (name, hold) in holds.iter().filter(|(_, hold)| hold.changed()) {
            lines.push(hold.comment.clone());
            add_hold_change(&mut changes, name, &hold.changes);
        }
        lines.extend(fine_line(&survey.fine));
        lines.extend(holds.iter().filter(|it| !it.1.changed()).map(|it| it.1.comment.clone()));
        lines.extend(survey.again.iter().map(|it| format!("Package {it} was reinstalled.")));
        let succeeded = failed.is_empty() && !holds.iter().any(|(_, hold)| hold.failed());
        Ok(Outcome::new(Some(succeeded), lines.join("\n")).with_changes(changes))
    }

    fn apply_holds<'a>(
        &self,
        cx: &Ctx,
        packages: impl IntoIterator<Item = &'a Wanted>,
    ) -> Result<Vec<(Value, Outcome)>> {
        let Some(held) = self.hold else { return Ok(Vec::new()) };
        let names: Vec<_> = packages.into_iter().map(|wanted| &wanted.name).collect();
        // Where nothing can be held, nothing needs releasing.
        if !held && cx.query("pkg.list_holds", Args::new()).is_err() {
            return Ok(Vec::new());
        }
        let results = super::held::set_held(cx, &names, held)?.into_iter();
        results.map(|(name, result)| Ok((name, Outcome::from_map(result.to()?)))).collect()
    }
}

fn failure_line(failed: &[&Wanted]) -> Option<String> {
    let names = listed(failed);
    (!failed.is_empty())
        .then(|| format!("The following packages failed to install/update: {names}"))
}

fn done_line(done: &[&Wanted]) -> Option<String> {
    match (listed(done), done.len()) {
        (_, 0) => None,
        (names, _) if names.len() < 20 => {
            Some(format!("The following packages were installed/updated: {names}"))
        }
        (_, 1) => Some("1 targeted package was installed/updated.".into()),
        (_, count) => Some(format!("{count} targeted packages were installed/updated.")),
    }
}

fn fine_line(fine: &[Wanted]) -> Option<String> {
    match fine.len() {
        0 => None,
        1..=20 => Some(format!("The following packages were already installed: {}", listed(fine))),
        count => Some(format!("{count} targeted packages were already installed")),
    }
}

/// Salt reports a hold as a second line under the package's version.
fn add_hold_change(changes: &mut Map, name: &Value, hold: &Map) {
    let Some(versions) = changes.get_mut(name).and_then(Value::as_map_mut) else {
        changes.insert(name, map! { "new" => hold.get("new") });
        return;
    };
    for side in ["new", "old"] {
        let lines = [versions.get_str(side), hold.get_str(side)].into_iter().flatten();
        let text = lines.filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n");
        versions.insert(side, text);
    }
}
