//! Requests under a minion's session key, and their replies.

use value::{Map, Value, map};

use super::envelope::VERSION;
use super::fields::{field, into_map, take, unpack_map};
use super::{Blob, Request, pack, unpack};
use crate::crypto::{Algorithms, Nonce, PrivateKey, PublicKey, SealKey};
use crate::{Error, MinionId, Result};

/// What every request carries, signed, to show that its sender holds the accepted key.
const PROOF: &[u8] = b"salt";

/// A signed-in minion's side. With it, any process can make requests without touching RSA.
#[derive(Clone)]
pub struct Session {
    pub id: MinionId,
    pub key: SealKey,
    pub algorithms: Algorithms,
    /// From [`Session::proof`].
    pub tok: Blob,
}

/// A request on its way, with what is needed to read the reply.
pub struct Outgoing {
    pub frame: Vec<u8>,
    pub(super) nonce: Nonce,
    pub(super) algorithms: Algorithms,
    key: SealKey,
}

/// A request as the master receives it.
pub struct Sealed {
    /// As claimed. It selects the session key.
    pub id: MinionId,
    pub algorithms: Algorithms,
    load: Blob,
}

/// A request that was sealed with the session key of `id`, and that names the same id inside. Or
/// one that came over a native connection of `id`.
pub struct Opened {
    pub id: MinionId,
    pub algorithms: Algorithms,
    /// The same in a request and its resends. A native one that will not be resent has none.
    pub nonce: Option<Nonce>,
    /// The same in each of a minion's requests, so the result of checking it can be kept.
    pub tok: Blob,
    /// Every field but `tok` and `nonce`, as events show it.
    pub load: Map,
    /// `None` in native mode, where the connection protects the reply.
    pub(super) key: Option<SealKey>,
}

impl Session {
    /// It depends on the key alone, so make it once.
    pub fn proof(key: &PrivateKey) -> Result<Blob> {
        Ok(Blob(key.sign_x931(PROOF)?.into()))
    }

    /// `signer` is the minion's key, under `minion_sign_messages`.
    pub fn seal(&self, request: &Request, signer: Option<&PrivateKey>) -> Result<Outgoing> {
        let (mut load, nonce) = (request.to_load(), Nonce::random());
        load.insert("id", &self.id);
        load.insert("ts", jiff::Timestamp::now().as_second());
        if let Some(signer) = signer {
            // The master checks it against its own packing of what it read.
            let signature =
                signer.sign(self.algorithms.sig, &pack(&unpack(&pack(&(&load).into()))?))?;
            load.insert("sig", Value::bytes(signature));
        }
        load.insert("nonce", nonce);
        load.insert("tok", self.tok.clone());
        let envelope = map! {
            "enc" => "aes",
            "load" => Value::bytes(self.key.seal(&load.into(), None)),
            "version" => VERSION,
            "id" => &self.id,
            "enc_algo" => self.algorithms.enc,
            "sig_algo" => self.algorithms.sig,
        };
        let frame = pack(&envelope.into());
        Ok(Outgoing { frame, nonce, algorithms: self.algorithms, key: self.key.clone() })
    }
}

impl Outgoing {
    /// [`Error::WrongKey`] means that the master no longer has our session key.
    pub fn open_reply(&self, frame: &[u8]) -> Result<Value> {
        self.key.open(unpack(frame)?.as_bytes().ok_or(Error::WrongKey)?, Some(&self.nonce))
    }
}

impl Sealed {
    pub(super) fn parse(outer: &Map) -> Result<Self> {
        let algorithms =
            Algorithms { enc: field(outer, "enc_algo")?, sig: field(outer, "sig_algo")? };
        Ok(Self { id: field(outer, "id")?, algorithms, load: field(outer, "load")? })
    }

    /// The sender is authenticated only once [`Opened::proves`] holds as well.
    pub fn open(&self, session_key: &SealKey) -> Result<Opened> {
        let mut load = into_map(session_key.open(&self.load, None)?)?;
        if field::<MinionId>(&load, "id")? != self.id {
            return Err(Error::Unverified("the id inside the request"));
        }
        Ok(Opened {
            id: self.id.clone(),
            algorithms: self.algorithms,
            nonce: Some(take(&mut load, "nonce")?),
            tok: take(&mut load, "tok")?,
            load,
            key: Some(session_key.clone()),
        })
    }
}

impl Opened {
    /// Reads what [`request_body`](crate::native::request_body) wrote. `id` is the connection's.
    pub fn native(id: &MinionId, body: &[u8]) -> Result<Self> {
        let mut load = unpack_map(body)?;
        load.insert("id", id);
        let (nonce, (algorithms, tok, key)) = (take(&mut load, "nonce")?, Default::default());
        Ok(Self { id: id.clone(), algorithms, nonce, tok, load, key })
    }

    pub fn is_native(&self) -> bool {
        self.key.is_none()
    }

    /// Whether the sender holds the private half of this key.
    pub fn proves(&self, accepted: &PublicKey) -> bool {
        accepted.verify_x931(PROOF, &self.tok)
    }

    /// When the sender says that it was sent, in Unix seconds.
    pub fn timestamp(&self) -> Option<i64> {
        field(&self.load, "ts").ok()
    }

    /// Whether the `minion_sign_messages` signature holds. `None` if there is none. A native
    /// connection is bound to the minion's key, which is as good.
    pub fn is_signed_by(&self, accepted: &PublicKey) -> Option<bool> {
        if self.is_native() {
            return Some(true);
        }
        let mut signed = self.load.clone();
        let signature = signed.remove("sig")?;
        let signature = signature.as_bytes().unwrap_or_default();
        Some(accepted.verify(self.algorithms.sig, &pack(&signed.into()), signature))
    }

    /// `None` for a command that does not exist, to which Salt replies with an empty map.
    pub fn request(&self) -> Result<Option<Request>> {
        Request::parse(&self.load)
    }

    /// The reply frame for anything but pillar.
    pub fn reply(&self, result: &Value) -> Vec<u8> {
        match &self.key {
            Some(key) => pack(&Value::bytes(key.seal(result, self.nonce.as_ref()))),
            None => pack(result),
        }
    }
}
