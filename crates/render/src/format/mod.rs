//! Python's two ways of formatting text, `%` and `.format`, and its line wrapping.

mod braces;
mod percent;
mod spec;
mod wrap;

pub use braces::braces;
pub use percent::percent;
pub use spec::character;
pub use wrap::Wrapper;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Align {
    Left,
    Right,
    /// As `str.center`, which favours one side or the other by the width.
    Centre,
    /// As `^` in a format: an odd space goes on the right.
    Middle,
    /// Between a number's sign and its digits.
    AfterSign,
}

pub fn pad(text: &str, width: usize, fill: char, align: Align) -> String {
    let spare = width.saturating_sub(text.chars().count());
    let left = match align {
        Align::Left => 0,
        Align::Right | Align::AfterSign => spare,
        Align::Centre => spare / 2 + (spare & width & 1),
        Align::Middle => spare / 2,
    };
    let filler = |count| String::from(fill).repeat(count);
    filler(left) + text + &filler(spare - left)
}

/// Takes the digits at the start of `text`, as a width or a precision.
fn take_number(text: &mut &str) -> crate::fault::Res<Option<usize>> {
    let (digits, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    *text = rest;
    let number = (!digits.is_empty()).then(|| digits.parse().unwrap_or(usize::MAX));
    crate::limits::text(number.unwrap_or(0)).map(|()| number)
}

/// Takes the first character of `text`, if it is one of these.
fn take_char(text: &mut &str, allowed: &str) -> Option<char> {
    let first = text.chars().next().filter(|&c| allowed.contains(c))?;
    *text = &text[first.len_utf8()..];
    Some(first)
}

/// Python's `ascii`.
fn ascii(repr: &str) -> String {
    let escaped = |c: char| match u32::from(c) {
        ..0x80 => c.to_string(),
        code @ ..0x100 => format!("\\x{code:02x}"),
        code @ ..0x10000 => format!("\\u{code:04x}"),
        code => format!("\\U{code:08x}"),
    };
    repr.chars().map(escaped).collect()
}
