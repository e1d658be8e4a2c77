//! The `npm` states.

use api::{Args, Context, Module, Outcome, Plan, Probe, Result, State};
use host::arguments::Pairs;
use host::survey::found;
use value::{Map, Value, list, map};

use super::{Npm, json_in};

pub const STATES: Module =
    super::module(&[Bootstrap::STATE, CacheCleaned::STATE, Installed::STATE, Removed::STATE]);

/// Installs Node.js packages.
#[derive(Args)]
#[args(state = "npm.installed")]
struct Installed {
    /// The package, with any version or range after `@`, or a URL.
    name: String,
    /// Several packages, in place of `name`.
    #[default]
    pkgs: Vec<String>,
    /// A project's folder. Without one, packages are global.
    dir: Option<String>,
    /// The account to run as.
    user: Option<String>,
    /// Installs again what is there.
    force_reinstall: bool,
    /// The registry's URL.
    registry: Option<String>,
    /// Variables for npm's environment.
    #[default]
    env: Pairs,
}

/// `@scope/name@^1` as its name and its versions.
fn split(spec: &str) -> (&str, Option<&str>) {
    match spec.match_indices('@').find(|(at, _)| *at > 0) {
        Some((at, _)) if !spec.contains("://") => (&spec[..at], Some(&spec[at + 1..])),
        _ => (spec, None),
    }
}

/// What is left of a URL without the parts that npm rewrites when it records one.
fn origin(url: &str) -> Option<&str> {
    let place = url.split_once("://")?.1.split('#').next()?;
    Some(place.trim_start_matches("git@").trim_end_matches(".git"))
}

/// The installed `name@version` that meets `spec`.
fn satisfier(cx: &Probe, npm: &Npm, installed: &Map, spec: &str) -> Result<Option<String>> {
    let (name, wanted) = split(spec);
    let came_from_it = |details: &Value| {
        let from = ["resolved", "from"].into_iter().filter_map(|key| details.get(key)?.as_str());
        origin(spec).is_some_and(|place| from.filter_map(origin).any(|it| it == place))
    };
    let entry = installed.iter().find(|(key, details)| **key == name || came_from_it(details));
    let Some((key, version)) = entry.and_then(|(key, it)| Some((key, it.get("version")?))) else {
        return Ok(None);
    };
    let met = match wanted {
        None => true,
        Some(wanted) if *version == wanted => true,
        // A tag can move, so only the registry knows.
        Some(tag) if tag.starts_with(char::is_alphabetic) => false,
        Some(_) => npm.packages(cx, Some(spec), Some(0))?.contains_key(name),
    };
    Ok(met.then(|| format!("{key}@{version}")))
}

impl State for Installed {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let npm = Npm { dir: self.dir.clone(), runas: self.user.clone(), env: self.env.clone() };
        let wanted =
            if self.pkgs.is_empty() { std::slice::from_ref(&self.name) } else { &self.pkgs };
        let before = found(cx, npm.packages(cx, None, Some(0)))?;
        let (mut present, mut missing) = (Vec::new(), Vec::new());
        for spec in wanted {
            match satisfier(cx, &npm, &before, spec)?.filter(|_| !self.force_reinstall) {
                Some(package) => present.push(package),
                None => missing.push(spec.clone()),
            }
        }
        let satisfied =
            format!("Package(s) '{}' satisfied by {}", wanted.join(", "), present.join(", "));
        if missing.is_empty() {
            return Ok(Plan::satisfied(satisfied));
        }
        let (names, changes) =
            (missing.join(", "), map! { "old" => list![], "new" => &missing[..] });
        let rest = if present.is_empty() { String::new() } else { format!(". {satisfied}") };
        let preview =
            Outcome::pending(format!("NPM package(s) '{names}' are set to be installed{rest}"));
        Ok(Plan::change(preview.with_changes(changes.clone()), move |cx| {
            npm.add(cx, &missing, self.registry.as_deref(), &[])
                .context(|| format!("Error installing '{names}'"))?;
            Ok(Outcome::success(format!("Package(s) '{names}' successfully installed"))
                .with_changes(changes))
        }))
    }
}

/// Removes a Node.js package.
#[derive(Args)]
#[args(state = "npm.removed")]
struct Removed {
    /// The package.
    name: String,
    /// A project's folder. Without one, packages are global.
    dir: Option<String>,
    /// The account to run as.
    user: Option<String>,
}

impl State for Removed {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let name = &self.name;
        let npm = Npm { dir: self.dir.clone(), runas: self.user.clone(), env: Pairs::default() };
        if !found(cx, npm.packages(cx, None, Some(0)))?.contains_key(name) {
            return Ok(Plan::satisfied(format!("Package '{name}' is not installed")));
        }
        Ok(Plan::change(
            Outcome::pending(format!("Package '{name}' is set to be removed")),
            move |cx| {
                npm.remove(cx, name).context(|| format!("Error removing package '{name}'"))?;
                let did = Outcome::success(format!("Package '{name}' was successfully removed"));
                Ok(did.with_changes(map! { name => "Removed" }))
            },
        ))
    }
}

/// Installs what a project's `package.json` asks for.
#[derive(Args)]
#[args(state = "npm.bootstrap", inert("silent"))]
struct Bootstrap {
    /// The project's folder.
    name: String,
    /// The account to run as.
    user: Option<String>,
}

fn is_idle(report: &Value) -> bool {
    ["added", "removed", "changed"]
        .iter()
        .all(|count| report.get(*count).is_some_and(|it| !it.is_truthy()))
}

impl State for Bootstrap {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let name = &self.name;
        let npm = Npm { dir: Some(name.clone()), runas: self.user.clone(), env: Pairs::default() };
        // Offline, it leaves the cache alone; what it would have to fetch makes it fail.
        let asking =
            ["install", "--json", "--dry-run", "--offline", "--ignore-scripts", "--no-audit"];
        let report = found(cx, npm.look(cx, &asking, None))?.text();
        let already = "Directory is already bootstrapped";
        if json_in(&report).is_some_and(|it| is_idle(&it)) {
            let comment = if cx.scope.test {
                format!("{name} is already bootstrapped")
            } else {
                already.into()
            };
            return Ok(Plan::satisfied(comment));
        }
        Ok(Plan::change(Outcome::pending(format!("{name} is set to be bootstrapped")), move |cx| {
            let report =
                npm.add(cx, &[], None, &[]).context(|| format!("Error Bootstrapping '{name}'"))?;
            if is_idle(&report) {
                return Ok(Outcome::success(already));
            }
            let did = Outcome::success("Directory was successfully bootstrapped");
            Ok(did.with_changes(map! { name => "Bootstrapped" }))
        }))
    }
}

/// Removes a package from npm's cache, or empties it.
#[derive(Args)]
#[args(state = "npm.cache_cleaned")]
struct CacheCleaned {
    /// The package. With `None`, all of them.
    name: Option<String>,
    /// The account whose cache it is.
    user: Option<String>,
    /// npm needs this to empty its whole cache.
    force: bool,
}

impl State for CacheCleaned {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let (npm, name) = (
            Npm { dir: None, runas: self.user.clone(), env: Pairs::default() },
            self.name.as_deref(),
        );
        if npm.cached(cx, name)?.is_empty() {
            let absent = name.map(|name| format!("Package {name} is not in the cache"));
            return Ok(Plan::satisfied(absent.unwrap_or("The cache is empty".into())));
        }
        let what = name.unwrap_or("packages");
        Ok(Plan::change(Outcome::pending(format!("Cached {what} set to be removed")), move |cx| {
            npm.clean(cx, name, self.force).context(|| format!("Error cleaning cached {what}"))?;
            let did = Outcome::success(format!("Cached {what} successfully removed"));
            Ok(did.with_changes(map! { name.unwrap_or("cache") => "Removed" }))
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn specs_split_at_the_version() {
        assert_eq!(split("a"), ("a", None));
        assert_eq!(split("@scope/a"), ("@scope/a", None));
        assert_eq!(split("@scope/a@^1.2"), ("@scope/a", Some("^1.2")));
        assert_eq!(origin("git+ssh://git@example.org/a.git#f00"), origin("git://example.org/a"));
    }

    #[test]
    fn the_report_is_found_after_other_output() {
        let report = json_in("built\n{broken\n{\n \"added\": 0, \"removed\": 0, \"changed\": 0\n}");
        assert!(is_idle(&report.unwrap()));
        assert!(!is_idle(&map! { "error" => "offline" }.into()));
    }
}
