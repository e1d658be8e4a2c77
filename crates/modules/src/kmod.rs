//! `kmod.*`: kernel modules.

use std::collections::BTreeSet;
use std::path::Path;

use api::{Ctx, Module, Probe, Result, bail, function};
use host::file::{self, TextFile};
use host::process::{Command, operand};
use value::{Map, Value, map};

pub const MODULE: Module =
    Module::new("kmod", &[AVAILABLE, CHECK_AVAILABLE, IS_LOADED, LOAD, LSMOD, MOD_LIST, REMOVE]);

/// The module in `name option=value`, as the kernel spells it.
fn canonical(module: &str) -> String {
    module.split_whitespace().next().unwrap_or_default().replace('-', "_")
}

fn boot_list(cx: &Probe) -> Result<TextFile> {
    let has_systemd = cx.grain("systemd").is_some();
    let path = if has_systemd { "/etc/modules-load.d/salt_managed.conf" } else { "/etc/modules" };
    TextFile::read_or_empty(Path::new(path))
}

/// The modules in one of the running kernel's indexes, each line of which starts with a path.
fn indexed(cx: &Probe, index: &str) -> BTreeSet<String> {
    let release = cx.grain("kernelrelease").unwrap_or_default();
    let text =
        std::fs::read_to_string(format!("/lib/modules/{release}/{index}")).unwrap_or_default();
    let paths = text.lines().filter_map(|line| line.split_once(".ko"));
    paths.map(|(path, _)| canonical(file::base_name(path))).collect()
}

/// Lists the modules that the running kernel has, built in or not.
#[function("kmod.available")]
fn available(cx: &Probe) -> Result<BTreeSet<String>> {
    Ok(&indexed(cx, "modules.builtin") | &indexed(cx, "modules.dep"))
}

/// Returns whether the running kernel has a module.
#[function("kmod.check_available")]
fn check_available(cx: &Probe, r#mod: String) -> Result<bool> {
    Ok(available(cx)?.contains(&canonical(&r#mod)))
}

/// Describes each loaded module.
#[function("kmod.lsmod")]
fn lsmod(_: &Probe) -> Result<Vec<Map>> {
    let describe = |line: &str| {
        let [name, size, count, users, ..] = line.split(' ').collect::<Vec<_>>()[..] else {
            return None;
        };
        let users = Value::from_iter(users.split_terminator(',').filter(|user| *user != "-"));
        Some(map! { "size" => size, "module" => name, "depcount" => count, "deps" => users })
    };
    // A kernel without support for modules has no such file.
    let table = std::fs::read_to_string("/proc/modules").unwrap_or_default();
    Ok(table.lines().filter_map(describe).collect())
}

/// Lists the loaded modules, or with `only_persist` those that are set to load at boot.
#[function("kmod.mod_list")]
fn mod_list(cx: &Probe, only_persist: bool) -> Result<BTreeSet<String>> {
    if !only_persist {
        return Ok(lsmod(cx)?
            .iter()
            .filter_map(|it| it.get_str("module").map(Into::into))
            .collect());
    }
    let names: BTreeSet<_> = boot_list(cx)?.text().lines().map(canonical).collect();
    Ok(names.into_iter().filter(|name| !name.is_empty() && !name.starts_with('#')).collect())
}

/// Returns whether a module is loaded or built in.
#[function("kmod.is_loaded")]
fn is_loaded(cx: &Probe, r#mod: String) -> Result<bool> {
    let name = canonical(&r#mod);
    Ok(mod_list(cx, false)?.contains(&name) || indexed(cx, "modules.builtin").contains(&name))
}

/// Loads a module, with `persist` at every boot too, and lists the modules that this added.
#[function("kmod.load")]
fn load(cx: &Ctx, r#mod: String, persist: bool) -> Result<BTreeSet<String>> {
    let (module, before) = (operand("module name", r#mod.trim())?, mod_list(cx, false)?);
    if !is_loaded(cx, module.into())? {
        let loading = Command::new("modprobe").arg("--").args(module.split_whitespace()).run(cx)?;
        if !loading.success() {
            bail!("Error loading module {module}: {}", loading.complaint());
        }
    }
    let mut added = &mod_list(cx, false)? - &before;
    if persist && !mod_list(cx, true)?.contains(&canonical(module)) {
        let list = boot_list(cx)?;
        file::make_parents(cx, list.path(), &Default::default())?;
        list.save(cx, &list.with_lines_appended(&[module]))?;
        added.insert(canonical(module));
    }
    Ok(added)
}

/// Unloads a module and lists what went. With `persist` its line for boot goes too, or with
/// `comment` is commented out.
#[function("kmod.remove")]
fn remove(
    cx: &Ctx,
    r#mod: String,
    persist: bool,
    #[default(true)] comment: bool,
) -> Result<BTreeSet<String>> {
    let (name, before) = (canonical(operand("module name", r#mod.trim())?), mod_list(cx, false)?);
    if before.contains(&name) {
        let removal = Command::new("rmmod").arg(&name).run(cx)?;
        if !removal.success() {
            bail!("Error removing module {name}: {}", removal.complaint());
        }
    }
    let mut removed = &before - &mod_list(cx, false)?;
    if persist && mod_list(cx, true)?.contains(&name) {
        let list = boot_list(cx)?;
        let edited = |line: &str| match canonical(line) == name {
            true => comment.then(|| format!("#{line}")),
            false => Some(line.to_owned()),
        };
        list.save(cx, &String::from_iter(list.text().split_inclusive('\n').filter_map(edited)))?;
        removed.insert(name);
    }
    Ok(removed)
}
