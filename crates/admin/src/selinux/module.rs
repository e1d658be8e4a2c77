//! The policy's modules.

use std::path::Path;

use api::{Args, Context, Ctx, Outcome, Plan, Probe, Result, State, bail, function};
use host::process::Command;
use host::source::{Download, Source};
use value::{Map, Value, map};

use super::on_or_off;

/// Lines such as `400 nginx pp disabled`.
fn parse(text: &str) -> Map {
    let entry = |line: &str| {
        let name = line.split_whitespace().nth(1)?.to_owned();
        Some((name, map! { "Enabled" => !line.trim_end().ends_with(" disabled"), "Version" => () }))
    };
    text.lines().filter_map(entry).collect()
}

fn modules(cx: &Probe) -> Result<Map> {
    Ok(parse(&Command::new("semodule").arg("--list-modules=full").query(cx)?.check()?.text()))
}

fn is_enabled(cx: &Probe, name: &str) -> Result<Option<bool>> {
    Ok(modules(cx)?.get(name).and_then(|it| it.get("Enabled")?.as_bool()))
}

fn semodule(cx: &Ctx, verb: &str, subject: &str) -> Result<bool> {
    Command::new("semodule").arg(format!("--{verb}={subject}")).run(cx)?.check().map(|_| true)
}

fn install(cx: &Ctx, source: &str) -> Result<bool> {
    if !source.starts_with("salt://") {
        return semodule(cx, "install", source);
    }
    let path = Source::parse(source, cx.saltenv())?.require(cx, Download::default())?;
    semodule(cx, "install", &path.to_string_lossy())
}

fn toggle(cx: &Ctx, name: &str, on: bool) -> Result<bool> {
    semodule(cx, if on { "enable" } else { "disable" }, name)
}

/// Returns whether each module is enabled.
#[function("selinux.list_semod")]
pub fn list_semod(cx: &Probe) -> Result<Map> {
    modules(cx)
}

/// Returns whether a module is enabled.
#[function("selinux.getsemod")]
pub fn getsemod(cx: &Probe, module: String) -> Result<Value> {
    Ok(modules(cx)?.remove(&module).unwrap_or(Map::new().into()))
}

/// Makes a module `Enabled` or `Disabled`.
#[function("selinux.setsemod")]
pub fn setsemod(cx: &Ctx, module: String, state: Value) -> Result<bool> {
    toggle(cx, &module, on_or_off(&state).context(|| format!("Invalid state {state}"))?)
}

/// Installs a module from a file, local or `salt://`.
#[function("selinux.install_semod")]
pub fn install_semod(cx: &Ctx, module_path: String) -> Result<bool> {
    install(cx, &module_path)
}

/// Removes a module.
#[function("selinux.remove_semod")]
pub fn remove_semod(cx: &Ctx, module: String) -> Result<bool> {
    semodule(cx, "remove", &module)
}

fn plan_removal<'a>(cx: &Probe, name: &'a str) -> Result<Plan<'a>> {
    if is_enabled(cx, name)?.is_none() {
        return Ok(Plan::satisfied(format!("Module {name} is not installed")));
    }
    Ok(Plan::change(Outcome::pending(format!("Module {name} is set to be removed")), move |cx| {
        semodule(cx, "remove", name).context(|| format!("Failed to remove module {name}"))?;
        Ok(Outcome::success(format!("Module {name} has been removed"))
            .with_changes(map! { name => "Removed" }))
    }))
}

/// Installs the file, and then enables or disables the module if `then` says so.
fn plan_install<'a>(name: &'a str, source: &'a str, then: Option<bool>) -> Plan<'a> {
    Plan::change(Outcome::pending(format!("Module {source} is set to be installed")), move |cx| {
        install(cx, source).context(|| format!("Failed to install module {source}"))?;
        if let Some(on) = then
            && is_enabled(cx, name)? != then
        {
            toggle(cx, name, on)?;
        }
        Ok(Outcome::success(format!("Module {source} has been installed"))
            .with_changes(map! { name => "Installed" }))
    })
}

/// Enables or disables a policy module, or installs or removes it.
#[derive(Args)]
#[args(state = "selinux.module", open)]
pub struct Managed {
    /// The module.
    name: String,
    /// `Enabled` or `Disabled`.
    #[default("Enabled")]
    module_state: Value,
    /// Only `any`: `semodule` no longer tells versions.
    #[default("any")]
    version: String,
    /// Installs it from `source` on every run, since nothing tells whether the file is newer.
    install: bool,
    /// Its file, local or `salt://`.
    source: Option<String>,
    /// Removes it.
    remove: bool,
}

impl State for Managed {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let Self { name, module_state, .. } = self;
        match (self.install, self.remove) {
            (true, true) => bail!("Cannot install and remove at the same time"),
            (_, true) => return plan_removal(cx, name),
            _ if self.version != "any" => {
                bail!("semodule does not tell versions, so 'version' cannot be checked")
            }
            _ => {}
        }
        let on = on_or_off(module_state)
            .context(|| format!("{module_state} is not a valid state for the {name} module."))?;
        match is_enabled(cx, name)? {
            _ if self.install => {
                Ok(plan_install(name, self.source.as_ref().unwrap_or(name), Some(on)))
            }
            None => bail!("Module {name} is not available"),
            Some(now) if now == on => {
                Ok(Plan::satisfied(format!("Module {name} is in the desired state")))
            }
            Some(_) => Ok(Plan::change(
                Outcome::pending(format!("Module {name} is set to be toggled to {module_state}")),
                move |cx| {
                    toggle(cx, name, on)?;
                    let did =
                        Outcome::success(format!("Module {name} has been set to {module_state}"));
                    Ok(did.with_changes(map! { name => module_state }))
                },
            )),
        }
    }
}

/// Installs a policy module from a file.
#[derive(Args)]
#[args(state = "selinux.module_install")]
pub struct Install {
    /// The file, local or `salt://`, named after the module.
    name: String,
}

impl State for Install {
    fn plan(&self, _: &Probe) -> Result<Plan<'_>> {
        let module =
            Path::new(&self.name).file_stem().and_then(|it| it.to_str()).unwrap_or(&self.name);
        Ok(plan_install(module, &self.name, None))
    }
}

/// Removes a policy module.
#[derive(Args)]
#[args(state = "selinux.module_remove")]
pub struct Remove {
    /// The module.
    name: String,
}

impl State for Remove {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        plan_removal(cx, &self.name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fourth_column_means_disabled() {
        let module = |on: bool| map! { "Enabled" => on, "Version" => () };
        assert_eq!(
            parse("400 a  pp  \n100 b  cil disabled\n"),
            map! { "a" => module(true), "b" => module(false) }
        );
    }
}
