//! What a package manager has to offer, and which one this host has.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use api::{Context, Ctx, Probe, Result, bail};
use host::process;
use value::{Map, Value, map};

use super::database::Records;
use super::options::{Repositories, Settings};
use super::{apk, apt, pacman, rpm};

/// Every name that is passed in has been through [`check_name`](Self::check_name).
pub trait Provider: Sync {
    /// The name of Salt's module for it, as the `providers` setting has it.
    fn name(&self) -> &'static str;

    /// Refuses what the package manager would read as anything but a package.
    fn check_name(&self, name: &str) -> Result<()> {
        process::operand("package name", name).map(drop)
    }

    /// Drops an architecture that goes without saying.
    fn normalize<'a>(&self, _: &Probe, name: &'a str) -> Result<&'a str> {
        Ok(name)
    }

    fn compare(&self, cx: &Probe, left: &str, right: &str) -> Result<Ordering>;

    /// The file, or the directory of files, that changes whenever a package does.
    fn database_path(&self, cx: &Probe) -> Result<PathBuf>;

    fn read_database(&self, cx: &Probe) -> Result<Records>;

    /// Fetches the repositories' indexes. A dry run does so too, or it could not see what is new.
    fn refresh(&self, cx: &Probe, from: &Repositories) -> Result<Value>;

    /// The versions on offer, in any order, of these packages or with no names of all.
    fn versions(&self, cx: &Probe, names: &[String], from: &Repositories) -> Result<Versions>;

    /// The version of each package that installing it would bring.
    fn candidates(&self, cx: &Probe, names: &[String], from: &Repositories) -> Result<Candidates> {
        let mut candidates = Candidates::new();
        for (name, versions) in self.versions(cx, names, from)? {
            candidates
                .extend(self.newest_first(cx, versions).into_iter().next().map(|v| (name, v)));
        }
        Ok(candidates)
    }

    fn upgrades(&self, cx: &Probe, dist_upgrade: bool, from: &Repositories) -> Result<Candidates>;

    fn install(&self, cx: &Ctx, targets: &[Target], how: &Settings) -> Result<()>;

    fn remove(&self, cx: &Ctx, names: &[String], purge: bool, how: &Settings) -> Result<()>;

    /// Upgrades these packages, or with no names all.
    fn upgrade(&self, cx: &Ctx, names: &[String], dist_upgrade: bool, how: &Settings)
    -> Result<()>;

    fn holds(&self, _: &Probe) -> Result<BTreeSet<String>> {
        bail!("Packages cannot be held with {}", self.name())
    }

    /// Returns the state `old` and `new`.
    fn set_hold(&self, _: &Ctx, _name: &str, _held: bool) -> Result<Map> {
        bail!("Packages cannot be held with {}", self.name())
    }

    fn inspect(&self, _: &Probe, file: &Path) -> Result<PackageFile> {
        bail!("Sylvite cannot read the version of '{}' with {}", file.display(), self.name())
    }

    /// Patterns for the package files that it has downloaded.
    fn download_globs(&self) -> &'static [&'static str] {
        &[]
    }

    fn files(&self, cx: &Probe, name: &str) -> Result<Vec<String>>;

    fn owner(&self, cx: &Probe, path: &str) -> Result<Option<String>>;

    /// What is known of these installed packages, or with no names of all.
    fn describe(&self, _: &Probe, _names: &[String]) -> Result<Map> {
        bail!("There is no 'pkg.info_installed' with {}", self.name())
    }

    fn newest_first(&self, cx: &Probe, versions: Vec<String>) -> Vec<String> {
        // By insertion, since a comparison that fails must not upset the sort.
        let mut sorted: Vec<String> = Vec::new();
        for version in versions {
            let is_older = |it: &String| self.compare(cx, it, &version).is_ok_and(Ordering::is_lt);
            if !sorted.contains(&version) {
                sorted.insert(sorted.iter().position(is_older).unwrap_or(sorted.len()), version);
            }
        }
        sorted
    }
}

pub type Versions = BTreeMap<String, Vec<String>>;
pub type Candidates = BTreeMap<String, String>;

/// One package to install.
pub struct Target {
    pub name: String,
    /// An exact version.
    pub version: Option<String>,
    pub file: Option<PathBuf>,
    pub step: Step,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Step {
    Install,
    Downgrade,
    Reinstall,
}

impl Target {
    /// The file, or the name and version with `separator` between them.
    pub fn operand(&self, separator: char) -> String {
        match (&self.file, &self.version) {
            (Some(file), _) => file.to_string_lossy().into_owned(),
            (None, Some(version)) => format!("{}{separator}{version}", self.name),
            (None, None) => self.name.clone(),
        }
    }
}

pub struct PackageFile {
    pub name: String,
    pub version: String,
    pub arch: String,
}

impl From<PackageFile> for Map {
    fn from(PackageFile { name, version, arch }: PackageFile) -> Self {
        map! { "name" => name, "version" => version, "arch" => arch }
    }
}

static BY_FAMILY: [(&str, &dyn Provider); 5] = [
    ("Debian", &apt::Apt),
    ("RedHat", &rpm::Dnf),
    ("Suse", &rpm::Zypper),
    ("Arch", &pacman::Pacman),
    ("Alpine", &apk::Apk),
];

pub fn of(cx: &Probe) -> Result<&'static dyn Provider> {
    if let Some(name) = cx.config().system.providers.get_str("pkg") {
        let named = BY_FAMILY.iter().map(|entry| entry.1).find(|it| it.name() == name);
        return named.context(|| format!("Sylvite has no package provider '{name}'."));
    }
    let family = cx.grain("os_family").unwrap_or_default();
    let found = BY_FAMILY.iter().find(|entry| family == entry.0).map(|entry| entry.1);
    found.context(|| format!("Sylvite knows no package manager for the OS family '{family}'."))
}

/// For the functions that only some package managers have.
pub fn require(cx: &Probe, names: &[&str]) -> Result<()> {
    match of(cx)?.name() {
        name if names.contains(&name) => Ok(()),
        name => bail!("This host's package provider, {name}, does not have it."),
    }
}

/// The provider, once it has accepted these names.
pub fn for_names<'a>(
    cx: &Probe,
    names: impl IntoIterator<Item = &'a String>,
) -> Result<&'static dyn Provider> {
    let provider = of(cx)?;
    names.into_iter().try_for_each(|name| provider.check_name(name))?;
    Ok(provider)
}
