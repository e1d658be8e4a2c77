//! `sysctl.*`: the kernel's settings, read and written in `/proc/sys`.

use std::path::{Component, Path, PathBuf};

use api::{Context, Ctx, Module, Probe, Result, bail, function};
use host::file::{self, TextFile};
use value::{Map, Value, map};

use crate::assignments;

pub const MODULE: Module = Module::new("sysctl", &[ASSIGN, DEFAULT_CONFIG, GET, PERSIST, SHOW]);

const ROOT: &str = "/proc/sys";

/// A dot in a name is a slash in its path, and a slash is a dot, as in `eth0/100` for a VLAN.
fn swap_separators(text: &str) -> String {
    let swapped = |character| match character {
        '.' => '/',
        '/' => '.',
        other => other,
    };
    text.chars().map(swapped).collect()
}

fn path_of(name: &str) -> Result<PathBuf> {
    let is_path = name.chars().find(|it| matches!(it, '.' | '/')) == Some('/');
    let path = PathBuf::from(if is_path { name.into() } else { swap_separators(name) });
    let stays_inside = path.components().all(|part| matches!(part, Component::Normal(_)));
    if !stays_inside || name.is_empty() || name.contains([' ', '\t', '\n', '=']) {
        bail!("{name:?} is not the name of a kernel setting");
    }
    Ok(Path::new(ROOT).join(path))
}

fn is_same(left: &str, right: &str) -> bool {
    left.split_whitespace().eq(right.split_whitespace())
}

/// Returns the file that `sysctl.persist` writes by default.
#[function("sysctl.default_config")]
fn default_config(_: &Probe) -> Result<&'static str> {
    Ok(if crate::service::is_booted() { "/etc/sysctl.d/99-salt.conf" } else { "/etc/sysctl.conf" })
}

/// Returns a setting's value, or else says that there is no such setting.
#[function("sysctl.get")]
fn get(_: &Probe, name: String) -> Result<String> {
    let path = path_of(&name)?;
    if !path.exists() {
        return Ok(format!("sysctl: cannot stat {}: No such file or directory", path.display()));
    }
    Ok(String::from_utf8_lossy(&file::read(&path)?).trim_end().into())
}

/// Returns every setting of the running kernel, or those in `config_file`.
#[function("sysctl.show")]
fn show(_: &Probe, #[default(false)] config_file: Value) -> Result<Map> {
    if let Some(path) = config_file.as_str() {
        let file = TextFile::read_or_empty(Path::new(path))?;
        return Ok(file.text().lines().filter_map(assignments::parse).collect());
    }
    let setting = |entry: file::Entry| {
        let name = swap_separators(entry.path.strip_prefix(ROOT).ok()?.to_str()?);
        // Reading this one makes the kernel do work.
        let value = (name != "vm.stat_refresh").then(|| std::fs::read_to_string(&entry.path))?;
        Some((name, value.ok()?.trim_end().to_owned()))
    };
    Ok(file::walk(Path::new(ROOT), None)?.into_iter().filter_map(setting).collect())
}

/// Sets a value until the next boot.
#[function("sysctl.assign")]
fn assign(_: &Ctx, name: String, value: String) -> Result<Map> {
    let path = path_of(&name)?;
    if !path.is_file() {
        bail!("sysctl {name} does not exist");
    }
    std::fs::write(&path, format!("{value}\n")).context(|| format!("Cannot set {name}"))?;
    Ok(map! { name => value })
}

/// Sets a value now and in `config`, and returns `Updated` or `Already set`.
#[function("sysctl.persist")]
fn persist(cx: &Ctx, name: String, value: String, config: Option<PathBuf>) -> Result<&'static str> {
    let is_live = is_same(&get(cx, name.clone())?, &value);
    let (config, value) = (config.unwrap_or(default_config(cx)?.into()), value.trim());
    if value.contains('\n') {
        bail!("The value for {name} has more than one line");
    }
    if !config.exists() {
        file::make_parents(cx, &config, &Default::default())?;
        file::write(cx, &config, "#\n# Kernel sysctl configuration\n#\n")?;
    }
    let is_stored = assignments::get(&config, &name)?.is_some_and(|it| is_same(&it, value));
    if !is_stored {
        assignments::set(cx, &config, &name, &format!("{name} = {value}"))?;
    }
    if !is_live {
        assign(cx, name, value.into())?;
    }
    Ok(if is_live && is_stored { "Already set" } else { "Updated" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_stay_under_proc_sys() {
        let vlan = Path::new("/proc/sys/net/conf/eth0.7/x");
        assert_eq!(path_of("net.conf.eth0/7.x").unwrap(), vlan);
        assert_eq!(path_of("net/conf/eth0.7/x").unwrap(), vlan);
        for name in ["a.//.//.etc", "/etc/passwd", ".etc", "a/../../b", "a=b"] {
            assert!(path_of(name).is_err(), "{name}");
        }
    }
}
