//! State functions.

use api::Module;

/// Every module of states.
#[rustfmt::skip]
pub static MODULES: &[Module] = &[
];
