//! `service.*`: each function is declared once, over the [`Provider`] for this host.

mod openrc;
mod provider;
mod systemd;
mod sysv;
mod units;

use std::collections::BTreeSet;

use api::{Args, Ctx, Module, Probe, Result, function};
use provider::{Action, Boot, Control, Name};
pub use systemd::is_booted;
pub use units::MODULE as SYSTEMD;
use value::{Map, Value};

pub const MODULE: Module = Module::new(
    "service",
    &[
        AVAILABLE,
        DISABLE,
        DISABLED,
        ENABLE,
        ENABLED,
        FORCE_RELOAD,
        GET_ALL,
        GET_DISABLED,
        GET_ENABLED,
        MISSING,
        RELOAD,
        RESTART,
        START,
        STATUS,
        STOP,
    ],
);

/// Returns whether a service exists.
#[function("service.available")]
fn available(cx: &Probe, name: Name) -> Result<bool> {
    provider::of(cx)?.exists(cx, &name)
}

/// Returns whether a service does not exist.
#[function("service.missing")]
fn missing(cx: &Probe, name: Name) -> Result<bool> {
    Ok(!available(cx, name)?)
}

/// Returns whether a service runs; for a glob, a map of those that match. Without systemd, `sig`
/// is a pattern to look for among the processes.
#[function("service.status")]
fn status(cx: &Probe, name: Name, sig: Option<String>) -> Result<Value> {
    let provider = provider::of(cx)?;
    if let Some(sig) = sig.filter(|sig| !sig.is_empty() && !provider.tracks_processes()) {
        return Ok(cx.query("status.pid", Args::new().arg(sig))?.is_truthy().into());
    }
    if !pattern::glob::has_magic(&name) {
        return Ok(provider.is_running(cx, &name)?.into());
    }
    let mut statuses = Map::new();
    for service in provider.all(None).iter().filter(|it| pattern::glob::matches(&name, it)) {
        statuses.insert(service, provider.is_running(cx, service)?);
    }
    Ok(statuses.into())
}

/// Starts a service.
#[function("service.start")]
fn start(cx: &Ctx, name: Name, #[flatten] how: Control) -> Result<bool> {
    provider::of(cx)?.control(cx, &name, Action::Start, &how)
}

/// Stops a service.
#[function("service.stop")]
fn stop(cx: &Ctx, name: Name, #[flatten] how: Control) -> Result<bool> {
    provider::of(cx)?.control(cx, &name, Action::Stop, &how)
}

/// Restarts a service.
#[function("service.restart")]
fn restart(cx: &Ctx, name: Name, #[flatten] how: Control) -> Result<bool> {
    provider::of(cx)?.control(cx, &name, Action::Restart, &how)
}

/// Has a service read its configuration again.
#[function("service.reload")]
fn reload(cx: &Ctx, name: Name, #[flatten] how: Control) -> Result<bool> {
    provider::of(cx)?.control(cx, &name, Action::Reload, &how)
}

/// Reloads a service, or restarts it if it cannot reload.
#[function("service.force_reload")]
fn force_reload(cx: &Ctx, name: Name, #[flatten] how: Control) -> Result<bool> {
    provider::of(cx)?.control(cx, &name, Action::ForceReload, &how)
}

/// Makes a service start at boot.
#[function("service.enable", open)]
fn enable(cx: &Ctx, name: Name, #[flatten] how: Control, #[flatten] boot: Boot) -> Result<bool> {
    how.remove_masks(cx, &name)?;
    provider::of(cx)?.set_enabled(cx, &name, true, &boot).map(|()| true)
}

/// Keeps a service from starting at boot.
#[function("service.disable", open, inert("no_block"))]
fn disable(cx: &Ctx, name: Name, #[flatten] boot: Boot) -> Result<bool> {
    provider::of(cx)?.set_enabled(cx, &name, false, &boot).map(|()| true)
}

/// Returns whether a service starts at boot.
#[function("service.enabled", open)]
fn enabled(cx: &Probe, name: Name, #[flatten] boot: Boot) -> Result<bool> {
    provider::of(cx)?.is_enabled(cx, &name, &boot)
}

/// Returns whether a service does not start at boot.
#[function("service.disabled")]
fn disabled(cx: &Probe, name: Name, #[flatten] boot: Boot) -> Result<bool> {
    Ok(!enabled(cx, name, boot)?)
}

/// Lists every service.
#[function("service.get_all")]
fn get_all(cx: &Probe, root: Option<String>) -> Result<BTreeSet<String>> {
    Ok(provider::of(cx)?.all(root.as_deref()))
}

/// Lists the services that start at boot.
#[function("service.get_enabled")]
fn get_enabled(cx: &Probe, #[flatten] boot: Boot) -> Result<BTreeSet<String>> {
    provider::of(cx)?.list(cx, true, &boot)
}

/// Lists the services that could start at boot and do not.
#[function("service.get_disabled")]
fn get_disabled(cx: &Probe, #[flatten] boot: Boot) -> Result<BTreeSet<String>> {
    provider::of(cx)?.list(cx, false, &boot)
}

pub(crate) fn provider_name(cx: &Probe) -> Result<&'static str> {
    Ok(provider::of(cx)?.name())
}
