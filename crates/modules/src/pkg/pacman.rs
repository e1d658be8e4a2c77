//! Arch's pacman.

use std::cmp::Ordering;
use std::path::{Path, PathBuf};

use api::{Context, Ctx, Probe, Result};
use host::process::Command;
use value::{Map, Value};

use super::database::Records;
use super::options::{Repositories, Settings};
use super::provider::{Candidates, PackageFile, Provider, Step, Target, Versions};

pub struct Pacman;

fn pacman() -> Command {
    Command::new("pacman")
}

fn transaction(how: &Settings, operation: &str) -> Command {
    pacman().envs(how.env.variables()).args([operation, "--noconfirm", "--noprogressbar"])
}

fn rows(listing: &str) -> impl Iterator<Item = Vec<&str>> {
    listing.lines().map(|line| line.split(' ').collect())
}

impl Provider for Pacman {
    fn name(&self) -> &'static str {
        "pacmanpkg"
    }

    fn compare(&self, cx: &Probe, left: &str, right: &str) -> Result<Ordering> {
        if left == right {
            return Ok(Ordering::Equal);
        }
        let verdict = Command::new("vercmp").args([left, right]).query(cx)?.check()?.text();
        Ok(verdict.parse::<i32>().context(|| "The answer of 'vercmp'")?.cmp(&0))
    }

    fn database_path(&self, cx: &Probe) -> Result<PathBuf> {
        let directory = Command::new("pacman-conf").arg("DBPath").query(cx)?.check()?.text();
        Ok(Path::new(&directory).join("local"))
    }

    fn read_database(&self, cx: &Probe) -> Result<Records> {
        let listing = pacman().arg("-Q").query(cx)?.text();
        let entry = |(name, version): (&str, &str)| (name.into(), vec![version.into()]);
        let installed = listing.lines().filter_map(|it| it.split_once(' ')).map(entry).collect();
        Ok(Records { installed, ..Records::default() })
    }

    fn refresh(&self, cx: &Probe, _: &Repositories) -> Result<Value> {
        let log = pacman().args(["-Sy", "--noprogressbar"]).query(cx)?.check()?.text();
        let repositories = log.lines().filter_map(|line| line.strip_prefix(' ')?.split_once(' '));
        let fetched = repositories.map(|(name, news)| (name, news.starts_with("downloading")));
        Ok(fetched.collect::<Map>().into())
    }

    fn versions(&self, cx: &Probe, names: &[String], from: &Repositories) -> Result<Versions> {
        let listing = pacman().args(["-Sl", "--"]).args(from.only()).query(cx)?.check()?.text();
        let asked =
            |name| names.is_empty() || names.iter().any(|it| pattern::glob::matches(it, name));
        let mut versions = Versions::new();
        for row in rows(&listing) {
            if let [_repository, name, version, ..] = row[..]
                && asked(name)
            {
                versions.entry(name.into()).or_default().push(version.into());
            }
        }
        Ok(versions)
    }

    /// The first repository that has a package wins, whatever the others have.
    fn candidates(&self, cx: &Probe, names: &[String], from: &Repositories) -> Result<Candidates> {
        let first = |(name, versions): (String, Vec<_>)| Some((name, versions.into_iter().next()?));
        Ok(self.versions(cx, names, from)?.into_iter().filter_map(first).collect())
    }

    fn upgrades(&self, cx: &Probe, _: bool, _: &Repositories) -> Result<Candidates> {
        let upgrade = |row: Vec<&str>| match row[..] {
            [name, _installed, "->", version] => Some((name.into(), version.into())),
            _ => None,
        };
        Ok(rows(&pacman().arg("-Qu").query(cx)?.text()).filter_map(upgrade).collect())
    }

    fn install(&self, cx: &Ctx, targets: &[Target], how: &Settings) -> Result<()> {
        let from_files = targets.iter().any(|target| target.file.is_some());
        let repository = how.from.only().filter(|_| !from_files);
        let prefix = repository.map(|name| format!("{name}/")).unwrap_or_default();
        let command = transaction(how, if from_files { "-U" } else { "-S" })
            .flag("--sysupgrade", !from_files && how.sysupgrade == Some(true))
            .flag("--downloadonly", how.downloadonly)
            .flag("--needed", targets.iter().all(|target| target.step != Step::Reinstall))
            .arg("--")
            .args(targets.iter().map(|target| prefix.clone() + &target.operand('=')));
        command.run(cx)?.check().map(drop)
    }

    fn remove(&self, cx: &Ctx, names: &[String], purge: bool, how: &Settings) -> Result<()> {
        transaction(how, if purge { "-Rs" } else { "-R" }).args(names).run(cx)?.check().map(drop)
    }

    fn upgrade(&self, cx: &Ctx, names: &[String], _: bool, how: &Settings) -> Result<()> {
        let command = transaction(how, "-S").flag("--sysupgrade", names.is_empty()).arg("--needed");
        command.flag("--downloadonly", how.downloadonly).args(names).run(cx)?.check().map(drop)
    }

    fn inspect(&self, cx: &Probe, file: &Path) -> Result<PackageFile> {
        let info = pacman().arg("-Qip").arg(file).query(cx)?.check()?.text();
        let field = |label: &str| {
            let mut fields = info.lines().filter_map(|line| line.split_once(" : "));
            fields.find(|it| it.0.trim() == label).map(|it| it.1.to_owned()).unwrap_or_default()
        };
        Ok(PackageFile {
            name: field("Name"),
            version: field("Version"),
            arch: field("Architecture"),
        })
    }

    fn download_globs(&self) -> &'static [&'static str] {
        &["/var/cache/pacman/pkg/*.pkg.tar.*[tz]"]
    }

    fn files(&self, cx: &Probe, name: &str) -> Result<Vec<String>> {
        Ok(pacman()
            .args(["-Qlq", name])
            .query(cx)?
            .check()?
            .text()
            .lines()
            .map(Into::into)
            .collect())
    }

    fn owner(&self, cx: &Probe, path: &str) -> Result<Option<String>> {
        Ok(pacman().args(["-Qqo", path]).query(cx)?.text().lines().next().map(Into::into))
    }
}
