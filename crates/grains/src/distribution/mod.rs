//! Which distribution this is, from its release files.

mod names;

use std::collections::HashMap;
use std::io::Read;

use config::Config;
use value::{Map, Value, map};

use crate::read;

pub fn collect(_: &Config) -> Map {
    let mut grains = describe(&|path| read::file(path));
    let machine = nix::sys::utsname::uname()
        .map(|names| names.machine().to_string_lossy().into_owned())
        .unwrap_or_default();
    let is_debian = grains.get_str("os_family") == Some("Debian");
    grains.insert(
        "osarch",
        if is_debian { names::debian_architecture(&machine, shell_is_32_bit()) } else { &machine },
    );
    grains
}

fn shell_is_32_bit() -> bool {
    let mut header = [0; 5];
    std::fs::File::open("/bin/sh").and_then(|mut shell| shell.read_exact(&mut header)).is_ok()
        && header == *b"\x7fELF\x01"
}

/// A file of shell assignments, such as `os-release`.
struct Variables(HashMap<String, String>);

impl Variables {
    fn parse(text: Option<String>) -> Self {
        let unquote =
            |value: &str| value.trim_matches(['"', '\'']).replace('\\', "").trim().to_string();
        Self(
            read::pairs(&text.unwrap_or_default(), '=')
                .map(|(name, value)| (name.into(), unquote(value)))
                .collect(),
        )
    }

    fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }
}

fn bracketed(text: &str) -> Option<&str> {
    Some(text.split_once('(')?.1.split_once(')')?.0)
}

fn describe(file: &dyn Fn(&str) -> Option<String>) -> Map {
    let release = Variables::parse(file("/etc/os-release").or_else(|| file("/usr/lib/os-release")));
    let lsb = Variables::parse(file("/etc/lsb-release"));
    let mut full_name = release.get("NAME").or(lsb.get("DISTRIB_ID")).unwrap_or("Linux");
    let mut os = names::os(full_name);
    let mut standard = lsb_grains(&lsb, &release, &os);
    if matches!(release.get("CPE_NAME").and_then(cpe_vendor), Some("suse" | "opensuse"))
        && lsb.get("DISTRIB_ID").is_none()
    {
        os = "SUSE".into();
        full_name = if full_name == "openSUSE Leap" { "Leap" } else { full_name };
    }
    let mut version = standard.get_str("lsb_distrib_release").map(String::from);
    let codename = standard
        .get_str("lsb_distrib_codename")
        .filter(|name| !name.is_empty() && !name.contains("Red Hat"));
    let codename = codename
        .or(release.get("VERSION_CODENAME"))
        .or(release.get("VERSION").and_then(bracketed))
        .unwrap_or_default()
        .to_string();
    if codename.starts_with("CentOS Linux") {
        // Only this file has the minor version.
        standard.remove("lsb_distrib_release");
        version = file("/etc/centos-release")
            .and_then(|line| Some(line.split_once(" release ")?.1.split(' ').next()?.into()))
            .or(version);
    }
    let version = version.or_else(|| file("/etc/debian_version")).unwrap_or_default();
    let mut grains = map! { "os" => &os, "os_family" => names::family(&os), "oscodename" => codename, "osfullname" => full_name };
    grains.extend(standard);
    grains.extend(version_grains(&os, full_name, &version));
    grains
}

fn cpe_vendor(name: &str) -> Option<&str> {
    name.split(':').nth(if name.starts_with("cpe:/") { 2 } else { 3 })
}

/// From `lsb-release` where there is one, and else made up from `os-release`.
fn lsb_grains(lsb: &Variables, release: &Variables, os: &str) -> Map {
    let fields = if lsb.get("DISTRIB_ID").is_some() {
        ["DISTRIB_ID", "DISTRIB_RELEASE", "DISTRIB_CODENAME", "DISTRIB_DESCRIPTION"]
            .map(|name| lsb.get(name))
    } else {
        let codename = release.get("VERSION_CODENAME").or(release.get("PRETTY_NAME"));
        let short = codename.filter(|_| matches!(os, "Rocky" | "AlmaLinux")).and_then(bracketed);
        [release.get("NAME"), release.get("VERSION_ID"), short.or(codename), None]
    };
    let names = [
        "lsb_distrib_id",
        "lsb_distrib_release",
        "lsb_distrib_codename",
        "lsb_distrib_description",
    ];
    names.into_iter().zip(fields).filter_map(|(name, value)| Some((name, value?))).collect()
}

fn version_grains(os: &str, full_name: &str, version: &str) -> Map {
    let mut grains = map! { "osrelease" => version };
    if version.is_empty() {
        return grains;
    }
    let parts: Vec<_> = version
        .split('.')
        .map(|part| part.parse::<u64>().map_or_else(|_| part.into(), Value::from))
        .collect();
    grains.insert("osrelease_info", Value::tuple(&parts));
    grains.extend(parts[0].as_int().map(|major| ("osmajorrelease", major)));
    let name = if matches!(os, "Debian" | "Raspbian" | "AlmaLinux") { os } else { full_name };
    let number = if matches!(os, "Ubuntu" | "Pop" | "NixOS") {
        version.into()
    } else {
        parts[0].to_string()
    };
    grains.insert("osfinger", format!("{name}-{number}"));
    grains
}

#[cfg(test)]
mod tests {
    use value::{Value, json, yaml};

    #[test]
    fn distributions_are_named_as_salt_names_them() {
        let samples = yaml::load(include_str!("../../tests/distributions.yaml")).unwrap();
        let recorded = json::load(include_str!("../../tests/distributions.json")).unwrap();
        for (name, files) in samples.as_map().unwrap() {
            let mut grains =
                super::describe(&|path| Some(files.get(path.strip_prefix("/etc/")?)?.to_string()));
            grains.sort_keys();
            assert_eq!(
                json::dump(&Value::from(grains)),
                json::dump(recorded.get(name).unwrap()),
                "{name}"
            );
        }
    }
}
