//! Edits a text file and keeps all that the edit does not touch.

use std::path::{Path, PathBuf};

use api::{Context, Ctx, Result, bail};

use super::{Content, copy_file, looks_binary, read, real_path, with_suffix};
use crate::diff;
use crate::encoding::Encoding;

/// A byte that is not UTF-8 stands in the text as this private-use character plus its value.
const STRAY_BYTES: u32 = 0x10_fe00;

/// A text file as it was read. Work out the new text from [`text`](Self::text), then
/// [`save`](Self::save) it: the encoding, byte order mark, bytes that are not text, owner, mode,
/// extended attributes and links all stay as they were.
pub struct TextFile {
    path: PathBuf,
    text: String,
    encoding: Encoding,
    exists: bool,
}

impl TextFile {
    /// A missing file is an error.
    pub fn read(path: &Path) -> Result<Self> {
        Self::read_as(path, None)
    }

    /// A missing file reads as empty, and saving creates it.
    pub fn read_or_empty(path: &Path) -> Result<Self> {
        match path.exists() {
            true => Self::read(path),
            false => Ok(Self::new(path, String::new(), Encoding::UTF8, false)),
        }
    }

    /// A byte order mark overrules `encoding`. With neither, the file is taken for UTF-8.
    pub fn read_as(path: &Path, encoding: Option<Encoding>) -> Result<Self> {
        if !path.exists() {
            bail!("File not found: {}", path.display());
        }
        let bytes = read(path)?;
        let (text, encoding) = match Encoding::announced_by(&bytes).or(encoding.map(unmarked)) {
            None if looks_binary(&bytes) && bytes.contains(&0) => {
                bail!("Cannot perform string replacements on a binary file: {}", path.display())
            }
            None => (Some(decode_losslessly(&bytes)), Encoding::UTF8),
            Some(utf8 @ Encoding::Unicode { width: 1, marked, .. }) => {
                (Some(decode_losslessly(&bytes[if marked { 3 } else { 0 }..])), utf8)
            }
            Some(encoding) => (encoding.decode(&bytes), encoding),
        };
        let text =
            text.context(|| format!("{} is not in the expected encoding", path.display()))?;
        Ok(Self::new(path, text, encoding, true))
    }

    fn new(path: &Path, text: String, encoding: Encoding, exists: bool) -> Self {
        Self { path: path.into(), text, encoding, exists }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn exists(&self) -> bool {
        self.exists
    }

    /// With its line ends as they are, and without a byte order mark.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Each with its line end.
    pub fn lines(&self) -> Vec<&str> {
        diff::lines(&self.text)
    }

    /// What new lines should end with.
    pub fn line_end(&self) -> &'static str {
        line_end_of(&self.text)
    }

    /// The text with these lines after it.
    pub fn with_lines_appended(&self, lines: &[impl AsRef<str>]) -> String {
        let (mut text, end) = (self.text.clone(), self.line_end());
        if !lines.is_empty() && !text.is_empty() && !text.ends_with('\n') {
            text.push_str(end);
        }
        text.extend(lines.iter().flat_map(|line| [line.as_ref(), end]));
        text
    }

    /// The text with these lines before it.
    pub fn with_lines_prepended(&self, lines: &[impl AsRef<str>]) -> String {
        let lines = lines.iter().flat_map(|line| [line.as_ref(), self.line_end()]);
        lines.chain([self.text()]).collect()
    }

    /// The unified diff to `new`.
    pub fn diff(&self, new: &str) -> String {
        let marked = matches!(self.encoding, Encoding::Unicode { width: 1, marked: true, .. });
        let mark = if marked { "\u{feff}" } else { "" };
        Self::shown(&diff::unified(&[mark, &self.text].concat(), &[mark, new].concat()))
    }

    /// Text from a file, fit for a report: stray bytes show as Latin-1.
    pub fn shown(text: &str) -> String {
        text.chars().map(|it| stray_byte(it).map_or(it, char::from)).collect()
    }

    /// Replaces the file in one step, unless the text is unchanged.
    pub fn save(&self, cx: &Ctx, new: &str) -> Result<()> {
        self.save_with_backup(cx, new, None)
    }

    /// Also keeps the old version, under its name with this suffix.
    pub fn save_with_backup(&self, cx: &Ctx, new: &str, suffix: Option<&str>) -> Result<()> {
        if self.exists && new == self.text {
            return Ok(());
        }
        let bytes = self.encode(new).context(super::cannot("write", &self.path))?;
        if !self.exists {
            return super::write(cx, &self.path, bytes);
        }
        let real = real_path(&self.path);
        if let Some(suffix) = suffix {
            copy_file(cx, &real, &with_suffix(&real, suffix))?;
            if let Ok(target) = self.path.read_link() {
                let link = with_suffix(&self.path, suffix);
                super::symlink_over(cx, &with_suffix(&target, suffix), &link)?;
            }
        }
        super::rewrite(cx, &real, &Content::Bytes(bytes))
    }

    fn encode(&self, text: &str) -> Result<Vec<u8>> {
        let Encoding::Unicode { width: 1, .. } = self.encoding else {
            return self.encoding.encode(text, "strict");
        };
        let mut bytes = self.encoding.encode("", "strict")?;
        for character in text.chars() {
            match stray_byte(character) {
                Some(byte) => bytes.push(byte),
                None => bytes.extend(character.encode_utf8(&mut [0; 4]).bytes()),
            }
        }
        Ok(bytes)
    }
}

/// `\r\n` if the first line ends so, and otherwise `\n`.
pub fn line_end_of(text: &str) -> &'static str {
    match text.split_once('\n') {
        Some((first, _)) if first.ends_with('\r') => "\r\n",
        _ => "\n",
    }
}

pub fn without_line_end(line: &str) -> &str {
    line.trim_end_matches(['\r', '\n'])
}

/// A file that has no byte order mark does not get one.
fn unmarked(encoding: Encoding) -> Encoding {
    match encoding {
        Encoding::Unicode { width, big_endian, .. } => {
            Encoding::Unicode { width, big_endian, marked: false }
        }
        other => other,
    }
}

fn stray_byte(character: char) -> Option<u8> {
    u32::from(character).checked_sub(STRAY_BYTES)?.try_into().ok()
}

fn decode_losslessly(bytes: &[u8]) -> String {
    let stray = |byte: &u8| char::from_u32(STRAY_BYTES + u32::from(*byte));
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        // A stand-in that the file really holds is itself taken apart into stray bytes.
        for part in chunk.valid().split_inclusive(|it| stray_byte(it).is_some()) {
            let real = part.trim_end_matches(|it| stray_byte(it).is_some());
            text.push_str(real);
            text.extend(part.as_bytes()[real.len()..].iter().filter_map(stray));
        }
        text.extend(chunk.invalid().iter().filter_map(stray));
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_appended_line_is_all_that_changes() {
        let table: &[(&[u8], &[u8])] = &[
            (b"a", b"\nz\n"),
            (b"a\r\nb\n", b"z\r\n"),
            (b"caf\xe9 \xf4\x8f\xb9\x81\n", b"z\n"),
            (b"\xef\xbb\xbfa\n", b"z\n"),
            (b"\xfe\xff\0a\0\n", b"\0z\0\n"),
        ];
        for (before, added) in table {
            let temporary = tempfile::NamedTempFile::new().unwrap();
            std::fs::write(&temporary, before).unwrap();
            let file = TextFile::read(temporary.path()).unwrap();
            let after = file.encode(&file.with_lines_appended(&["z"])).unwrap();
            assert_eq!(after, [*before, *added].concat());
        }
    }
}
