//! What masters, minions and commands say to each other. Each message can be written and read.

mod clear;
mod delivery;
mod envelope;
pub(crate) mod fields;
mod pillar;
mod publish;
mod request;
mod sealed;
mod sign_in;
mod syndic;
#[cfg(test)]
mod tests;

pub use clear::{ClearRequest, Credentials, Publish, PublishReply};
pub use delivery::{
    DELIVER_WITHIN, FATE, NOT_AFTER, NOT_STORED, OpenJob, OpenJobs, REQUEST_ID, Receipt,
    not_stored, why_not_stored,
};
pub use envelope::{Envelope, Unreadable, bad_load, wrap_clear};
pub use fields::Blob;
pub use publish::{Job, Publication};
pub use request::{EventBatch, REFUSAL, Request, Return, SECRETS, SNAPSHOT};
pub use sealed::{Opened, Outgoing, Sealed, Session};
pub use sign_in::{Answer, Grant, Granted, PublishKey, Refusal, SignIn, SignInReply};
pub use syndic::{CENSUS_CHANGED, Errand, FROM_ABOVE, SYNDIC_SOCKET, Tiers, Unanswered};
use value::{Value, msgpack};

use crate::{Error, Result};

/// The most values in one message.
const MOST_VALUES: usize = 16 << 20;

pub fn pack(value: &Value) -> Vec<u8> {
    msgpack::encode(value)
}

/// Reads as Salt reads the network: any string that is UTF-8 is text, and any other is bytes.
pub fn unpack(bytes: &[u8]) -> Result<Value> {
    unpack_at_most(bytes, MOST_VALUES)
}

fn unpack_at_most(bytes: &[u8], values: usize) -> Result<Value> {
    msgpack::decode_at_most(bytes, msgpack::Strings::TextOrBytes, values).map_err(Error::malformed)
}
