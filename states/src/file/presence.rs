//! `file.absent`, `file.exists` and `file.missing`.

use std::path::Path;

use api::{Args, Outcome, Plan, Probe, Result, State, bail};
use host::file::{self, FilePath};
use value::map;

/// Removes a file, a link, or a folder with all that it holds.
#[derive(Args)]
#[args(state = "file.absent", open)]
pub struct Absent {
    /// The absolute path.
    name: FilePath,
}

impl State for Absent {
    fn plan(&self, _: &Probe) -> Result<Plan<'_>> {
        let (name, path) = (&self.name, self.name.absolute()?.components().as_path());
        if file::normalize(path) == Path::new("/") {
            bail!("Refusing to make \"/\" absent");
        }
        let (title, kind) = match file::lookup(path)? {
            None => return Ok(Plan::satisfied(format!("File {name} is not present"))),
            Some(status) if status.is_dir() => ("Directory", "directory"),
            Some(_) => ("File", "file"),
        };
        let changes = map! { "removed" => name };
        let preview = Outcome::pending(format!("{title} {name} is set for removal"));
        Ok(Plan::change(preview.with_changes(changes.clone()), move |cx| {
            file::remove(cx, path)?;
            Ok(Outcome::success(format!("Removed {kind} {name}")).with_changes(changes))
        }))
    }
}

/// Fails unless the path exists. It changes nothing.
#[derive(Args)]
#[args(state = "file.exists", open)]
pub struct Exists {
    /// The path.
    name: FilePath,
}

impl State for Exists {
    fn plan(&self, _: &Probe) -> Result<Plan<'_>> {
        if !self.name.exists() {
            bail!("Specified path {} does not exist", self.name);
        }
        Ok(Plan::satisfied(format!("Path {} exists", self.name)))
    }
}

/// Fails if the path exists. It changes nothing.
#[derive(Args)]
#[args(state = "file.missing", open)]
pub struct Missing {
    /// The path.
    name: FilePath,
}

impl State for Missing {
    fn plan(&self, _: &Probe) -> Result<Plan<'_>> {
        if self.name.exists() {
            bail!("Specified path {} exists", self.name);
        }
        Ok(Plan::satisfied(format!("Path {} is missing", self.name)))
    }
}
