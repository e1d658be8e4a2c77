//! Text encodings by Python's names.

use std::fmt::Write;

use api::{Result, bail};
use value::{ConvertError, FromValue, Value};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Encoding {
    /// `marked` texts start with a byte order mark. `width` is a code unit's, in bytes.
    Unicode {
        width: usize,
        big_endian: bool,
        marked: bool,
    },
    /// ASCII and Latin-1: each byte below the limit is the character of that number.
    Direct {
        limit: u32,
    },
    Legacy(&'static encoding_rs::Encoding),
}

impl Encoding {
    pub const UTF8: Self = Self::unicode(1, false, false);

    const fn unicode(width: usize, big_endian: bool, marked: bool) -> Self {
        Self::Unicode { width, big_endian, marked }
    }

    pub fn named(name: &str) -> Option<Self> {
        Some(match &*name.to_lowercase().replace(['-', '_', ' '], "") {
            "utf8" | "u8" => Self::UTF8,
            "utf8sig" => Self::unicode(1, false, true),
            "utf16" => Self::unicode(2, false, true),
            "utf16le" => Self::unicode(2, false, false),
            "utf16be" => Self::unicode(2, true, false),
            "utf32" => Self::unicode(4, false, true),
            "utf32le" => Self::unicode(4, false, false),
            "utf32be" => Self::unicode(4, true, false),
            "ascii" | "usascii" => Self::Direct { limit: 0x80 },
            "latin1" | "latin" | "l1" | "iso88591" => Self::Direct { limit: 0x100 },
            bare => {
                let labels = [name, &name.replace('_', "-"), bare];
                let find = |label: &&str| encoding_rs::Encoding::for_label(label.as_bytes());
                Self::Legacy(labels.iter().find_map(find)?.output_encoding())
            }
        })
    }

    /// The encoding that a byte order mark at the start announces.
    pub fn announced_by(bytes: &[u8]) -> Option<Self> {
        let (width, big_endian) = match bytes {
            [0xef, 0xbb, 0xbf, ..] => (1, false),
            [0xff, 0xfe, 0, 0, ..] => (4, false),
            [0, 0, 0xfe, 0xff, ..] => (4, true),
            [0xff, 0xfe, ..] => (2, false),
            [0xfe, 0xff, ..] => (2, true),
            _ => return None,
        };
        Some(Self::unicode(width, big_endian, true))
    }

    /// The text without its byte order mark. `None` when the bytes are not in this encoding.
    pub fn decode(self, bytes: &[u8]) -> Option<String> {
        let text: String = match self {
            Self::Unicode { width: 1, .. } => str::from_utf8(bytes).ok()?.into(),
            Self::Unicode { width, .. } if !bytes.len().is_multiple_of(width) => return None,
            Self::Unicode { width: 2, big_endian, .. } => {
                let units = bytes.chunks(2).map(|unit| code_unit(unit, big_endian) as u16);
                char::decode_utf16(units).collect::<Result<_, _>>().ok()?
            }
            Self::Unicode { big_endian, .. } => {
                let units = bytes.chunks(4).map(|unit| code_unit(unit, big_endian));
                units.map(char::from_u32).collect::<Option<_>>()?
            }
            Self::Direct { limit } => {
                let direct = |byte: &u8| (u32::from(*byte) < limit).then_some(char::from(*byte));
                bytes.iter().map(direct).collect::<Option<_>>()?
            }
            Self::Legacy(legacy) => {
                legacy.decode_without_bom_handling_and_without_replacement(bytes)?.into()
            }
        };
        Some(match (self, text.strip_prefix('\u{feff}')) {
            (Self::Unicode { marked: true, .. }, Some(rest)) => rest.into(),
            _ => text,
        })
    }

    /// `errors` is Python's name for what becomes of a character that the encoding lacks.
    pub fn encode(self, text: &str, errors: &str) -> Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity(text.len());
        let mark = matches!(self, Self::Unicode { marked: true, .. }).then_some('\u{feff}');
        for (place, character) in mark.into_iter().chain(text.chars()).enumerate() {
            if !self.push(character, &mut bytes) {
                bytes.extend(stand_in(character, errors, place)?.bytes());
            }
        }
        Ok(bytes)
    }

    fn push(self, character: char, bytes: &mut Vec<u8>) -> bool {
        let mut utf8 = [0; 4];
        let utf8 = character.encode_utf8(&mut utf8);
        match self {
            Self::Unicode { width: 1, .. } => bytes.extend(utf8.bytes()),
            Self::Unicode { width: 2, big_endian, .. } => {
                let order = if big_endian { u16::to_be_bytes } else { u16::to_le_bytes };
                bytes.extend(utf8.encode_utf16().flat_map(order));
            }
            Self::Unicode { big_endian: true, .. } => {
                bytes.extend((character as u32).to_be_bytes())
            }
            Self::Unicode { .. } => bytes.extend((character as u32).to_le_bytes()),
            Self::Direct { limit } if (character as u32) < limit => bytes.push(character as u8),
            Self::Direct { .. } => return false,
            Self::Legacy(legacy) => match legacy.encode(utf8) {
                (encoded, _, false) => bytes.extend(&*encoded),
                _ => return false,
            },
        }
        true
    }
}

fn code_unit(bytes: &[u8], big_endian: bool) -> u32 {
    let shift_in = |unit: u32, byte: &u8| unit << 8 | u32::from(*byte);
    if big_endian { bytes.iter().fold(0, shift_in) } else { bytes.iter().rfold(0, shift_in) }
}

fn stand_in(character: char, errors: &str, place: usize) -> Result<String> {
    let (mut text, number) = (String::new(), u32::from(character));
    match errors {
        "ignore" => {}
        "replace" => text.push('?'),
        "xmlcharrefreplace" => write!(text, "&#{number};")?,
        "backslashreplace" if number < 0x100 => write!(text, "\\x{number:02x}")?,
        "backslashreplace" if number < 0x10000 => write!(text, "\\u{number:04x}")?,
        "backslashreplace" => write!(text, "\\U{number:08x}")?,
        "strict" => bail!("The encoding has no character U+{number:04X} (at position {place})"),
        _ => bail!("Unknown way to handle encoding errors: '{errors}'"),
    }
    Ok(text)
}

impl FromValue for Encoding {
    fn from_value(value: Value) -> Result<Self, ConvertError> {
        let found = value.as_str().and_then(Self::named);
        found.ok_or_else(|| ConvertError::new("the name of an encoding, such as latin-1", &value))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn encodes_and_decodes_as_python_does() {
        let table: &[(&str, &[u8])] = &[
            ("UTF-8", b"a\xc3\xa9"),
            ("utf-8-sig", b"\xef\xbb\xbfa\xc3\xa9"),
            ("utf-16", b"\xff\xfea\0\xe9\0"),
            ("utf_16_be", b"\0a\0\xe9"),
            ("utf-32-le", b"a\0\0\0\xe9\0\0\0"),
            ("latin-1", b"a\xe9"),
            ("cp1252", b"a\xe9"),
        ];
        for (name, bytes) in table {
            let encoding = Encoding::named(name).unwrap();
            assert_eq!(encoding.encode("aé", "strict").unwrap(), *bytes, "{name}");
            assert_eq!(encoding.decode(bytes).as_deref(), Some("aé"), "{name}");
        }
    }

    #[test]
    fn a_character_that_is_lacking_is_handled_as_asked() {
        let ascii = |errors| Encoding::named("ascii").unwrap().encode("é!", errors).ok();
        assert_eq!(ascii("strict"), None);
        assert_eq!(ascii("replace").unwrap(), b"?!");
        assert_eq!(ascii("xmlcharrefreplace").unwrap(), b"&#233;!");
    }
}
