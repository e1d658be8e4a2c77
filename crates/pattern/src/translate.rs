//! Rewrites a Python pattern in `fancy-regex`'s syntax, where the two would read it differently.

use crate::Flags;

type Result<T> = std::result::Result<T, String>;

#[derive(Debug, Clone, Default)]
pub struct Translation {
    pub pattern: String,
    /// Names are kept here, since the engine refuses numbered references beside named groups.
    pub names: Vec<(String, usize)>,
    pub groups: usize,
}

pub fn translate(pattern: &str, flags: Flags) -> Result<Translation> {
    let mut translator =
        Translator { rest: pattern, flags, outer: Vec::new(), out: Translation::default() };
    translator.push(&format!("(?{})", case_flag(flags)));
    while let Some(c) = translator.next() {
        translator.token(c)?;
    }
    if !translator.outer.is_empty() {
        return Err("missing ), unterminated subpattern".into());
    }
    Ok(translator.out)
}

/// The character that a backslash and this letter stand for.
pub fn control_escape(letter: char) -> Option<char> {
    "abfnrtv"
        .chars()
        .zip("\x07\x08\x0c\n\r\t\x0b".chars())
        .find(|(name, _)| *name == letter)
        .map(|(_, c)| c)
}

fn case_flag(flags: Flags) -> &'static str {
    if flags.contains(Flags::IGNORECASE) { "i" } else { "-i" }
}

fn literal(c: char) -> String {
    if c.is_alphanumeric() || !c.is_ascii() { c.into() } else { format!("\\x{:02x}", c as u32) }
}

/// What an escape stands for: one character, or a set of them in the engine's syntax.
enum Atom {
    Char(char),
    Set(String),
}

struct Translator<'a> {
    rest: &'a str,
    flags: Flags,
    /// The flags to go back to as each open group closes.
    outer: Vec<Flags>,
    out: Translation,
}

impl<'a> Translator<'a> {
    fn next(&mut self) -> Option<char> {
        let c = self.rest.chars().next()?;
        self.rest = &self.rest[c.len_utf8()..];
        Some(c)
    }

    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn until(&mut self, end: char) -> Result<&'a str> {
        let (taken, rest) =
            self.rest.split_once(end).ok_or(format!("missing {end}, unterminated name"))?;
        self.rest = rest;
        Ok(taken)
    }

    fn digits(&mut self, radix: u32, most: usize) -> &'a str {
        let count = self.rest.chars().take(most).take_while(|c| c.is_digit(radix)).count();
        let digits;
        (digits, self.rest) = self.rest.split_at(count);
        digits
    }

    fn push(&mut self, text: &str) {
        self.out.pattern.push_str(text);
    }

    fn token(&mut self, c: char) -> Result<()> {
        let (verbose, multiline) =
            (self.flags.contains(Flags::VERBOSE), self.flags.contains(Flags::MULTILINE));
        match c {
            ' ' | '\t'..='\r' if verbose => {}
            '#' if verbose => self.rest = self.rest.split_once('\n').map_or("", |(_, rest)| rest),
            '\\' => self.escape()?,
            '[' => self.class()?,
            '(' => self.open()?,
            ')' => {
                self.flags = self.outer.pop().ok_or("unbalanced parenthesis")?;
                self.push(")");
            }
            '{' => self.brace(),
            '.' if self.flags.contains(Flags::DOTALL) => self.push("(?s:.)"),
            '^' if multiline => self.push("(?m:^)"),
            '$' if multiline => self.push("(?m:$)"),
            '$' => self.push(r"(?=\n?\z)"),
            '*' | '+' | '?' if self.nothing_to_repeat() => return Err("nothing to repeat".into()),
            '.' | '^' | '*' | '+' | '?' | '|' => self.out.pattern.push(c),
            _ => self.push(&literal(c)),
        }
        Ok(())
    }

    fn nothing_to_repeat(&self) -> bool {
        ["(", "|", "^", "(?:", "(?i)", "(?-i)"].iter().any(|end| self.out.pattern.ends_with(end))
    }

    /// A brace is a character like any other, unless it starts a well-formed count.
    fn brace(&mut self) {
        let start = self.rest;
        let least = self.digits(10, usize::MAX);
        let most = self.eat(",").then(|| self.digits(10, usize::MAX));
        if (least.is_empty() && most.is_none()) || !self.eat("}") {
            self.rest = start;
            return self.push(&literal('{'));
        }
        self.push(&format!("{{{least:0>1},{}}}", most.unwrap_or(least)));
    }

    fn escape(&mut self) -> Result<()> {
        let is_octal = self.rest.bytes().take(3).filter(|b| matches!(b, b'0'..=b'7')).count() == 3;
        let ascii = self.flags.contains(Flags::ASCII);
        let text = if self.rest.starts_with(|c| matches!(c, '1'..='9')) && !is_octal {
            let number = self.digits(10, 2);
            format!("(?:\\{})", self.group(number)?)
        } else if self.eat("A") {
            r"\A".into()
        } else if self.eat("Z") {
            r"\z".into()
        } else if self.eat("b") {
            if ascii { "(?:(?<=W)(?!W)|(?<!W)(?=W))" } else { r"\b" }.replace('W', "[0-9A-Za-z_]")
        } else if self.eat("B") {
            if ascii { "(?:(?<=W)(?=W)|(?<!W)(?!W))" } else { r"\B" }.replace('W', "[0-9A-Za-z_]")
        } else {
            match self.atom()? {
                Atom::Char(c) => literal(c),
                Atom::Set(set) => set,
            }
        };
        self.push(&text);
        Ok(())
    }

    /// An escape that means the same inside a class and outside.
    fn atom(&mut self) -> Result<Atom> {
        let octal = self.digits(8, 3);
        if let Ok(code) = u32::from_str_radix(octal, 8) {
            let code = u8::try_from(code).or(Err("octal escape value outside of range 0-0o377"))?;
            return Ok(Atom::Char(code.into()));
        }
        let c = self.next().ok_or("bad escape (end of pattern)")?;
        Ok(match c {
            'd' | 'D' | 's' | 'S' | 'w' | 'W' if self.flags.contains(Flags::ASCII) => {
                let members = match c.to_ascii_lowercase() {
                    'd' => "0-9",
                    's' => r"\x09-\x0d\x20",
                    _ => "0-9A-Za-z_",
                };
                Atom::Set(format!("[{}{members}]", if c.is_uppercase() { "^" } else { "" }))
            }
            'd' | 'D' | 's' | 'S' | 'w' | 'W' => Atom::Set(format!("\\{c}")),
            'x' => self.code_point(c, 2)?,
            'u' => self.code_point(c, 4)?,
            'U' => self.code_point(c, 8)?,
            _ if c.is_ascii_alphanumeric() => {
                Atom::Char(control_escape(c).ok_or(format!("bad escape \\{c}"))?)
            }
            _ => Atom::Char(c),
        })
    }

    fn code_point(&mut self, letter: char, length: usize) -> Result<Atom> {
        let digits = self.digits(16, length);
        let code = u32::from_str_radix(digits, 16).ok().filter(|_| digits.len() == length);
        code.and_then(char::from_u32)
            .map(Atom::Char)
            .ok_or(format!("incomplete escape \\{letter}{digits}"))
    }

    /// Every member is escaped: `[`, `&&` and `[:alpha:]` are nothing special to Python.
    fn class(&mut self) -> Result<()> {
        let mut class = String::from(if self.eat("^") { "[^" } else { "[" });
        loop {
            let first = self.member()?;
            let is_range = !self.rest.starts_with("-]") && self.eat("-");
            class += &match (first, is_range.then(|| self.member()).transpose()?) {
                (Atom::Char(c), None) => literal(c),
                (Atom::Set(set), None) => set,
                (Atom::Char(from), Some(Atom::Char(to))) if from <= to => {
                    format!("{}-{}", literal(from), literal(to))
                }
                _ => return Err("bad character range".into()),
            };
            if self.eat("]") {
                self.push(&(class + "]"));
                return Ok(());
            }
        }
    }

    fn member(&mut self) -> Result<Atom> {
        match self.next().ok_or("unterminated character set")? {
            '\\' => self.atom(),
            c => Ok(Atom::Char(c)),
        }
    }

    fn group(&self, name: &str) -> Result<usize> {
        let named =
            self.out.names.iter().find(|(known, _)| known == name).map(|(_, number)| *number);
        let numbered = name.parse().ok().filter(|number| (1..=self.out.groups).contains(number));
        named.or(numbered).ok_or(format!("invalid group reference {name}"))
    }

    fn open(&mut self) -> Result<()> {
        if self.eat("?#") {
            return self.until(')').map(drop);
        }
        if self.eat("?P=") {
            let name = self.until(')')?;
            self.push(&format!("(?:\\{})", self.group(name)?));
            return Ok(());
        }
        self.outer.push(self.flags);
        if let Some(kind) =
            ["?:", "?=", "?!", "?<=", "?<!", "?>"].into_iter().find(|kind| self.eat(kind))
        {
            self.push(&format!("({kind}"));
        } else if self.eat("?(") {
            let name = self.until(')')?;
            self.push(&format!("(?({})", self.group(name)?));
        } else if self.rest.starts_with("?P<") || !self.eat("?") {
            self.out.groups += 1;
            if self.eat("?P<") {
                let name = self.until('>')?;
                self.out.names.push((name.into(), self.out.groups));
            }
            self.push("(");
        } else {
            self.inline_flags()?;
        }
        Ok(())
    }

    /// `(?i)` or `(?i-s:`, after the question mark.
    fn inline_flags(&mut self) -> Result<()> {
        let mut clearing = false;
        loop {
            match self.next().ok_or("missing -, : or )")? {
                '-' => clearing = true,
                end @ (':' | ')') => {
                    self.outer.pop_if(|_| end == ')');
                    self.push(&format!("(?{}{end}", case_flag(self.flags)));
                    return Ok(());
                }
                c => {
                    let flag = Flags::named(&c.to_string()).filter(|_| "aimsux".contains(c));
                    let flag = flag.ok_or(format!("unknown extension ?{c}"))?;
                    self.flags =
                        if clearing { Flags(self.flags.0 & !flag.0) } else { self.flags | flag };
                }
            }
        }
    }
}
