//! What an init system has to offer, and which one this host has.

use std::collections::BTreeSet;
use std::ops::Deref;
use std::path::Path;

use api::{Args, Ctx, Probe, Result, bail};
use host::arguments::CommaList;
use host::process;
use value::{ConvertError, FromValue, Value};

use super::openrc::OpenRc;
use super::systemd::{self, Systemd};
use super::sysv::SysV;

/// A service's name, which no program can take for an option or a path.
pub struct Name(String);

impl FromValue for Name {
    fn from_value(value: Value) -> Result<Self, ConvertError> {
        let name: String = value.to()?;
        match process::operand("", &name).is_ok() && !name.contains('/') {
            true => Ok(Self(name)),
            false => Err(ConvertError::new("a service's name, with no '/' or leading '-'", &value)),
        }
    }
}

impl Deref for Name {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Action {
    Start,
    Stop,
    Restart,
    Reload,
    ForceReload,
}

impl Action {
    pub fn word(self) -> &'static str {
        match self {
            Self::Start => "start",
            Self::Stop => "stop",
            Self::Restart => "restart",
            Self::Reload => "reload",
            Self::ForceReload => "force-reload",
        }
    }
}

#[derive(Args)]
pub struct Control {
    /// systemd: does not wait until it is done.
    pub no_block: Option<bool>,
    /// systemd: unmasks the service first.
    unmask: bool,
    /// systemd: removes a runtime mask first.
    unmask_runtime: bool,
}

impl Control {
    pub fn remove_masks(&self, cx: &Ctx, name: &str) -> Result<()> {
        for (asked, runtime) in [(self.unmask, false), (self.unmask_runtime, true)] {
            if asked {
                systemd::set_masked(cx, name, false, runtime, None)?;
            }
        }
        Ok(())
    }
}

#[derive(Args)]
pub struct Boot {
    /// systemd: acts on the installation under this directory.
    pub root: Option<String>,
    /// OpenRC: the runlevels that are meant. The default is `default` to enable, and else any.
    #[default]
    pub runlevels: CommaList,
}

pub trait Provider: Sync {
    /// The name of Salt's module for it.
    fn name(&self) -> &'static str;

    /// Whether it knows itself what runs, so that no `sig` is needed.
    fn tracks_processes(&self) -> bool {
        false
    }

    fn all(&self, _root: Option<&str>) -> BTreeSet<String> {
        super::sysv::scripts(Path::new("/etc/init.d"))
    }

    fn exists(&self, _: &Probe, name: &str) -> Result<bool> {
        Ok(Path::new("/etc/init.d").join(name).is_file())
    }

    fn is_running(&self, cx: &Probe, name: &str) -> Result<bool>;

    /// Returns whether it worked.
    fn control(&self, cx: &Ctx, name: &str, action: Action, how: &Control) -> Result<bool>;

    fn is_enabled(&self, cx: &Probe, name: &str, boot: &Boot) -> Result<bool>;

    fn set_enabled(&self, cx: &Ctx, name: &str, enabled: bool, boot: &Boot) -> Result<()>;

    /// The services that are enabled, or those that are not.
    fn list(&self, cx: &Probe, enabled: bool, boot: &Boot) -> Result<BTreeSet<String>>;
}

pub fn of(cx: &Probe) -> Result<&'static dyn Provider> {
    let name = cx.config().system.providers.get_str("service");
    Ok(match name.map(|name| name.trim_end_matches("_service")) {
        Some("systemd") => &Systemd,
        Some("debian" | "rh" | "linux" | "service") => &SysV,
        Some("gentoo" | "openrc") => &OpenRc,
        Some(name) => bail!("Sylvite has no service provider '{name}'."),
        None if systemd::is_booted() => &Systemd,
        None if uses_openrc() => &OpenRc,
        // As in Salt, Debian's own tools come first there: they see to units too.
        None if systemd::is_installed() && cx.grain("os") != Some("Debian".into()) => &Systemd,
        None => &SysV,
    })
}

/// Whether units are what this host has, be systemd running or not.
pub fn has_units(cx: &Probe) -> bool {
    match cx.config().system.providers.get_str("service") {
        Some(name) => name.starts_with("systemd"),
        None => systemd::is_booted() || (systemd::is_installed() && !uses_openrc()),
    }
}

fn uses_openrc() -> bool {
    Path::new("/etc/runlevels").is_dir() && process::which("rc-service").is_some()
}

/// Salt answers `False` when an init script fails, so the reason goes to the log.
pub fn succeeded(output: process::Output) -> bool {
    output.check().inspect_err(|error| tracing::error!("{error}")).is_ok()
}
