//! SUSE's zypper.

use std::collections::BTreeSet;

use api::{Ctx, Module, Probe, Result, function};
use host::package::Wanted;
use host::process::{Command, Output};
use value::{Map, Value, map};

use super::identify;
use crate::pkg::options::{Repositories, Settings};
use crate::pkg::provider::{self, Candidates, Provider, Step, Target, Versions};

pub const MODULE: Module = Module::new("pkg", &[RESOLVE_CAPABILITIES])
    .available_if(|cx| provider::require(cx, &["zypperpkg"]));

pub struct Zypper;

fn zypper() -> Command {
    // It waits this many seconds for another program to let go of the lock.
    Command::new("zypper").env("ZYPP_LOCK_TIMEOUT", "1800").arg("--non-interactive")
}

fn transaction(how: &Settings, action: &str) -> Command {
    let command = zypper().envs(how.env.variables()).arg("--no-refresh");
    command.flag("--no-gpg-checks", how.skip_verify).arg(action)
}

fn fetching(command: Command, how: &Settings) -> Command {
    command
        .arg("--auto-agree-with-licenses")
        .flag("--no-recommends", how.no_recommends)
        .flag("--download-only", how.downloadonly)
}

/// Codes from 100 to 103 and 106 are news, such as that a reboot is due, and not failures.
fn finished(output: Output) -> Result<()> {
    if matches!(output.code, 100..=103 | 106) { Ok(()) } else { output.check().map(drop) }
}

/// The cells of each row of the table that a command prints, without its heading.
fn table(
    cx: &Probe,
    args: &[&str],
    more: &[String],
    repo: Option<&str>,
) -> Result<Vec<Vec<String>>> {
    let command = zypper().args(["--no-refresh", "--quiet"]).args(args).option("--repo", repo);
    let output = command.args(more).query(cx)?;
    let text = output.text();
    // 104 says that nothing matched, and 6 that there are no repositories.
    if !matches!(output.code, 6 | 104) {
        finished(output)?;
    }
    let rows = text.lines().filter(|line| line.contains('|')).skip(1);
    Ok(rows.map(|row| row.split('|').map(|cell| cell.trim().into()).collect()).collect())
}

impl Provider for Zypper {
    super::answered_by_rpm!();

    fn name(&self) -> &'static str {
        "zypperpkg"
    }

    /// To zypper, a leading `!` or `~` asks for removal.
    fn check_name(&self, name: &str) -> Result<()> {
        if name.starts_with(['!', '~', '+']) {
            return Err(api::Error::invocation(format!("{name:?} is not a valid package name")));
        }
        host::process::operand("package name", name).map(drop)
    }

    fn refresh(&self, cx: &Probe, _: &Repositories) -> Result<Value> {
        let log = zypper().arg("refresh").query(cx)?.check()?.text();
        let outcome = |line: &str| match line.split('\'').collect::<Vec<_>>()[..] {
            ["Repository ", name, _] => Some((name.to_owned(), false)),
            ["Building repository ", name, _] => Some((name.to_owned(), true)),
            _ => None,
        };
        Ok(log.lines().filter_map(outcome).collect::<Map>().into())
    }

    fn versions(&self, cx: &Probe, names: &[String], from: &Repositories) -> Result<Versions> {
        let search = ["search", "--details", "--match-exact", "--type", "package"];
        let mut versions = Versions::new();
        for row in table(cx, &search, names, from.only())? {
            if let [_status, name, _type, version, arch, ..] = &row[..] {
                let package = identify(cx, name, version, arch);
                versions.entry(package.name).or_default().push(package.version);
            }
        }
        Ok(versions)
    }

    fn upgrades(&self, cx: &Probe, _: bool, from: &Repositories) -> Result<Candidates> {
        let upgrade = |row: Vec<String>| match &row[..] {
            [.., name, _installed, version, arch] => Some(identify(cx, name, version, arch)),
            _ => None,
        };
        let rows = table(cx, &["list-updates"], &[], from.only())?.into_iter();
        Ok(rows.filter_map(upgrade).map(|package| (package.name, package.version)).collect())
    }

    fn install(&self, cx: &Ctx, targets: &[Target], how: &Settings) -> Result<()> {
        let any = |step| targets.iter().any(|target| target.step == step);
        let command = fetching(transaction(how, "install"), how)
            .option("--from", how.from.only())
            .flag("--oldpackage", any(Step::Downgrade))
            .flag("--force", any(Step::Reinstall));
        finished(command.args(targets.iter().map(|target| target.operand('='))).run(cx)?)
    }

    fn remove(&self, cx: &Ctx, names: &[String], _: bool, how: &Settings) -> Result<()> {
        finished(transaction(how, "remove").args(names).run(cx)?)
    }

    fn upgrade(&self, cx: &Ctx, names: &[String], dist: bool, how: &Settings) -> Result<()> {
        let action = if dist && names.is_empty() { "dist-upgrade" } else { "update" };
        let command = fetching(transaction(how, action), how).option("--repo", how.from.only());
        finished(command.args(names).run(cx)?)
    }

    fn holds(&self, cx: &Probe) -> Result<BTreeSet<String>> {
        let rows = table(cx, &["locks"], &[], None)?.into_iter();
        Ok(rows.filter_map(|row| row.into_iter().nth(1)).collect())
    }

    fn set_hold(&self, cx: &Ctx, name: &str, held: bool) -> Result<Map> {
        let (verb, old, new) =
            if held { ("addlock", "", "hold") } else { ("removelock", "hold", "") };
        finished(zypper().args([verb, name]).run(cx)?)?;
        Ok(map! { "new" => new, "old" => old })
    }

    fn download_globs(&self) -> &'static [&'static str] {
        &["/var/cache/zypp/packages/*/*.rpm", "/var/cache/zypp/packages/*/*/*.rpm"]
    }
}

/// Returns `pkgs` with each name that is no package replaced by the one package that provides it.
#[function("pkg.resolve_capabilities", open)]
fn resolve_capabilities(cx: &Probe, pkgs: Value) -> Result<Vec<Value>> {
    let resolve = |mut wanted: Wanted| {
        Zypper.check_name(&wanted.name)?;
        let search = ["search", "--provides", "--match-exact", "--type", "package"];
        let rows = table(cx, &search, std::slice::from_ref(&wanted.name), None)?;
        if let [row] = &rows[..]
            && let Some(name) = row.get(1)
        {
            wanted.name.clone_from(name);
        }
        Ok(wanted.to_value())
    };
    Wanted::list(None, None, &pkgs)?.into_iter().map(resolve).collect()
}
