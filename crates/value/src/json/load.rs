//! Reading JSON.

use crate::{MAX_DEPTH, Map, Value};

/// What is wrong and where. Lines and columns count from 1, and `position` in characters from 0.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{problem}: line {line} column {column} (char {position})")]
pub struct Error {
    pub problem: &'static str,
    pub line: usize,
    pub column: usize,
    pub position: usize,
}

/// `json.loads(text)`.
pub fn load(text: &str) -> Result<Value, Error> {
    let (value, at) = load_prefix(text)?;
    let mut parser = Parser { text, at };
    if parser.peek().is_some() { Err(parser.error("Extra data")) } else { Ok(value) }
}

/// The value that `text` starts with, and how many bytes it took.
pub fn load_prefix(text: &str) -> Result<(Value, usize), Error> {
    let mut parser = Parser { text, at: 0 };
    Ok((parser.value(0)?, parser.at))
}

const WORDS: [(&str, Value); 6] = [
    ("null", Value::Null),
    ("true", Value::Bool(true)),
    ("false", Value::Bool(false)),
    ("NaN", Value::Float(f64::NAN)),
    ("Infinity", Value::Float(f64::INFINITY)),
    ("-Infinity", Value::Float(f64::NEG_INFINITY)),
];

struct Parser<'a> {
    text: &'a str,
    at: usize,
}

impl<'a> Parser<'a> {
    fn error(&self, problem: &'static str) -> Error {
        let before = &self.text[..self.at];
        let column = before.chars().rev().take_while(|&c| c != '\n').count() + 1;
        let line = before.matches('\n').count() + 1;
        Error { problem, line, column, position: before.chars().count() }
    }

    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    /// The next byte after any white space.
    fn peek(&mut self) -> Option<u8> {
        self.at += self.rest().bytes().take_while(|b| b" \t\r\n".contains(b)).count();
        self.rest().bytes().next()
    }

    fn eat(&mut self, wanted: u8) -> bool {
        let found = self.peek() == Some(wanted);
        self.at += usize::from(found);
        found
    }

    fn expect(&mut self, wanted: u8, problem: &'static str) -> Result<(), Error> {
        if self.eat(wanted) { Ok(()) } else { Err(self.error(problem)) }
    }

    fn value(&mut self, depth: usize) -> Result<Value, Error> {
        if depth > MAX_DEPTH {
            Err(self.error("Nested too deeply"))
        } else if self.eat(b'"') {
            self.string()
        } else if self.eat(b'[') {
            self.list(depth)
        } else if self.eat(b'{') {
            self.map(depth)
        } else {
            self.number().or_else(|| self.word()).ok_or_else(|| self.error("Expecting value"))
        }
    }

    fn list(&mut self, depth: usize) -> Result<Value, Error> {
        let mut items = Vec::new();
        while !self.eat(b']') {
            if !items.is_empty() {
                self.expect(b',', "Expecting ',' delimiter")?;
            }
            items.push(self.value(depth + 1)?);
        }
        Ok(Value::List(items.into()))
    }

    fn map(&mut self, depth: usize) -> Result<Value, Error> {
        let mut map = Map::new();
        while !self.eat(b'}') {
            if !map.is_empty() {
                self.expect(b',', "Expecting ',' delimiter")?;
            }
            self.expect(b'"', "Expecting property name enclosed in double quotes")?;
            let key = self.string()?;
            self.expect(b':', "Expecting ':' delimiter")?;
            map.insert(key, self.value(depth + 1)?);
        }
        Ok(map.into())
    }

    fn word(&mut self) -> Option<Value> {
        let (word, value) = WORDS.into_iter().find(|(word, _)| self.rest().starts_with(word))?;
        self.at += word.len();
        Some(value)
    }

    fn number(&mut self) -> Option<Value> {
        let bytes = self.rest().as_bytes();
        let is = |at: usize, set: &[u8]| bytes.get(at).is_some_and(|b| set.contains(b));
        let digits_end = |from: usize| {
            let count = bytes.iter().skip(from).take_while(|b| b.is_ascii_digit()).count();
            (count > 0).then_some(from + count)
        };
        let start = usize::from(is(0, b"-"));
        let mut end = if is(start, b"0") { start + 1 } else { digits_end(start)? };
        if is(end, b".") {
            end = digits_end(end + 1).unwrap_or(end);
        }
        if is(end, b"eE") {
            end = digits_end(end + 1 + usize::from(is(end + 1, b"+-"))).unwrap_or(end);
        }
        let text = &self.rest()[..end];
        self.at += end;
        text.parse().map(Value::Int).or_else(|_| text.parse().map(Value::Float)).ok()
    }

    /// The rest of a string whose opening quote has been read.
    fn string(&mut self) -> Result<Value, Error> {
        let (opening, mut out) = (self.at - 1, String::new());
        loop {
            let rest = self.rest();
            let Some(stop) = rest.bytes().position(|b| matches!(b, b'"' | b'\\' | ..b' ')) else {
                self.at = opening;
                return Err(self.error("Unterminated string starting at"));
            };
            self.at += stop;
            match rest.as_bytes()[stop] {
                b'"' => {
                    self.at += 1;
                    return Ok(if out.is_empty() {
                        rest[..stop].into()
                    } else {
                        (out + &rest[..stop]).into()
                    });
                }
                b'\\' => {
                    out.push_str(&rest[..stop]);
                    out.push(self.escape()?);
                }
                _ => return Err(self.error("Invalid control character at")),
            }
        }
    }

    fn escape(&mut self) -> Result<char, Error> {
        let c = match self.rest().as_bytes().get(1) {
            Some(b'u') => return self.unicode_escape(),
            Some(&same @ (b'"' | b'\\' | b'/')) => same.into(),
            Some(b'b') => '\u{8}',
            Some(b'f') => '\u{c}',
            Some(b'n') => '\n',
            Some(b'r') => '\r',
            Some(b't') => '\t',
            _ => return Err(self.error("Invalid \\escape")),
        };
        self.at += 2;
        Ok(c)
    }

    fn unicode_escape(&mut self) -> Result<char, Error> {
        let unit = |at: usize| {
            let digits = self.text.get(at..at + 6)?.strip_prefix("\\u")?;
            u16::from_str_radix(digits, 16).ok().filter(|_| !digits.starts_with('+'))
        };
        let Some(first) = unit(self.at) else {
            self.at += 1;
            return Err(self.error("Invalid \\uXXXX escape"));
        };
        let decoded = char::decode_utf16([first].into_iter().chain(unit(self.at + 6))).next();
        // Text cannot hold half of a surrogate pair.
        let c = decoded.and_then(Result::ok).unwrap_or(char::REPLACEMENT_CHARACTER);
        self.at += 6 * c.len_utf16();
        Ok(c)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn reads_and_fails_as_python_does() {
        for (text, expected) in [
            (
                r#" {"a": [1, -0.5e1, NaN], "\ud83d\ude00\n": null} "#,
                r"{'a': [1, -5.0, nan], '😀\n': None}",
            ),
            ("18446744073709551616", "18446744073709551616"),
            ("", "Expecting value: line 1 column 1 (char 0)"),
            ("[1,]", "Expecting value: line 1 column 4 (char 3)"),
            ("[1\n2]", "Expecting ',' delimiter: line 2 column 1 (char 3)"),
            (
                "{a: 1}",
                "Expecting property name enclosed in double quotes: line 1 column 2 (char 1)",
            ),
            ("01", "Extra data: line 1 column 2 (char 1)"),
            (" \"é", "Unterminated string starting at: line 1 column 2 (char 1)"),
            (&"[".repeat(999), "Nested too deeply: line 1 column 202 (char 201)"),
        ] {
            let found = super::load(text).map_or_else(|e| e.to_string(), |v| v.to_string());
            assert_eq!(found, expected);
        }
    }
}
