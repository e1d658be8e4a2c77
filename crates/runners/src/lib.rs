//! The functions of salt-run and salt-key.

use api::Module;

/// Every module of runners.
#[rustfmt::skip]
pub static RUNNERS: &[Module] = &[
];
