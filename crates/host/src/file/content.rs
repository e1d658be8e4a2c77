//! What a file should hold, and how that differs from what it does.

use std::borrow::Cow;
use std::fs::{File, Metadata};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use api::{Context, Result};

use super::{cannot, open, read, status};
use crate::diff;

/// How much of a file decides whether it is text.
const SAMPLE: usize = 512;
/// The most that is compared at a time.
const BLOCK: usize = 1 << 16;
/// Larger files are never held in memory, so they get no diff.
const LARGEST_DIFFED: u64 = 16 << 20;

pub enum Content {
    Bytes(Vec<u8>),
    /// Another file's, which is streamed.
    File(PathBuf),
}

impl Content {
    /// Whether the file at `path`, of this status, holds exactly this.
    pub fn is_in(&self, path: &Path, status: &Metadata) -> Result<bool> {
        // Files in /proc and /sys give a size that has nothing to do with what they hold.
        let sized = std::os::unix::fs::MetadataExt::blocks(status) > 0;
        let same = match self {
            Self::Bytes(bytes) if sized && bytes.len() as u64 != status.len() => Ok(false),
            Self::Bytes(bytes) => same_streams(&bytes[..], open(path)?, status.len()),
            Self::File(source) => same_streams(open(source)?, open(path)?, status.len()),
        };
        same.context(cannot("compare", path))
    }

    /// The diff from `old` to this, or a sentence where a diff would be of no use.
    pub fn diff_from(&self, old: &Self, names: (&str, &str)) -> Result<String> {
        let summary = match (looks_binary(&old.sample()?), looks_binary(&self.sample()?)) {
            (true, true) => "Replace binary file",
            (true, false) => "Replace binary file with text file",
            (false, true) => "Replace text file with binary file",
            _ if old.size()?.max(self.size()?) > LARGEST_DIFFED => "Replace large text file",
            _ => {
                let (old, new) = (displayable(&old.bytes()?), displayable(&self.bytes()?));
                return Ok(diff::of_lines(&diff::lines(&old), &diff::lines(&new), names).concat());
            }
        };
        Ok(summary.into())
    }

    pub fn bytes(&self) -> Result<Cow<'_, [u8]>> {
        Ok(match self {
            Self::Bytes(bytes) => bytes.into(),
            Self::File(path) => read(path)?.into(),
        })
    }

    pub(super) fn size(&self) -> Result<u64> {
        match self {
            Self::Bytes(bytes) => Ok(bytes.len() as u64),
            Self::File(path) => Ok(status(path)?.len()),
        }
    }

    pub(super) fn copy_to(&self, file: &mut File) -> io::Result<u64> {
        match self {
            Self::Bytes(bytes) => file.write_all(bytes).map(|()| bytes.len() as u64),
            Self::File(path) => io::copy(&mut File::open(path)?, file),
        }
    }

    fn sample(&self) -> Result<Vec<u8>> {
        let mut sample = Vec::with_capacity(SAMPLE);
        match self {
            Self::Bytes(bytes) => sample.extend(bytes.iter().take(SAMPLE)),
            Self::File(path) => {
                let mut start = open(path)?.take(SAMPLE as u64);
                start.read_to_end(&mut sample).context(cannot("read", path))?;
            }
        }
        Ok(sample)
    }
}

/// Salt's guess: its start holds a zero byte, or is more than three tenths unprintable.
pub fn looks_binary(bytes: &[u8]) -> bool {
    let sample = &bytes[..bytes.len().min(SAMPLE)];
    let utf8 = str::from_utf8(sample).err().is_none_or(|error| error.error_len().is_none());
    let printable = |byte: &&u8| match **byte {
        b' '..=b'~' | b'\n' | b'\r' | b'\t' | 0x0c | 0x08 => true,
        byte => byte >= 0x80 && utf8,
    };
    let unprintable = sample.len() - sample.iter().filter(printable).count();
    sample.contains(&0) || unprintable * 10 > sample.len() * 3
}

/// A line that is not UTF-8 is taken for Latin-1.
fn displayable(bytes: &[u8]) -> String {
    let lines = bytes.split_inclusive(|byte| *byte == b'\n');
    let latin = |line: &[u8]| Cow::Owned(line.iter().copied().map(char::from).collect());
    lines.map(|line| str::from_utf8(line).map_or_else(|_| latin(line), Cow::Borrowed)).collect()
}

/// Reads one byte more than expected, so that a small file needs one read of each stream.
fn same_streams(mut left: impl Read, mut right: impl Read, expected: u64) -> io::Result<bool> {
    let size = usize::try_from(expected).map_or(BLOCK, |size| (size + 1).clamp(SAMPLE, BLOCK));
    let mut blocks = vec![0; 2 * size];
    let (left_block, right_block) = blocks.split_at_mut(size);
    let mut compared = 0;
    loop {
        let left_count = fill(&mut left, left_block, expected.saturating_sub(compared))?;
        let right_count = fill(&mut right, right_block, expected.saturating_sub(compared))?;
        if left_block[..left_count] != right_block[..right_count] {
            return Ok(false);
        }
        if left_count < size {
            return Ok(true);
        }
        compared += size as u64;
    }
}

/// Fills the block unless the stream ends. A short read just where it was `due` to end is its end.
fn fill(stream: &mut impl Read, block: &mut [u8], due: u64) -> io::Result<usize> {
    let mut filled = 0;
    while filled < block.len() {
        let count = stream.read(&mut block[filled..])?;
        filled += count;
        if count == 0 || filled as u64 == due {
            break;
        }
    }
    Ok(filled)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn streams_are_equal_only_to_the_last_byte() {
        for size in [0, 1, SAMPLE, BLOCK - 1, BLOCK, BLOCK + 1, 3 * BLOCK] {
            let bytes = vec![7; size];
            let same = |other: &[u8]| same_streams(other, &bytes[..], size as u64).unwrap();
            assert!(same(&bytes), "{size}");
            assert!(!same(&vec![7; size + 1]), "{size}");
            assert!(size == 0 || !same(&bytes[1..]), "{size}");
            assert!(size == 0 || !same(&[&bytes[1..], &[8]].concat()), "{size}");
        }
    }

    #[test]
    fn text_is_told_from_binary_data() {
        assert!(!looks_binary(b"") && !looks_binary("żółć".as_bytes()));
        assert!(!looks_binary(b"caf\xe9\n"));
        assert!(looks_binary(b"text\0") && looks_binary(b"\xff\xfe\x01a"));
    }
}
