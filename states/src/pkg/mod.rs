//! `pkg.*`: states for packages. They reach the package manager only through `pkg.*` functions.

mod group;
mod held;
mod installed;
mod latest;
mod removed;

use std::cmp::Ordering;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use api::{Args, Module, Probe, Result};
use host::package::{Requirement, Wanted};
use value::{Map, Value};

use crate::forward::forwarded;

pub const MODULE: Module = Module::new(
    "pkg",
    &[
        group::Downloaded::STATE,
        group::GroupInstalled::STATE,
        held::Held::STATE,
        held::Unheld::STATE,
        installed::Installed::STATE,
        latest::Latest::STATE,
        latest::UpToDate::STATE,
        removed::Purged::STATE,
        removed::Removed::STATE,
    ],
);

forwarded! {
    struct Repositories {
        /// The only repository to use; for apt, the release.
        fromrepo,
        /// An older name for `fromrepo`.
        repo,
        /// dnf: repositories to use although they are disabled.
        enablerepo,
        /// dnf: repositories to leave out.
        disablerepo,
        /// dnf: `all`, `main` or the repository whose excludes do not apply.
        disableexcludes,
        /// dnf: settings as `name=value`.
        setopt,
        /// apt: an index younger than this many seconds is not fetched again.
        cache_valid_time,
    }
}

forwarded! {
    #[args(unsupported("root"))]
    struct Settings {
        /// Accepts packages without a valid signature.
        skip_verify,
        /// apt: allows downgrades, changes to held packages and the removal of essential ones.
        force_yes,
        /// apt: takes the package's version of a changed configuration file.
        force_conf_new,
        /// apt: whether recommended packages come too.
        install_recommends,
        /// zypper: leaves recommended packages out.
        no_recommends,
        /// apt: installs nothing that is not installed already.
        only_upgrade,
        /// apt: lets an upgrade take older versions.
        allow_downgrades,
        /// dnf: installs held packages too, and holds them at the new version.
        update_holds,
        /// pacman: upgrades everything else as well. The default is to do so after a refresh.
        sysupgrade,
        /// Environment variables for the package manager.
        env,
    }
}

/// Whether this run has fetched the repositories' indexes since it last changed a repository.
#[derive(Default)]
pub struct Index(AtomicBool);

impl Index {
    pub fn set_fresh(cx: &Probe, fresh: bool) {
        cx.job().shared::<Self>().0.store(fresh, Relaxed);
    }

    /// Makes a call that can refresh first, and has it do so if `asked`, or by default once a run.
    fn using(
        cx: &Probe,
        asked: Option<bool>,
        call: impl FnOnce(bool) -> Result<Value>,
    ) -> Result<Value> {
        let refresh = asked.unwrap_or(!cx.job().shared::<Self>().0.load(Relaxed));
        let answer = call(refresh);
        if refresh {
            Self::set_fresh(cx, true);
        }
        answer
    }
}

/// The installed versions of each package, as lists.
struct Inventory(Map);

impl Inventory {
    fn installed(cx: &Probe) -> Result<Self> {
        Ok(Self(cx.query("pkg.list_pkgs", Args::new().with("versions_as_list", true))?.to()?))
    }

    fn versions(&self, name: &str) -> impl DoubleEndedIterator<Item = &str> {
        let bare_name = name.split('=').next().unwrap_or(name);
        let versions = self.0.get(bare_name).and_then(Value::as_list).unwrap_or_default();
        versions.iter().filter_map(Value::as_str)
    }

    fn has(&self, name: &str) -> bool {
        self.versions(name).next().is_some()
    }

    fn satisfies(&self, cx: &Probe, wanted: &Wanted, rules: VersionRules) -> Result<bool> {
        for version in self.versions(&wanted.name) {
            if rules.accept(cx, wanted, version)? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

#[derive(Clone, Copy, Default)]
struct VersionRules {
    ignore_epoch: Option<bool>,
    allow_updates: bool,
}

impl VersionRules {
    fn accept(self, cx: &Probe, wanted: &Wanted, version: &str) -> Result<bool> {
        let Some(text) = &wanted.version else { return Ok(true) };
        let requirement = Requirement::parse(text, self.ignore_epoch);
        let requirement = if self.allow_updates { requirement.or_newer() } else { requirement };
        requirement.is_met_by(version, |left, right| -> Result<Ordering> {
            Ok(cx.query("pkg.version_cmp", Args::new().arg(left).arg(right))?.to::<i32>()?.cmp(&0))
        })
    }
}

/// Which packages a state is about.
#[derive(Args)]
struct Packages {
    /// The package, unless `pkgs` lists some.
    name: String,
    /// Its version: exact, a glob, or conditions such as `>=1.2, <2`.
    version: Option<String>,
    /// Packages in place of `name`, each alone or as `name: version`.
    #[default]
    pkgs: Value,
    /// Drops the host's own architecture from the names.
    #[default(true)]
    normalize: bool,
    /// zypper: a name may be something that a package provides.
    resolve_capabilities: bool,
}

impl Packages {
    /// An empty `pkgs` asks for nothing, and not for `name`.
    fn is_empty(&self) -> bool {
        self.pkgs.as_list().is_some_and(<[Value]>::is_empty)
    }

    fn wanted(&self, cx: &Probe) -> Result<Vec<Wanted>> {
        let mut all = Wanted::list(Some(&self.name), self.version.as_deref(), &self.pkgs)?;
        if self.resolve_capabilities && crate::forward::has_function(cx, "pkg.resolve_capabilities")
        {
            let resolved = cx.query("pkg.resolve_capabilities", Args::new().arg(as_pkgs(&all)))?;
            all = Wanted::list(None, None, &resolved)?;
        }
        for wanted in all.iter_mut().filter(|it| self.normalize && it.name.contains([':', '.'])) {
            wanted.name = cx.query("pkg.normalize_name", Args::new().arg(&wanted.name))?.to()?;
        }
        Ok(all)
    }
}

fn as_pkgs<'a>(wanted: impl IntoIterator<Item = &'a Wanted>) -> Value {
    wanted.into_iter().map(Wanted::to_value).collect()
}

/// The newer version on offer of each package that has one.
fn newer_versions(
    cx: &Probe,
    names: &[&String],
    refresh: Option<bool>,
    from: &Repositories,
) -> Result<Map> {
    if names.is_empty() {
        return Ok(Map::new());
    }
    let args = from.forward(names.iter().copied().fold(Args::new(), Args::arg));
    let latest =
        Index::using(cx, refresh, |it| cx.query("pkg.latest_version", args.with("refresh", it)))?;
    let mut latest = latest.as_map().cloned().unwrap_or_else(|| value::map! { names[0] => latest });
    latest.retain(|_, version| version.is_truthy());
    Ok(latest)
}

fn listed(items: impl IntoIterator<Item = impl ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

fn sorted<T: Ord>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut items: Vec<_> = items.into_iter().collect();
    items.sort();
    items
}
