//! Reads configuration files and the files that they include.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use value::{Map, OneOrMany, Value};

use crate::{Config, Error, Place, Role};

const DEFAULT_DIR: &str = "/etc/salt";

/// Salt's older names for settings, each with today's.
const RENAMED: [(&str, &str); 2] =
    [("environment", "saltenv"), ("master_shuffle", "random_master")];

/// The main file, given the `--config-dir` flag and Salt's environment variables.
pub fn main_file(role: Role, dir: Option<&Path>) -> Result<PathBuf, Error> {
    let variable =
        |name: &str| std::env::var_os(name).filter(|it| !it.is_empty()).map(PathBuf::from);
    let own_variable = format!("SALT_{}_CONFIG", role.name().to_uppercase());
    let file = match dir.map(PathBuf::from).or_else(|| variable("SALT_CONFIG_DIR")) {
        // Running on defaults after a slip in the path would act on the wrong master or roots.
        Some(dir) if !dir.is_dir() && dir != Path::new(DEFAULT_DIR) => {
            return Err(Error::at(&dir, None, "there is no such configuration folder"));
        }
        Some(dir) => dir.join(role.name()),
        None => variable(&own_variable).unwrap_or_else(|| Path::new(DEFAULT_DIR).join(role.name())),
    };
    std::path::absolute(&file).map_err(|error| Error::at(&file, None, error))
}

/// Reads a YAML file that holds a dictionary, or nothing.
pub fn read_file(file: &Path) -> Result<Map, Error> {
    let bytes = std::fs::read(file).map_err(|error| Error::at(file, None, error))?;
    let text = std::str::from_utf8(&bytes).map_err(|error| {
        let line = bytes[..error.valid_up_to()].iter().filter(|&&byte| byte == b'\n').count() + 1;
        Error::at(file, Some(line), "the file is not UTF-8; save it in that encoding")
    })?;
    let document = value::yaml::load(text).map_err(|error| {
        let context =
            error.context.as_ref().map(|(doing, _)| format!("{doing}, ")).unwrap_or_default();
        Error::at(file, Some(error.mark.line), format!("{context}{}", error.problem))
    })?;
    document.to().map_err(|error| Error::at(file, Some(1), error))
}

impl Config {
    /// Reads `file`, which need not exist, and its includes, and lays `overrides` over them.
    pub fn load(role: Role, file: &Path, overrides: &Map) -> Result<Self, Error> {
        let mut reader = Reader::default();
        let mut given = reader.read_if_there(file)?;
        let fallback = Value::from(format!("{}.d/*.conf", role.name()));
        let includes = [given.get("default_include").or(Some(&fallback)), given.get("include")];
        for patterns in includes.map(Option::<&Value>::cloned).into_iter().flatten() {
            given.extend(reader.include(file, &patterns)?);
        }
        for (old, new) in RENAMED {
            if let Some(value) = given.remove(old) {
                given.get_or_insert(new, value);
            }
        }
        given.extend(overrides);
        match Self::new(role, file.into(), given) {
            Ok(config) => Ok(config.read_from(reader.files)),
            Err(error) => {
                let from_file = error.setting.filter(|name| !overrides.contains_key(*name));
                Err(Error {
                    place: from_file.and_then(|name| place_of(&reader.files, name)),
                    ..error
                })
            }
        }
    }

    /// Where a setting was last written.
    pub fn place_of(&self, name: &str) -> Option<Place> {
        place_of(self.files_read(), name)
    }
}

/// Reads the files again, which keeps positions off the path of a configuration with no mistakes.
fn place_of(files: &[PathBuf], name: &str) -> Option<Place> {
    let has_it =
        |file: &&PathBuf| read_file(file).is_ok_and(|settings| settings.contains_key(name));
    files.iter().rev().find(has_it).map(|file| Place::in_file(file, &[name.into()]))
}

#[derive(Default)]
struct Reader {
    files: Vec<PathBuf>,
}

impl Reader {
    fn read_if_there(&mut self, file: &Path) -> Result<Map, Error> {
        if file.metadata().is_err_and(|error| error.kind() == ErrorKind::NotFound) {
            return Ok(Map::new());
        }
        self.files.push(file.into());
        read_file(file)
    }

    /// As in Salt, included files merge with each other, lists too, and then replace whole keys of
    /// the file that includes them.
    fn include(&mut self, from: &Path, patterns: &Value) -> Result<Map, Error> {
        let patterns: OneOrMany<PathBuf> = patterns.to().map_err(|error| Error {
            place: Some(Place::in_file(from, &["include".into()])),
            setting: Some("include"),
            message: error.to_string(),
        })?;
        let mut merged = Map::new();
        for file in patterns.iter().flat_map(|pattern| matching(from, pattern)) {
            // Reading each file once also ends a circle of includes.
            if self.files.contains(&file) {
                continue;
            }
            let mut settings = self.read_if_there(&file)?;
            if let Some(nested) = settings.get("include").cloned() {
                settings.extend(self.include(&file, &nested)?);
            }
            value::merge::update_map(&mut merged, &settings, true);
        }
        Ok(merged)
    }
}

fn matching(from: &Path, pattern: &Path) -> Vec<PathBuf> {
    let at_home =
        pattern.strip_prefix("~").ok().and_then(|rest| Some(std::env::home_dir()?.join(rest)));
    let pattern = from.with_file_name("").join(at_home.as_deref().unwrap_or(pattern));
    let mut files = pattern::glob::expand(&pattern.to_string_lossy());
    files.sort();
    files.iter().filter_map(|file| file.canonicalize().ok()).collect()
}

#[cfg(test)]
mod tests {
    use value::map;

    use super::*;

    fn load(files: &[(&str, &[u8])]) -> Result<Config, String> {
        let dir = tempfile::tempdir().unwrap();
        std::fs::create_dir(dir.path().join("minion.d")).unwrap();
        for (name, text) in files {
            std::fs::write(dir.path().join(name), text).unwrap();
        }
        let loaded = Config::load(Role::Minion, &dir.path().join("minion"), &map! { "flag" => 1 });
        loaded.map_err(|error| error.to_string().replace(&format!("{}/", dir.path().display()), ""))
    }

    #[test]
    fn includes_merge_with_each_other_and_replace_the_main_file() {
        let config = load(&[
            ("minion", b"include: extra\nsite: {main: 1}\nenvironment: qa\nflag: 0"),
            ("minion.d/a.conf", b"site: {tags: [a]}"),
            ("minion.d/b.conf", b"\xef\xbb\xbfsite:\r\n  tags: [b]\r\n"),
            ("minion.d/empty.conf", b"# nothing"),
            ("extra", b"include: [extra, minion]\nmaster_port: 1"),
        ]);
        let config = config.unwrap();
        assert_eq!(config.opts().get("site").unwrap().to_string(), "{'tags': ['a', 'b']}");
        assert_eq!(config.opts().get("flag"), Some(&1.into()));
        assert_eq!((config.minion.master_port, config.common.saltenv.as_deref()), (1, Some("qa")));
    }

    #[test]
    fn mistakes_have_a_file_and_a_line() {
        let check = |text: &[u8], expected: &str| {
            assert_eq!(load(&[("minion.d/x.conf", text)]).err().as_deref(), Some(expected));
        };
        check(
            b"id: a\nmaster_port: high",
            "minion.d/x.conf:2: setting 'master_port': expected a whole number, got text",
        );
        check(
            b"id: a\nb: c: d",
            "minion.d/x.conf:2: mapping values are not allowed in this context",
        );
        check(b"- a", "minion.d/x.conf:1: expected a dictionary, got a list");
        check(
            b"a: 1\nid: caf\xe9",
            "minion.d/x.conf:2: the file is not UTF-8; save it in that encoding",
        );
    }
}
