//! The names that would work under Salt: its own, and those of the tree's Python modules.

use std::collections::HashSet;

use api::{Kind, Probe, Result};

use crate::{Findings, Lack};

/// A line for each module: its folder, its name, and its functions or `*`.
const SALT_NAMES: &str = include_str!("salt-names.txt");

/// The folders that Salt syncs Python from, less the leading underscore.
const PYTHON_FOLDERS: &[&str] = &[
    "auth",
    "beacons",
    "cache",
    "clouds",
    "engines",
    "executors",
    "fileserver",
    "grains",
    "log_handlers",
    "matchers",
    "modules",
    "output",
    "pillar",
    "proxy",
    "queues",
    "renderers",
    "returners",
    "roster",
    "runners",
    "sdb",
    "serializers",
    "states",
    "thorium",
    "tokens",
    "tops",
    "utils",
    "wheel",
    "wrapper",
];

/// Those whose modules Sylvite runs.
pub const RUN_FOLDERS: &[&str] = &[
    "beacons",
    "grains",
    "modules",
    "pillar",
    "renderers",
    "returners",
    "runners",
    "states",
    "utils",
];

pub struct Names {
    /// The tree's own modules, each as its folder and a name that it may load under.
    custom: HashSet<(&'static str, String)>,
}

impl Names {
    /// Looks through the tree for Python modules, and notes those of kinds that Sylvite lacks.
    pub fn new(cx: &Probe, findings: &mut Findings) -> Result<Self> {
        let mut custom = HashSet::new();
        for saltenv in engine::top::environments(cx)? {
            for path in cx.files().list_files(&saltenv, "_")? {
                let Some((folder, stem)) = python_module(&path) else { continue };
                if !RUN_FOLDERS.contains(&folder) {
                    findings.lacks(Lack::PythonModule, &path, || None);
                }
                let file = cx.files().fetch(&saltenv, &path)?;
                let source =
                    file.and_then(|file| std::fs::read(file.path).ok()).unwrap_or_default();
                let source = String::from_utf8_lossy(&source);
                custom
                    .extend(virtual_names(&source).chain([stem]).map(|name| (folder, name.into())));
            }
        }
        Ok(Self { custom })
    }

    /// Whether one of the tree's own modules may have it.
    pub fn tree_has(&self, kind: Kind, name: &str) -> bool {
        name.split_once('.').is_some_and(|it| self.custom.contains(&(folder(kind), it.0.into())))
    }

    pub fn salt_has(&self, kind: Kind, name: &str) -> bool {
        let Some((module, function)) = name.split_once('.') else { return false };
        functions(kind, module).any(|known| known == function || known == "*")
    }

    /// Whether Salt has the module, or the same function in a module of nearly that name.
    pub fn resembles(kind: Kind, name: &str) -> bool {
        let module = name.split('.').next().unwrap_or_default();
        functions(kind, module).next().is_some() || Self::nearest(kind, name).is_some()
    }

    /// The name of Salt's that `name` is a slip for, in its function or else in its module.
    pub fn nearest(kind: Kind, name: &str) -> Option<String> {
        let (module, function) = name.split_once('.')?;
        if let Some(near) = api::nearest(function, functions(kind, module)) {
            return Some(format!("{module}.{near}"));
        }
        let lines = SALT_NAMES
            .lines()
            .filter_map(|line| line.strip_prefix(folder(kind))?.trim().split_once(' '));
        let having = lines.filter(|(_, functions)| functions.split(' ').any(|it| it == function));
        api::nearest(module, having.map(|(module, _)| module))
            .map(|near| format!("{near}.{function}"))
    }
}

fn folder(kind: Kind) -> &'static str {
    match kind {
        Kind::State => "states",
        Kind::Pillar => "pillar",
        Kind::Renderer => "renderers",
        _ => "modules",
    }
}

fn functions(kind: Kind, module: &str) -> impl Iterator<Item = &'static str> + use<> {
    let opening = format!("{} {module} ", folder(kind));
    SALT_NAMES
        .lines()
        .find_map(|line| line.strip_prefix(&opening))
        .into_iter()
        .flat_map(|it| it.split(' '))
}

/// The folder and the file's or package's name, if `path` is a Python module.
pub fn python_module(path: &str) -> Option<(&'static str, &str)> {
    let (folder, rest) = path.strip_prefix('_')?.strip_suffix(".py")?.split_once('/')?;
    Some((PYTHON_FOLDERS.iter().find(|known| **known == folder)?, rest.split('/').next()?))
}

/// The text that a module assigns to `__virtualname__` or returns, as `__virtual__` may.
fn virtual_names(source: &str) -> impl Iterator<Item = &str> {
    let naming = |line: &&str| {
        ["__virtualname__", "return '", "return \""].iter().any(|it| line.starts_with(it))
    };
    source.lines().map(str::trim).filter(naming).filter_map(|line| line.split(['\'', '"']).nth(1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn knows_salts_names_and_the_trees_own() {
        let names = Names { custom: HashSet::from([("states", "mine".into())]) };
        let has = |name| names.salt_has(Kind::State, name) || names.tree_has(Kind::State, name);
        assert_eq!(["cron.present", "mysql_user.any", "mine.any"].map(has), [true; 3]);
        assert_eq!(["cron.presnet", "crone.present", "cron"].map(has), [false; 3]);
        assert_eq!(Names::nearest(Kind::State, "cron.presnet").as_deref(), Some("cron.present"));
        assert_eq!(Names::nearest(Kind::State, "crone.present").as_deref(), Some("cron.present"));
        assert!(!Names::resembles(Kind::State, "qvm.vm"));
    }
}
