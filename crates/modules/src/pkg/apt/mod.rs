//! Debian's apt and dpkg.

mod functions;
mod status;

use std::cmp::Ordering;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use api::{Context, Ctx, Error, Probe, Result, bail};
pub use functions::MODULE;
use host::process::{Command, Output};
pub use status::Stanza;
use value::{Map, Value, map};

use super::database::{Database, Records};
use super::options::{Repositories, Settings};
use super::provider::{Candidates, PackageFile, Provider, Step, Target, Versions};

/// Nobody is there to answer questions.
const UNATTENDED: [(&str, &str); 4] = [
    ("APT_LISTBUGS_FRONTEND", "none"),
    ("APT_LISTCHANGES_FRONTEND", "none"),
    ("DEBIAN_FRONTEND", "noninteractive"),
    ("UCF_FORCE_CONFFOLD", "1"),
];

/// How long another program, such as `unattended-upgrades`, may keep apt locked.
const LOCK_PATIENCE: Duration = Duration::from_secs(30 * 60);

pub struct Apt;

fn tool(program: &str) -> Command {
    // Without it, a name that is no package is tried as a regular expression.
    Command::new(program).envs(UNATTENDED).args(["-q", "-o", "APT::Cmd::Pattern-Only=true"])
}

fn preferring(command: Command, from: &Repositories) -> Command {
    command.option("-o", from.only().map(|release| format!("APT::Default-Release={release}")))
}

fn apt_get(how: &Settings) -> Command {
    let conflicts: &[&str] = match how.force_conf_new {
        true => &["--force-confnew"],
        false => &["--force-confold", "--force-confdef"],
    };
    tool("apt-get")
        .arg("-y")
        .envs(how.env.variables())
        .args(conflicts.iter().flat_map(|it| ["-o".into(), format!("DPkg::Options::={it}")]))
        .flag("--install-recommends", how.install_recommends == Some(true))
        .flag("--no-install-recommends", how.install_recommends == Some(false))
        .flag("--allow-unauthenticated", how.skip_verify || how.force_yes)
        .flag("--allow-downgrades", how.allow_downgrades || how.force_yes)
        .flag("--allow-change-held-packages", how.force_yes)
        .flag("--allow-remove-essential", how.force_yes)
        .flag("--download-only", how.downloadonly)
}

/// Tries again while another program has the lock. Apt can wait for only one of its locks itself.
fn patiently(attempt: impl Fn() -> Result<Output>) -> Result<Output> {
    let (started, mut pause) = (Instant::now(), Duration::from_millis(250));
    loop {
        let output = attempt()?;
        let locked = !output.success() && output.error_text().contains("Could not get lock");
        if !locked || started.elapsed() > LOCK_PATIENCE {
            return output.check();
        }
        tracing::warn!("Waiting for another program to release apt's lock");
        std::thread::sleep(pause);
        pause = (pause * 2).min(Duration::from_secs(15));
    }
}

fn select(cx: &Ctx, name: &str, selection: &str) -> Result<()> {
    let dpkg = Command::new("dpkg").arg("--set-selections").stdin(format!("{name} {selection}\n"));
    dpkg.run(cx)?.check().map(drop)
}

impl Provider for Apt {
    fn name(&self) -> &'static str {
        "aptpkg"
    }

    /// To apt, a leading `?` or `~` starts a search, and a trailing `-` asks for removal.
    fn check_name(&self, name: &str) -> Result<()> {
        let allowed = |it: char| it.is_ascii_alphanumeric() || "+-.:_*=/~".contains(it);
        let starts_well = name.starts_with(|it: char| it.is_ascii_alphanumeric() || it == '*');
        match starts_well && name.chars().all(allowed) && !name.ends_with('-') {
            true => Ok(()),
            false => Err(Error::invocation(format!("{name:?} is not a valid package name"))),
        }
    }

    fn normalize<'a>(&self, cx: &Probe, name: &'a str) -> Result<&'a str> {
        let Some((bare, arch)) = name.rsplit_once(':') else { return Ok(name) };
        let native = ["all", "any", &Database::current(cx)?.records.architecture].contains(&arch);
        Ok(if native { bare } else { name })
    }

    fn compare(&self, _: &Probe, left: &str, right: &str) -> Result<Ordering> {
        Ok(super::version::debian(left, right))
    }

    fn database_path(&self, cx: &Probe) -> Result<PathBuf> {
        Ok(status::directory(cx).join("status"))
    }

    fn read_database(&self, cx: &Probe) -> Result<Records> {
        Ok(status::records(&status::read(cx)?))
    }

    fn refresh(&self, cx: &Probe, from: &Repositories) -> Result<Value> {
        let fetched = Path::new("/var/lib/apt/lists").metadata().and_then(|it| it.modified());
        let age = fetched.ok().and_then(|time| time.elapsed().ok());
        if age.is_some_and(|age| age.as_secs() < from.cache_valid_time) {
            return Ok(Map::new().into());
        }
        let log = patiently(|| tool("apt-get").arg("update").query(cx))?.text();
        let (mut indexes, mut failed) = (Map::new(), Vec::new());
        for (verb, index) in log.lines().filter_map(|line| line.split_once(' ')) {
            match verb.split(':').next().unwrap_or_default() {
                "Get" => indexes.insert(without_size(index), true),
                "Hit" => indexes.insert(index, ()),
                "Ign" | "Err" => indexes.insert(index, false),
                _ => None,
            };
            failed.extend(verb.starts_with("Err").then_some(index));
        }
        if from.failhard && !failed.is_empty() {
            bail!("Error getting repos: {}", failed.join(", "));
        }
        Ok(indexes.into())
    }

    fn versions(&self, cx: &Probe, names: &[String], _: &Repositories) -> Result<Versions> {
        let action = if names.is_empty() { "dumpavail" } else { "show" };
        let shown = tool("apt-cache").arg(action).args(names).query(cx)?.text();
        let native = &Database::current(cx)?.records.architecture;
        let mut versions = Versions::new();
        for stanza in Stanza::all(&shown).filter(|it| !it.get("Version").is_empty()) {
            versions.entry(stanza.name(native)).or_default().push(stanza.get("Version").into());
        }
        Ok(versions)
    }

    /// Pins can make it other than the newest.
    fn candidates(&self, cx: &Probe, names: &[String], from: &Repositories) -> Result<Candidates> {
        let policy = preferring(tool("apt-cache"), from).arg("policy").args(names).query(cx)?;
        let (mut candidates, mut package) = (Candidates::new(), "");
        let policy = policy.check()?.text();
        for line in policy.lines() {
            match (line.strip_suffix(':'), line.trim().strip_prefix("Candidate: ")) {
                (Some(name), _) if !line.starts_with(' ') => package = name,
                (_, Some(version)) if version != "(none)" => {
                    candidates.insert(package.into(), version.into());
                }
                _ => {}
            }
        }
        Ok(candidates)
    }

    fn upgrades(&self, cx: &Probe, dist_upgrade: bool, from: &Repositories) -> Result<Candidates> {
        let action = if dist_upgrade { "dist-upgrade" } else { "upgrade" };
        let rehearsal =
            preferring(tool("apt-get"), from).args(["--just-print", action]).query(cx)?;
        let upgrade = |line: &str| {
            let (name, rest) = line.strip_prefix("Conf ")?.split_once(" (")?;
            Some((name.to_owned(), rest.split(' ').next()?.to_owned()))
        };
        let rehearsal = rehearsal.check().context(|| "Failed to get upgrades")?;
        Ok(rehearsal.text().lines().filter_map(upgrade).collect())
    }

    fn install(&self, cx: &Ctx, targets: &[Target], how: &Settings) -> Result<()> {
        let any = |step| targets.iter().any(|target| target.step == step);
        let command = apt_get(how)
            .option("-t", how.from.only())
            .flag("--only-upgrade", how.only_upgrade)
            .flag("--allow-downgrades", any(Step::Downgrade))
            .flag("--reinstall", any(Step::Reinstall))
            .arg("install")
            .args(targets.iter().map(|target| target.operand('=')));
        // As in Salt, a hold does not stand in the way of a request for that very package.
        let mut held = self.holds(cx)?;
        held.retain(|name| targets.iter().any(|target| target.name == *name));
        held.iter().try_for_each(|name| select(cx, name, "install"))?;
        let installed = patiently(|| command.run(cx));
        held.iter().try_for_each(|name| select(cx, name, "hold"))?;
        installed.map(drop)
    }

    fn remove(&self, cx: &Ctx, names: &[String], purge: bool, how: &Settings) -> Result<()> {
        let command = apt_get(how).arg(if purge { "purge" } else { "remove" }).args(names);
        patiently(|| command.run(cx)).map(drop)
    }

    fn upgrade(&self, cx: &Ctx, names: &[String], dist: bool, how: &Settings) -> Result<()> {
        let action: &[&str] = match (names, dist) {
            ([], true) => &["dist-upgrade"],
            ([], false) => &["upgrade"],
            _ => &["--only-upgrade", "install"],
        };
        let command = preferring(apt_get(how), &how.from).args(action).args(names);
        patiently(|| command.run(cx)).map(drop)
    }

    fn holds(&self, cx: &Probe) -> Result<BTreeSet<String>> {
        let selections = &Database::current(cx)?.records.selections;
        Ok(selections.iter().filter(|it| it.1 == "hold").map(|it| it.0.clone()).collect())
    }

    fn set_hold(&self, cx: &Ctx, name: &str, held: bool) -> Result<Map> {
        let old = Database::current(cx)?.records.selections.get(name).cloned();
        let new = if held { "hold" } else { "install" };
        select(cx, name, new)?;
        // dpkg only warns of a package that it does not know.
        if Database::reread(cx)?.records.selections.get(name).is_none_or(|it| it != new) {
            bail!("Package {name} does not have a state.");
        }
        Ok(map! { "old" => old, "new" => new })
    }

    fn inspect(&self, cx: &Probe, file: &Path) -> Result<PackageFile> {
        let control = Command::new("dpkg-deb").arg("--field").arg(file).query(cx)?.check()?.text();
        let stanza = Stanza(&control);
        let name = stanza.name(&Database::current(cx)?.records.architecture);
        let (version, arch) = (stanza.get("Version").into(), stanza.get("Architecture").into());
        Ok(PackageFile { name, version, arch })
    }

    fn download_globs(&self) -> &'static [&'static str] {
        &["/var/cache/apt/archives/*.deb"]
    }

    fn files(&self, cx: &Probe, name: &str) -> Result<Vec<String>> {
        let listed = Command::new("dpkg-query").args(["-L", name]).query(cx)?.check()?.text();
        Ok(listed.lines().filter(|line| line.starts_with('/')).map(Into::into).collect())
    }

    fn owner(&self, cx: &Probe, path: &str) -> Result<Option<String>> {
        let found = Command::new("dpkg-query").args(["-S", path]).query(cx)?.text();
        let line = found.lines().find(|line| !line.contains("diversion "));
        Ok(line.and_then(|line| line.split(':').next()).map(Into::into))
    }

    fn describe(&self, cx: &Probe, names: &[String]) -> Result<Map> {
        status::describe(cx, names)
    }
}

/// Drops the `[12 kB]` after an index's name.
fn without_size(index: &str) -> &str {
    index.rsplit_once(" [").filter(|(_, size)| size.ends_with("B]")).map_or(index, |it| it.0)
}
