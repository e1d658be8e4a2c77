//! The outermost layer of everything that reaches the request port.

use value::{Map, Value, map};

use super::fields::{field, into_map};
use super::{Sealed, SignIn, pack};
use crate::Error;
use crate::crypto::Algorithms;
use crate::native::Resumption;

/// There is no code here for earlier versions, which do not bind requests to a minion.
pub(super) const VERSION: u8 = 3;

/// The most values that a peer can make the master hold before it has proved anything.
const MOST_VALUES: usize = 1 << 18;

pub enum Envelope {
    SignIn(SignIn),
    Resume(Resumption),
    /// From a command on the master: read it with [`ClearRequest::parse`](super::ClearRequest).
    Clear(Map),
    Sealed(Sealed),
}

/// A request that cannot be served, with the reply that Salt's peers expect for it.
#[derive(Debug)]
pub struct Unreadable {
    pub reason: Error,
    pub reply: Vec<u8>,
}

impl From<Error> for Unreadable {
    fn from(reason: Error) -> Self {
        Self { reason, reply: bad_load() }
    }
}

impl Envelope {
    pub fn parse(frame: &[u8]) -> Result<Self, Unreadable> {
        let outer = into_map(super::unpack_at_most(frame, MOST_VALUES)?)?;
        if field::<Option<u8>>(&outer, "version")?.is_none_or(|version| version < VERSION) {
            return Err(Error::malformed("the protocol version is below 3").into());
        }
        match outer.get_str("enc") {
            Some("aes") => Ok(Self::Sealed(Sealed::parse(&outer)?)),
            Some("clear") => {
                let load: Map = field(&outer, "load")?;
                Ok(match load.get_str("cmd") {
                    Some("_auth") => Self::SignIn(SignIn::parse(&load, chosen_algorithms(&load)?)?),
                    Some(Resumption::COMMAND) => Self::Resume(Resumption::parse(&load)?),
                    _ => Self::Clear(load),
                })
            }
            _ => Err(Error::malformed("'enc' is neither 'clear' nor 'aes'").into()),
        }
    }
}

fn chosen_algorithms(load: &Map) -> Result<Algorithms, Unreadable> {
    let refuse = |ret: &'static str| {
        let reply =
            move || pack(&map! { "enc" => "clear", "load" => map! { "ret" => ret } }.into());
        move |reason| Unreadable { reason, reply: reply() }
    };
    Ok(Algorithms {
        enc: field(load, "enc_algo").map_err(refuse("bad enc algo"))?,
        sig: field(load, "sig_algo").map_err(refuse("bad sig algo"))?,
    })
}

/// The reply to any request that fails a check. It makes a minion sign in again.
pub fn bad_load() -> Vec<u8> {
    pack(&Value::from("bad load"))
}

/// The frame for a request that is not sealed.
pub fn wrap_clear(load: Map) -> Vec<u8> {
    pack(&map! { "enc" => "clear", "load" => load, "version" => VERSION }.into())
}
