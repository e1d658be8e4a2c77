//! Python's `str` and `repr`.

use std::fmt::{self, Debug, Display, Formatter, Write};

use crate::{Map, Value};

/// A float as Python prints it: `1.0`, `1e+20`, `1e-05`, `inf`.
pub fn float(number: f64) -> String {
    if number.is_nan() {
        return "nan".into();
    }
    // Rust's `Debug` has the same shortest digits, and switches to an exponent at the same points.
    let text = format!("{number:?}");
    match text.split_once('e') {
        Some((digits, exponent)) => match exponent.strip_prefix('-') {
            Some(exponent) => format!("{digits}e-{exponent:0>2}"),
            None => format!("{digits}e+{exponent:0>2}"),
        },
        None => text,
    }
}

/// Python's `round(number, digits)`, which gives the float that prints with that many decimals.
pub fn round(number: f64, digits: usize) -> f64 {
    format!("{number:.digits$}").parse().unwrap_or(number)
}

/// Text in quotes, as Python's `repr` writes it.
pub fn quoted(text: &str) -> String {
    quote(text.chars(), is_printable)
}

/// Bytes as Python's `repr` writes them.
pub fn bytes(bytes: &[u8]) -> String {
    format!("b{}", quote(bytes.iter().map(|&byte| byte.into()), |c| matches!(c, ' '..='~')))
}

/// Python's `str.isprintable`, but for unassigned characters, which count as printable here.
pub fn is_printable(c: char) -> bool {
    let invisible = matches!(c, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}')
        || matches!(c, '\u{2060}'..='\u{206f}' | '\u{e000}'..='\u{f8ff}' | '\u{feff}');
    c == ' ' || !(c.is_control() || c.is_whitespace() || invisible)
}

fn quote(chars: impl Iterator<Item = char> + Clone, printable: fn(char) -> bool) -> String {
    let has = |wanted| chars.clone().any(|c| c == wanted);
    let mark = if has('\'') && !has('"') { '"' } else { '\'' };
    let mut out = String::from(mark);
    for c in chars {
        match c {
            '\n' => out.push_str("\\n"),
            '\r' => out.push_str("\\r"),
            '\t' => out.push_str("\\t"),
            _ if c == mark || c == '\\' => out.extend(['\\', c]),
            _ if printable(c) => out.push(c),
            '\0'..='\u{ff}' => out.push_str(&format!("\\x{:02x}", c as u32)),
            '\u{100}'..='\u{ffff}' => out.push_str(&format!("\\u{:04x}", c as u32)),
            _ => out.push_str(&format!("\\U{:08x}", c as u32)),
        }
    }
    out.push(mark);
    out
}

fn write_items(f: &mut Formatter<'_>, open: char, items: &[Value], close: &str) -> fmt::Result {
    f.write_char(open)?;
    for (index, item) in items.iter().enumerate() {
        write!(f, "{}{item:?}", if index == 0 { "" } else { ", " })?;
    }
    f.write_str(close)
}

impl Debug for Map {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_char('{')?;
        for (index, (key, value)) in self.iter().enumerate() {
            write!(f, "{}{key:?}: {value:?}", if index == 0 { "" } else { ", " })?;
        }
        f.write_char('}')
    }
}

impl Debug for Value {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => f.write_str("None"),
            Self::Bool(flag) => f.write_str(if *flag { "True" } else { "False" }),
            Self::Int(number) => write!(f, "{number}"),
            Self::Float(number) => f.write_str(&float(*number)),
            Self::Str(text) => f.write_str(&quoted(text)),
            Self::Bytes(data) => f.write_str(&bytes(data)),
            Self::List(items) => write_items(f, '[', items, "]"),
            Self::Tuple(items) => {
                write_items(f, '(', items, if items.len() == 1 { ",)" } else { ")" })
            }
            Self::Map(map) => map.fmt(f),
        }
    }
}

impl Display for Value {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Str(text) => f.pad(text),
            _ => f.pad(&format!("{self:?}")),
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::{Value, list, map};

    #[test]
    fn prints_as_python_does() {
        let check = |value: Value, expected: &str| assert_eq!(value.to_string(), expected);
        check(
            list![1.0, 1e20, 1e-5, 1e15, 0.0001],
            "[1.0, 1e+20, 1e-05, 1000000000000000.0, 0.0001]",
        );
        check(list!["it's", "'\"", "é\n\u{a0}"], r#"["it's", '\'"', 'é\n\xa0']"#);
        check(
            map! { "a" => Value::tuple([()]), true => f64::INFINITY }.into(),
            "{'a': (None,), True: inf}",
        );
        check(Value::bytes(*b"a\xff"), r"b'a\xff'");
    }
}
