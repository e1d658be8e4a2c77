//! The handshake of a further connection, which needs no RSA: a ticket from the first vouches for it.

use std::fmt::{self, Debug, Formatter};

use value::{Map, Value, map};

use super::noise::{self, Initiator, Keys, Secret};
use crate::crypto::random_bytes;
use crate::message::fields::{field, into_map};
use crate::message::{Blob, pack, unpack, wrap_clear};
use crate::{Error, MinionId, Result};

const PROLOGUE: &str = "sylvite native 1 resume\0";

/// Good for as long as the connection that was given it stays open.
#[derive(Clone)]
pub struct Ticket {
    /// Tells it from the minion's others. It is no secret.
    pub number: u64,
    secret: Secret,
}

/// A request to connect by a ticket, not yet verified.
pub struct Resumption {
    pub id: MinionId,
    pub number: u64,
    first: Blob,
}

/// The minion's side, between its request and the master's reply.
pub(super) struct Resuming(Initiator);

impl Ticket {
    pub fn generate() -> Self {
        Self { number: u64::from_be_bytes(random_bytes()) >> 1, secret: random_bytes() }
    }

    pub fn to_map(&self) -> Map {
        map! { "ticket" => self.number, "secret" => Value::bytes(&self.secret[..]) }
    }

    pub fn from_map(map: &Map) -> Result<Self> {
        let secret = Secret::try_from(&*field::<Blob>(map, "secret")?);
        let secret = secret.map_err(|_| Error::malformed("field 'secret': it is not 32 bytes"))?;
        Ok(Self { number: field(map, "ticket")?, secret })
    }

    /// Returns the request frame too.
    pub(super) fn present(&self, id: &MinionId) -> Result<(Resuming, Vec<u8>)> {
        let (handshake, first) = Initiator::start(&prologue(id), Some(&self.secret))?;
        let load = map! {
            "cmd" => Resumption::COMMAND,
            "id" => id,
            "ticket" => self.number,
            "kx" => Value::bytes(first),
        };
        Ok((Resuming(handshake), wrap_clear(load)))
    }
}

impl Debug for Ticket {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str("Ticket(..)")
    }
}

impl Resuming {
    /// [`Error::WrongKey`] means that the master does not know the ticket, or is Salt's.
    pub fn finish(self, reply: &[u8]) -> Result<Keys> {
        let second = into_map(unpack(reply)?).and_then(|reply| field::<Blob>(&reply, "kx"));
        self.0.finish(&second.map_err(|_| Error::WrongKey)?)
    }
}

impl Resumption {
    pub(crate) const COMMAND: &str = "_sylvite_resume";

    pub(crate) fn parse(load: &Map) -> Result<Self> {
        Ok(Self {
            id: field(load, "id")?,
            number: field(load, "ticket")?,
            first: field(load, "kx")?,
        })
    }

    /// The keys and the reply frame, if it was made with this ticket. It may be a replay, so only
    /// the first record proves who sent it.
    pub fn accept(&self, ticket: &Ticket) -> Result<(Keys, Vec<u8>)> {
        let (keys, second) =
            noise::respond(&prologue(&self.id), Some(&ticket.secret), &self.first)?;
        Ok((keys, pack(&map! { "kx" => Value::bytes(second) }.into())))
    }
}

fn prologue(id: &MinionId) -> Vec<u8> {
    format!("{PROLOGUE}{id}").into_bytes()
}
