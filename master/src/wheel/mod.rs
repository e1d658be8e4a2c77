//! Wheel functions: the master's own affairs. `salt-key` is a front to those for keys.

mod key;
mod key_pairs;
mod minions;

use api::Module;

pub const MODULES: &[Module] = &[key::MODULE, key_pairs::MODULE, minions::MODULE];
