//! Base64, as Python writes and reads it.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

pub fn encode(bytes: &[u8]) -> String {
    STANDARD.encode(bytes)
}

/// In lines of 76 characters, each with a newline.
pub fn encode_lines(bytes: &[u8]) -> String {
    bytes.chunks(57).map(|line| encode(line) + "\n").collect()
}

/// Skips whatever is not a digit, and needs no padding.
pub fn decode(text: &[u8]) -> Option<Vec<u8>> {
    let is_digit = |b: &u8| b.is_ascii_alphanumeric() || b"+/".contains(b);
    let mut digits: Vec<u8> = text.iter().copied().filter(is_digit).collect();
    let length = digits.len() * 3 / 4;
    if !text.is_ascii() || digits.len() % 4 == 1 {
        return None;
    }
    // Filled with zeros rather than padded, since Python ignores bits left over at the end.
    digits.resize(digits.len().next_multiple_of(4), b'A');
    let mut bytes = STANDARD.decode(digits).ok()?;
    bytes.truncate(length);
    Some(bytes)
}
