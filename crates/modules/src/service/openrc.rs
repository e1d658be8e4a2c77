//! OpenRC, as on Alpine and Gentoo.

use std::collections::BTreeSet;
use std::path::Path;

use api::{Ctx, Probe, Result};
use host::process::{Command, operand};

use super::provider::{Action, Boot, Control, Provider, succeeded};
use super::sysv::names;

const RUNLEVELS: &str = "/etc/runlevels";

pub struct OpenRc;

/// The runlevels that have the service, among those asked for or else among all.
fn runlevels_with(name: &str, boot: &Boot) -> Vec<String> {
    let has_it = |level: &String| Path::new(RUNLEVELS).join(level).join(name).is_symlink();
    let is_meant = |level: &String| boot.runlevels.is_empty() || boot.runlevels.contains(level);
    names(Path::new(RUNLEVELS)).filter(is_meant).filter(has_it).collect()
}

impl Provider for OpenRc {
    fn name(&self) -> &'static str {
        "gentoo_service"
    }

    fn is_running(&self, cx: &Probe, name: &str) -> Result<bool> {
        Ok(Command::new("rc-service").args([name, "status"]).query(cx)?.success())
    }

    fn control(&self, cx: &Ctx, name: &str, action: Action, _: &Control) -> Result<bool> {
        let ask = |action: Action| Command::new("rc-service").args([name, action.word()]).run(cx);
        Ok(match action {
            Action::ForceReload => {
                ask(Action::Reload)?.success() || succeeded(ask(Action::Restart)?)
            }
            _ => succeeded(ask(action)?),
        })
    }

    fn is_enabled(&self, _: &Probe, name: &str, boot: &Boot) -> Result<bool> {
        Ok(runlevels_with(name, boot).len() >= boot.runlevels.len().max(1))
    }

    fn set_enabled(&self, cx: &Ctx, name: &str, enabled: bool, boot: &Boot) -> Result<()> {
        let (verb, levels) = match (enabled, &boot.runlevels[..]) {
            (true, []) => ("add", vec!["default".into()]),
            (true, levels) => ("add", levels.to_vec()),
            (false, _) => ("delete", runlevels_with(name, boot)),
        };
        for level in &levels {
            Command::new("rc-update")
                .args([verb, name, operand("runlevel", level)?])
                .run(cx)?
                .check()?;
        }
        Ok(())
    }

    fn list(&self, _: &Probe, enabled: bool, boot: &Boot) -> Result<BTreeSet<String>> {
        let mut services = self.all(None);
        services.retain(|name| runlevels_with(name, boot).is_empty() != enabled);
        Ok(services)
    }
}
