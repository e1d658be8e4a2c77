//! The master's own keys, and how minions' keys come and go.

mod admin;
mod autosign;
mod identity;
mod notes;
mod sign_in;

pub use admin::{KeyAdmin, Selection};
pub use identity::{Identity, key_signature, signature_name};
pub use notes::{ROTATION_REQUEST, Spare, take_rotation_request};
pub use sign_in::sign_in;
