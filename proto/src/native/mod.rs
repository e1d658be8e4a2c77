//! Native mode: what two Sylvite peers speak in place of Salt's sealed requests and broadcasts.
//!
//! A connection begins as any other on the request port, with one ZeroMQ request and its reply.
//! Those carry a Noise handshake: an [`Offer`] inside a sign-in, which the two RSA keys vouch for,
//! or a [`Resumption`], which a [`Ticket`] does. From then on the socket carries encrypted records
//! of [`Message`]s. `docs/native-mode.md` has the bytes.

mod blocking;
mod connection;
mod fuzz;
mod join;
mod message;
mod noise;
mod offer;
mod records;
mod resume;
#[cfg(test)]
mod tests;

pub use blocking::Client;
pub use connection::Connection;
pub use fuzz::fuzz;
pub use join::join;
pub use message::{Kind, Message, REVOKED, request_body};
pub use noise::Keys;
pub(crate) use offer::versions;
pub use offer::{Intent, Offer, Offering, Role};
pub use records::LARGEST_ORDERED;
pub use resume::{Resumption, Ticket};

/// The key under which a sign-in and its reply have what Salt does not know.
pub(crate) const FIELD: &str = "sylvite";
pub(crate) const VERSION: u32 = 1;
