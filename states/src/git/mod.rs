//! The `git` states.

mod config;
mod latest;
mod remote;
mod simple;

use std::path::Path;

use api::{Ctx, Module, Result, bail};
use host::file;

#[rustfmt::skip]
pub const MODULE: Module = Module::new("git", &[
    latest::Latest::STATE,
    simple::Cloned::STATE,
    simple::Present::STATE,
    config::ConfigSet::STATE,
    config::ConfigUnset::STATE,
]);

fn is_repository(path: &Path) -> bool {
    path.join(".git").exists() || path.join("objects").is_dir() && path.join("HEAD").is_file()
}

/// Whether a new repository's folder has to be emptied, which takes the argument named `force`.
fn needs_emptying(path: &Path, force: &str, forced: bool) -> Result<bool> {
    let filled = path.exists() && !file::entries(path)?.is_empty();
    if filled && !forced {
        bail!(
            "Target '{}' exists, is non-empty and is not a git repository. Set '{force}' to True to remove its contents.",
            path.display()
        );
    }
    Ok(filled)
}

fn empty(cx: &Ctx, path: &Path) -> Result<()> {
    file::entries(path)?.iter().try_for_each(|entry| file::remove(cx, &entry.path).map(drop))
}

fn sentences(parts: &[String]) -> String {
    parts.join(". ") + if parts.len() > 1 { "." } else { "" }
}
