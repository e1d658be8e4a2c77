//! Pictures of state runs: a [`Diagram`] of one that is to come, and a [`report`] of one that has
//! been. It does no I/O, and takes every name and text for hostile.

mod diagram;
pub mod report;

pub use diagram::{Diagram, Resolver};

/// Such as `web1, web2 and 40 more`.
fn some_of(names: &[impl AsRef<str>], most: usize) -> String {
    let shown: Vec<_> = names.iter().take(most).map(AsRef::as_ref).collect();
    match names.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// Spells out the characters that would break a line, steer a terminal or turn text round.
pub fn visible(text: &str) -> String {
    let steers =
        |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let spelled = |c: char| if steers(c) { c.escape_default().to_string() } else { c.into() };
    text.chars().map(spelled).collect()
}
