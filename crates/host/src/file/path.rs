//! Paths as Python's `os.path` treats them.

use std::ffi::OsString;
use std::fmt::{self, Display, Formatter};
use std::ops::Deref;
use std::path::{Component, Path, PathBuf};

use api::{Result, bail};
use value::{ConvertError, FromValue, Value};

/// A path argument, with a leading `~` or `~user` expanded.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FilePath(String);

impl FilePath {
    pub fn new(path: impl Into<String>) -> Self {
        let path = path.into();
        match path.starts_with('~') {
            true => Self(crate::account::expand_home(&path).to_string_lossy().into()),
            false => Self(path),
        }
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The path, unless it is relative.
    pub fn absolute(&self) -> Result<&Path> {
        if !self.is_absolute() {
            bail!("Specified file {self} is not an absolute path");
        }
        Ok(self)
    }
}

impl Deref for FilePath {
    type Target = Path;

    fn deref(&self) -> &Path {
        Path::new(&self.0)
    }
}

impl Display for FilePath {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl FromValue for FilePath {
    fn from_value(value: Value) -> Result<Self, ConvertError> {
        String::from_value(value).map(Self::new)
    }
}

impl From<&FilePath> for Value {
    fn from(path: &FilePath) -> Self {
        path.as_str().into()
    }
}

/// What follows the last slash.
pub fn base_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// The folder that holds `path`.
pub fn parent(path: &Path) -> &Path {
    match path.parent() {
        Some(parent) if parent.as_os_str().is_empty() => Path::new("."),
        parent => parent.unwrap_or(path),
    }
}

pub fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = OsString::from(path);
    name.push(suffix);
    name.into()
}

/// Drops `.`, `..` and repeated slashes without looking at the disk.
pub fn normalize(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in path.components() {
        match (component, normal.components().next_back()) {
            (Component::CurDir, _) | (Component::ParentDir, Some(Component::RootDir)) => {}
            (Component::ParentDir, Some(Component::Normal(_))) => _ = normal.pop(),
            _ => normal.push(component),
        }
    }
    if normal.as_os_str().is_empty() { ".".into() } else { normal }
}

/// The absolute path with its symlinks resolved, as far as it exists.
pub fn real_path(path: &Path) -> PathBuf {
    // As many links as the kernel follows.
    const MOST_LINKS: u32 = 40;
    fn resolve(real: &mut PathBuf, path: &Path, links_left: &mut u32) {
        for component in path.components() {
            match component {
                Component::CurDir => {}
                Component::ParentDir => _ = real.pop(),
                _ => real.push(component),
            }
            if let (Component::Normal(_), 1.., Ok(to)) = (component, *links_left, real.read_link())
            {
                *links_left -= 1;
                real.pop();
                resolve(real, &to, links_left);
            }
        }
    }
    let mut real = PathBuf::new();
    resolve(&mut real, &std::path::absolute(path).unwrap_or(path.into()), &mut { MOST_LINKS });
    real
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn normalizes_without_the_disk() {
        for (path, normal) in
            [("/a//b/./../c/", "/a/c"), ("/..", "/"), ("../a/..", ".."), ("", ".")]
        {
            assert_eq!(normalize(Path::new(path)).to_str(), Some(normal));
        }
    }

    #[test]
    fn resolves_links_that_dangle_or_loop() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        std::os::unix::fs::symlink("sub/../gone", root.join("dangling")).unwrap();
        std::os::unix::fs::symlink("loop", root.join("loop")).unwrap();
        assert_eq!(real_path(&root.join("dangling/x")), root.join("gone/x"));
        assert_eq!(real_path(&root.join("loop")), root.join("loop"));
    }
}
