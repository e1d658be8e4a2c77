//! Why the store could not do what was asked.

use std::fmt::Display;
use std::path::{Path, PathBuf};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// It can be cloned because one failed transaction fails every write that was in it.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("{}: {cause}", path.display())]
    File { path: PathBuf, cause: String },
    #[error(
        "{} has format {found}, but this release knows formats up to {known}; \
         a later release wrote it",
        path.display()
    )]
    Newer { path: PathBuf, found: u32, known: u32 },
    /// `place` is the server and the database, without the account.
    #[error("PostgreSQL at {place}: {cause}")]
    Database { place: String, cause: String },
    #[error("setting 'store_url': {0}")]
    Url(String),
    #[error("the store's writer has stopped")]
    Closed,
}

impl Error {
    pub(crate) fn at(path: &Path, cause: impl Display) -> Self {
        Self::File { path: path.into(), cause: cause.to_string() }
    }
}
