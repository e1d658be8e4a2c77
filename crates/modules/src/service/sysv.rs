//! Init scripts, with Debian's or Red Hat's tools to link them into runlevels.

use std::collections::BTreeSet;
use std::path::Path;

use api::{Ctx, Probe, Result};
use host::process::{self, Command};

use super::provider::{Action, Boot, Control, Provider, succeeded};

pub struct SysV;

/// The names in a directory, if there is one.
pub fn names(directory: &Path) -> impl Iterator<Item = String> + use<> {
    let entries = directory.read_dir().into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().into_string().ok())
}

pub fn scripts(directory: &Path) -> BTreeSet<String> {
    names(directory).filter(|name| process::which(directory.join(name)).is_some()).collect()
}

/// `service` gives the script the clean environment that it has at boot.
fn script(name: &str, action: &str) -> Command {
    match process::which("service") {
        Some(service) => Command::new(service).args([name, action]),
        None => Command::new(Path::new("/etc/init.d").join(name)).arg(action),
    }
}

/// The scripts that are started on the way to the current runlevel.
pub fn started_at_boot(cx: &Probe) -> BTreeSet<String> {
    let levels = Command::new("runlevel").query(cx).map(|it| it.text()).unwrap_or_default();
    let current = levels.split(' ').nth(1).unwrap_or("2");
    let links = ["S", current].map(|level| names(Path::new(&format!("/etc/rc{level}.d"))));
    let script = |link: String| Some(link.strip_prefix('S')?.get(2..)?.to_owned());
    links.into_iter().flatten().filter_map(script).collect()
}

impl Provider for SysV {
    fn name(&self) -> &'static str {
        "debian_service"
    }

    fn is_running(&self, cx: &Probe, name: &str) -> Result<bool> {
        Ok(self.exists(cx, name)? && script(name, "status").query(cx)?.success())
    }

    fn control(&self, cx: &Ctx, name: &str, action: Action, _: &Control) -> Result<bool> {
        Ok(succeeded(script(name, action.word()).run(cx)?))
    }

    fn is_enabled(&self, cx: &Probe, name: &str, _: &Boot) -> Result<bool> {
        Ok(started_at_boot(cx).contains(name))
    }

    fn set_enabled(&self, cx: &Ctx, name: &str, enabled: bool, _: &Boot) -> Result<()> {
        let (program, register, switch) = match process::which("update-rc.d") {
            Some(_) => ("update-rc.d", [name, "defaults"], ["disable", "enable"]),
            None => ("chkconfig", ["--add", name], ["off", "on"]),
        };
        Command::new(program).args(register).run(cx)?.check()?;
        Command::new(program).args([name, switch[usize::from(enabled)]]).run(cx)?.check().map(drop)
    }

    fn list(&self, cx: &Probe, enabled: bool, _: &Boot) -> Result<BTreeSet<String>> {
        let started = started_at_boot(cx);
        Ok(if enabled { started } else { &self.all(None) - &started })
    }
}
