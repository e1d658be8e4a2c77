//! Execution functions and their operating system providers.

use api::Module;

/// Every module of execution functions.
#[rustfmt::skip]
pub static MODULES: &[Module] = &[
];
