//! The `service` functions that only systemd has.

use std::collections::BTreeSet;

use api::{Ctx, Module, Probe, Result, bail, function};
use value::{Map, Value};

use super::provider::{self, Name, Provider};
use super::systemd::{self, Systemd, systemctl};

pub const MODULE: Module = Module::new(
    "service",
    &[EXECS, GET_RUNNING, GET_STATIC, MASK, MASKED, OFFLINE, SHOW, SYSTEMCTL_RELOAD, UNMASK],
)
.available_if(|cx| if provider::has_units(cx) { Ok(()) } else { bail!("It needs systemd.") });

/// Returns whether systemd is installed but not running, as while an image is built.
#[function("service.offline")]
fn offline(_: &Probe) -> Result<bool> {
    Ok(!systemd::is_booted())
}

/// Has systemd read its unit files again.
#[function("service.systemctl_reload")]
fn systemctl_reload(cx: &Ctx) -> Result<bool> {
    systemctl(None).arg("daemon-reload").run(cx)?.check().map(|_| true)
}

/// Masks a service; with `runtime`, only until the next boot.
#[function("service.mask")]
fn mask(cx: &Ctx, name: Name, runtime: bool, root: Option<String>) -> Result<bool> {
    systemd::set_masked(cx, &name, true, runtime, root.as_deref()).map(|()| true)
}

/// Takes the lasting mask off a service, or with `runtime` the other.
#[function("service.unmask")]
fn unmask(cx: &Ctx, name: Name, runtime: bool, root: Option<String>) -> Result<bool> {
    systemd::set_masked(cx, &name, false, runtime, root.as_deref()).map(|()| true)
}

/// Returns whether a service has a lasting mask, or with `runtime` the other.
#[function("service.masked")]
fn masked(_: &Probe, name: Name, runtime: bool, root: Option<String>) -> Result<bool> {
    Ok(systemd::is_masked(&name, runtime, root.as_deref()))
}

/// Lists the units that are running.
#[function("service.get_running")]
fn get_running(cx: &Probe) -> Result<BTreeSet<String>> {
    let listing = systemctl(None).args(["--state=running", "--full", "--plain", "--no-legend"]);
    let listing = listing.query(cx)?.text();
    let units = listing.lines().filter_map(|line| line.split_whitespace().next());
    Ok(units.filter_map(systemd::short_name).map(Into::into).collect())
}

/// Lists the units that can be neither enabled nor disabled.
#[function("service.get_static")]
fn get_static(cx: &Probe, root: Option<String>) -> Result<BTreeSet<String>> {
    systemd::with_file_state(cx, "static", root.as_deref())
}

/// Returns a unit's properties.
#[function("service.show", unsupported("root"))]
fn show(cx: &Probe, name: Name) -> Result<Map> {
    properties(cx, &name)
}

/// Returns the program that each service starts.
#[function("service.execs", unsupported("root"))]
fn execs(cx: &Probe) -> Result<Map> {
    let mut programs = Map::new();
    for name in Systemd.all(None).into_iter().filter(|name| !name.starts_with('-')) {
        let start = properties(cx, &name)?.remove("ExecStart").unwrap_or_default();
        programs.extend(start.get("path").map(|path| (name, path)));
    }
    Ok(programs)
}

fn properties(cx: &Probe, name: &str) -> Result<Map> {
    let listing = systemctl(None).args(["show", &systemd::unit_name(name)]).query(cx)?.text();
    let typed = |(name, value): (&str, &str)| -> (Value, Value) {
        let value = match value.strip_prefix("{ ").and_then(|it| it.strip_suffix(" }")) {
            Some(fields) => {
                Map::from_iter(fields.split(" ; ").filter_map(|it| it.split_once('='))).into()
            }
            None if ["Before", "After", "Wants"].contains(&name) => {
                value.split_whitespace().collect()
            }
            None => value.into(),
        };
        (name.into(), value)
    };
    Ok(listing.lines().filter_map(|line| line.split_once('=')).map(typed).collect())
}
