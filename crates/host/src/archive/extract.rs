//! Unpacks an archive, and nothing of it outside the target.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use api::{Context, Ctx, Result, bail};
use sys::atomic::{Attributes, Staged};

use super::read::Member;
use super::{Archive, Kind};
use crate::file::{self, Mode, Permissions};

pub struct Extraction<'a> {
    pub target: &'a Path,
    /// Whether members get the modes that the archive has for them.
    pub modes: bool,
    /// Names of members to leave out.
    pub excludes: &'a [String],
}

impl Extraction<'_> {
    /// Returns the names of the members.
    pub fn run(&self, cx: &Ctx, archive: &Archive) -> Result<Vec<String>> {
        file::make_folders(cx, self.target, &Permissions::default())?;
        let (top, mut names, mut folders) = (file::real_path(self.target), Vec::new(), Vec::new());
        archive.visit(true, &mut |member, content| {
            if !self.excludes.contains(&member.name) {
                let path = place(&top, Path::new(&member.name))?;
                self.unpack(cx, &top, &path, &member, content)?;
                names.push(member.name.clone());
                folders
                    .extend((member.kind == Kind::Folder && path != top).then_some((path, member)));
            }
            Ok(())
        })?;
        // Last, since filling a folder needs the right to, and changes its time.
        for (path, member) in folders.iter().rev() {
            owner(cx, member)?.with_mode(self.mode(member).map(Mode)).apply(cx, path, false)?;
            file::set_times(cx, path, modified(member), modified(member), false)?;
        }
        Ok(names)
    }

    fn unpack(
        &self,
        cx: &Ctx,
        top: &Path,
        path: &Path,
        member: &Member,
        content: &mut dyn Read,
    ) -> Result<()> {
        file::make_parents(cx, path, &Permissions::default())?;
        match &member.kind {
            Kind::Folder => file::make_folders(cx, path, &Permissions::default()),
            Kind::Symlink(target) => {
                file::symlink_over(cx, target, path)?;
                owner(cx, member)?.apply(cx, path, false).map(drop)
            }
            Kind::HardLink(target) => file::hard_link_over(cx, &place(top, target)?, path),
            Kind::Special => {
                bail!("'{}' is a device or a pipe, which only the tar program unpacks", member.name)
            }
            Kind::File => self.write(path, member, content).context(file::cannot("write", path)),
        }
    }

    fn write(&self, path: &Path, member: &Member, content: &mut dyn Read) -> io::Result<()> {
        let mut staged =
            Staged::new(path, if self.mode(member).is_some() { 0o600 } else { 0o666 })?;
        io::copy(content, staged.file())?;
        Attributes {
            mode: self.mode(member),
            uid: member.owner.0,
            gid: member.owner.1,
            xattrs: Vec::new(),
        }
        .apply(staged.file())?;
        modified(member).map_or(Ok(()), |time| staged.file().set_modified(time))?;
        staged.commit()
    }

    fn mode(&self, member: &Member) -> Option<u32> {
        member.mode.filter(|_| self.modes).map(|mode| mode & 0o7777)
    }
}

fn owner(cx: &Ctx, member: &Member) -> Result<Permissions> {
    Permissions::owned_by(cx, &member.owner.0.into(), &member.owner.1.into())
}

fn modified(member: &Member) -> Option<SystemTime> {
    SystemTime::UNIX_EPOCH.checked_add(Duration::from_secs(member.modified?))
}

/// Where a member goes, unless `..` or a symlink on the way leads out of `top`.
fn place(top: &Path, name: &Path) -> Result<PathBuf> {
    let path = file::normalize(&top.join(name.strip_prefix("/").unwrap_or(name)));
    if path != top && !file::real_path(file::parent(&path)).starts_with(top) {
        bail!("'{}' would be unpacked outside the target", name.display());
    }
    Ok(path)
}
