use std::path::PathBuf;

use value::{ConvertError, FromValue, Map, OneOrMany, Value, list, map};

use crate::setting::settings;

settings! {
    /// File server
    pub struct FileServer for Minion, Master {
        /// The folders of each environment, searched in order. They may be globs, and an
        /// environment named `__env__` stands for any that is not listed.
        file_roots: Roots = map! { "base" => list!["/srv/salt", "/srv/spm/salt"] },
        /// Where files come from, in the order that they are searched: `roots` and `gitfs`.
        fileserver_backend: OneOrMany<String> = list!["roots"],
        /// Whether links may lead out of the roots.
        fileserver_followsymlinks: bool = true,
        /// Leaves links out of listings.
        fileserver_ignoresymlinks: bool = false,
        /// Files that match one of these globs are not served.
        file_ignore_glob: OneOrMany<String> = list![],
        /// Files that match one of these regular expressions are not served.
        file_ignore_regex: OneOrMany<String> = list![],
    }
}

/// Environments with their folders, in the order written.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Roots(pub Vec<(String, Vec<PathBuf>)>);

impl FromValue for Roots {
    fn from_value(value: Value) -> Result<Self, ConvertError> {
        let environment =
            |(name, folders): (Value, Value)| Ok((name.to()?, OneOrMany::from_value(folders)?.0));
        Map::from_value(value)?.into_iter().map(environment).collect::<Result<_, _>>().map(Self)
    }
}
