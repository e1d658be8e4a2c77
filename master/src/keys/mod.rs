//! The master's own keys, and how minions' keys come and go.

mod admin;
mod autosign;
mod ephemeral;
mod identity;
mod join;
mod notes;
mod quota;
mod sign_in;
mod tokens;

pub use admin::{KeyAdmin, Selection};
pub use ephemeral::{Lifetimes, sweep};
pub use identity::{Identity, key_signature, signature_name};
pub use join::join;
pub use notes::{ROTATION_REQUEST, Spare, take_rotation_request};
pub use quota::{PendingRoom, Reservations};
pub use sign_in::sign_in;
pub use tokens::{JoinTokens, Terms, TokenRecord};
