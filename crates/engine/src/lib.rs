//! Compiles state trees and runs them in requisite order.

use api::Module;

/// The `state.*` execution functions.
#[rustfmt::skip]
pub static MODULES: &[Module] = &[
];
