//! State functions.

mod grains;

use api::Module;

/// Every module of states.
#[rustfmt::skip]
pub static MODULES: &[Module] = &[
    grains::MODULE,
];
