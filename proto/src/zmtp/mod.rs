//! ZeroMQ's wire format (ZMTP 3.1, `NULL` mechanism) for the four sockets that Salt uses.
//!
//! | Salt's socket | Here |
//! |---|---|
//! | `ROUTER`, for requests | a [`Responder`] for each connection |
//! | `PUB`, for jobs | one [`Publisher`] |
//! | `REQ` | [`Requester`], or the blocking [`Client`] |
//! | `SUB` | [`Subscriber`] |
//!
//! Each is a thin shell over one state machine that does no I/O. A peer that breaks the format or
//! a limit loses its connection and costs nothing more.

mod backoff;
mod blocking;
mod connection;
mod frame;
mod fuzz;
mod limits;
mod machine;
mod publisher;
mod sockets;
mod tcp;
#[cfg(test)]
mod tests;

pub use backoff::Backoff;
pub use blocking::Client;
pub(crate) use connection::within;
pub use fuzz::fuzz;
pub use limits::{Budget, Limits, Loan};
pub use publisher::Publisher;
pub use sockets::{Requester, Responder, Subscriber};
pub use tcp::{Endpoint, Keepalive, bind, listen};
