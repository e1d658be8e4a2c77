//! Laying out one value: sign, digits, precision and padding.

use super::{Align, pad, take_char, take_number};
use crate::fault::{Fault, Res, fail};
use crate::obj::Obj;

/// More than a float has digits, and less than Rust's formatter allows.
const MOST_DECIMALS: usize = 2000;

#[derive(Default)]
pub struct Spec {
    pub fill: Option<char>,
    pub align: Option<Align>,
    /// What a number that is not negative starts with.
    pub sign: Option<char>,
    pub alternate: bool,
    pub zero: bool,
    pub width: usize,
    pub grouping: Option<char>,
    pub precision: Option<usize>,
    pub kind: Option<char>,
}

impl Spec {
    /// What follows the colon in `{:>8.2f}`.
    pub fn parse(written: &str) -> Res<Self> {
        let (mut spec, mut rest) = (Self::default(), written);
        let mut chars = written.chars();
        if let Some(fill) =
            chars.next().filter(|_| chars.as_str().starts_with(['<', '>', '^', '=']))
        {
            (spec.fill, rest) = (Some(fill), chars.as_str());
        }
        spec.align = take_char(&mut rest, "<>^=").map(|mark| match mark {
            '<' => Align::Left,
            '>' => Align::Right,
            '^' => Align::Middle,
            _ => Align::AfterSign,
        });
        spec.sign = take_char(&mut rest, "+- ").filter(|&sign| sign != '-');
        spec.alternate = take_char(&mut rest, "#").is_some();
        spec.zero = take_char(&mut rest, "0").is_some();
        spec.width = take_number(&mut rest)?.unwrap_or(0);
        spec.grouping = take_char(&mut rest, ",_");
        if take_char(&mut rest, ".").is_some() {
            spec.precision = take_number(&mut rest)?;
        }
        spec.kind = take_char(&mut rest, "bcdeEfFgGnosxX%");
        if !rest.is_empty() {
            fail!("Invalid format specifier '{written}'");
        }
        Ok(spec)
    }

    /// Python's `format(value, spec)`.
    pub fn apply(&self, value: &Obj) -> Res<String> {
        match (value.defined()?, self.kind) {
            (Obj::Str(text) | Obj::Markup(text), None | Some('s')) => Ok(self.text(text)),
            (Obj::Int(_) | Obj::Bool(_), Some('c')) => {
                Ok(self.text(&character(value)?.to_string()))
            }
            (Obj::Int(_) | Obj::Bool(_), None | Some('b' | 'd' | 'n' | 'o' | 'x' | 'X')) => {
                Ok(self.integer(value.expect_int()?))
            }
            (_, None | Some('e' | 'E' | 'f' | 'F' | 'g' | 'G' | 'n' | '%'))
                if let Some(number) = value.as_float() =>
            {
                Ok(self.float(number))
            }
            (_, Some(kind)) => {
                fail!("Unknown format code '{kind}' for object of type '{}'", value.type_name())
            }
            _ => fail!("unsupported format string passed to {}.__format__", value.type_name()),
        }
    }

    pub fn text(&self, text: &str) -> String {
        let shown: String = text.chars().take(self.precision.unwrap_or(usize::MAX)).collect();
        pad(&shown, self.width, self.filler(), self.align.unwrap_or(Align::Left))
    }

    fn filler(&self) -> char {
        self.fill.unwrap_or(if self.zero { '0' } else { ' ' })
    }

    pub fn integer(&self, number: i128) -> String {
        let size = number.unsigned_abs();
        let (prefix, digits) = match self.kind {
            Some('b') => ("0b", format!("{size:b}")),
            Some('o') => ("0o", format!("{size:o}")),
            Some('x') => ("0x", format!("{size:x}")),
            Some('X') => ("0X", format!("{size:X}")),
            _ => ("", size.to_string()),
        };
        let digits = pad(&digits, self.precision.unwrap_or(0), '0', Align::Right);
        let digits = self.grouped(&digits, if prefix.is_empty() { 3 } else { 4 });
        self.signed(number < 0, if self.alternate { prefix } else { "" }, &digits)
    }

    pub fn float(&self, number: f64) -> String {
        let (size, decimals) = (number.abs(), self.precision.unwrap_or(6).min(MOST_DECIMALS));
        let text = match self.kind.map(|kind| kind.to_ascii_lowercase()) {
            _ if !size.is_finite() => value::repr::float(size),
            None if self.precision.is_none() => value::repr::float(size),
            Some('f') => format!("{size:.decimals$}"),
            Some('%') => format!("{:.decimals$}%", size * 100.0),
            Some('e') => with_exponent(scientific(size, decimals)),
            _ => self.general(size, decimals.max(1)),
        };
        let text =
            if self.kind.is_some_and(char::is_uppercase) { text.to_uppercase() } else { text };
        let (whole, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
        self.signed(number.is_sign_negative(), "", &(self.grouped(whole, 3) + rest))
    }

    /// `g`: so many significant digits, with an exponent only where that is shorter.
    fn general(&self, size: f64, significant: usize) -> String {
        let trimmed = |text: String| match text.contains('.') && !self.alternate {
            true => text.trim_end_matches('0').trim_end_matches('.').to_owned(),
            false => text,
        };
        let (digits, exponent) = scientific(size, significant - 1);
        // With no type letter there is always a decimal, which takes the place of one digit.
        let limit = significant as i32 - i32::from(self.kind.is_none());
        if !(-4..limit).contains(&exponent) {
            return with_exponent((trimmed(digits), exponent));
        }
        let decimals = (significant as i32 - 1 - exponent) as usize;
        let text = trimmed(format!("{size:.decimals$}"));
        if self.kind.is_none() && !text.contains('.') { text + ".0" } else { text }
    }

    fn grouped(&self, digits: &str, size: usize) -> String {
        let Some(mark) = self.grouping else { return digits.into() };
        let groups = digits.as_bytes().rchunks(size).rev().map(String::from_utf8_lossy);
        Vec::from_iter(groups).join(&mark.to_string())
    }

    fn signed(&self, is_negative: bool, prefix: &str, digits: &str) -> String {
        let lead = String::from_iter(if is_negative { Some('-') } else { self.sign }) + prefix;
        match self.align.unwrap_or(if self.zero { Align::AfterSign } else { Align::Right }) {
            Align::AfterSign => {
                let width = self.width.saturating_sub(lead.len());
                lead + &pad(digits, width, self.filler(), Align::Right)
            }
            align => pad(&(lead + digits), self.width, self.filler(), align),
        }
    }
}

fn scientific(size: f64, decimals: usize) -> (String, i32) {
    let text = format!("{size:.decimals$e}");
    let (digits, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    (digits.into(), exponent.parse().unwrap_or(0))
}

fn with_exponent((digits, exponent): (String, i32)) -> String {
    format!("{digits}e{exponent:+03}")
}

/// Python's `chr`.
pub fn character(code: &Obj) -> Res<char> {
    let code = u32::try_from(code.expect_int()?).ok().and_then(char::from_u32);
    code.ok_or_else(|| Fault::new("that number is not a character"))
}
