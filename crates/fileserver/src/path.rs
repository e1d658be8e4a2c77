//! Paths that cannot leave the folder that they are joined to.

use std::path::{Path, PathBuf};

/// A relative path with no `..` left in it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RelativePath(String);

impl RelativePath {
    /// `None` for a path that is absolute, empty or climbs above its start.
    pub fn new(path: &str) -> Option<Self> {
        if path.starts_with('/') || path.contains('\0') {
            return None;
        }
        let mut parts = Vec::new();
        for part in path.split('/') {
            match part {
                "" | "." => {}
                ".." => drop(parts.pop()?),
                _ => parts.push(part),
            }
        }
        (!parts.is_empty()).then(|| Self(parts.join("/")))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn under(&self, root: &Path) -> PathBuf {
        root.join(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stays_under_its_root() {
        let check = |path, expected: Option<&str>| {
            assert_eq!(RelativePath::new(path).as_ref().map(RelativePath::as_str), expected);
        };
        check("a//./b/../c", Some("a/c"));
        check("a/../../etc/shadow", None);
        check("/etc/shadow", None);
        check("a\0b", None);
        check(".", None);
    }
}
