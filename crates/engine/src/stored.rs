//! The engine's files in the cache folder: a msgpack map each, with a format version.

use std::io::ErrorKind;
use std::path::Path;

use api::{Context, Result, bail};
use value::msgpack::{self, Strings};
use value::{Map, map};

const FORMAT_KEY: &str = "__format__";
const VERSION: u8 = 1;

pub fn encode(mut data: Map) -> Vec<u8> {
    data.insert(FORMAT_KEY, map! { "version" => VERSION });
    msgpack::encode(&data.into())
}

/// For the owner's eyes only, since states carry pillar.
pub fn write(path: &Path, data: Map) -> Result<()> {
    let folder = path.parent().map_or(Ok(()), std::fs::create_dir_all);
    let written = folder.and_then(|()| sys::atomic::write(path, &encode(data), 0o600));
    written.context(|| format!("Cannot write {}", path.display()))
}

/// `None` when there is no such file. One without a version is Salt's, and has the same content.
pub fn read(path: &Path) -> Result<Option<Map>> {
    let reading = || format!("Cannot read {}", path.display());
    let bytes = match std::fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        bytes => bytes.context(reading)?,
    };
    let data = msgpack::decode(&bytes, Strings::TextOrBytes).context(reading)?;
    let mut data: Map = data.to().context(reading)?;
    match data.remove(FORMAT_KEY).and_then(|format| format.get("version")?.as_int()) {
        Some(version) if version > VERSION.into() => {
            bail!("{}: its format, version {version}, is from a later release", reading())
        }
        _ => Ok(Some(data)),
    }
}

/// It is no error if the file is not there.
pub fn remove(path: &Path) -> Result<()> {
    match std::fs::remove_file(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        removed => removed.context(|| format!("Cannot remove {}", path.display())),
    }
}

/// Refuses a name from the user that would lead out of the folder it is meant for.
pub fn file_name<'a>(name: &'a str, what: &str) -> Result<&'a str> {
    if name.is_empty() || name.contains('/') || name.starts_with('.') {
        bail!("'{name}' is not a valid {what}");
    }
    Ok(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_its_own_files_and_salts_but_not_a_later_format() {
        let folder = tempfile::tempdir().unwrap();
        let (path, data) = (folder.path().join("new/file"), map! { "a" => 1 });
        assert_eq!(read(&path).unwrap(), None);
        write(&path, data.clone()).unwrap();
        assert_eq!(read(&path).unwrap(), Some(data.clone()));
        std::fs::write(&path, msgpack::encode(&data.clone().into())).unwrap();
        assert_eq!(read(&path).unwrap(), Some(data));
        let later = map! { FORMAT_KEY => map! { "version" => 2 } };
        std::fs::write(&path, msgpack::encode(&later.into())).unwrap();
        assert!(read(&path).unwrap_err().to_string().ends_with("is from a later release"));
    }
}
