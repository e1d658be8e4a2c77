//! What dnf and zypper have in common: rpm underneath.

mod dnf;
mod groups;
mod zypper;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use api::{Context, Probe, Result};
pub use dnf::{Dnf, dnf};
pub use groups::MODULE as DNF;
use host::process::Command;
use value::{Map, map};
pub use zypper::{MODULE as ZYPPER, Zypper};

use super::database::Records;
use super::provider::PackageFile;
use super::version;

const IDENTITY: &str = "%{NAME} %|EPOCH?{%{EPOCH}:}|%{VERSION}-%{RELEASE} %{ARCH}\n";

fn rpm(cx: &Probe, args: &[&str]) -> Result<String> {
    Ok(Command::new("rpm").args(args).query(cx)?.check()?.text())
}

/// The ending that names an architecture, such as `.i686`, and what comes before it.
fn split_arch(name: &str) -> Option<(&str, &str)> {
    const ARCHITECTURES: &str = "noarch x86_64 amd64 ia32e i386 i486 i586 i686 athlon aarch64 \
        armv6hl armv7hl armv7l ppc ppc64 ppc64le s390 s390x riscv64 loongarch64";
    name.rsplit_once('.').filter(|(_, arch)| ARCHITECTURES.split(' ').any(|it| it == *arch))
}

fn is_native(cx: &Probe, arch: &str) -> bool {
    let own = cx.grain("cpuarch").unwrap_or_default().to_string();
    let same_family = |prefix| own.starts_with(prefix) && arch.starts_with(prefix);
    ["noarch", "(none)", &own].contains(&arch) || same_family("i") || same_family("armv")
}

fn normalize<'a>(cx: &Probe, name: &'a str) -> &'a str {
    split_arch(name).filter(|(_, arch)| is_native(cx, arch)).map_or(name, |(bare, _)| bare)
}

/// A package under the name and version that Salt knows it by.
fn identify(cx: &Probe, name: &str, version: &str, arch: &str) -> PackageFile {
    let name = if is_native(cx, arch) { name.into() } else { format!("{name}.{arch}") };
    PackageFile { name, version: version.trim_start_matches("0:").into(), arch: arch.into() }
}

fn read_identity(cx: &Probe, line: &str) -> Option<PackageFile> {
    let mut words = line.split(' ');
    Some(identify(cx, words.next()?, words.next()?, words.next()?))
}

fn database_path(cx: &Probe) -> Result<PathBuf> {
    Ok(rpm(cx, &["--eval", "%{_dbpath}"])?.into())
}

fn read_database(cx: &Probe) -> Result<Records> {
    let listing = rpm(cx, &["-qa", "--nodigest", "--nosignature", "--queryformat", IDENTITY])?;
    let mut records = Records::default();
    for package in listing.lines().filter_map(|line| read_identity(cx, line)) {
        if package.name != "gpg-pubkey" {
            records.installed.entry(package.name).or_default().push(package.version);
        }
    }
    records.installed.values_mut().for_each(|it| it.sort_by(|a, b| version::rpm(a, b)));
    Ok(records)
}

fn inspect(cx: &Probe, file: &Path) -> Result<PackageFile> {
    let line = rpm(cx, &["-qp", "--queryformat", IDENTITY, &file.to_string_lossy()])?;
    read_identity(cx, &line).context(|| format!("Unable to get info for {}", file.display()))
}

fn files(cx: &Probe, name: &str) -> Result<Vec<String>> {
    let listing = rpm(cx, &["-ql", name])?;
    Ok(listing.lines().filter(|line| line.starts_with('/')).map(Into::into).collect())
}

fn owner(cx: &Probe, path: &str) -> Result<Option<String>> {
    let found = Command::new("rpm").args(["-qf", "--queryformat", "%{NAME}\n", path]).query(cx)?;
    Ok(found.text().lines().next().filter(|_| found.success()).map(Into::into))
}

/// Salt's names for the fields, with rpm's tags.
const DESCRIBED: [(&str, &str); 18] = [
    ("name", "NAME"),
    ("epoch", "EPOCH"),
    ("version", "VERSION"),
    ("release", "RELEASE"),
    ("arch", "ARCH"),
    ("vendor", "VENDOR"),
    ("build_date_time_t", "BUILDTIME"),
    ("install_date_time_t", "INSTALLTIME"),
    ("build_host", "BUILDHOST"),
    ("group", "GROUP"),
    ("source", "SOURCERPM"),
    ("size", "LONGSIZE"),
    ("license", "LICENSE"),
    ("packager", "PACKAGER"),
    ("url", "URL"),
    ("summary", "SUMMARY"),
    ("signature", "RSAHEADER:pgpsig"),
    ("description", "DESCRIPTION"),
];

fn describe(cx: &Probe, names: &[String]) -> Result<Map> {
    // The ASCII separators, since descriptions hold line ends.
    let format = DESCRIBED.map(|(_, tag)| format!("%{{{tag}}}")).join("\x1f") + "\x1e";
    let query = Command::new("rpm").args(["-qa", "--queryformat", &format]).args(names);
    let mut described = BTreeMap::new();
    for record in query.query(cx)?.check()?.text().split_terminator('\x1e') {
        let pairs = DESCRIBED.iter().map(|field| field.0).zip(record.split('\x1f'));
        let mut fields: Map = pairs.filter(|(_, value)| *value != "(none)").collect();
        for event in ["build_date", "install_date"] {
            let key = format!("{event}_time_t");
            let seconds = fields.get(&key).and_then(|it| it.to().ok()).unwrap_or(0);
            let date = jiff::Timestamp::from_second(seconds)?.to_string();
            fields.extend(map! { event => date, key => seconds });
        }
        described.insert(fields.remove("name").unwrap_or_default().to_string(), fields);
    }
    Ok(described.into_iter().collect())
}

/// The methods of a provider that rpm itself answers.
macro_rules! answered_by_rpm {
    () => {
        fn normalize<'a>(&self, cx: &Probe, name: &'a str) -> Result<&'a str> {
            Ok(super::normalize(cx, name))
        }

        fn compare(&self, _: &Probe, left: &str, right: &str) -> Result<std::cmp::Ordering> {
            Ok(crate::pkg::version::rpm(left, right))
        }

        fn database_path(&self, cx: &Probe) -> Result<std::path::PathBuf> {
            super::database_path(cx)
        }

        fn read_database(&self, cx: &Probe) -> Result<super::Records> {
            super::read_database(cx)
        }

        fn inspect(&self, cx: &Probe, file: &std::path::Path) -> Result<super::PackageFile> {
            super::inspect(cx, file)
        }

        fn files(&self, cx: &Probe, name: &str) -> Result<Vec<String>> {
            super::files(cx, name)
        }

        fn owner(&self, cx: &Probe, path: &str) -> Result<Option<String>> {
            super::owner(cx, path)
        }

        fn describe(&self, cx: &Probe, names: &[String]) -> Result<Map> {
            super::describe(cx, names)
        }
    };
}

use answered_by_rpm;
