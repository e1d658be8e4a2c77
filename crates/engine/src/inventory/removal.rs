//! Decides whether an orphan may go, and removes it.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use api::{Args, Context, Ctx, Result, bail};
use value::Value;

use super::{Kind, Resource};

pub enum Verdict {
    Gone,
    /// With the reason.
    Stays(String),
    MayGo,
}

/// Goes through orphans, newest first.
pub struct Pruner<'a> {
    cx: &'a Ctx,
    /// The paths that may go, which a dry run must think away.
    cleared: HashSet<PathBuf>,
    /// The packages that are as they were left, which may take each other along.
    packages: Vec<String>,
    /// Those of them that have been found free to go.
    leaving: Vec<String>,
}

impl<'a> Pruner<'a> {
    pub fn new(cx: &'a Ctx, orphans: &[Resource]) -> Self {
        let is_unchanged = |it: &&Resource| {
            it.kind == Kind::Package
                && it
                    .kind
                    .condition(cx, &it.name)
                    .is_ok_and(|now| now.as_ref() == Some(&it.condition))
        };
        let packages = orphans.iter().filter(is_unchanged).map(|it| it.name.clone()).collect();
        Self { cx, cleared: HashSet::new(), packages, leaving: Vec::new() }
    }

    pub fn judge(&mut self, orphan: &Resource) -> Result<Verdict> {
        let Some(now) = orphan.kind.condition(self.cx, &orphan.name)? else {
            return Ok(Verdict::Gone);
        };
        let obstacle = match orphan.kind {
            _ if now != orphan.condition => {
                Some("it has been changed since the highstate left it".into())
            }
            Kind::File => self.contents(Path::new(&orphan.name))?,
            Kind::Package => self.dependents(&orphan.name)?,
            Kind::Service | Kind::User | Kind::Group => None,
        };
        self.cleared.extend(obstacle.is_none().then(|| PathBuf::from(&orphan.name)));
        Ok(obstacle.map_or(Verdict::MayGo, Verdict::Stays))
    }

    /// A user's home folder stays.
    pub fn remove(&self, orphan: &Resource) -> Result<()> {
        let (name, path) = (&orphan.name, Path::new(&orphan.name));
        let call = |function: &str| match self.cx.call(function, Args::new().arg(name))? {
            Value::Bool(false) => bail!("{function} has failed"),
            _ => Ok(()),
        };
        match orphan.kind {
            Kind::File if path.is_dir() && !path.is_symlink() => {
                fs::remove_dir(path).context(|| name)
            }
            Kind::File => fs::remove_file(path).context(|| name),
            Kind::Package => call("pkg.remove"),
            Kind::User => call("user.delete"),
            Kind::Group => call("group.delete"),
            Kind::Service => orphan.undo.iter().try_for_each(|function| call(function)),
        }
    }

    fn contents(&self, path: &Path) -> Result<Option<String>> {
        if path.is_symlink() || !path.is_dir() {
            return Ok(None);
        }
        let entries = fs::read_dir(path).context(|| path.display())?.flatten();
        let foreign = entries.map(|entry| entry.path()).find(|it| !self.cleared.contains(it));
        Ok(foreign.map(|it| format!("it holds {}", it.display())))
    }

    /// apt, dnf and zypper would remove whatever needs a package along with it. The others refuse.
    fn dependents(&mut self, name: &str) -> Result<Option<String>> {
        let family = Value::from(self.cx.grain("os_family")).to_string();
        let trial: &[&str] = match &*family {
            "Debian" => &["dpkg", "--dry-run", "--remove", "--"],
            "RedHat" | "Suse" => &["rpm", "--erase", "--test", "--"],
            _ => return Ok(None),
        };
        let can_go = |names: &[String]| {
            let command = Args::new().arg(
                trial.iter().copied().chain(names.iter().map(String::as_str)).collect::<Value>(),
            );
            let args = command.with("python_shell", false).with("ignore_retcode", true);
            self.cx.call("cmd.retcode", args).map(|code| !code.is_truthy())
        };
        let installed = |names: &[String]| {
            let is_there =
                |it: &&String| Kind::Package.condition(self.cx, it).is_ok_and(|it| it.is_some());
            Vec::from_iter(names.iter().filter(is_there).cloned())
        };
        // It may go with those before it in the list, or else with all of them.
        let so_far = [installed(&self.leaving), vec![name.into()]].concat();
        let is_free = can_go(&so_far)? || can_go(&installed(&self.packages))?;
        self.leaving.extend(is_free.then(|| name.into()));
        Ok((!is_free).then(|| "other packages need it".into()))
    }
}
