//! The default outputter: data as an indented outline.

use std::iter::repeat_n;

use value::{Map, Value, text};

use crate::{Color, Palette};

/// The entries by key, or by the keys' text if they do not all compare.
pub fn sorted(map: &Map) -> Vec<(&Value, &Value)> {
    let mut entries: Vec<_> = map.iter().collect();
    if entries.iter().all(|(key, _)| key.partial_cmp(&entries[0].0).is_some()) {
        entries.sort_by(|(left, _), (right, _)| left.total_cmp(right));
    } else {
        entries.sort_by_cached_key(|(key, _)| key.to_string());
    }
    entries
}

pub struct Nested<'a> {
    palette: &'a Palette,
    failed: bool,
    out: String,
}

impl<'a> Nested<'a> {
    pub fn format(palette: &'a Palette, data: &Value, indent: usize, failed: bool) -> String {
        let mut nested = Self { palette, failed, out: String::new() };
        nested.value(data, indent, "");
        nested.out.truncate(nested.out.trim_end().len());
        nested.out
    }

    fn line(&mut self, indent: usize, color: Color, prefix: &str, text: &str, suffix: &str) {
        let (start, end) = (self.palette.code(color), self.palette.code(Color::Reset));
        self.out.extend(repeat_n(' ', indent));
        self.out.extend([start, prefix, &self.palette.harmless(text), end, suffix, "\n"]);
    }

    fn frame(&self, color: Color) -> Color {
        if self.failed { Color::Red } else { color }
    }

    fn value(&mut self, value: &Value, indent: usize, prefix: &str) {
        match value {
            Value::Str(text) => self.text(text, indent, prefix),
            Value::Bytes(bytes) => match str::from_utf8(bytes) {
                Ok(text) => self.text(text, indent, prefix),
                Err(_) => self.line(indent, Color::Yellow, prefix, "Not string data", ""),
            },
            Value::List(items) | Value::Tuple(items) => self.list(items, indent),
            Value::Map(map) => self.map(map, indent),
            _ => self.line(indent, Color::LightYellow, prefix, &value.to_string(), ""),
        }
    }

    fn text(&mut self, text: &str, indent: usize, prefix: &str) {
        let blank = " ".repeat(prefix.len());
        for (index, line) in text::lines(text).enumerate() {
            self.line(indent, Color::Green, if index == 0 { prefix } else { &blank }, line, "");
        }
    }

    fn list(&mut self, items: &[Value], indent: usize) {
        for item in items {
            if matches!(item, Value::List(_) | Value::Tuple(_) | Value::Map(_)) {
                self.line(indent, self.frame(Color::Green), "", "|_", "");
                self.value(item, indent + 2, "");
            } else {
                self.value(item, indent, "- ");
            }
        }
    }

    fn map(&mut self, map: &Map, indent: usize) {
        let color = self.frame(Color::Cyan);
        if indent > 0 {
            self.line(indent, color, "", "----------", "");
        }
        for (key, value) in sorted(map) {
            self.line(indent, color, "", &key.to_string(), ":");
            self.value(value, indent + 4, "");
        }
    }
}
