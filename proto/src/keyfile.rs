//! Key files as Salt keeps them, and their fingerprints.

use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use digest::HashType;

use crate::crypto::{PrivateKey, PublicKey};
use crate::{Error, Result};

/// The form in which Salt sends and compares keys: trimmed, with Unix line ends.
pub fn clean_pem(pem: &str) -> String {
    pem.trim().lines().collect::<Vec<_>>().join("\n")
}

/// Digests the lines between `BEGIN` and `END`, as `key.finger` shows it.
pub fn fingerprint(pem: &str, hash_type: HashType) -> String {
    let lines: Vec<_> = pem.lines().filter(|line| !line.trim().is_empty()).collect();
    let inner = lines.get(1..lines.len().saturating_sub(1)).unwrap_or_default();
    let text: String = inner.iter().flat_map(|line| [line, "\n"]).collect();
    let digits = hash_type.hex(text.as_bytes());
    (0..digits.len()).step_by(2).map(|at| &digits[at..at + 2]).collect::<Vec<_>>().join(":")
}

/// `None` when there is no such file.
pub fn read_private(path: &Path) -> Result<Option<PrivateKey>> {
    read(path, PrivateKey::from_pem)
}

/// `None` when there is no such file.
pub fn read_public(path: &Path) -> Result<Option<PublicKey>> {
    read(path, PublicKey::from_pem)
}

pub fn write_public(path: &Path, key: &PublicKey) -> Result<()> {
    write(path, &format!("{}\n", key.pem()), 0o644).map_err(|error| about(path, error))
}

/// Reads `<name>.pem` in `dir`, first making it and `<name>.pub` if they are missing.
pub fn load_or_create(dir: &Path, name: &str, bits: usize) -> Result<PrivateKey> {
    let (private, public) = (dir.join(format!("{name}.pem")), dir.join(format!("{name}.pub")));
    if let Some(key) = read_private(&private)?.filter(|_| public.exists()) {
        return Ok(key);
    }
    // A daemon and a `salt-call` that start together must end up with one key.
    let _turn = lock_folder(dir).map_err(|error| about(dir, error))?;
    let key = match read_private(&private)? {
        Some(key) => key,
        None => {
            let key = PrivateKey::generate(bits)?;
            write(&private, &key.to_pem()?, 0o400).map_err(|error| about(&private, error))?;
            key
        }
    };
    write_public(&public, key.public())?;
    Ok(key)
}

fn lock_folder(dir: &Path) -> io::Result<File> {
    dir.parent().map_or(Ok(()), fs::create_dir_all)?;
    DirBuilder::new().recursive(true).mode(0o700).create(dir)?;
    let folder = File::open(dir)?;
    folder.lock()?;
    Ok(folder)
}

fn read<K>(path: &Path, parse: fn(&str) -> Result<K>) -> Result<Option<K>> {
    match fs::read_to_string(path) {
        Ok(pem) => parse(&pem).map(Some).map_err(|error| about(path, error)),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(about(path, error)),
    }
}

fn write(path: &Path, text: &str, mode: u32) -> io::Result<()> {
    sys::atomic::write_synced(path, text.as_bytes(), mode)
}

fn about(path: &Path, reason: impl ToString) -> Error {
    Error::KeyFile { path: path.into(), reason: reason.to_string() }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[test]
    fn a_pair_is_made_once_and_its_public_half_restored() {
        let dir = tempfile::tempdir().unwrap();
        let pki = dir.path().join("pki/minion");
        let key = load_or_create(&pki, "minion", 2048).unwrap();
        assert_eq!(fs::metadata(pki.join("minion.pem")).unwrap().permissions().mode(), 0o100400);
        fs::remove_file(pki.join("minion.pub")).unwrap();
        assert_eq!(load_or_create(&pki, "minion", 2048).unwrap().public(), key.public());
        assert_eq!(read_public(&pki.join("minion.pub")).unwrap().as_ref(), Some(key.public()));
    }

    #[test]
    fn a_damaged_key_is_named_and_kept() {
        let dir = tempfile::tempdir().unwrap();
        fs::write(dir.path().join("minion.pem"), "junk").unwrap();
        let error = load_or_create(dir.path(), "minion", 2048).unwrap_err().to_string();
        assert!(error.contains("minion.pem: not an RSA private key"), "{error}");
        assert_eq!(fs::read(dir.path().join("minion.pem")).unwrap(), b"junk");
    }

    #[test]
    fn a_fingerprint_covers_the_inner_lines() {
        // `printf 'abc\n' | md5sum`
        let expected = "0b:ee:89:b0:7a:24:8e:27:c8:3f:c3:d5:95:12:13:c1";
        assert_eq!(fingerprint("BEGIN\r\nabc\r\n\r\nEND", HashType::Md5), expected);
    }
}
