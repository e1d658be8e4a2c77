//! The handshake inside a sign-in. Each side signs its Noise message with its RSA key.

use sha2::{Digest, Sha256};
use value::{Map, Value, map};

use super::noise::{self, Initiator, Keys};
use super::{FIELD, VERSION};
use crate::crypto::{Nonce, PrivateKey, PublicKey};
use crate::message::fields::{field, put, unpack_map};
use crate::message::{Blob, SignIn, SignInReply, pack};
use crate::{Error, Result};

// They keep a signature that was made for one purpose from serving another.
const OFFER_LABEL: &[u8] = b"sylvite native offer\0";
const GRANT_LABEL: &[u8] = b"sylvite native grant\0";
const PROLOGUE: &[u8] = b"sylvite native 1";

/// Far above any real offer, which a stranger can have the master decode.
const LARGEST_OFFER: usize = 4096;

/// What a connection is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// A minion's daemon, which is sent the jobs that are for it.
    Minion,
    /// It is sent every job, if the master takes syndics.
    Syndic,
    /// A job or `salt-call`, which only asks.
    Call,
}

impl Role {
    pub fn name(self) -> &'static str {
        match self {
            Self::Minion => "minion",
            Self::Syndic => "syndic",
            Self::Call => "call",
        }
    }

    fn named(name: &str) -> Result<Self> {
        let found =
            [Self::Minion, Self::Syndic, Self::Call].into_iter().find(|it| it.name() == name);
        found.ok_or_else(|| Error::malformed("field 'role': it is not minion, syndic or call"))
    }
}

/// What a peer says of itself in its offer.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Intent {
    pub role: Role,
    /// Random, and the same each time that one daemon connects. It tells a daemon that is back
    /// from another host with the same key.
    pub instance: u64,
    /// It is about to ask for its pillar, so the master's copy of its grains may be out of date.
    pub refreshing: bool,
}

impl Intent {
    pub const CALL: Self = Self { role: Role::Call, instance: 0, refreshing: false };
}

/// An offer as it travels, not yet verified.
#[derive(Clone)]
pub struct Offer {
    signed: Blob,
    signature: Blob,
}

/// The minion's side, between its offer and the master's reply.
pub struct Offering {
    handshake: Initiator,
    digest: Vec<u8>,
}

impl Offering {
    /// Puts an offer into `request`. It costs one private-key operation.
    pub fn add_to(request: &mut SignIn, key: &PrivateKey, intent: Intent) -> Result<Self> {
        let (handshake, first) = Initiator::start(PROLOGUE, None)?;
        let terms = map! {
            "id" => &request.id,
            "nonce" => request.nonce,
            "key" => Value::bytes(key_digest(request)),
            "role" => intent.role.name(),
            "instance" => intent.instance,
            "refreshing" => intent.refreshing,
            "kx" => Value::bytes(first),
        };
        let signed = pack(&terms.into());
        let signature = key.sign_pss(&[OFFER_LABEL, &signed].concat())?;
        let digest = Sha256::digest(&signed).to_vec();
        request.offer =
            Some(Offer { signed: Blob(signed.into()), signature: Blob(signature.into()) });
        Ok(Self { handshake, digest })
    }

    /// Checks that `master` wrote this reply to this very offer.
    pub fn finish(self, reply: &SignInReply, master: &PublicKey) -> Result<Keys> {
        if !master.verify_pss(&[GRANT_LABEL, &reply.signed].concat(), &reply.signature) {
            return Err(Error::Unverified("the master's signature"));
        }
        let answer: Map = field(&reply.load, FIELD)?;
        if *field::<Blob>(&answer, "offer")? != *self.digest {
            return Err(Error::Unverified("the master's answer to our offer"));
        }
        self.handshake.finish(&field::<Blob>(&answer, "kx")?)
    }
}

impl Offer {
    /// `None` if there is no offer in a version that we speak.
    pub(crate) fn parse(load: &Map) -> Result<Option<Self>> {
        let Some(offer) = load.get(FIELD).and_then(Value::as_map).filter(|it| lists_ours(it))
        else {
            return Ok(None);
        };
        let (signed, signature): (Blob, Blob) = (field(offer, "offer")?, field(offer, "sig")?);
        if signed.len() > LARGEST_OFFER {
            return Err(Error::malformed(format!("an offer is over {LARGEST_OFFER} bytes")));
        }
        Ok(Some(Self { signed, signature }))
    }

    pub(crate) fn to_map(&self) -> Map {
        let mut offer = versions();
        offer.extend(map! { "offer" => self.signed.clone(), "sig" => self.signature.clone() });
        offer
    }

    /// What it says, if `minion` made it for this sign-in. That is no proof of who sent it: only
    /// the first record is.
    pub fn verify(&self, request: &SignIn, minion: &PublicKey) -> Result<Intent> {
        if !minion.verify_pss(&[OFFER_LABEL, &self.signed].concat(), &self.signature) {
            return Err(Error::Unverified("the offer's signature"));
        }
        let terms = unpack_map(&self.signed)?;
        if terms.get_str("id") != Some(request.id.as_str())
            || field::<Nonce>(&terms, "nonce")? != request.nonce
        {
            return Err(Error::Unverified("the offer's id and nonce"));
        }
        // Or a middleman could sign these very bytes, and have the session booked to its own key.
        if *field::<Blob>(&terms, "key")? != *key_digest(request) {
            return Err(Error::Unverified("the key that the offer names"));
        }
        Ok(Intent {
            role: Role::named(&field::<String>(&terms, "role")?)?,
            instance: field(&terms, "instance")?,
            refreshing: field(&terms, "refreshing")?,
        })
    }

    /// The keys and the reply frame, for an offer that has been verified. It costs one private-key
    /// operation. `key_signature` is as in a [`Grant`](crate::message::Grant).
    pub fn accept(
        &self,
        master: &PrivateKey,
        key_signature: Option<&str>,
    ) -> Result<(Keys, Vec<u8>)> {
        let first: Blob = field(&unpack_map(&self.signed)?, "kx")?;
        let (keys, second) = noise::respond(PROLOGUE, None, &first)?;
        let mut answer = versions();
        answer.insert("offer", Value::bytes(Sha256::digest(&*self.signed).to_vec()));
        answer.insert("kx", Value::bytes(second));
        let mut load = map! { "pub_key" => master.public().pem(), FIELD => answer };
        put(&mut load, "pub_sig", key_signature);
        let signed = pack(&load.into());
        let signature = Value::bytes(master.sign_pss(&[GRANT_LABEL, &signed].concat())?);
        let reply = map! { "enc" => "clear", "load" => Value::bytes(signed), "sig" => signature };
        Ok((keys, pack(&reply.into())))
    }
}

impl SignInReply {
    /// Whether it is for [`Offering::finish`].
    pub fn takes_offer(&self) -> bool {
        self.native_part().is_some_and(|part| part.contains_key("kx"))
    }

    /// Whether the master says that it would take an offer. Once the reply is verified, this shows
    /// that an offer that it did not answer never reached it.
    pub fn speaks_native(&self) -> bool {
        self.native_part().is_some_and(lists_ours)
    }

    /// Why a master that has our key does not let us in.
    pub fn obstacle(&self) -> Option<&str> {
        self.native_part()?.get_str("obstacle")
    }

    fn native_part(&self) -> Option<&Map> {
        self.load.get(FIELD)?.as_map()
    }
}

fn key_digest(request: &SignIn) -> Vec<u8> {
    Sha256::digest(&request.public_key).to_vec()
}

pub(crate) fn versions() -> Map {
    map! { "v" => vec![VERSION] }
}

fn lists_ours(part: &Map) -> bool {
    field::<Vec<u32>>(part, "v").is_ok_and(|versions| versions.contains(&VERSION))
}
