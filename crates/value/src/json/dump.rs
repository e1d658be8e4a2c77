//! Writing JSON.

use std::fmt::Write;
use std::io;

use crate::{Map, Value, repr};

/// The options of Python's `json.dumps`, with its defaults.
#[derive(Debug, Clone, Copy)]
pub struct Style<'a> {
    /// Spaces for each level. With any indent, even 0, every item gets a line.
    pub indent: Option<usize>,
    pub sort_keys: bool,
    pub ensure_ascii: bool,
    /// What stands between items, and between a key and its value.
    pub separators: Option<(&'a str, &'a str)>,
}

impl Default for Style<'_> {
    fn default() -> Self {
        Self { indent: None, sort_keys: false, ensure_ascii: true, separators: None }
    }
}

/// Wider indents are a mistake, and would only use up memory.
const MAX_INDENT: usize = 256;
/// About how much [`write_with`] holds at a time.
const PIECE_BYTES: usize = 64 << 10;
const SPACES: &str = "                                ";

/// `json.dumps(value)`.
pub fn dump(value: &Value) -> String {
    dump_with(value, &Style::default())
}

/// Bytes, which JSON lacks, are written as text if they are UTF-8, and else as Python prints them.
pub fn dump_with(value: &Value, style: &Style) -> String {
    let mut writer = Writer::new(style, None);
    writer.value(value, 0);
    writer.out
}

/// Writes what [`dump_with`] gives, without holding all of it.
pub fn write_with(value: &Value, style: &Style, sink: &mut dyn io::Write) -> io::Result<()> {
    let mut writer = Writer::new(style, Some(sink));
    writer.value(value, 0);
    writer.hand_over();
    writer.written
}

struct Writer<'a> {
    out: String,
    style: &'a Style<'a>,
    comma: &'a str,
    colon: &'a str,
    sink: Option<&'a mut dyn io::Write>,
    written: io::Result<()>,
}

impl<'a> Writer<'a> {
    fn new(style: &'a Style<'a>, sink: Option<&'a mut dyn io::Write>) -> Self {
        let default = (if style.indent.is_some() { "," } else { ", " }, ": ");
        let (comma, colon) = style.separators.unwrap_or(default);
        Self { out: String::new(), style, comma, colon, sink, written: Ok(()) }
    }

    /// Moves the text so far to the sink, if there is one. After a failure it is dropped.
    fn hand_over(&mut self) {
        let Some(sink) = &mut self.sink else { return };
        if self.written.is_ok() {
            self.written = sink.write_all(self.out.as_bytes());
        }
        self.out.clear();
    }

    fn value(&mut self, value: &Value, depth: usize) {
        match value {
            Value::Null => self.out.push_str("null"),
            Value::Bool(flag) => _ = write!(self.out, "{flag}"),
            Value::Int(number) => _ = write!(self.out, "{number}"),
            Value::Float(number) => self.out.push_str(match repr::float(*number).as_str() {
                "nan" => "NaN",
                "inf" => "Infinity",
                "-inf" => "-Infinity",
                digits => digits,
            }),
            Value::Str(text) => self.string(text),
            Value::Bytes(bytes) => self.string(&Value::text_or_bytes(bytes).to_string()),
            Value::List(items) | Value::Tuple(items) => self.list(items, depth),
            Value::Map(map) if self.style.sort_keys => {
                let mut sorted = map.clone();
                sorted.sort_keys();
                self.map(&sorted, depth);
            }
            Value::Map(map) => self.map(map, depth),
        }
    }

    fn list(&mut self, items: &[Value], depth: usize) {
        self.out.push('[');
        for (index, item) in items.iter().enumerate() {
            self.separate(index > 0, depth + 1);
            self.value(item, depth + 1);
        }
        if !items.is_empty() {
            self.separate(false, depth);
        }
        self.out.push(']');
    }

    fn map(&mut self, map: &Map, depth: usize) {
        self.out.push('{');
        for (index, (key, value)) in map.iter().enumerate() {
            self.separate(index > 0, depth + 1);
            match key {
                Value::Str(name) => self.string(name),
                Value::Bytes(_) => self.value(key, depth),
                _ => self.string(&dump(key)),
            }
            self.out.push_str(self.colon);
            self.value(value, depth + 1);
        }
        if !map.is_empty() {
            self.separate(false, depth);
        }
        self.out.push('}');
    }

    fn separate(&mut self, comma: bool, depth: usize) {
        if self.out.len() >= PIECE_BYTES {
            self.hand_over();
        }
        if comma {
            self.out.push_str(self.comma);
        }
        if let Some(indent) = self.style.indent {
            self.out.push('\n');
            let width = indent.min(MAX_INDENT) * depth;
            (0..width / SPACES.len()).for_each(|_| self.out.push_str(SPACES));
            self.out.push_str(&SPACES[..width % SPACES.len()]);
        }
    }

    fn string(&mut self, text: &str) {
        self.out.push('"');
        let is_plain = |byte: u8| matches!(byte, b' '..=b'~') & (byte != b'"') & (byte != b'\\');
        match text.bytes().fold(true, |all, byte| all & is_plain(byte)) {
            true => self.out.push_str(text),
            false => self.escaped(text),
        }
        self.out.push('"');
    }

    fn escaped(&mut self, text: &str) {
        for c in text.chars() {
            match c {
                '"' | '\\' => self.out.extend(['\\', c]),
                '\n' => self.out.push_str("\\n"),
                '\r' => self.out.push_str("\\r"),
                '\t' => self.out.push_str("\\t"),
                '\u{8}' => self.out.push_str("\\b"),
                '\u{c}' => self.out.push_str("\\f"),
                ' '..='~' => self.out.push(c),
                '\u{7f}'.. if !self.style.ensure_ascii => self.out.push(c),
                _ => {
                    for unit in c.encode_utf16(&mut [0; 2]) {
                        _ = write!(self.out, "\\u{unit:04x}");
                    }
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{PIECE_BYTES, Style, dump, dump_with, write_with};
    use crate::{Value, list, map};

    #[test]
    fn lays_out_as_python_does() {
        let value = Value::from(map! { "é😀" => list![1.0, f64::NAN], "a" => map! {} });
        assert_eq!(dump(&value), r#"{"\u00e9\ud83d\ude00": [1.0, NaN], "a": {}}"#);
        let style =
            Style { indent: Some(1), sort_keys: true, ensure_ascii: false, separators: None };
        assert_eq!(dump_with(&value, &style), "{\n \"a\": {},\n \"é😀\": [\n  1.0,\n  NaN\n ]\n}");
        assert_eq!(dump(&map! { 2 => (), () => true }.into()), r#"{"2": null, "null": true}"#);
    }

    #[test]
    fn a_long_text_is_written_whole_or_fails() {
        let value: Value = (0..PIECE_BYTES).map(|number| map! { "n" => number }).collect();
        let mut written = Vec::new();
        write_with(&value, &Style::default(), &mut written).unwrap();
        assert_eq!(written, dump(&value).into_bytes());
        let full = write_with(&value, &Style::default(), &mut &mut written[..PIECE_BYTES * 3]);
        assert_eq!(full.unwrap_err().kind(), std::io::ErrorKind::WriteZero);
    }
}
