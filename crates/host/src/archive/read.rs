//! Goes through the members of a tar or zip archive.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use api::{Context, Probe, Result, bail};

use super::Format;
use crate::account;
use crate::file::{self, Content, Scratch};
use crate::process::Command;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Kind {
    File,
    Folder,
    Symlink(PathBuf),
    /// Another name of an earlier member.
    HardLink(PathBuf),
    /// A device or a pipe.
    Special,
}

pub struct Member {
    /// As the archive has it, but a tar folder has no slash at its end.
    pub name: String,
    pub kind: Kind,
    pub mode: Option<u32>,
    /// In seconds since 1970.
    pub modified: Option<u64>,
    /// The user and group on this host, where we may give files away.
    pub owner: (Option<u32>, Option<u32>),
}

/// Is given each member with its content.
type Visitor<'a> = &'a mut dyn FnMut(Member, &mut dyn Read) -> Result<()>;

pub struct Archive {
    pub path: PathBuf,
    pub format: Format,
    pub password: Option<String>,
    /// The tar archive that another program has decompressed.
    plain: Option<Scratch>,
}

impl Archive {
    pub fn new(path: &Path, format: Format, password: Option<String>) -> Self {
        Self { path: path.into(), format, password, plain: None }
    }

    /// Reads the archive through a command that is given its path and prints it decompressed.
    pub fn decompressed_by(mut self, cx: &Probe, command: Option<&str>) -> Result<Self> {
        let Some(command) = command else { return Ok(self) };
        let plain = Scratch::new(cx, &Content::Bytes(Vec::new()), None, ".tar")?;
        let shell = Command::new("sh").args(["-c", "exec \"$@\" > \"$0\""]).arg(plain.path());
        shell.args(crate::process::split(command)?).arg(&self.path).query(cx)?.check()?;
        self.plain = Some(plain);
        Ok(self)
    }

    pub fn is_encrypted(&self) -> Result<bool> {
        let mut zip = zip::ZipArchive::new(file::open(&self.path)?)
            .context(file::cannot("read", &self.path))?;
        Ok((0..zip.len())
            .any(|index| zip.by_index_raw(index).is_ok_and(|member| member.encrypted())))
    }

    /// Without `contents`, a zip archive's members come empty, and need no password.
    pub(super) fn visit(&self, contents: bool, visitor: Visitor<'_>) -> Result<()> {
        let visited = match self.format {
            Format::Tar => self.visit_tar(visitor),
            Format::Zip => self.visit_zip(contents, visitor),
        };
        visited.context(|| format!("Archive {}", self.path.display()))
    }

    fn visit_tar(&self, visitor: Visitor<'_>) -> Result<()> {
        use tar::EntryType::*;
        let mut archive =
            tar::Archive::new(decompress(self.plain.as_ref().map_or(&self.path, Scratch::path))?);
        let mut owners = Owners::default();
        for entry in archive.entries()? {
            let mut entry = entry?;
            let target = entry.link_name()?.unwrap_or_default().into_owned();
            let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
            let kind = match entry.header().entry_type() {
                XGlobalHeader => continue,
                Directory => Kind::Folder,
                Symlink => Kind::Symlink(target),
                Link => Kind::HardLink(target),
                Char | Block | Fifo => Kind::Special,
                _ if name.ends_with('/') => Kind::Folder,
                _ => Kind::File,
            };
            let (mode, modified) = (entry.header().mode().ok(), entry.header().mtime().ok());
            visitor(
                Member {
                    name: name.trim_end_matches('/').into(),
                    kind,
                    mode,
                    modified,
                    owner: owners.of(entry.header()),
                },
                &mut entry,
            )?;
        }
        Ok(())
    }

    fn visit_zip(&self, contents: bool, visitor: Visitor<'_>) -> Result<()> {
        let mut zip = zip::ZipArchive::new(BufReader::new(file::open(&self.path)?))?;
        for index in 0..zip.len() {
            let encrypted = zip.by_index_raw(index)?.encrypted();
            let mut entry = match &self.password {
                _ if !contents => zip.by_index_raw(index)?,
                Some(password) if encrypted => zip.by_index_decrypt(index, password.as_bytes())?,
                None if encrypted => {
                    bail!("it is password-protected, but no password was specified")
                }
                _ => zip.by_index(index)?,
            };
            let mut target = String::new();
            if contents && entry.is_symlink() {
                entry.by_ref().take(4096).read_to_string(&mut target)?;
            }
            let kind = match (entry.is_dir(), entry.is_symlink()) {
                (true, _) => Kind::Folder,
                (_, true) => Kind::Symlink(target.into()),
                _ => Kind::File,
            };
            let mode = entry.unix_mode().filter(|mode| mode & 0o777 != 0);
            visitor(
                Member {
                    name: entry.name()?.into(),
                    kind,
                    mode,
                    modified: None,
                    owner: (None, None),
                },
                &mut entry,
            )?;
        }
        Ok(())
    }
}

/// Members' owners, by name where this host knows it and otherwise by number.
#[derive(Default)]
struct Owners {
    users: HashMap<String, Option<u32>>,
    groups: HashMap<String, Option<u32>>,
}

impl Owners {
    fn of(&mut self, header: &tar::Header) -> (Option<u32>, Option<u32>) {
        if !account::is_root() {
            return (None, None);
        }
        let name =
            |name: Option<&[u8]>| String::from_utf8_lossy(name.unwrap_or_default()).into_owned();
        let uid = *self
            .users
            .entry(name(header.username_bytes()))
            .or_insert_with_key(|it| account::uid(it));
        let gid = *self
            .groups
            .entry(name(header.groupname_bytes()))
            .or_insert_with_key(|it| account::gid(it));
        let number = |id: std::io::Result<u64>| u32::try_from(id.ok()?).ok();
        (uid.or(number(header.uid())), gid.or(number(header.gid())))
    }
}

/// By its first bytes, whatever its name says.
fn decompress(path: &Path) -> Result<Box<dyn Read>> {
    let mut file = BufReader::with_capacity(1 << 16, file::open(path)?);
    Ok(match file.fill_buf()? {
        [0x1f, 0x8b, ..] => Box::new(flate2::bufread::MultiGzDecoder::new(file)),
        [b'B', b'Z', b'h', _, 0x31, 0x41, ..] => {
            Box::new(bzip2::bufread::MultiBzDecoder::new(file))
        }
        [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Box::new(lzma_rust2::XzReader::new(file, true)),
        [0x5d, 0, 0, ..] => Box::new(lzma_rust2::LzmaReader::new_mem_limit(file, u32::MAX, None)?),
        _ => Box::new(file),
    })
}
