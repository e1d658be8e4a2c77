//! JSON as Python's `json` module reads and writes it: with `NaN` and `Infinity`, integers beyond
//! 64 bits, and its layout and error messages, all of which users' scripts can see.

mod dump;
mod load;

pub use dump::{Style, dump, dump_with, write_with};
pub use load::{Error, load, load_prefix};
