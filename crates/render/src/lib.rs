//! Jinja and renderer pipes.

use api::Module;

/// The execution functions that need the renderer's insides.
#[rustfmt::skip]
pub static MODULES: &[Module] = &[
];
