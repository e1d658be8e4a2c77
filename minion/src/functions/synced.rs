//! The folder of synced modules, and copying one kind of them into it.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Component, Path, PathBuf};

use api::{Context, Ctx, Result, bail};

/// The kinds that Sylvite runs. The others are copied too, so that a host can go back to Salt.
const RUN: [&str; 9] = [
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
const EXTENSIONS: [&str; 4] = ["py", "pyx", "so", "zip"];

/// The files under the state tree's folders that start with `_`, each with its environment.
pub struct Offered(BTreeMap<String, String>);

#[derive(Default)]
pub struct Synced {
    /// Those that were new or had changed, such as `modules.mine`.
    pub copied: Vec<String>,
    pub removed_any: bool,
}

impl Offered {
    /// Where several environments have a file, the last wins.
    pub fn list(cx: &Ctx, saltenvs: &[String]) -> Result<Self> {
        let mut all = BTreeMap::new();
        for saltenv in saltenvs {
            let files = cx.files().list_files(saltenv, "_")?;
            all.extend(files.into_iter().map(|path| (path, saltenv.clone())));
        }
        Ok(Self(all))
    }

    /// `wanted` is given a module's dotted name.
    pub fn sync(&self, cx: &Ctx, kind: &str, wanted: impl Fn(&str) -> bool) -> Result<Synced> {
        let (folder, prefix) = (cx.config().synced_modules().join(kind), format!("_{kind}/"));
        let (mut synced, mut kept) = (Synced::default(), Vec::new());
        for (path, saltenv) in &self.0 {
            let Some(relative) = path.strip_prefix(&prefix) else { continue };
            let Some(name) = module_name(relative).filter(|name| wanted(name)) else { continue };
            if !Path::new(relative).components().all(|it| matches!(it, Component::Normal(_))) {
                bail!("The file server offers '{path}', which leads out of its folder");
            }
            let Some(source) = cx.files().fetch(saltenv, path)? else { continue };
            let target = folder.join(relative);
            if copy(&source.path, &target)
                .context(|| format!("Cannot write {}", target.display()))?
            {
                synced.copied.push(format!("{kind}.{name}"));
            }
            kept.push(target);
        }
        if !RUN.contains(&kind) && !synced.copied.is_empty() {
            tracing::warn!("Sylvite does not run custom {kind}: {}", synced.copied.join(", "));
        }
        if cx.config().python.clean_dynamic_modules {
            synced.removed_any = clean(&folder, &kept)
                .context(|| format!("Cannot remove old modules from {}", folder.display()))?;
        }
        Ok(synced)
    }
}

fn module_name(relative: &str) -> Option<String> {
    let (stem, extension) = relative.rsplit_once('.')?;
    EXTENSIONS.contains(&extension).then(|| stem.replace('/', "."))
}

/// Whether it had to. Another job may be importing the file, so it is replaced in one step.
fn copy(source: &Path, target: &Path) -> std::io::Result<bool> {
    let content = fs::read(source)?;
    if fs::read(target).is_ok_and(|present| present == content) {
        return Ok(false);
    }
    if let Some(folder) = target.parent() {
        fs::DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    }
    sys::atomic::write(target, &content, 0o600).map(|()| true)
}

/// Removes the modules that are not `kept`, and the folders that this empties.
fn clean(folder: &Path, kept: &[PathBuf]) -> std::io::Result<bool> {
    let mut removed_any = false;
    for path in files_in(folder).into_iter().filter(|path| !kept.contains(path)) {
        match fs::remove_file(&path) {
            // Two jobs may sync at once.
            Err(error) if error.kind() != std::io::ErrorKind::NotFound => return Err(error),
            _ => removed_any = true,
        }
        let parents = path.ancestors().skip(1).take_while(|parent| parent.starts_with(folder));
        _ = parents.map(fs::remove_dir).find(Result::is_err);
    }
    Ok(removed_any)
}

/// The modules at any depth. Links to folders are not followed.
pub fn files_in(folder: &Path) -> Vec<PathBuf> {
    let open = |entry: fs::DirEntry| match entry.file_type().is_ok_and(|it| it.is_dir()) {
        true => files_in(&entry.path()),
        false => {
            Vec::from_iter(module_name(&entry.file_name().to_string_lossy()).map(|_| entry.path()))
        }
    };
    let mut all: Vec<_> =
        fs::read_dir(folder).into_iter().flatten().flatten().flat_map(open).collect();
    all.sort();
    all
}
