//! Which keys have gone native: a file for each in `pki_dir`, which an operator may remove.

use std::fs;
use std::io::ErrorKind;
use std::path::PathBuf;

use api::{Context, Result};
use config::Config;
use proto::MinionId;

use crate::roster::Member;

pub const FOLDER: &str = "minions_native";
/// A mark's first line. The second is the SHA-256 of the key that it is about.
const HEADING: &str = "sylvite native mark 1\n";

pub fn path(config: &Config, id: &MinionId) -> PathBuf {
    config.common.pki_dir.join(FOLDER).join(id)
}

/// Brings what the member says in line with the file, and returns it. It blocks.
pub fn load(config: &Config, member: &Member) -> bool {
    let is_marked = config.native.native && is_on_file(config, member);
    member.lines.set_marked(is_marked);
    is_marked
}

/// A mark that cannot be read, or that a later release wrote, still counts.
fn is_on_file(config: &Config, member: &Member) -> bool {
    match fs::read_to_string(path(config, &member.id)) {
        Ok(text) => holds_for(&text, member.key.pem()),
        Err(error) if error.kind() == ErrorKind::NotFound => false,
        Err(error) => {
            tracing::error!("Cannot read {}: {error}", path(config, &member.id).display());
            true
        }
    }
}

fn holds_for(text: &str, pem: &str) -> bool {
    !text.starts_with(HEADING) || text == mark_of(pem)
}

fn mark_of(pem: &str) -> String {
    format!("{HEADING}{}\n", digest::HashType::Sha256.hex(pem.as_bytes()))
}

/// It blocks.
pub fn set(config: &Config, member: &Member) -> Result<()> {
    let folder = config.common.pki_dir.join(FOLDER);
    fs::create_dir_all(&folder).context(|| folder.display())?;
    let mark = mark_of(member.key.pem());
    store::write_as_folder_owner(&path(config, &member.id), mark.as_bytes(), 0o644)?;
    member.lines.set_marked(true);
    Ok(())
}

/// For a key that is no longer accepted. It blocks.
pub fn clear(config: &Config, id: &MinionId) {
    let path = path(config, id);
    if let Some(error) = fs::remove_file(&path).err().filter(|it| it.kind() != ErrorKind::NotFound)
    {
        tracing::error!("Cannot remove {}: {error}", path.display());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mark_is_about_one_key_unless_it_cannot_be_read() {
        let stored = "sylvite native mark 1\n\
                      ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad\n";
        assert!(holds_for(stored, "abc"));
        assert!(!holds_for(stored, "another key"));
        assert!(holds_for("sylvite native mark 2\n", "abc"));
        assert!(holds_for("", "abc"));
    }
}
