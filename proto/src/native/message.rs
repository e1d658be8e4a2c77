//! What native peers say to each other.

use std::sync::Arc;

use value::Map;

use super::Ticket;
use crate::crypto::Nonce;
use crate::message::fields::unpack_map;
use crate::message::{Job, Request, pack};
use crate::{Error, MinionId, Result};

/// The [`Kind::Goodbye`] for a key that has been deleted or rejected.
pub const REVOKED: &str = "The master no longer accepts this minion's key.";

/// A peer ignores a kind that it does not know, so that later releases can add some.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// The minion's first record, which proves that it has the keys.
    Hello = 1,
    /// The master's answer to that, with a ticket. A connection by a ticket gets none.
    Welcome = 2,
    /// Why the master is about to hang up, as text.
    Goodbye = 3,
    Ping = 4,
    Pong = 5,
    Request = 6,
    Reply = 7,
    /// In place of a reply: why the master could not read the request, as text.
    Unreadable = 8,
    Job = 9,
    /// The master lacks this minion's grains or pillar, and wants it to ask for pillar.
    Refresh = 10,
}

impl Kind {
    const ALL: [Self; 10] = [
        Self::Hello,
        Self::Welcome,
        Self::Goodbye,
        Self::Ping,
        Self::Pong,
        Self::Request,
        Self::Reply,
        Self::Unreadable,
        Self::Job,
        Self::Refresh,
    ];

    pub(super) fn numbered(number: u8) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| *kind as u8 == number)
    }
}

/// A clone shares the body, so a job is packed once for all its minions.
#[derive(Clone)]
pub struct Message {
    pub kind: Kind,
    /// The minion's number for a request, which the reply repeats. Otherwise 0.
    pub id: u32,
    pub body: Arc<Vec<u8>>,
}

impl Message {
    pub fn new(kind: Kind, id: u32, body: impl Into<Vec<u8>>) -> Self {
        Self { kind, id, body: Arc::new(body.into()) }
    }

    /// One that says nothing but its kind.
    pub fn bare(kind: Kind) -> Self {
        Self::new(kind, 0, Vec::new())
    }

    pub fn welcome(ticket: &Ticket) -> Self {
        Self::new(Kind::Welcome, 0, pack(&ticket.to_map().into()))
    }

    pub fn job(job: &Job) -> Self {
        Self::new(Kind::Job, 0, pack(&job.to_load().into()))
    }

    pub fn check_size(&self, largest: usize) -> Result<()> {
        match self.body.len() {
            size if size <= largest => Ok(()),
            size => Err(Error::malformed(format!("{size} bytes are over the limit of {largest}"))),
        }
    }

    pub fn read_job(&self) -> Result<Job> {
        Job::parse(unpack_map(&self.body)?)
    }

    /// The ticket in the master's first message.
    pub fn read_welcome(&self) -> Result<Ticket> {
        match self.kind {
            Kind::Welcome => Ticket::from_map(&unpack_map(&self.body)?),
            Kind::Goodbye => Err(self.farewell()),
            other => Err(Error::Native(format!("{other:?} came before Welcome"))),
        }
    }

    /// The result in a [`Kind::Reply`], or the error in a [`Kind::Unreadable`].
    pub fn read_reply(&self) -> Result<value::Value> {
        match self.kind {
            Kind::Reply => crate::message::unpack(&self.body),
            _ => Err(Error::malformed(String::from_utf8_lossy(&self.body))),
        }
    }

    /// The error that a [`Kind::Goodbye`] stands for.
    pub fn farewell(&self) -> Error {
        Error::Dismissed(String::from_utf8_lossy(&self.body).into_owned())
    }
}

/// The body of a [`Kind::Request`]. One that may be sent again needs a `nonce`, by which the master
/// knows not to apply it twice.
pub fn request_body(id: &MinionId, request: &Request, nonce: Option<Nonce>) -> Vec<u8> {
    let mut load: Map = request.to_load();
    // Events show these, as on Salt's wire.
    load.insert("id", id);
    load.insert("ts", jiff::Timestamp::now().as_second());
    load.extend(nonce.map(|nonce| ("nonce", nonce)));
    pack(&load.into())
}
