//! dpkg's status file, which is far quicker to read than to ask `dpkg-query` about.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use api::{Probe, Result};
use host::process::Environment;
use value::{Map, map};

use crate::pkg::database::Records;

/// One paragraph of `Field: value` lines.
#[derive(Clone, Copy)]
pub struct Stanza<'a>(pub &'a str);

impl<'a> Stanza<'a> {
    pub fn all(text: &'a str) -> impl Iterator<Item = Self> {
        text.split("\n\n").map(Self)
    }

    /// The first line of a field's value; empty if there is none.
    pub fn get(&self, field: &str) -> &'a str {
        let value = |line: &'a str| {
            let (name, rest) = line.split_at_checked(field.len())?;
            rest.strip_prefix(':').filter(|_| name.eq_ignore_ascii_case(field))
        };
        self.0.lines().find_map(value).unwrap_or_default().trim()
    }

    /// The package, with its architecture if that is a foreign one.
    pub fn name(&self, native: &str) -> String {
        match self.get("Architecture") {
            arch if ["", "all", native].contains(&arch) => self.get("Package").into(),
            arch => format!("{}:{arch}", self.get("Package")),
        }
    }

    /// What is to become of the package, and how far it has got.
    fn status(&self) -> (&'a str, &'a str) {
        let mut words = self.get("Status").split(' ');
        (words.next().unwrap_or_default(), words.next_back().unwrap_or_default())
    }

    fn is_installed(&self) -> bool {
        matches!(self.status().1, "installed" | "triggers-pending" | "triggers-awaited")
    }

    fn description(&self) -> String {
        let mut lines = self.0.lines().skip_while(|line| !line.starts_with("Description:"));
        lines.next();
        let more = lines.take_while(|line| line.starts_with(' '));
        [self.get("Description")].into_iter().chain(more).flat_map(|it| [it, "\n"]).collect()
    }
}

pub fn directory(cx: &Probe) -> PathBuf {
    Environment::of(cx).get("DPKG_ADMINDIR").unwrap_or("/var/lib/dpkg".into()).into()
}

pub fn read(cx: &Probe) -> Result<String> {
    let bytes = host::file::read(&directory(cx).join("status"))?;
    Ok(String::from_utf8(bytes).unwrap_or_else(|it| String::from_utf8_lossy(it.as_bytes()).into()))
}

pub fn records(status: &str) -> Records {
    let dpkg = Stanza::all(status).find(|stanza| stanza.get("Package") == "dpkg");
    let architecture = dpkg.map_or("", |stanza| stanza.get("Architecture"));
    let mut records = Records { architecture: architecture.into(), ..Records::default() };
    for stanza in Stanza::all(status).filter(|stanza| !stanza.get("Package").is_empty()) {
        let (name, (selection, progress)) = (stanza.name(architecture), stanza.status());
        let version = vec![stanza.get("Version").to_owned()];
        if stanza.is_installed() {
            records.installed.insert(name.clone(), version);
        } else if progress == "config-files" {
            records.removed.insert(name.clone(), version);
        }
        records.selections.insert(name, selection.into());
    }
    records
}

/// The fields that Salt renames after rpm's, with dpkg's names for them.
const DESCRIBED: [(&str, &str); 7] = [
    ("name", "Package"),
    ("architecture", "Architecture"),
    ("packager", "Maintainer"),
    ("version", "Version"),
    ("group", "Section"),
    ("vendor", "Origin"),
    ("url", "Homepage"),
];

pub fn describe(cx: &Probe, names: &[String]) -> Result<Map> {
    let status = read(cx)?;
    let mut described = Map::new();
    for stanza in Stanza::all(&status).filter(Stanza::is_installed) {
        let (name, full_name) = (stanza.get("Package"), stanza.name(""));
        let asked = |it: &String| pattern::glob::matches(it, name) || *it == full_name;
        if !(names.is_empty() || names.iter().any(asked)) {
            continue;
        }
        let source = stanza.get("Source").split(' ').next().filter(|it| !it.is_empty());
        let mut fields: Map =
            DESCRIBED.map(|(key, it)| (key, stanza.get(it))).into_iter().collect();
        fields.extend(map! {
            "source" => source.unwrap_or(name),
            "install_date" => install_date(cx, name).or_else(|| install_date(cx, &full_name)),
            "description" => stanza.description(),
            "license" => licenses(name),
        });
        fields.retain(|_, value| value.is_truthy());
        described.insert(name, fields);
    }
    Ok(described)
}

fn install_date(cx: &Probe, name: &str) -> Option<String> {
    let written = directory(cx).join(format!("info/{name}.list")).metadata().ok()?.mtime();
    Some(jiff::Timestamp::from_second(written).ok()?.to_string())
}

fn licenses(name: &str) -> String {
    let notice = std::fs::read(format!("/usr/share/doc/{name}/copyright")).unwrap_or_default();
    let notice = String::from_utf8_lossy(&notice);
    let named = notice.lines().filter_map(|line| line.strip_prefix("License:"));
    Vec::from_iter(named.map(str::trim).collect::<BTreeSet<_>>()).join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_configured_packages_count_as_installed() {
        let stanza = |(name, status, arch)| {
            format!("Package: {name}\nStatus: {status}\nArchitecture: {arch}\nVersion: 1\n\n")
        };
        let packages = [
            ("broken", "install reinstreq half-installed", "all"),
            ("dpkg", "hold ok installed", "arm64"),
            ("gone", "deinstall ok config-files", "arm64"),
            ("libc6", "install ok triggers-pending", "armhf"),
        ];
        let records = records(&packages.map(stanza).concat());
        assert_eq!(Vec::from_iter(records.installed.keys()), ["dpkg", "libc6:armhf"]);
        assert_eq!(Vec::from_iter(records.removed.keys()), ["gone"]);
        assert_eq!(records.selections["dpkg"], "hold");
    }
}
