//! Salt's `roots` backend: environments that are folders on this host.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use api::{Context, Fetched, Files, Listing, Result};
use config::Config;
use config::groups::Roots;
use pattern::Regex;

use crate::RelativePath;
use crate::walk::{Walk, tidy};

/// The environment that stands for any that is not listed.
const ANY_ENV: &str = "__env__";

pub struct LocalRoots {
    roots: Roots,
    rules: Rules,
}

pub(crate) struct Rules {
    pub follow_links: bool,
    pub ignore_links: bool,
    ignore_globs: Vec<String>,
    ignore_regexes: Vec<Regex>,
}

/// A regular file that is served.
pub struct Found {
    pub path: PathBuf,
    pub relative: RelativePath,
    pub metadata: Metadata,
    pub backend: &'static str,
}

impl Found {
    pub(crate) fn mode(&self) -> u32 {
        self.metadata.mode() & 0o7777
    }
}

impl From<Found> for Fetched {
    fn from(found: Found) -> Self {
        Self { path: found.path }
    }
}

impl LocalRoots {
    /// Serves `file_roots`.
    pub fn files(config: &Config) -> Result<Self> {
        Self::new(config.files.file_roots.clone(), config)
    }

    /// Serves `pillar_roots`.
    pub fn pillar(config: &Config) -> Result<Self> {
        Self::new(config.pillar.pillar_roots.clone(), config)
    }

    fn new(roots: Roots, config: &Config) -> Result<Self> {
        Ok(Self { roots, rules: Rules::of(config)? })
    }

    pub(crate) fn list_into(&self, saltenv: &str, prefix: &str, listing: &mut Listing) {
        self.folders(saltenv).iter().for_each(|root| Walk::run(&self.rules, root, prefix, listing));
    }

    /// The file in the first of the environment's folders that has it.
    pub fn find(&self, saltenv: &str, path: &str) -> Option<Found> {
        let relative = RelativePath::new(path)?;
        self.folders(saltenv).into_iter().find_map(|root| {
            let path = relative.under(&root);
            let metadata = path.metadata().ok().filter(Metadata::is_file)?;
            let hidden = self.rules.ignores(&path.to_string_lossy())
                || self.rules.ignores(relative.as_str());
            (!hidden && (self.rules.follow_links || really_under(&root, &path))).then(|| Found {
                path,
                relative: relative.clone(),
                metadata,
                backend: "roots",
            })
        })
    }

    fn folders(&self, saltenv: &str) -> Vec<PathBuf> {
        let listed = |name: &str| self.roots.0.iter().find(|(env, _)| env == name).map(|it| &it.1);
        if let Some(folders) = listed(saltenv) {
            return folders.iter().flat_map(|folder| expand(folder)).collect();
        }
        // The name goes into a path, so it must be one plain component.
        let plain = !(saltenv.contains(['/', '\0']) || matches!(saltenv, "" | "." | ".."));
        let folders = listed(ANY_ENV).filter(|_| plain).into_iter().flatten();
        let named = |folder: PathBuf| folder.to_string_lossy().replace(ANY_ENV, saltenv).into();
        folders.flat_map(|folder| expand(folder)).map(named).collect()
    }
}

fn expand(folder: &Path) -> Vec<PathBuf> {
    match folder.to_str().filter(|text| text.contains(['*', '?', '['])) {
        Some(glob) => pattern::glob::expand(glob),
        None => vec![folder.into()],
    }
}

pub(crate) fn really_under(root: &Path, path: &Path) -> bool {
    matches!((root.canonicalize(), path.canonicalize()), (Ok(root), Ok(path)) if path.starts_with(&root))
}

impl Rules {
    pub fn of(config: &Config) -> Result<Self> {
        let settings = &config.files;
        let regexes = settings.file_ignore_regex.iter().map(|regex| Regex::new(regex));
        Ok(Self {
            follow_links: settings.fileserver_followsymlinks,
            ignore_links: settings.fileserver_ignoresymlinks,
            ignore_globs: settings.file_ignore_glob.to_vec(),
            ignore_regexes: regexes
                .collect::<Result<_, _>>()
                .context(|| "setting 'file_ignore_regex'")?,
        })
    }

    pub fn for_git(self) -> Self {
        Self { follow_links: false, ..self }
    }

    /// A pattern that cannot be decided hides the file.
    pub fn ignores(&self, path: &str) -> bool {
        self.ignore_globs.iter().any(|glob| pattern::glob::matches(glob, path))
            || self.ignore_regexes.iter().any(|regex| regex.is_found(path).unwrap_or(true))
    }
}

impl Files for LocalRoots {
    fn envs(&self) -> Result<Vec<String>> {
        Ok(self.roots.0.iter().map(|(name, _)| name.clone()).collect())
    }

    fn list(&self, saltenv: &str, prefix: &str) -> Result<Listing> {
        let mut listing = Listing::default();
        self.list_into(saltenv, prefix, &mut listing);
        Ok(tidy(listing))
    }

    fn fetch(&self, saltenv: &str, path: &str) -> Result<Option<Fetched>> {
        Ok(self.find(saltenv, path).map(Fetched::from))
    }

    fn mode(&self, saltenv: &str, path: &str) -> Result<Option<u32>> {
        Ok(self.find(saltenv, path).map(|found| found.mode()))
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use config::Role;
    use value::{Map, list, map};

    use super::*;

    fn served(settings: Map) -> (tempfile::TempDir, LocalRoots) {
        let top = tempfile::tempdir().unwrap();
        let at = |path: &str| top.path().join(path);
        for file in [
            "one/a.sls",
            "one/web/init.sls",
            "one/x.swp",
            "two/a.sls",
            "two/b.sls",
            "envs/qa/c.sls",
            "secret",
        ] {
            std::fs::create_dir_all(at(file).parent().unwrap()).unwrap();
            std::fs::write(at(file), file).unwrap();
        }
        std::fs::create_dir(at("one/empty")).unwrap();
        for (target, link) in
            [("..", "one/web/loop"), ("a.sls", "one/inner"), ("../secret", "one/outer")]
        {
            symlink(target, at(link)).unwrap();
        }
        let mut given = map! {
            "file_roots" => map! { "base" => list![at("one"), at("tw?")], ANY_ENV => list![at("envs/__env__")] },
            "file_ignore_glob" => "*.swp",
        };
        given.extend(settings);
        let roots =
            LocalRoots::files(&Config::defaults(Role::Master).with(&given).unwrap()).unwrap();
        (top, roots)
    }

    fn read(roots: &LocalRoots, saltenv: &str, path: &str) -> Option<String> {
        roots.find(saltenv, path).map(|found| std::fs::read_to_string(found.path).unwrap())
    }

    #[test]
    fn the_first_folder_with_the_file_serves_it() {
        let (_top, roots) = served(map! {});
        assert_eq!(read(&roots, "base", "a.sls").as_deref(), Some("one/a.sls"));
        assert_eq!(read(&roots, "base", "b.sls").as_deref(), Some("two/b.sls"));
        assert_eq!(read(&roots, "qa", "c.sls").as_deref(), Some("envs/qa/c.sls"));
        assert_eq!(read(&roots, "base", "x.swp"), None);
        assert_eq!(read(&roots, "base", "web"), None);
    }

    #[test]
    fn neither_path_nor_environment_leaves_the_roots() {
        let (_top, roots) = served(map! { "fileserver_followsymlinks" => false });
        assert_eq!(read(&roots, "base", "../secret"), None);
        assert_eq!(read(&roots, "..", "secret"), None);
        assert_eq!(read(&roots, "base", "outer"), None);
        assert_eq!(read(&roots, "base", "inner").as_deref(), Some("one/a.sls"));
    }

    #[test]
    fn listings_are_merged_and_survive_a_loop() {
        let (_top, roots) = served(map! {});
        let listing = roots.list("base", "").unwrap();
        assert_eq!(listing.files, ["a.sls", "b.sls", "inner", "outer", "web/init.sls"]);
        assert_eq!(listing.dirs, ["empty", "web", "web/loop"]);
        assert_eq!(listing.empty_dirs, ["empty"]);
        assert_eq!(
            listing.symlinks,
            [("inner".into(), "a.sls".into()), ("web/loop".into(), "..".into())]
        );
        assert_eq!(roots.list_files("base", "web/i").unwrap(), ["web/init.sls"]);
    }
}
