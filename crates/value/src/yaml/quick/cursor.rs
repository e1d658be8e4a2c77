//! The words of a document, for the quick reader.

use std::borrow::Cow;

/// What [`Cursor::peek`] gives at the end. No document that gets this far holds it.
const END: u8 = 0;
/// libyaml does not take a longer scalar for a key.
const LONGEST_KEY: usize = 1000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Context {
    Block,
    /// Between brackets or braces.
    Flow,
}

pub struct Scalar<'a> {
    pub text: Cow<'a, str>,
    pub is_plain: bool,
    /// As it stands in the document, with any quotes.
    pub written: &'a str,
    start: usize,
}

#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    text: &'a str,
    position: usize,
    line_start: usize,
}

fn is_blank(byte: u8) -> bool {
    matches!(byte, b' ' | b'\n' | END)
}

impl<'a> Cursor<'a> {
    /// `None` unless the text is lines of printable ASCII.
    pub fn new(text: &'a str) -> Option<Self> {
        // Without an early exit, this checks many bytes at a time.
        let is_usual = |byte| matches!(byte, b' '..=b'~') | (byte == b'\n');
        let all_usual = text.bytes().fold(true, |all, byte| all & is_usual(byte));
        all_usual.then_some(Self { text, position: 0, line_start: 0 })
    }

    pub fn peek(&self) -> u8 {
        self.byte(self.position)
    }

    pub fn column(&self) -> usize {
        self.position - self.line_start
    }

    pub fn is_at_end(&self) -> bool {
        self.position == self.text.len()
    }

    /// Whether there is a word here, and it is indented more than `column`.
    pub fn is_right_of(&self, column: usize) -> bool {
        !self.is_at_end() && self.column() > column
    }

    /// Whether this is the dash before an item of a block list.
    pub fn is_at_item(&self) -> bool {
        self.peek() == b'-' && is_blank(self.byte(self.position + 1))
    }

    /// The rest of the line and a cursor at the next word, unless that is right of `column` too.
    pub fn last_line_right_of(&self, column: usize) -> Option<(&'a str, Self)> {
        let line = self.line();
        let mut next = Self { position: self.position + line.len(), ..*self };
        next.pass_blanks();
        (!next.is_right_of(column)).then_some((line, next))
    }

    pub fn is_level_with(&self, other: &Self) -> bool {
        self.position == other.position
    }

    pub fn pass(&mut self, expected: u8) -> bool {
        let found = self.peek() == expected;
        self.position += usize::from(found);
        found
    }

    /// Passes spaces, comments and line breaks.
    pub fn pass_blanks(&mut self) {
        loop {
            self.pass_spaces();
            if self.peek() == b'#' {
                self.position += self.line().len();
            }
            if !self.pass(b'\n') {
                return;
            }
            self.line_start = self.position;
        }
    }

    pub fn pass_document_start(&mut self) -> Option<()> {
        self.pass_blanks();
        if self.column() == 0 && self.rest().starts_with("---\n") {
            self.position += "---".len();
            return self.end_line();
        }
        Some(())
    }

    /// Goes on to the next word, unless this line has another.
    pub fn end_line(&mut self) -> Option<()> {
        self.pass_spaces();
        matches!(self.peek(), b'\n' | b'#' | END).then(|| self.pass_blanks())
    }

    /// Passes the colon that makes a key of the scalar just read, if there is one.
    pub fn pass_colon(&mut self, key: &Scalar<'_>, context: Context) -> bool {
        self.pass_spaces();
        let stands_alone = context == Context::Flow || is_blank(self.byte(self.position + 1));
        stands_alone && self.position - key.start < LONGEST_KEY && self.pass(b':')
    }

    pub fn pass_closing(&mut self, bracket: u8) -> bool {
        self.pass_blanks();
        self.pass(bracket)
    }

    /// After an entry of a flow collection comes a comma or the closing bracket.
    pub fn pass_comma(&mut self, bracket: u8) -> Option<()> {
        self.pass_blanks();
        (self.pass(b',') || self.peek() == bracket).then_some(())
    }

    pub fn scalar(&mut self, context: Context) -> Option<Scalar<'a>> {
        let start = self.position;
        let (text, is_plain) = match self.peek() {
            quote @ (b'\'' | b'"') => (self.quoted(quote)?, false),
            _ => (self.plain(context)?.into(), true),
        };
        Some(Scalar { text, is_plain, written: &self.text[start..self.position], start })
    }

    fn plain(&mut self, context: Context) -> Option<&'a str> {
        let (start, in_flow) = (self.position, context == Context::Flow);
        self.can_start_plain().then_some(())?;
        loop {
            let rest = &self.rest().as_bytes()[1..];
            let may_end = |byte: &u8| MAY_END_PLAIN[usize::from(*byte)];
            self.position += 1 + rest.iter().position(may_end).unwrap_or(rest.len());
            let (before, after) = (self.byte(self.position - 1), self.byte(self.position + 1));
            match self.peek() {
                b'\n' | END => break,
                b'#' if before == b' ' => break,
                b':' if is_blank(after) => break,
                b':' if in_flow && MAY_END_PLAIN[usize::from(after)] => return None,
                b'?' if in_flow => return None,
                b',' | b'[' | b']' | b'{' | b'}' if in_flow => break,
                _ => {}
            }
        }
        Some(self.text[start..self.position].trim_ascii_end())
    }

    fn can_start_plain(&self) -> bool {
        match self.peek() {
            b'-' => !self.is_at_item() && !self.rest().starts_with("---"),
            b'.' => !self.rest().starts_with("..."),
            first => first.is_ascii_alphanumeric() || b"/_$()+;<=\\^~".contains(&first),
        }
    }

    fn quoted(&mut self, quote: u8) -> Option<Cow<'a, str>> {
        let mut text = Cow::Borrowed("");
        self.position += 1;
        loop {
            let is_special = |it: u8| it == quote || it == b'\n' || (it == b'\\' && quote == b'"');
            let length = self.rest().bytes().position(is_special)?;
            text += &self.rest()[..length];
            self.position += length;
            let escaped = match (self.peek(), self.byte(self.position + 1)) {
                (b'\'', b'\'') => '\'',
                (b'\\', b'n') => '\n',
                (b'\\', itself @ (b'"' | b'\\')) => itself.into(),
                _ => return self.pass(quote).then_some(text),
            };
            text.to_mut().push(escaped);
            self.position += 2;
        }
    }

    /// A `|` or `|-` block, whose lines are indented more than `parent`.
    pub fn literal(&mut self, parent: usize) -> Option<String> {
        self.pass(b'|');
        let keeps_last_break = !self.pass(b'-');
        self.pass_spaces();
        self.pass(b'\n').then_some(())?;
        let indent = self.literal_indent().filter(|indent| *indent > parent)?;
        let mut text = String::new();
        while let line = self.line()
            && !self.is_at_end()
            && line.bytes().take(indent).all(|byte| byte == b' ')
        {
            text.push_str(line.get(indent..).unwrap_or_default());
            self.position += line.len();
            text.extend(self.pass(b'\n').then_some('\n'));
        }
        let content = text.trim_end_matches('\n').len();
        text.truncate(content + usize::from(keeps_last_break));
        self.line_start = self.position;
        self.pass_blanks();
        Some(text)
    }

    /// That of the first line with text, unless a blank one before it is longer.
    fn literal_indent(&self) -> Option<usize> {
        let mut longest_blank = 0;
        for line in self.rest().lines() {
            let indent = line.len() - line.trim_ascii_start().len();
            if indent < line.len() {
                return (longest_blank <= indent).then_some(indent);
            }
            longest_blank = longest_blank.max(indent);
        }
        None
    }

    fn pass_spaces(&mut self) {
        while self.peek() == b' ' {
            self.position += 1;
        }
    }

    fn byte(&self, position: usize) -> u8 {
        self.text.as_bytes().get(position).copied().unwrap_or(END)
    }

    fn rest(&self) -> &'a str {
        &self.text[self.position..]
    }

    /// What is left of it, without the break.
    fn line(&self) -> &'a str {
        let rest = self.rest();
        memchr::memchr(b'\n', rest.as_bytes()).map_or(rest, |end| &rest[..end])
    }
}

/// The bytes at which a scalar without quotes needs a closer look.
static MAY_END_PLAIN: [bool; 256] = {
    let (mut table, mut bytes) = ([false; 256], b"\n#:?,[]{}".as_slice());
    while let [byte, rest @ ..] = bytes {
        (table[*byte as usize], bytes) = (true, rest);
    }
    table
};
