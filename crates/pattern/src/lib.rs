//! Python's regular expressions and shell globs. Every pattern that a user writes goes through here.

mod filter;
mod flags;
mod found;
pub mod glob;
mod regex;
mod template;
mod translate;

pub use filter::selects;
pub use flags::Flags;
pub use found::Match;
pub use regex::{Error, Regex, escape};
pub use template::Template;
