//! dnf and yum, which take the same commands.

use std::collections::BTreeSet;

use api::{Context, Ctx, Probe, Result, bail};
use host::process::{self, Command};
use value::{Map, Value, map};

use super::{identify, split_arch};
use crate::pkg::options::{Repositories, Settings};
use crate::pkg::provider::{Candidates, Provider, Step, Target, Versions};

pub struct Dnf;

pub fn dnf(from: &Repositories) -> Command {
    let program = ["dnf", "dnf5", "tdnf"].into_iter().find_map(process::which);
    let (disabled, enabled) = match from.only() {
        Some(only) => (vec!["*".into()], vec![only.into()]),
        None => (from.disablerepo.to_vec(), from.enablerepo.to_vec()),
    };
    Command::new(program.unwrap_or("yum".into()))
        .args(["--quiet", "--assumeyes"])
        .args(disabled.iter().map(|name| format!("--disablerepo={name}")))
        .args(enabled.iter().map(|name| format!("--enablerepo={name}")))
        .args(from.disableexcludes.iter().map(|name| format!("--disableexcludes={name}")))
        .args(from.setopt.iter().map(|setting| format!("--setopt={setting}")))
}

fn transaction(how: &Settings) -> Command {
    let command = dnf(&how.from).envs(how.env.variables());
    command.flag("--nogpgcheck", how.skip_verify)
}

/// Reads the rows of `name.arch version repository`, which dnf wraps where a name is long.
fn rows(cx: &Probe, listing: &str) -> Vec<(String, String)> {
    let wanted = listing.split("Obsoleting").next().unwrap_or_default();
    let mut words = wanted.split_whitespace();
    let mut rows = Vec::new();
    while let Some(word) = words.next() {
        if let Some((name, arch)) = split_arch(word)
            && let (Some(version), Some(_repository)) = (words.next(), words.next())
        {
            let package = identify(cx, name, version, arch);
            rows.push((package.name, package.version));
        }
    }
    rows
}

/// `name-version.arch`: the architecture comes last.
fn operand(target: &Target) -> String {
    match (split_arch(&target.name), &target.version, &target.file) {
        (Some((name, arch)), Some(version), None) => format!("{name}-{version}.{arch}"),
        _ => target.operand('-'),
    }
}

/// The package in a line of `versionlock list`, as yum, dnf or dnf5 prints it.
fn locked_name(line: &str) -> Option<&str> {
    if let Some(name) = line.strip_prefix("Package name: ") {
        return Some(name);
    }
    let name = line.strip_suffix(".*").filter(|it| !it.starts_with('!'))?.rsplitn(3, '-').nth(2)?;
    name.rsplit(':').next()
}

impl Provider for Dnf {
    super::answered_by_rpm!();

    fn name(&self) -> &'static str {
        "yumpkg"
    }

    /// `True` if there are upgrades, and `None` if there are none.
    fn refresh(&self, cx: &Probe, from: &Repositories) -> Result<Value> {
        dnf(from).args(["clean", "expire-cache"]).query(cx)?;
        Ok(match dnf(from).arg("check-update").query(cx)?.code {
            0 => Value::Null,
            code => (code == 100).into(),
        })
    }

    fn versions(&self, cx: &Probe, names: &[String], from: &Repositories) -> Result<Versions> {
        let listing = dnf(from).args(["list", "--showduplicates"]).args(names).query(cx)?;
        if !listing.success() && !listing.error_text().contains("No match") {
            return listing.check().map(|_| Versions::new());
        }
        let mut versions = Versions::new();
        for (name, version) in rows(cx, &listing.text()) {
            versions.entry(name).or_default().push(version);
        }
        Ok(versions)
    }

    fn upgrades(&self, cx: &Probe, _: bool, from: &Repositories) -> Result<Candidates> {
        let listing = dnf(from).arg("check-update").query(cx)?;
        let listing = if listing.code == 100 { listing } else { listing.check()? };
        Ok(rows(cx, &listing.text()).into_iter().collect())
    }

    fn install(&self, cx: &Ctx, targets: &[Target], how: &Settings) -> Result<()> {
        // Without the plugin nothing is held.
        let mut held = self.holds(cx).unwrap_or_default();
        held.retain(|name| targets.iter().any(|target| target.name == *name));
        if !held.is_empty() && !how.update_holds {
            let held = Vec::from_iter(held).join(", ");
            bail!(
                "These packages are held: {held}. Set 'update_holds' to change them all the same."
            );
        }
        held.iter().try_for_each(|name| self.set_hold(cx, name, false).map(drop))?;
        let installed = crate::pkg::database::Database::current(cx)?;
        // dnf's `install` leaves an older version as it is, unless it is given the new one.
        let action = |target: &Target| match target.step {
            Step::Downgrade => "downgrade",
            Step::Reinstall => "reinstall",
            _ if target.version.is_some() || installed.versions(&target.name).is_empty() => {
                "install"
            }
            Step::Install => "upgrade",
        };
        let result = ["install", "upgrade", "downgrade", "reinstall"].iter().try_for_each(|verb| {
            let operands: Vec<_> = targets.iter().filter(|it| action(it) == *verb).collect();
            if operands.is_empty() {
                return Ok(());
            }
            let command = transaction(how).arg(verb).flag("--downloadonly", how.downloadonly);
            command.args(operands.into_iter().map(operand)).run(cx)?.check().map(drop)
        });
        held.iter().try_for_each(|name| self.set_hold(cx, name, true).map(drop))?;
        result
    }

    fn remove(&self, cx: &Ctx, names: &[String], _: bool, how: &Settings) -> Result<()> {
        transaction(how).arg("remove").args(names).run(cx)?.check().map(drop)
    }

    fn upgrade(&self, cx: &Ctx, names: &[String], _: bool, how: &Settings) -> Result<()> {
        let command = transaction(how).arg("upgrade").flag("--downloadonly", how.downloadonly);
        command.args(names).run(cx)?.check().map(drop)
    }

    fn holds(&self, cx: &Probe) -> Result<BTreeSet<String>> {
        let listing = dnf(&Repositories::configured()).args(["versionlock", "list"]).query(cx)?;
        let listing =
            listing.check().context(|| "Holding packages needs the versionlock plugin")?;
        Ok(listing.text().lines().filter_map(locked_name).map(Into::into).collect())
    }

    fn set_hold(&self, cx: &Ctx, name: &str, held: bool) -> Result<Map> {
        let (verb, old, new) = if held { ("add", "", "hold") } else { ("delete", "hold", "") };
        dnf(&Repositories::configured()).args(["versionlock", verb, name]).run(cx)?.check()?;
        Ok(map! { "new" => new, "old" => old })
    }

    fn download_globs(&self) -> &'static [&'static str] {
        &["/var/cache/*dnf*/*/packages/*.rpm", "/var/cache/yum/*/*/*/packages/*.rpm"]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn locks_are_read_in_each_tools_form() {
        for line in ["0:a-b-1.0-1.el7.*", "a-b-0:1.0-1.el9.*", "Package name: a-b"] {
            assert_eq!(locked_name(line), Some("a-b"), "{line}");
        }
        assert_eq!(locked_name("evr = 1.0-1"), None);
    }
}
