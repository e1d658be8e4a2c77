//! Outputters: a value in, text out.

mod format;
mod formatter;
mod highstate;
mod key;
mod nested;
mod palette;
mod plain;
mod table;
#[cfg(test)]
mod tests;

pub use format::Format;
pub use formatter::Formatter;
pub use palette::{Color, Palette};
