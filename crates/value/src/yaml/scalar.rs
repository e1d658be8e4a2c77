//! The types of scalars. The loader asks what a plain one is, and the dumper what needs quotes.

use std::sync::Arc;

use super::Rules;
use crate::{Value, base64, repr};

const STANDARD_TAGS: &str = "tag:yaml.org,2002:";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Type {
    Str,
    Null,
    Bool,
    Int,
    Float,
    Timestamp,
    Binary,
    /// `<<`, which means something only as a key.
    Merge,
    /// `=`, likewise.
    Default,
}

/// The name of one of YAML's own tags: `int` for `!!int`.
pub fn standard_tag(tag: &str) -> Option<&str> {
    tag.strip_prefix(STANDARD_TAGS)
}

pub fn unknown_tag(tag: &str) -> String {
    format!("could not determine a constructor for the tag {}", repr::quoted(tag))
}

impl Type {
    pub fn of_tag(tag: &str) -> Option<Self> {
        Some(match standard_tag(tag)? {
            "str" | "python/unicode" => Self::Str,
            "null" => Self::Null,
            "bool" => Self::Bool,
            "int" => Self::Int,
            "float" => Self::Float,
            "timestamp" => Self::Timestamp,
            "binary" => Self::Binary,
            "merge" => Self::Merge,
            "value" => Self::Default,
            _ => return None,
        })
    }

    pub fn of_plain(text: &str) -> Self {
        match text {
            "" | "~" | "null" | "Null" | "NULL" => Self::Null,
            "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => Self::Bool,
            "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => Self::Bool,
            "<<" => Self::Merge,
            "=" => Self::Default,
            _ if !matches!(text.as_bytes()[0], b'0'..=b'9' | b'+' | b'-' | b'.') => Self::Str,
            _ if is_int(text) => Self::Int,
            _ if is_float(text) => Self::Float,
            _ if timestamp(text).is_some() => Self::Timestamp,
            _ => Self::Str,
        }
    }

    /// The value of `text` as this type, or what is wrong with it.
    pub fn construct(self, text: Arc<str>, rules: Rules) -> Result<Value, String> {
        let (value, wanted) = match self {
            Self::Str | Self::Timestamp => return Ok(Value::Str(text)),
            Self::Null => return Ok(Value::Null),
            Self::Merge => return Err(unknown_tag(&format!("{STANDARD_TAGS}merge"))),
            Self::Default => return Err(unknown_tag(&format!("{STANDARD_TAGS}value"))),
            Self::Bool => (boolean(&text).map(Value::Bool), "a boolean"),
            // Too long for 128 bits. As text it keeps every digit, and it is what the wire makes of it.
            Self::Int if is_int(&text) => {
                return Ok(int(&text, rules).map_or(Value::Str(text), Value::Int));
            }
            Self::Int => (int(&text, rules).map(Value::Int), "an integer"),
            Self::Float => (float(&text).map(Value::Float), "a number"),
            Self::Binary => (base64::decode(text.as_bytes()).map(Value::bytes), "base64 data"),
        };
        value.ok_or_else(|| format!("failed to decode {wanted}"))
    }
}

fn split_sign(text: &str) -> (bool, &str) {
    (text.starts_with('-'), text.strip_prefix(['-', '+']).unwrap_or(text))
}

fn is_digits(text: &str, radix: u32) -> bool {
    text.bytes().all(|b| b == b'_' || char::from(b).is_digit(radix))
}

/// Digits, each further group of which follows a colon and is below 60.
fn is_whole(text: &str) -> bool {
    let mut groups = text.split(':');
    text.starts_with(|c: char| c.is_ascii_digit())
        && groups.next().is_some_and(|first| is_digits(first, 10))
        && groups
            .all(|group| matches!(group.as_bytes(), [b'0'..=b'9'] | [b'0'..=b'5', b'0'..=b'9']))
}

fn is_int(text: &str) -> bool {
    let (_, text) = split_sign(text);
    match text.as_bytes() {
        [b'0', b'b', _, ..] => is_digits(&text[2..], 2),
        [b'0', b'x', _, ..] => is_digits(&text[2..], 16),
        [b'0', ..] => is_digits(text, 8),
        _ => is_whole(text),
    }
}

fn is_float(text: &str) -> bool {
    let (_, unsigned) = split_sign(text);
    if matches!(unsigned, ".inf" | ".Inf" | ".INF") || matches!(text, ".nan" | ".NaN" | ".NAN") {
        return true;
    }
    let Some((whole, rest)) = unsigned.split_once('.') else { return false };
    let fraction = match rest.split_once(['e', 'E']) {
        Some((fraction, exponent)) => {
            let digits = exponent
                .strip_prefix(['+', '-'])
                .and_then(|digits| skip_digits(digits, 1, usize::MAX));
            if digits != Some("") || whole.contains(':') {
                return false;
            }
            fraction
        }
        None => rest,
    };
    let bare_fraction = text.starts_with('.') && fraction.starts_with(|c: char| c.is_ascii_digit());
    is_digits(fraction, 10) && (bare_fraction || is_whole(whole))
}

fn skip_digits(text: &str, least: usize, most: usize) -> Option<&str> {
    let count = text.bytes().take_while(u8::is_ascii_digit).take(most).count();
    (count >= least).then(|| &text[count..])
}

/// `Some` if `text` is a date, or a date and a time.
fn timestamp(text: &str) -> Option<()> {
    fn field(text: &str, before: char, least: usize) -> Option<&str> {
        skip_digits(text.strip_prefix(before)?, least, 2)
    }
    let rest = field(field(skip_digits(text, 4, 4)?, '-', 1)?, '-', 1)?;
    if rest.is_empty() {
        return (text.len() == 10).then_some(());
    }
    let blank = [' ', '\t'];
    let time = rest
        .strip_prefix(['T', 't'])
        .or(rest.strip_prefix(blank).map(|rest| rest.trim_start_matches(blank)))?;
    let rest = field(field(skip_digits(time, 1, 2)?, ':', 2)?, ':', 2)?;
    let rest =
        rest.strip_prefix('.').map_or(Some(rest), |digits| skip_digits(digits, 0, usize::MAX))?;
    let zone = rest.trim_start_matches(blank);
    if rest.is_empty() || zone == "Z" {
        return Some(());
    }
    let minutes = skip_digits(zone.strip_prefix(['+', '-'])?, 1, 2)?;
    (minutes.is_empty() || field(minutes, ':', 2)?.is_empty()).then_some(())
}

fn boolean(text: &str) -> Option<bool> {
    let is_any = |words: [&str; 3]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
    is_any(["yes", "true", "on"])
        .then_some(true)
        .or(is_any(["no", "false", "off"]).then_some(false))
}

fn int(text: &str, rules: Rules) -> Option<i128> {
    // Salt reads `0644` as 644, so that a file's mode needs no quotes.
    let octal = rules == Rules::Stock || !text.starts_with('0');
    if let (false, Ok(decimal)) = (text.starts_with(['0', '+', '-']), text.parse::<u64>()) {
        return Some(decimal.into());
    }
    let text = text.replace('_', "");
    let (negative, digits) = split_sign(&text);
    let number = match digits.as_bytes() {
        [b'0', b'b', ..] => i128::from_str_radix(&digits[2..], 2).ok()?,
        [b'0', b'x', ..] => i128::from_str_radix(&digits[2..], 16).ok()?,
        [b'0', ..] if octal => i128::from_str_radix(digits, 8).ok()?,
        _ => digits
            .split(':')
            .try_fold(0i128, |sum, group| sum.checked_mul(60)?.checked_add(group.parse().ok()?))?,
    };
    if negative { number.checked_neg() } else { Some(number) }
}

fn float(text: &str) -> Option<f64> {
    let text = text.replace('_', "").to_ascii_lowercase();
    let (negative, digits) = split_sign(&text);
    let number = match digits {
        ".inf" => f64::INFINITY,
        ".nan" => f64::NAN,
        _ => digits
            .split(':')
            .try_fold(0.0, |sum, group| Some(sum * 60.0 + group.parse::<f64>().ok()?))?,
    };
    Some(if negative { -number } else { number })
}
