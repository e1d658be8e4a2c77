//! Parses a target once, and matches it against each minion's data.

mod compound;
mod data;
mod minion;
mod target;
#[cfg(test)]
mod tests;

pub use compound::without_nodegroups;
pub use data::{Comparison, subdict_match};
pub use minion::{Known, Minion};
pub use target::{Error, Options, Target, parse_network};
