//! Inode flags, by the letters of `lsattr` and `chattr`.

use std::path::Path;

use api::{Context, Ctx, Result};
use rustix::fs::{IFlags, ioctl_getflags, ioctl_setflags};

use super::{cannot, open};

/// In the order that `lsattr` shows them.
#[rustfmt::skip]
const LETTERS: &[(char, u32)] = &[
    ('s', 0x1), ('u', 0x2), ('S', 0x8), ('D', 0x1_0000), ('i', 0x10), ('a', 0x20), ('d', 0x40),
    ('A', 0x80), ('c', 0x4), ('j', 0x4000), ('t', 0x8000), ('T', 0x2_0000), ('e', EXTENTS),
    ('C', 0x80_0000), ('P', 0x2000_0000),
];

/// The file system sets this one, and it cannot be taken away.
const EXTENTS: u32 = 0x8_0000;

pub fn get(path: &Path) -> Result<String> {
    let flags = ioctl_getflags(open(path)?).context(cannot("read the attributes of", path))?;
    Ok(LETTERS.iter().filter(|(_, bit)| flags.bits() & bit != 0).map(|it| it.0).collect())
}

pub fn same(left: &str, right: &str) -> Result<bool> {
    Ok((bits(left)? ^ bits(right)?) & !EXTENTS == 0)
}

/// Leaves the file with exactly these.
pub fn set(cx: &Ctx, path: &Path, letters: &str) -> Result<()> {
    change(cx, path, letters, &LETTERS.iter().map(|it| it.0).collect::<String>())
}

/// Lifts the flags that forbid any other change, for a caller that sets the flags afterwards.
pub fn unlock(cx: &Ctx, path: &Path) -> Result<()> {
    if get(path)?.contains(['i', 'a']) { change(cx, path, "", "ia") } else { Ok(()) }
}

pub fn change(_: &Ctx, path: &Path, add: &str, remove: &str) -> Result<()> {
    let (file, add, remove) = (open(path)?, bits(add)? & !EXTENTS, bits(remove)? & !EXTENTS);
    let changed = ioctl_getflags(&file).and_then(|flags| {
        ioctl_setflags(&file, IFlags::from_bits_retain(flags.bits() & !remove | add))
    });
    changed.context(cannot("change the attributes of", path))
}

fn bits(letters: &str) -> Result<u32> {
    letters.chars().try_fold(0, |bits, letter| {
        let found = LETTERS.iter().find(|it| it.0 == letter);
        Ok(bits | found.context(|| format!("'{letter}' is not a file attribute"))?.1)
    })
}
