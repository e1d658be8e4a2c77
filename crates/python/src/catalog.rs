//! Finds the files of each kind of module.

use std::collections::HashMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use api::Kind;
use config::Config;
use parking_lot::Mutex;

use crate::claims::Claims;
use crate::extensions;

/// Where modules come from.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Tier {
    /// Synced from the state tree, or in folders that settings name. They override built-ins.
    Custom,
    /// Installed packages. They add to the built-ins.
    Extension,
}

/// Salt's name for the folder of a kind of module.
pub type Folder = &'static str;

pub const GRAINS: Folder = "grains";
pub const UTILS: Folder = "utils";

/// Wheel functions administer keys, and are only ever built in.
pub const KINDS: [(Kind, Folder); 7] = [
    (Kind::Module, "modules"),
    (Kind::State, "states"),
    (Kind::Runner, "runners"),
    (Kind::Pillar, "pillar"),
    (Kind::Returner, "returners"),
    (Kind::Beacon, "beacons"),
    (Kind::Renderer, "renderers"),
];

pub fn folder_of(kind: Kind) -> Option<Folder> {
    KINDS.iter().find(|(known, _)| *known == kind).map(|(_, folder)| *folder)
}

/// One module: a file, or a package's `__init__.py`.
#[derive(Debug, PartialEq, Eq)]
pub struct File {
    pub path: PathBuf,
    pub claims: Claims,
    stamp: Stamp,
}

/// The inode, the size and the time of the last change.
type Stamp = (u64, u64, i64, i64);

pub struct Catalog {
    config: Arc<Config>,
    /// A daemon lists the files for every job, and reads only those that have changed.
    read: Mutex<HashMap<PathBuf, Arc<File>>>,
}

impl Catalog {
    pub fn new(config: Arc<Config>) -> Self {
        Self { config, read: Mutex::default() }
    }

    /// The folders of the site's own modules, in order of precedence. They need not exist.
    pub fn custom_folders(&self, folder: Folder) -> Vec<PathBuf> {
        let settings = &self.config.python;
        let either = |base: &PathBuf| [base.join(folder), base.join(format!("_{folder}"))];
        let named: &[PathBuf] = match folder {
            "modules" => &settings.module_dirs,
            "states" => &settings.states_dirs,
            "runners" => &settings.runner_dirs,
            "returners" => &settings.returner_dirs,
            "renderers" => &settings.render_dirs,
            GRAINS => &settings.grains_dirs,
            UTILS => &settings.utils_dirs,
            _ => &[],
        };
        let first = settings.module_dirs.iter().rev().flat_map(either);
        first.chain([self.config.synced_modules().join(folder)]).chain(named.to_vec()).collect()
    }

    /// Of several files with one name, only the first counts.
    pub fn files(&self, tier: Tier, folder: Folder) -> Vec<Arc<File>> {
        let folders = match tier {
            Tier::Custom => self.custom_folders(folder),
            Tier::Extension => {
                extensions::packages(&self.config).iter().map(|it| it.join(folder)).collect()
            }
        };
        let mut found: Vec<(String, PathBuf)> = Vec::new();
        for (stem, path) in folders.iter().flat_map(|folder| modules_in(folder)) {
            if found.iter().all(|(known, _)| *known != stem) {
                found.push((stem, path));
            }
        }
        found.into_iter().filter_map(|(stem, path)| self.file(&stem, path)).collect()
    }

    fn file(&self, stem: &str, path: PathBuf) -> Option<Arc<File>> {
        let now = fs::metadata(&path).ok()?;
        let stamp = (now.ino(), now.size(), now.ctime(), now.ctime_nsec());
        if let Some(file) = self.read.lock().get(&path).filter(|file| file.stamp == stamp) {
            return Some(file.clone());
        }
        let claims = Claims::read(stem, &text_of(&path));
        let file = Arc::new(File { path: path.clone(), claims, stamp });
        self.read.lock().insert(path, file.clone());
        Some(file)
    }
}

/// Empty for a file that cannot be read: Python says why when it is asked to import it.
pub fn text_of(path: &Path) -> String {
    String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned()
}

/// Each module's name and file, sorted.
fn modules_in(folder: &Path) -> Vec<(String, PathBuf)> {
    let module = |entry: fs::DirEntry| {
        let name = entry.file_name().into_string().ok().filter(|it| !it.starts_with(['_', '.']))?;
        match name.strip_suffix(".py") {
            Some(stem) => Some((stem.into(), entry.path())),
            None => Some((name, entry.path().join("__init__.py"))).filter(|it| it.1.is_file()),
        }
    };
    let mut all: Vec<_> =
        fs::read_dir(folder).into_iter().flatten().flatten().filter_map(module).collect();
    all.sort();
    all
}
