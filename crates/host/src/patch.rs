//! Command lines for the `patch` program.

use std::path::Path;

use value::Map;

use crate::process::{Command, Output};

/// Applies `patch` to a file or a folder. It never reverses the patch of its own accord, and keeps
/// no rejects unless `options` say where.
pub fn command(target: &Path, patch: &Path, options: &[String]) -> Command {
    let has = |starts: [&str; 2]| {
        options.iter().any(|it| starts.iter().any(|start| it.starts_with(start)))
    };
    let command = Command::new("patch")
        .args(options)
        .flag("--forward", !has(["-N", "--forward"]))
        .flag("--reject-file=-", !has(["-r", "--reject-file"]))
        .arg("-i")
        .arg(patch);
    match target.is_dir() {
        true => command.arg("-d").arg(target).flag("--strip=0", !has(["-p", "--strip"])),
        false => command.arg("--").arg(target),
    }
}

/// As `cmd.run_all` gives it.
pub fn report(output: &Output) -> Map {
    output.to_map()
}
