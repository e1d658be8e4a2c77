//! Python's `pprint.pformat`.

use crate::{Map, Value, repr, text};

const WIDTH: usize = 80;

/// `repr` with sorted keys, broken over lines where it is wider than 80 columns. Python's default
/// `indent` is 1.
pub fn format(value: &Value, indent: usize) -> String {
    let mut printer = Printer { out: String::new(), step: indent.min(WIDTH) };
    printer.value(&sorted(value), 0, 0, true);
    printer.out
}

fn sorted(value: &Value) -> Value {
    match value {
        Value::List(items) => items.iter().map(sorted).collect(),
        Value::Tuple(items) => Value::tuple(items.iter().map(sorted)),
        Value::Map(map) => {
            let mut entries: Vec<_> = map.iter().map(|(key, value)| (key, sorted(value))).collect();
            entries.sort_by(|(left, _), (right, _)| left.total_cmp(right));
            Value::Map(entries.into_iter().collect())
        }
        _ => value.clone(),
    }
}

fn width(text: &str) -> usize {
    text.chars().count()
}

struct Printer {
    out: String,
    step: usize,
}

impl Printer {
    /// `column` is where the value starts, and `after` how much must follow it on its last line.
    fn value(&mut self, value: &Value, column: usize, after: usize, top: bool) {
        let flat = format!("{value:?}");
        match value {
            _ if column + width(&flat) + after <= WIDTH => self.out.push_str(&flat),
            Value::Map(map) => self.map(map, column, after),
            Value::List(items) => self.items(items, ("[", "]"), column, after),
            Value::Tuple(items) => {
                self.items(items, ("(", if items.len() == 1 { ",)" } else { ")" }), column, after)
            }
            Value::Str(text) if !text.is_empty() => self.text(text, column, after, top),
            _ => self.out.push_str(&flat),
        }
    }

    fn before_item(&mut self, index: usize, column: usize) {
        match index {
            0 => self.out.push_str(&" ".repeat(self.step.saturating_sub(1))),
            _ => self.out.push_str(&format!(",\n{}", " ".repeat(column))),
        }
    }

    fn map(&mut self, map: &Map, column: usize, after: usize) {
        let column = column + self.step;
        self.out.push('{');
        for (index, (key, value)) in map.iter().enumerate() {
            self.before_item(index, column);
            let key = format!("{key:?}: ");
            self.out.push_str(&key);
            let after = if index + 1 == map.len() { after + 1 } else { 1 };
            self.value(value, column + width(&key), after, false);
        }
        self.out.push('}');
    }

    fn items(&mut self, items: &[Value], (open, close): (&str, &str), column: usize, after: usize) {
        let column = column + self.step;
        self.out.push_str(open);
        for (index, item) in items.iter().enumerate() {
            self.before_item(index, column);
            self.value(
                item,
                column,
                if index + 1 == items.len() { after + close.len() } else { 1 },
                false,
            );
        }
        self.out.push_str(close);
    }

    /// Adjacent literals: one for each line, and more where a line is too wide.
    fn text(&mut self, text: &str, column: usize, after: usize, top: bool) {
        let (column, after) = (column + usize::from(top), after + usize::from(top));
        let (mut pieces, mut done) = (Vec::new(), 0);
        for line in text::lines_with_ends(text) {
            let mut piece = String::new();
            for word in words(line) {
                done += word.len();
                let needed = width(&repr::quoted(&format!("{piece}{word}")))
                    + if done == text.len() { after } else { 0 };
                if column + needed > WIDTH && !piece.is_empty() {
                    pieces.push(repr::quoted(&std::mem::take(&mut piece)));
                }
                piece.push_str(word);
            }
            pieces.push(repr::quoted(&piece));
        }
        let joined = pieces.join(&format!("\n{}", " ".repeat(column)));
        self.out.push_str(&if top && pieces.len() > 1 { format!("({joined})") } else { joined });
    }
}

/// Each word with the space after it.
fn words(mut line: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let rest = line.trim_start_matches(|c: char| !c.is_whitespace()).trim_start();
        let word = &line[..line.len() - rest.len()];
        line = rest;
        (!word.is_empty()).then_some(word)
    })
}
