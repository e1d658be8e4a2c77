//! What a line such as `Django[argon2]>=4,<5` asks for.

use std::collections::BTreeMap;
use std::str::FromStr;

use api::{Result, bail};
use host::process::operand;
use pep440_rs::{Version, VersionSpecifiers};

/// Versions by normalised name.
pub type Installed = BTreeMap<String, String>;

const ARCHIVES: [&str; 6] = [".tar.gz", ".tgz", ".tar.bz2", ".tar.xz", ".tar", ".zip"];

pub struct Requirement {
    pub text: String,
    /// `None` for a path or URL that does not tell.
    pub name: Option<String>,
    versions: Option<VersionSpecifiers>,
    /// It has an environment marker, which only pip can judge.
    pub conditional: bool,
}

/// The spelling under which the package index compares names.
pub fn normalize(name: &str) -> String {
    let parts: Vec<_> = name.split(['-', '_', '.']).filter(|part| !part.is_empty()).collect();
    parts.join("-").to_lowercase()
}

impl Requirement {
    pub fn parse(text: &str) -> Result<Self> {
        let text = with_commas(operand("Python package", text.trim())?);
        let (wanted, marker) = text.split_once(';').unwrap_or((&text, ""));
        let (name, versions) = name_and_versions(wanted.trim());
        let versions = match versions.trim() {
            "" => None,
            lone if lone.starts_with('=') && !lone.starts_with("==") => bail!(
                "Invalid version specification in package {text}. '=' is not supported, use '==' instead."
            ),
            versions => match VersionSpecifiers::from_str(versions) {
                Ok(versions) => Some(versions),
                Err(_) => bail!("Invalid version specification in package {text}."),
            },
        };
        let (name, conditional) = (name.map(normalize), !marker.is_empty());
        Ok(Self { text, name, versions, conditional })
    }

    pub fn is_met_by(&self, installed: &Installed) -> bool {
        let Some(version) = self.name.as_ref().and_then(|name| installed.get(name)) else {
            return false;
        };
        let allows =
            |it: &VersionSpecifiers| Version::from_str(version).is_ok_and(|v| it.contains(&v));
        self.versions.as_ref().is_none_or(allows)
    }
}

/// Commas separate packages on Salt's command line, so `a>=1;<2` stands for `a>=1,<2`.
fn with_commas(text: &str) -> String {
    let mut parts = text.split(';');
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |all, part| {
        let is_version = part.trim_start().starts_with(['<', '>', '=', '!', '~']);
        format!("{all}{}{part}", if is_version { ',' } else { ';' })
    })
}

fn name_and_versions(text: &str) -> (Option<&str>, String) {
    let name_end = |text: &str| {
        text.find(|c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c)).unwrap_or(text.len())
    };
    if let Some((_, egg)) = text.split_once("#egg=") {
        return (Some(&egg[..name_end(egg)]), String::new());
    }
    if let Some(wheel) = text.strip_suffix(".whl") {
        let mut parts = wheel.rsplit('/').next().unwrap_or(wheel).split('-');
        let (name, version) = (parts.next(), parts.next());
        return (
            name,
            version.map(|it| format!("=={}", it.replace("%2B", "+"))).unwrap_or_default(),
        );
    }
    let (name, rest) = text.split_at(name_end(text));
    let rest = rest.trim_start();
    let rest =
        rest.strip_prefix('[').and_then(|it| it.split_once(']')).map_or(rest, |it| it.1).trim();
    if rest.starts_with('@') {
        return (Some(name), String::new());
    }
    if text.starts_with('.') || text.contains('/') || ARCHIVES.iter().any(|it| text.ends_with(it)) {
        return (None, String::new());
    }
    (Some(name), rest.trim_matches(['(', ')']).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn requirements_are_met_as_pip_would_judge() {
        let installed = Installed::from([("my-lib".into(), "1.10".into())]);
        for (text, name, met) in [
            ("My_Lib", Some("my-lib"), true),
            ("my.lib >= 1.9, < 2", Some("my-lib"), true),
            ("my-lib>=1.9;<1.10", Some("my-lib"), false),
            ("my-lib[extra]~=1.2", Some("my-lib"), true),
            ("my-lib==1.10.0; python_version > '3'", Some("my-lib"), true),
            ("my-lib==1.1.*", Some("my-lib"), false),
            ("/srv/my_lib-2.0-py3-none-any.whl", Some("my-lib"), false),
            ("git+https://example.org/x.git@v1#egg=my_lib", Some("my-lib"), true),
            ("my-lib @ https://example.org/x.zip", Some("my-lib"), true),
            ("git+https://example.org/x.git", None, false),
            ("my-lib-1.10.tar.gz", None, false),
            ("other", Some("other"), false),
        ] {
            let requirement = Requirement::parse(text).unwrap();
            assert_eq!(
                (requirement.name.as_deref(), requirement.is_met_by(&installed)),
                (name, met),
                "{text}"
            );
        }
    }

    #[test]
    fn options_and_bad_versions_are_refused() {
        for text in ["--index-url=x", "", "a=1", "a >= one", "a b"] {
            assert!(Requirement::parse(text).is_err(), "{text}");
        }
    }
}
