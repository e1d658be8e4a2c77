//! Removes, moves, copies, links and touches.

use std::io::{self, ErrorKind};
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::Path;
use std::time::{Duration, SystemTime};

use api::{Context, Ctx, Result, bail};
use nix::fcntl::AT_FDCWD;
use nix::sys::stat::{self, SFlag, UtimensatFlags};
use nix::sys::time::TimeSpec;
use sys::atomic::{Attributes, Staged};

use super::{Mode, Permissions, cannot, lookup, open, parent, real_path, unlink, walk};

/// Removes a file, a link or a whole folder, and says whether anything was there.
pub fn remove(_: &Ctx, path: &Path) -> Result<bool> {
    // With a slash at its end, a symlink's path would name the folder that it leads to.
    let path = path.components().as_path();
    match lookup(path)? {
        Some(status) if status.is_dir() && real_path(path) == Path::new("/") => {
            bail!("Refusing to remove the root directory")
        }
        Some(status) if status.is_dir() => {
            std::fs::remove_dir_all(path).map(|()| true).context(cannot("remove", path))
        }
        Some(_) => unlink(path),
        None => Ok(false),
    }
}

/// Renames within one file system.
pub fn rename(_: &Ctx, from: &Path, to: &Path) -> Result<()> {
    std::fs::rename(from, to).context(|| cannot_move(from, to))
}

/// Renames, or copies to another file system and then removes.
pub fn relocate(cx: &Ctx, from: &Path, to: &Path) -> Result<()> {
    match std::fs::rename(from, to) {
        Err(error) if error.kind() == ErrorKind::CrossesDevices => {
            copy_tree(cx, from, to)?;
            remove(cx, from).map(drop)
        }
        result => result.context(|| cannot_move(from, to)),
    }
}

fn cannot_move(from: &Path, to: &Path) -> String {
    format!("Cannot move {} to {}", from.display(), to.display())
}

/// Copies a file with its mode and extended attributes, and with its owner where that is allowed.
pub fn copy_file(_: &Ctx, from: &Path, to: &Path) -> Result<()> {
    let mut source = open(from)?;
    let mut copy = || -> io::Result<()> {
        let mut staged = Staged::new(to, 0o600)?;
        io::copy(&mut source, staged.file())?;
        let attributes = Attributes::of(from)?;
        if attributes.apply(staged.file()).is_err() {
            let mode = attributes.mode.map(|mode| mode & 0o777);
            Attributes { mode, ..Attributes::default() }.apply(staged.file())?;
        }
        staged.commit()
    };
    copy().context(|| format!("Cannot copy {} to {}", from.display(), to.display()))
}

/// Copies a file, a symlink or a whole folder with modes, owners and times, over what is there.
pub fn copy_tree(cx: &Ctx, from: &Path, to: &Path) -> Result<()> {
    let status = lookup(from)?.context(|| format!("{} does not exist", from.display()))?;
    let below = if status.is_dir() { walk(from, None)? } else { Vec::new() };
    let mut copies = vec![(from, to.to_owned(), &status)];
    for entry in &below {
        copies.push((&entry.path, to.join(entry.path.strip_prefix(from)?), &entry.status));
    }
    for (from, to, status) in &copies {
        match status.file_type() {
            kind if kind.is_dir() => super::make_folders(cx, to, &Permissions::mode(Mode(0o700)))?,
            kind if kind.is_symlink() => symlink_over(cx, &from.read_link()?, to)?,
            kind if kind.is_file() => copy_file(cx, from, to)?,
            kind if kind.is_fifo() => make_node(cx, to, Node::Fifo)?,
            _ => bail!("Cannot copy {}: it is a device or a socket", from.display()),
        }
    }
    // Last and from the bottom up: filling a folder needs the right to, and changes its time.
    for (_, to, status) in copies.iter().rev() {
        let mut permissions = Permissions::of(status);
        if !nix::unistd::geteuid().is_root() {
            permissions = Permissions::mode(Mode(status.mode() & 0o777));
        }
        permissions.apply(cx, to, false)?;
        set_times(cx, to, status.accessed().ok(), status.modified().ok(), false)?;
    }
    Ok(())
}

/// Fails if something is at `link`.
pub fn symlink(_: &Ctx, target: &Path, link: &Path) -> Result<()> {
    std::os::unix::fs::symlink(target, link).context(cannot("create symlink", link))
}

/// Takes the place of a file or link at `link` in one step.
pub fn symlink_over(_: &Ctx, target: &Path, link: &Path) -> Result<()> {
    put_over(link, |name| std::os::unix::fs::symlink(target, name))
}

/// Fails if something is at `link`.
pub fn hard_link(_: &Ctx, target: &Path, link: &Path) -> Result<()> {
    std::fs::hard_link(target, link).context(cannot("create hard link", link))
}

/// Takes the place of a file or link at `link` in one step.
pub fn hard_link_over(_: &Ctx, target: &Path, link: &Path) -> Result<()> {
    put_over(link, |name| std::fs::hard_link(target, name))
}

fn put_over(link: &Path, make: impl Fn(&Path) -> io::Result<()>) -> Result<()> {
    let put = || match make(link) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            let made = tempfile::Builder::new().prefix(".sylvite-").make_in(parent(link), &make)?;
            let name = made.into_temp_path();
            // Dropping the name removes it: a rename leaves it where both are one file already.
            std::fs::rename(&name, link)
        }
        result => result,
    };
    put().context(cannot("create link", link))
}

/// `None` means now.
pub fn set_times(
    _: &Ctx,
    path: &Path,
    accessed: Option<SystemTime>,
    modified: Option<SystemTime>,
    follow: bool,
) -> Result<()> {
    let spec = |time: Option<SystemTime>| {
        let since = |time: SystemTime| time.duration_since(SystemTime::UNIX_EPOCH);
        time.map_or(TimeSpec::UTIME_NOW, |time| since(time).unwrap_or(Duration::ZERO).into())
    };
    let flags =
        if follow { UtimensatFlags::FollowSymlink } else { UtimensatFlags::NoFollowSymlink };
    stat::utimensat(AT_FDCWD, path, &spec(accessed), &spec(modified), flags)
        .context(cannot("set the times of", path))
}

/// Creates an empty file if there is none, and sets its times, counted from 1970. `None` means now.
pub fn touch(
    cx: &Ctx,
    path: &Path,
    atime: Option<Duration>,
    mtime: Option<Duration>,
) -> Result<()> {
    if !path.exists() {
        super::write(cx, path, [])?;
    }
    let time = |since: Option<Duration>| since.map(|since| SystemTime::UNIX_EPOCH + since);
    set_times(cx, path, time(atime), time(mtime), true)
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Node {
    Character { major: u64, minor: u64 },
    Block { major: u64, minor: u64 },
    Fifo,
}

impl Node {
    /// By the letter that `mknod` knows it by.
    pub fn named(letter: &str, major: u64, minor: u64) -> Result<Self> {
        match letter {
            "c" => Ok(Self::Character { major, minor }),
            "b" => Ok(Self::Block { major, minor }),
            "p" => Ok(Self::Fifo),
            _ => bail!(
                "Node type unavailable: '{letter}'. Available node types are character ('c'), \
                 block ('b'), and pipe ('p')"
            ),
        }
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Character { .. } => "Character device",
            Self::Block { .. } => "Block device",
            Self::Fifo => "Fifo pipe",
        }
    }

    /// The special file of this status, if it is one.
    pub fn of(status: &std::fs::Metadata) -> Option<Self> {
        let (major, minor) = (stat::major(status.rdev()), stat::minor(status.rdev()));
        match status.file_type() {
            kind if kind.is_char_device() => Some(Self::Character { major, minor }),
            kind if kind.is_block_device() => Some(Self::Block { major, minor }),
            kind => kind.is_fifo().then_some(Self::Fifo),
        }
    }
}

/// Makes a special file with mode 0600.
pub fn make_node(_: &Ctx, path: &Path, node: Node) -> Result<()> {
    let (kind, device) = match node {
        Node::Character { major, minor } => (SFlag::S_IFCHR, stat::makedev(major, minor)),
        Node::Block { major, minor } => (SFlag::S_IFBLK, stat::makedev(major, minor)),
        Node::Fifo => (SFlag::S_IFIFO, 0),
    };
    let private = stat::Mode::S_IRUSR | stat::Mode::S_IWUSR;
    stat::mknod(path, kind, private, device).context(cannot("create", path))
}
