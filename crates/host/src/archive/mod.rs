//! Lists, unpacks and makes archives, as streams.

mod extract;
mod listing;
mod read;

use std::io;
use std::path::{Path, PathBuf};

use api::{Context, Ctx, Result, bail};
pub use extract::Extraction;
pub use listing::Listing;
pub use read::{Archive, Kind};
use sys::atomic::Staged;
use value::{ConvertError, FromValue, Value};
use zip::write::SimpleFileOptions;

use crate::file::{self, Mode};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Tar,
    Zip,
}

impl Format {
    /// From the end of a path or URL.
    pub fn guess(source: &str) -> Result<Self> {
        const TAR: &[&str] = &["tar", "tgz", "tbz", "tbz2", "txz", "tlz"];
        let name = source.split('?').next().unwrap_or(source).to_lowercase();
        let mut endings = file::base_name(&name).rsplit('.');
        match (endings.next(), endings.next()) {
            (Some("zip"), Some(_)) => Ok(Self::Zip),
            (Some("gz" | "bz2" | "xz" | "lzma"), Some("tar")) => Ok(Self::Tar),
            (Some(ending), Some(_)) if TAR.contains(&ending) => Ok(Self::Tar),
            _ => bail!(
                "Could not guess archive_format from the source's name. Please set it to tar or zip."
            ),
        }
    }
}

impl FromValue for Format {
    fn from_value(value: Value) -> Result<Self, ConvertError> {
        match &*value.to_string().to_lowercase() {
            "tar" => Ok(Self::Tar),
            "zip" => Ok(Self::Zip),
            _ => Err(ConvertError::new("tar or zip", &value)),
        }
    }
}

/// Makes a zip archive of files and folders, named relative to `base`. Returns the members' names.
pub fn make_zip(_: &Ctx, archive: &Path, base: &Path, sources: &[PathBuf]) -> Result<Vec<String>> {
    let mut staged = Staged::new(archive, 0o666).context(file::cannot("write", archive))?;
    let (mut zip, mut names) = (zip::ZipWriter::new(staged.file()), Vec::new());
    for source in sources.iter().map(|source| base.join(source)) {
        let paths = match source.is_dir() {
            true => file::walk(&source, None)?.into_iter().map(|entry| entry.path).collect(),
            false => vec![source],
        };
        for path in paths.iter().filter(|path| *path != archive) {
            let (status, name) =
                (file::status(path)?, path.strip_prefix(base).unwrap_or(path).to_string_lossy());
            let options = SimpleFileOptions::default()
                .unix_permissions(Mode::of(&status).0)
                .large_file(status.len() >> 31 > 0);
            if status.is_dir() {
                zip.add_directory(name.to_string(), options)?;
            } else {
                zip.start_file(name.to_string(), options)?;
                io::copy(&mut file::open(path)?, &mut zip)?;
            }
            names.push(format!("{name}{}", if status.is_dir() { "/" } else { "" }));
        }
    }
    zip.finish()?;
    staged.commit().map(|()| names).context(file::cannot("write", archive))
}

/// How many names a result keeps: `True` means 100, and `False` all.
#[derive(Clone, Copy)]
pub struct Trim(pub Option<usize>);

impl FromValue for Trim {
    fn from_value(value: Value) -> Result<Self, ConvertError> {
        Ok(Self(match value {
            Value::Bool(true) => Some(100),
            _ => value.is_truthy().then(|| value.to()).transpose()?,
        }))
    }
}

impl Trim {
    /// With a last line that says so, if any were left out.
    pub fn noted(self, mut names: Vec<String>) -> Vec<String> {
        if let Some(most) = self.0.filter(|most| names.len() > *most) {
            names.truncate(most);
            names.push(format!("List trimmed after {most} files."));
        }
        names
    }
}
