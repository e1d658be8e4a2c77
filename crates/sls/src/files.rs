//! Finds SLS files by their dotted names, in a state tree or a pillar tree.

use std::collections::HashMap;
use std::path::PathBuf;

use api::{Context, Files, Result, Template};
use pattern::glob;

/// A data file that has been read from a file server.
pub struct SlsFile {
    /// Its path under the roots.
    pub name: String,
    path: PathBuf,
    source: Vec<u8>,
}

impl SlsFile {
    /// Reads the file at a path under the roots, if there is one.
    pub fn read(files: &dyn Files, saltenv: &str, name: &str) -> Result<Option<Self>> {
        let Some(fetched) = files.fetch(saltenv, name)? else { return Ok(None) };
        let path = fetched.path;
        let source = std::fs::read(&path).context(|| format!("Cannot read {}", path.display()))?;
        Ok(Some(Self { name: name.into(), path, source }))
    }

    /// Reads `a/b.sls`, or else `a/b/init.sls`, for the name `a.b`.
    pub fn find(files: &dyn Files, saltenv: &str, sls: &str) -> Result<Option<Self>> {
        let [plain, init] = paths_of(sls);
        match Self::read(files, saltenv, &plain)? {
            None => Self::read(files, saltenv, &init),
            found => Ok(found),
        }
    }

    /// Tells the file server that these names are about to be found.
    pub fn expect(files: &dyn Files, saltenv: &str, names: impl Iterator<Item = String>) {
        files.expect(&mut names.flat_map(|name| paths_of(&name)).map(|path| (saltenv, path)));
    }

    pub fn is_init(&self) -> bool {
        self.name.ends_with("/init.sls")
    }

    pub fn template<'a>(&'a self, saltenv: &'a str, sls: Option<&'a str>) -> Template<'a> {
        let Self { name, path, source } = self;
        Template { source, name, path: Some(path), saltenv, sls, ..Template::default() }
    }
}

fn paths_of(sls: &str) -> [String; 2] {
    let stem = sls.replace('.', "/");
    [format!("{stem}.sls"), format!("{stem}/init.sls")]
}

/// The SLS names of each environment, which is listed only once something needs that.
pub struct SlsIndex<'a> {
    files: &'a dyn Files,
    envs: Option<Vec<String>>,
    names: HashMap<String, Vec<String>>,
}

impl<'a> SlsIndex<'a> {
    pub fn new(files: &'a dyn Files) -> Self {
        Self { files, envs: None, names: HashMap::new() }
    }

    /// `base` always exists, and every name does where the roots have an `__env__`.
    pub fn has_env(&mut self, saltenv: &str) -> Result<bool> {
        if saltenv == "base" {
            return Ok(true);
        }
        let envs = match &self.envs {
            Some(envs) => envs,
            None => self.envs.insert(self.files.envs()?),
        };
        Ok(envs.iter().any(|env| env == saltenv || env == "__env__"))
    }

    /// Sorted.
    pub fn names(&mut self, saltenv: &str) -> Result<&[String]> {
        if !self.names.contains_key(saltenv) {
            let paths = self.files.list_files(saltenv, "")?;
            let stems = paths.iter().filter_map(|path| path.strip_suffix(".sls"));
            let dotted = |stem: &str| stem.strip_suffix("/init").unwrap_or(stem).replace('/', ".");
            let mut names: Vec<_> = stems.map(dotted).collect();
            names.sort();
            names.dedup();
            self.names.insert(saltenv.into(), names);
        }
        Ok(&self.names[saltenv])
    }

    /// The names that a glob matches. With no match, or for a plain name, it is the text itself.
    pub fn expand(&mut self, saltenv: &str, pattern: &str) -> Result<Vec<String>> {
        if !glob::has_magic(pattern) {
            return Ok(vec![pattern.into()]);
        }
        let names = self.names(saltenv)?.iter().filter(|name| glob::matches(pattern, name));
        let names: Vec<_> = names.cloned().collect();
        Ok(if names.is_empty() { vec![pattern.into()] } else { names })
    }
}
