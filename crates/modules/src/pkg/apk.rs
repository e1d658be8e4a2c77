//! Alpine's apk.

use std::cmp::Ordering;
use std::path::{Path, PathBuf};

use api::{Ctx, Probe, Result, bail};
use host::process::Command;
use value::{Map, Value};

use super::database::Records;
use super::options::{Repositories, Settings};
use super::provider::{Candidates, Provider, Step, Target, Versions};

const DATABASE: &str = "/lib/apk/db/installed";

pub struct Apk;

fn apk(action: &str) -> Command {
    // It waits this many seconds for another program to let go of the lock.
    Command::new("apk").args([action, "--wait", "1800"])
}

fn transaction(how: &Settings, action: &str) -> Result<Command> {
    if how.downloadonly {
        bail!("Sylvite does not support the argument 'downloadonly' with apk");
    }
    let command = apk(action).envs(how.env.variables()).option("--repository", how.from.only());
    Ok(command.flag("--allow-untrusted", how.skip_verify))
}

/// Splits `name-1.2-r0`.
fn split_package(package: &str) -> Option<(String, String)> {
    let name = package.rsplitn(3, '-').nth(2)?;
    Some((name.into(), package[name.len() + 1..].into()))
}

fn installed(database: &str) -> Versions {
    let package = |record: &str| {
        let field = |key| record.lines().find_map(|line| line.strip_prefix::<&str>(key));
        Some((field("P:")?.to_owned(), vec![field("V:")?.to_owned()]))
    };
    database.split("\n\n").filter_map(package).collect()
}

impl Provider for Apk {
    fn name(&self) -> &'static str {
        "apkpkg"
    }

    /// To apk, a leading `!` asks for removal.
    fn check_name(&self, name: &str) -> Result<()> {
        if name.starts_with('!') {
            return Err(api::Error::invocation(format!("{name:?} is not a valid package name")));
        }
        host::process::operand("package name", name).map(drop)
    }

    fn compare(&self, cx: &Probe, left: &str, right: &str) -> Result<Ordering> {
        if left == right || left.is_empty() || right.is_empty() {
            return Ok(left.cmp(right));
        }
        match apk("version").args(["--test", "--", left, right]).query(cx)?.text().as_str() {
            "<" => Ok(Ordering::Less),
            "=" => Ok(Ordering::Equal),
            ">" => Ok(Ordering::Greater),
            _ => bail!("apk cannot compare the versions '{left}' and '{right}'"),
        }
    }

    fn database_path(&self, _: &Probe) -> Result<PathBuf> {
        Ok(DATABASE.into())
    }

    fn read_database(&self, _: &Probe) -> Result<Records> {
        let installed =
            installed(&String::from_utf8_lossy(&host::file::read(Path::new(DATABASE))?));
        Ok(Records { installed, ..Records::default() })
    }

    fn refresh(&self, cx: &Probe, _: &Repositories) -> Result<Value> {
        let log = apk("update").query(cx)?.check()?.text();
        let fetched = log.lines().filter_map(|line| line.strip_suffix(']')?.rsplit_once('['));
        Ok(fetched.map(|(_, url)| (url, true)).collect::<Map>().into())
    }

    fn versions(&self, cx: &Probe, names: &[String], from: &Repositories) -> Result<Versions> {
        let search = apk("search").option("--repository", from.only()).args(["--all", "--exact"]);
        let mut versions = Versions::new();
        for (name, version) in
            search.args(names).query(cx)?.text().lines().filter_map(split_package)
        {
            versions.entry(name).or_default().push(version);
        }
        Ok(versions)
    }

    fn upgrades(&self, cx: &Probe, _: bool, _: &Repositories) -> Result<Candidates> {
        let upgrade = |line: &str| {
            let (package, version) = line.split_once(" < ")?;
            Some((split_package(package.trim())?.0, version.trim().to_owned()))
        };
        let listing = apk("version").args(["-l", "<"]).query(cx)?.check()?.text();
        Ok(listing.lines().filter_map(upgrade).collect())
    }

    fn install(&self, cx: &Ctx, targets: &[Target], how: &Settings) -> Result<()> {
        let operands = targets.iter().map(|target| target.operand('='));
        transaction(how, "add")?.arg("--upgrade").args(operands).run(cx)?.check()?;
        for target in targets.iter().filter(|target| target.step == Step::Reinstall) {
            transaction(how, "fix")?.args(["--reinstall", &target.name]).run(cx)?.check()?;
        }
        Ok(())
    }

    fn remove(&self, cx: &Ctx, names: &[String], purge: bool, how: &Settings) -> Result<()> {
        transaction(how, "del")?.flag("--purge", purge).args(names).run(cx)?.check().map(drop)
    }

    fn upgrade(&self, cx: &Ctx, names: &[String], _: bool, how: &Settings) -> Result<()> {
        transaction(how, "upgrade")?.args(names).run(cx)?.check().map(drop)
    }

    fn files(&self, cx: &Probe, name: &str) -> Result<Vec<String>> {
        let listing = apk("info").args(["--contents", name]).query(cx)?.check()?.text();
        Ok(listing.lines().skip(1).map(|path| format!("/{path}")).collect())
    }

    fn owner(&self, cx: &Probe, path: &str) -> Result<Option<String>> {
        let answer = apk("info").args(["--who-owns", path]).query(cx)?.text();
        let package = answer.rsplit_once(" is owned by ").and_then(|it| split_package(it.1));
        Ok(package.map(|(name, _)| name))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_may_hold_dashes() {
        assert_eq!(split_package("ca-certs-1.2-r0"), Some(("ca-certs".into(), "1.2-r0".into())));
        assert_eq!(installed("C:x\nP:a\nV:1-r0\n\nP:b\nV:2-r1\n\n")["b"], ["2-r1"]);
    }
}
