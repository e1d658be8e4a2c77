//! Lists of rows, drawn as tables.

use value::{Map, Value};

use crate::nested::sorted;
use crate::{Color, Palette};

pub struct Table<'a> {
    palette: &'a Palette,
    given: &'a Map,
    lines: Vec<String>,
}

impl<'a> Table<'a> {
    pub fn new(palette: &'a Palette, given: &'a Map) -> Self {
        Self { palette, given, lines: Vec::new() }
    }

    /// `None` if a row is not text, a list or a map.
    pub fn format(mut self, data: &Value) -> Option<String> {
        let indent = self.number("nested_indent", 0);
        if let (Some(title), Some(_)) = (self.setting("title"), self.setting("rows_key")) {
            self.line(indent, Color::White, &title.to_string(), "\n");
        }
        self.value(data, indent)?;
        Some(self.lines.join("\n"))
    }

    fn setting(&self, name: &str) -> Option<&'a Value> {
        self.given.get(&format!("out.table.{name}")).filter(|value| !value.is_null())
    }

    fn text(&self, name: &str, default: &'a str) -> &'a str {
        self.setting(name).and_then(Value::as_str).unwrap_or(default)
    }

    fn number(&self, name: &str, default: u16) -> usize {
        self.setting(name).and_then(|value| value.to().ok()).unwrap_or(default).into()
    }

    fn is_on(&self, name: &str) -> bool {
        self.setting(name).is_none_or(Value::is_truthy)
    }

    fn line(&mut self, indent: usize, color: Color, text: &str, suffix: &str) {
        self.lines.push(
            " ".repeat(indent) + &self.palette.paint(color, self.palette.harmless(text)) + suffix,
        );
    }

    fn value(&mut self, data: &Value, indent: usize) -> Option<()> {
        let rows_key = self.setting("rows_key");
        let Value::Map(map) = data else {
            return data
                .as_list()
                .filter(|_| rows_key.is_none())
                .map_or(Some(()), |rows| self.rows(rows, None, indent));
        };
        let labels = self.setting("labels_key").and_then(|key| map.get(key));
        for (key, value) in sorted(map) {
            match rows_key {
                Some(wanted) if !map.contains_key(wanted) => {
                    self.value(value, indent)?;
                    continue;
                }
                Some(wanted) if wanted != key => continue,
                Some(_) => {}
                None => {
                    self.line(indent, Color::DarkGray, &key.to_string(), ":");
                    self.line(indent, Color::DarkGray, "----------", "");
                }
            }
            match value.as_list() {
                Some(rows) => self.rows(rows, labels, indent)?,
                None => self.value(value, indent + 4)?,
            }
        }
        Some(())
    }

    fn rows(&mut self, rows: &[Value], labels: Option<&Value>, indent: usize) -> Option<()> {
        let Some(first) = rows.first() else { return Some(()) };
        let keys = |map| sorted(map).into_iter().map(|(key, _)| title(&key.to_string())).collect();
        let header = labels.and_then(cells).or_else(|| first.as_map().map(keys));
        let has_header = header.is_some() && self.is_on("has_header");
        let width = self.number("width", 50);
        let wrap = |row: Vec<String>| row.iter().map(|cell| wrap(cell, width)).collect();
        let rows = header.map(Some).into_iter().chain(rows.iter().map(cells));
        let rows: Vec<_> = rows.map(|row| row.map(wrap)).collect::<Option<_>>()?;
        self.grid(&rows, has_header, indent + 4);
        Some(())
    }

    /// Each cell is a list of lines.
    fn grid(&mut self, rows: &[Vec<Vec<String>>], has_header: bool, indent: usize) {
        let column_width = |column: usize| {
            rows.iter()
                .filter_map(|row| row.get(column))
                .flatten()
                .map(|line| line.chars().count())
                .max()
                .unwrap_or(0)
        };
        let widths: Vec<usize> =
            (0..rows.iter().map(Vec::len).max().unwrap_or(0)).map(column_width).collect();
        let (prefix, between, suffix) =
            (self.text("prefix", "| "), self.text("delim", " | "), self.text("suffix", " |"));
        let side = self.text("justify", "center").to_lowercase();
        let draw = |row: &[Vec<String>], line: usize| {
            let cell = |column: usize| {
                row.get(column).and_then(|cell| cell.get(line)).map_or("", String::as_str)
            };
            let cells: Vec<_> = widths
                .iter()
                .enumerate()
                .map(|(column, width)| justify(cell(column), *width, &side))
                .collect();
            format!("{prefix}{}{suffix}", cells.join(between))
        };
        let rule = self.text("row_delimiter", "-").repeat(draw(&[], 0).chars().count());
        let separate = self.is_on("separate_rows");
        if separate {
            self.line(indent, Color::LightGray, &rule, "");
        }
        for (index, row) in rows.iter().enumerate() {
            for line in 0..row.iter().map(Vec::len).max().unwrap_or(0) {
                self.line(indent, Color::White, &draw(row, line), "");
            }
            if separate || (has_header && index == 0) {
                self.line(indent, Color::LightGray, &rule, "");
            }
        }
    }
}

fn cells(row: &Value) -> Option<Vec<String>> {
    match row {
        Value::Str(text) => Some(vec![text.to_string()]),
        Value::Map(map) => {
            Some(sorted(map).into_iter().map(|(_, cell)| cell.to_string()).collect())
        }
        _ => Some(row.as_list()?.iter().map(Value::to_string).collect()),
    }
}

/// `disk_size` as `Disk Size`.
fn title(key: &str) -> String {
    let mut title = String::new();
    for c in key.replace('_', " ").chars() {
        if title.ends_with(char::is_alphabetic) {
            title.extend(c.to_lowercase());
        } else {
            title.extend(c.to_uppercase());
        }
    }
    title
}

fn wrap(cell: &str, width: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for paragraph in cell.split('\n') {
        for (index, word) in paragraph.split(' ').enumerate() {
            match lines
                .last_mut()
                .filter(|line| index > 0 && line.chars().count() + word.chars().count() < width)
            {
                Some(line) => line.extend([" ", word]),
                None => lines.push(word.into()),
            }
        }
    }
    lines
}

pub fn justify(text: &str, width: usize, side: &str) -> String {
    let room = width.saturating_sub(text.chars().count());
    let left = match side {
        "left" => 0,
        "right" => room,
        // Python puts an odd space on the left only when the width is odd.
        _ => room / 2 + (room & width & 1),
    };
    " ".repeat(left) + text + &" ".repeat(room - left)
}
