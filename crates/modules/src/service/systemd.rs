//! systemd, through `systemctl`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use api::{Ctx, Error, Probe, Result};
use host::process::{self, Command};

use super::provider::{Action, Boot, Control, Provider};
use super::sysv;

const UNIT_TYPES: [&str; 9] =
    ["service", "socket", "device", "mount", "automount", "swap", "target", "path", "timer"];

const UNIT_DIRECTORIES: [&str; 3] =
    ["etc/systemd/system", "lib/systemd/system", "usr/lib/systemd/system"];

const MINION_UNITS: [&str; 2] = ["salt-minion.service", "sylvite-minion.service"];

pub struct Systemd;

pub fn is_booted() -> bool {
    Path::new("/run/systemd/system").is_dir()
}

pub fn is_installed() -> bool {
    process::which("systemctl").is_some()
}

pub fn systemctl(root: Option<&str>) -> Command {
    Command::new("systemctl").args(root.map(|root| format!("--root={root}")))
}

fn under(root: Option<&str>, path: &str) -> PathBuf {
    Path::new(root.unwrap_or("/")).join(path)
}

/// `nginx.service` for `nginx`.
pub fn unit_name(name: &str) -> String {
    if short_name(name).is_some() { name.into() } else { format!("{name}.service") }
}

/// `nginx` for `nginx.service`, `apt.timer` as it is, and `None` for what is no unit.
pub fn short_name(unit: &str) -> Option<&str> {
    let (stem, kind) = unit.rsplit_once('.').filter(|(_, kind)| UNIT_TYPES.contains(kind))?;
    Some(if kind == "service" { stem } else { unit })
}

fn has_unit_file(name: &str) -> bool {
    let unit = unit_name(name);
    UNIT_DIRECTORIES.iter().any(|directory| under(None, directory).join(&unit).exists())
}

/// What systemd says of a unit, as `Name=value` lines.
struct Properties(String);

impl Properties {
    /// A real run has systemd reread unit files that have changed, as Salt does, so that a unit
    /// which a state has just written takes effect. That starts and stops nothing.
    fn of(cx: &Probe, name: &str) -> Result<Self> {
        let wanted = "--property=Id,LoadState,ActiveState,NeedDaemonReload";
        let show = || systemctl(None).args(["show", wanted, &unit_name(name)]).query(cx);
        let known = Self(show()?.text());
        let is_new = known.get("LoadState") == "not-found" && has_unit_file(name);
        if cx.scope.test || !(is_new || known.get("NeedDaemonReload") == "yes") {
            return Ok(known);
        }
        systemctl(None).arg("daemon-reload").query(cx)?.check()?;
        Ok(Self(show()?.text()))
    }

    fn get(&self, property: &str) -> &str {
        let mut values = self.0.lines().filter_map(|line| line.split_once('='));
        values.find(|(name, _)| *name == property).map_or("", |(_, value)| value)
    }
}

fn is_alias(cx: &Probe, name: &str) -> Result<bool> {
    Ok(systemctl(None).args(["is-enabled", &unit_name(name)]).query(cx)?.text() == "alias")
}

pub fn is_masked(name: &str, runtime: bool, root: Option<&str>) -> bool {
    let directory = under(root, if runtime { "run/systemd/system" } else { "etc/systemd/system" });
    directory.join(unit_name(name)).read_link().is_ok_and(|target| target == Path::new("/dev/null"))
}

pub fn set_masked(
    cx: &Ctx,
    name: &str,
    masked: bool,
    runtime: bool,
    root: Option<&str>,
) -> Result<()> {
    if is_masked(name, runtime, root) == masked {
        return Ok(());
    }
    let command = systemctl(root).arg(if masked { "mask" } else { "unmask" });
    command.flag("--runtime", runtime).arg(unit_name(name)).run(cx)?.check().map(drop)
}

/// The units whose files are in this state: `enabled`, `disabled` or `static`.
pub fn with_file_state(cx: &Probe, state: &str, root: Option<&str>) -> Result<BTreeSet<String>> {
    let listing =
        systemctl(root).args(["list-unit-files", "--full", "--no-legend"]).query(cx)?.text();
    let name = |line: &str| {
        let mut columns = line.split_whitespace();
        let unit = short_name(columns.next()?)?;
        (columns.next()? == state).then(|| unit.to_owned())
    };
    Ok(listing.lines().filter_map(name).collect())
}

fn unit_files(root: Option<&str>) -> BTreeSet<String> {
    let files = UNIT_DIRECTORIES.iter().flat_map(|directory| sysv::names(&under(root, directory)));
    files.filter_map(|file| short_name(&file).map(Into::into)).collect()
}

impl Provider for Systemd {
    fn name(&self) -> &'static str {
        "systemd_service"
    }

    fn tracks_processes(&self) -> bool {
        true
    }

    fn all(&self, root: Option<&str>) -> BTreeSet<String> {
        &unit_files(root) | &sysv::scripts(&under(root, "etc/init.d"))
    }

    fn exists(&self, cx: &Probe, name: &str) -> Result<bool> {
        let known = if is_booted() { Properties::of(cx, name)? } else { Properties(String::new()) };
        Ok(!matches!(known.get("LoadState"), "" | "not-found")
            || known.get("ActiveState") == "active"
            || has_unit_file(name))
    }

    fn is_running(&self, cx: &Probe, name: &str) -> Result<bool> {
        Ok(is_booted()
            && matches!(Properties::of(cx, name)?.get("ActiveState"), "active" | "reloading"))
    }

    fn control(&self, cx: &Ctx, name: &str, action: Action, how: &Control) -> Result<bool> {
        Properties::of(cx, name)?;
        how.remove_masks(cx, name)?;
        // Stopping the minion may end this job, which must not be what systemd waits for.
        let stops_us = matches!(action, Action::Stop | Action::Restart)
            && MINION_UNITS.contains(&unit_name(name).as_str());
        let no_block = how.no_block.unwrap_or(stops_us || action == Action::ForceReload);
        let command = systemctl(None).flag("--no-block", no_block).arg(action.word());
        let output = command.arg(unit_name(name)).run(cx)?;
        match action == Action::Stop || output.success() {
            true => Ok(super::provider::succeeded(output)),
            false => Err(Error::new(output.complaint())),
        }
    }

    fn is_enabled(&self, cx: &Probe, name: &str, boot: &Boot) -> Result<bool> {
        let ask = |unit: &str| systemctl(boot.root.as_deref()).args(["is-enabled", unit]).query(cx);
        let answer = ask(&unit_name(name))?;
        // An alias counts as enabled whatever the unit behind it is.
        match answer.text() == "alias" && is_booted() {
            true => Ok(ask(Properties::of(cx, name)?.get("Id"))?.success()),
            false => Ok(answer.success()),
        }
    }

    fn set_enabled(&self, cx: &Ctx, name: &str, enabled: bool, boot: &Boot) -> Result<()> {
        let command =
            systemctl(boot.root.as_deref()).arg(if enabled { "enable" } else { "disable" });
        // systemctl refuses to enable an alias, such as `salt-minion` on a host without Salt.
        let is_alias = enabled && boot.root.is_none() && is_booted() && is_alias(cx, name)?;
        let unit =
            if is_alias { Properties::of(cx, name)?.get("Id").into() } else { unit_name(name) };
        command.arg(unit).run(cx)?.check().map(drop)
    }

    fn list(&self, cx: &Probe, enabled: bool, boot: &Boot) -> Result<BTreeSet<String>> {
        let root = boot.root.as_deref();
        let mut services = with_file_state(cx, if enabled { "enabled" } else { "disabled" }, root)?;
        let (scripts, started) = (&self.all(root) - &unit_files(root), sysv::started_at_boot(cx));
        services.extend(scripts.into_iter().filter(|name| started.contains(name) == enabled));
        Ok(services)
    }
}
