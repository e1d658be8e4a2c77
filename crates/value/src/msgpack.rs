//! msgpack, as Salt uses it on the network, on the event bus and in files.

use rmp::Marker;
use rmp::encode::{self, ByteBuf};

use crate::{MAX_DEPTH, Map, Value};

const EXT_DATE_TIME: u8 = 78;
const EXT_CONSTANT: u8 = 79;

/// How strings are read.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Strings {
    /// The network: either kind is text if it is UTF-8, and bytes if it is not.
    TextOrBytes,
    /// The event bus and files: str is text, which must be UTF-8, and bin is bytes.
    Strict,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("the msgpack data ends in the middle of a value")]
    Truncated,
    #[error("the msgpack value is followed by {0} more bytes")]
    Trailing(usize),
    #[error("the msgpack data is nested more than {MAX_DEPTH} deep")]
    TooDeep,
    #[error("a msgpack string is not UTF-8")]
    NotText,
    #[error("the msgpack data holds the reserved byte 0xc1")]
    Reserved,
    #[error("the msgpack data holds too many values")]
    TooMany,
}

/// Text is written as str and bytes as bin. An integer beyond 64 bits becomes its decimal text.
pub fn encode(value: &Value) -> Vec<u8> {
    let mut out = Vec::new();
    encode_into(value, &mut out);
    out
}

/// Appends what [`encode`] returns.
pub fn encode_into(value: &Value, out: &mut Vec<u8>) {
    let mut buffer = ByteBuf::from_vec(std::mem::take(out));
    write(value, &mut buffer);
    *out = buffer.into_vec();
}

// Writing to memory cannot fail, so the results carry nothing.
fn write(value: &Value, out: &mut ByteBuf) {
    match value {
        Value::Null => _ = encode::write_nil(out),
        Value::Bool(flag) => _ = encode::write_bool(out, *flag),
        Value::Int(number) => match (u64::try_from(*number), i64::try_from(*number)) {
            (Ok(number), _) => _ = encode::write_uint(out, number),
            (_, Ok(number)) => _ = encode::write_sint(out, number),
            _ => _ = encode::write_str(out, &number.to_string()),
        },
        Value::Float(number) => _ = encode::write_f64(out, *number),
        Value::Str(text) => _ = encode::write_str(out, text),
        Value::Bytes(bytes) => _ = encode::write_bin(out, bytes),
        Value::List(items) | Value::Tuple(items) => {
            _ = encode::write_array_len(out, items.len() as u32);
            items.iter().for_each(|item| write(item, out));
        }
        Value::Map(map) => {
            _ = encode::write_map_len(out, map.len() as u32);
            for (key, value) in map {
                write(key, out);
                write(value, out);
            }
        }
    }
}

/// The one value that `bytes` holds.
pub fn decode(bytes: &[u8], strings: Strings) -> Result<Value, Error> {
    decode_at_most(bytes, strings, usize::MAX)
}

/// [`decode`] for data from others: a value can take one byte there, and dozens in memory.
pub fn decode_at_most(bytes: &[u8], strings: Strings, values: usize) -> Result<Value, Error> {
    let mut reader = Reader { rest: bytes, strings, values };
    let value = reader.value(0)?;
    if reader.rest.is_empty() { Ok(value) } else { Err(Error::Trailing(reader.rest.len())) }
}

/// The first value of a stream and how many bytes it took, or `None` until all of it has come.
pub fn decode_prefix(bytes: &[u8], strings: Strings) -> Result<Option<(Value, usize)>, Error> {
    let mut reader = Reader { rest: bytes, strings, values: usize::MAX };
    match reader.value(0) {
        Ok(value) => Ok(Some((value, bytes.len() - reader.rest.len()))),
        Err(Error::Truncated) => Ok(None),
        Err(error) => Err(error),
    }
}

struct Reader<'a> {
    rest: &'a [u8],
    strings: Strings,
    /// How many more it may read.
    values: usize,
}

/// The most items that a declared length reserves room for; a longer collection grows as it is read.
const RESERVE: usize = 16;

impl<'a> Reader<'a> {
    fn take(&mut self, length: usize) -> Result<&'a [u8], Error> {
        self.rest.split_off(..length).ok_or(Error::Truncated)
    }

    fn unsigned(&mut self, width: usize) -> Result<u64, Error> {
        Ok(self.take(width)?.iter().fold(0, |sum, &byte| sum << 8 | u64::from(byte)))
    }

    /// The number that a marker holds or is followed by: the value itself, or a length.
    fn operand(&mut self, marker: Marker) -> Result<u64, Error> {
        use Marker::*;
        match marker {
            FixPos(n) | FixStr(n) | FixArray(n) | FixMap(n) => Ok(n.into()),
            U8 | I8 | Str8 | Bin8 | Ext8 => self.unsigned(1),
            U16 | I16 | Str16 | Bin16 | Ext16 | Array16 | Map16 => self.unsigned(2),
            U32 | I32 | F32 | Str32 | Bin32 | Ext32 | Array32 | Map32 => self.unsigned(4),
            U64 | I64 | F64 => self.unsigned(8),
            FixExt1 => Ok(1),
            FixExt2 => Ok(2),
            FixExt4 => Ok(4),
            FixExt8 => Ok(8),
            FixExt16 => Ok(16),
            FixNeg(_) | Null | True | False | Reserved => Ok(0),
        }
    }

    fn value(&mut self, depth: usize) -> Result<Value, Error> {
        use Marker::*;
        if depth > MAX_DEPTH {
            return Err(Error::TooDeep);
        }
        self.values = self.values.checked_sub(1).ok_or(Error::TooMany)?;
        let marker = Marker::from_u8(self.take(1)?[0]);
        let operand = self.operand(marker)?;
        let length = operand as usize;
        Ok(match marker {
            Null => Value::Null,
            True | False => Value::Bool(marker == True),
            FixPos(_) | U8 | U16 | U32 | U64 => operand.into(),
            FixNeg(number) => Value::Int(number.into()),
            I8 => Value::Int((operand as i8).into()),
            I16 => Value::Int((operand as i16).into()),
            I32 => Value::Int((operand as i32).into()),
            I64 => Value::Int((operand as i64).into()),
            F32 => Value::Float(f32::from_bits(operand as u32).into()),
            F64 => Value::Float(f64::from_bits(operand)),
            FixStr(_) | Str8 | Str16 | Str32 => self.string(length, true)?,
            Bin8 | Bin16 | Bin32 => self.string(length, false)?,
            FixArray(_) | Array16 | Array32 => self.list(length, depth)?,
            FixMap(_) | Map16 | Map32 => self.map(length, depth)?,
            FixExt1 | FixExt2 | FixExt4 | FixExt8 | FixExt16 | Ext8 | Ext16 | Ext32 => {
                self.extension(length, depth)?
            }
            Reserved => return Err(Error::Reserved),
        })
    }

    fn string(&mut self, length: usize, is_text: bool) -> Result<Value, Error> {
        let bytes = self.take(length)?;
        match self.strings {
            Strings::TextOrBytes => Ok(Value::text_or_bytes(bytes)),
            Strings::Strict if is_text => {
                str::from_utf8(bytes).map(Value::from).or(Err(Error::NotText))
            }
            Strings::Strict => Ok(Value::bytes(bytes)),
        }
    }

    fn list(&mut self, length: usize, depth: usize) -> Result<Value, Error> {
        let mut items = Vec::with_capacity(length.min(RESERVE));
        for _ in 0..length {
            items.push(self.value(depth + 1)?);
        }
        Ok(Value::List(items.into()))
    }

    fn map(&mut self, length: usize, depth: usize) -> Result<Value, Error> {
        let mut map = Map::with_capacity(length.min(RESERVE));
        for _ in 0..length {
            map.insert(self.value(depth + 1)?, self.value(depth + 1)?);
        }
        Ok(map.into())
    }

    fn extension(&mut self, length: usize, depth: usize) -> Result<Value, Error> {
        let (code, body) = (self.take(1)?[0], self.take(length)?);
        let known = match code {
            EXT_DATE_TIME => iso_date_time(body),
            EXT_CONSTANT => {
                let mut inner = Reader { rest: body, ..*self };
                let pair = inner.value(depth + 1).ok();
                self.values = inner.values;
                pair.and_then(|pair| pair.as_list()?.get(1).cloned())
            }
            _ => None,
        };
        Ok(known.unwrap_or_else(|| Value::bytes(body)))
    }
}

/// There is no date-time value, so `20200102T03:04:05.000006` becomes ISO 8601 text.
fn iso_date_time(body: &[u8]) -> Option<Value> {
    let text = str::from_utf8(body).ok()?;
    Some(format!("{}-{}-{}", text.get(..4)?, text.get(4..6)?, text.get(6..)?).into())
}

#[cfg(test)]
mod tests {
    use super::Strings::{Strict, TextOrBytes};
    use super::{Error, decode, decode_prefix, encode};
    use crate::{Value, list};

    #[test]
    fn writes_the_smallest_forms() {
        let value = list![1, -33, 256, "a", Value::bytes(*b"b"), 1i128 << 64];
        assert_eq!(
            encode(&value),
            b"\x96\x01\xd0\xdf\xcd\x01\x00\xa1a\xc4\x01b\xb418446744073709551616"
        );
    }

    #[test]
    fn strings_follow_the_chosen_rule() {
        assert_eq!(decode(b"\xc4\x01a", TextOrBytes), Ok("a".into()));
        assert_eq!(decode(b"\xa1\xff", TextOrBytes), Ok(Value::bytes([255])));
        assert_eq!(decode(b"\xc4\x01a", Strict), Ok(Value::bytes(*b"a")));
        assert_eq!(decode(b"\xa1\xff", Strict), Err(Error::NotText));
    }

    #[test]
    fn extensions_become_plain_values() {
        let date = decode(b"\xc7\x18\x4e20200102T03:04:05.000006", Strict);
        assert_eq!(date, Ok("2020-01-02T03:04:05.000006".into()));
        assert_eq!(decode(b"\xd6\x4f\x92\xa1a\x07", Strict), Ok(7.into()));
    }

    #[test]
    fn bad_data_is_an_error() {
        assert_eq!(decode(b"\xdd\xff\xff\xff\xff\x01", Strict), Err(Error::Truncated));
        assert_eq!(decode(&[0x91; 1000], Strict), Err(Error::TooDeep));
        assert_eq!(decode(b"\x01\x02", Strict), Err(Error::Trailing(1)));
    }

    #[test]
    fn a_stream_gives_one_value_at_a_time() {
        assert_eq!(decode_prefix(b"\x92\x01", Strict), Ok(None));
        assert_eq!(decode_prefix(b"\x92\x01\x02\x03", Strict), Ok(Some((list![1, 2], 3))));
    }
}
