//! Signing in: how a minion gets the publish key and its session key.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use sha2::{Digest, Sha256};
use value::{Map, Value, map};

use super::fields::{field, put, unpack_map};
use super::{Blob, pack, wrap_clear};
use crate::crypto::{Algorithms, Nonce, PrivateKey, PublicKey, SealKey, SigAlgo, same_secret};
use crate::keyfile::clean_pem;
use crate::native::{self, Offer};
use crate::{Error, MinionId, Result};

/// The request. It is unsigned, so it proves nothing about its sender.
#[derive(Clone)]
pub struct SignIn {
    /// As claimed; see [`minion_id`](Self::minion_id).
    pub id: String,
    pub nonce: Nonce,
    pub algorithms: Algorithms,
    /// PEM, cleaned but not yet parsed.
    pub public_key: String,
    /// A secret wrapped for the master that the minion has met before.
    pub token: Option<Blob>,
    pub autosign_grains: Map,
    /// Of native mode. Salt's master ignores it.
    pub offer: Option<Offer>,
}

/// The publish key with the signature that every accepted minion is sent, which is made once.
#[derive(Debug, Clone)]
pub struct PublishKey {
    pub key: SealKey,
    signature: Vec<u8>,
}

/// What the master gives an accepted minion.
pub struct Grant<'a> {
    pub minion_key: &'a PublicKey,
    pub publish_key: &'a PublishKey,
    pub session_key: &'a SealKey,
    pub publish_port: u16,
    /// With `master_sign_pubkey`: the signing key's signature of the master's key, in base64.
    pub key_signature: Option<&'a str>,
    /// Whether the master would have taken an offer. A minion that made one then knows it was lost.
    pub speaks_native: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Refusal {
    Pending,
    /// Also for a known id with another key, and for an invalid id.
    Rejected,
    /// The master has `max_minions` already.
    Full,
}

/// What an accepted minion gets.
#[derive(Debug, Clone)]
pub struct Granted {
    pub publish_key: SealKey,
    pub session_key: SealKey,
    pub publish_port: u16,
}

#[derive(Debug, Clone)]
pub enum Answer {
    Granted(Granted),
    Refused(Refusal),
}

/// The master's reply, not yet verified.
pub struct SignInReply {
    pub(crate) signed: Blob,
    pub(crate) signature: Blob,
    pub(crate) load: Map,
}

fn digest_of(key: &SealKey) -> String {
    hex::encode(Sha256::digest(key.text()))
}

impl PublishKey {
    pub fn generate(master: &PrivateKey) -> Result<Self> {
        let key = SealKey::generate();
        Ok(Self { signature: master.sign_x931(digest_of(&key).as_bytes())?, key })
    }
}

impl SignIn {
    pub(super) fn parse(load: &Map, algorithms: Algorithms) -> Result<Self> {
        Ok(Self {
            id: field(load, "id")?,
            nonce: field(load, "nonce")?,
            algorithms,
            public_key: clean_pem(&field::<String>(load, "pub")?),
            token: field(load, "token")?,
            autosign_grains: field(load, "autosign_grains")?,
            offer: Offer::parse(load)?,
        })
    }

    pub fn minion_id(&self) -> Result<MinionId> {
        MinionId::new(&self.id)
    }

    pub fn to_frame(&self) -> Vec<u8> {
        let mut load = map! {
            "cmd" => "_auth",
            "id" => &self.id,
            "nonce" => self.nonce,
            "enc_algo" => self.algorithms.enc,
            "sig_algo" => self.algorithms.sig,
            "pub" => &self.public_key,
        };
        put(&mut load, "token", self.token.clone());
        put(&mut load, "autosign_grains", Some(&self.autosign_grains).filter(|it| !it.is_empty()));
        put(&mut load, native::FIELD, self.offer.as_ref().map(Offer::to_map));
        wrap_clear(load)
    }

    /// The reply for an accepted key. It costs two private-key operations.
    pub fn accept(&self, master: &PrivateKey, grant: &Grant<'_>) -> Result<Vec<u8>> {
        let wrap =
            |secret: &[u8]| grant.minion_key.wrap(self.algorithms.enc, secret).map(Value::bytes);
        let mut load = map! {
            "enc" => "pub",
            "pub_key" => master.public().pem(),
            "publish_port" => grant.publish_port,
            "aes" => wrap(grant.publish_key.key.text().as_bytes())?,
            "session" => wrap(grant.session_key.text().as_bytes())?,
            "sig" => Value::bytes(&*grant.publish_key.signature),
        };
        put(&mut load, "pub_sig", grant.key_signature);
        put(&mut load, native::FIELD, grant.speaks_native.then(native::versions));
        // A token for another master is left out. The minion then finds that the key has changed.
        let token = self.token.as_ref().and_then(|it| master.unwrap(self.algorithms.enc, it).ok());
        put(&mut load, "token", token.and_then(|token| wrap(&token).ok()));
        self.signed_reply(master, load)
    }

    /// The reply for any other key. It costs one private-key operation.
    pub fn refuse(&self, master: &PrivateKey, refusal: Refusal) -> Result<Vec<u8>> {
        let ret = match refusal {
            Refusal::Pending => Value::Bool(true),
            Refusal::Rejected => Value::Bool(false),
            Refusal::Full => "full".into(),
        };
        self.signed_reply(master, map! { "ret" => ret })
    }

    /// The reply for an accepted key that may not come in this way. Salt's minion cannot show the
    /// reason; it takes itself for pending, and so gets in as soon as the obstacle is gone.
    pub fn bar(&self, master: &PrivateKey, obstacle: &str) -> Result<Vec<u8>> {
        let reason = map! { "obstacle" => obstacle };
        self.signed_reply(master, map! { "ret" => true, native::FIELD => reason })
    }

    fn signed_reply(&self, master: &PrivateKey, mut load: Map) -> Result<Vec<u8>> {
        load.insert("nonce", self.nonce);
        let signed = pack(&load.into());
        let signature = Value::bytes(master.sign(self.algorithms.sig, &signed)?);
        let reply = map! { "enc" => "clear", "load" => Value::bytes(signed), "sig" => signature };
        Ok(pack(&reply.into()))
    }
}

impl SignInReply {
    pub fn parse(frame: &[u8]) -> Result<Self> {
        let outer = unpack_map(frame)?;
        if let Some(ret @ ("bad enc algo" | "bad sig algo")) =
            outer.get("load").and_then(|load| load.get("ret")?.as_str())
        {
            return Err(Error::Key(format!("the master does not accept our algorithms: {ret}")));
        }
        let signed: Blob = field(&outer, "load")?;
        Ok(Self { load: unpack_map(&signed)?, signed, signature: field(&outer, "sig")? })
    }

    /// The key that the master says is its own. A refusal names none.
    pub fn master_key(&self) -> Result<Option<PublicKey>> {
        self.load.get_str("pub_key").map(PublicKey::from_pem).transpose()
    }

    pub fn has_key_signature(&self) -> bool {
        self.load.contains_key("pub_sig")
    }

    /// Whether `signer` vouches for [`master_key`](Self::master_key).
    pub fn key_is_signed_by(&self, signer: &PublicKey, algorithm: SigAlgo) -> bool {
        let text = |name| self.load.get_str(name).unwrap_or_default();
        let signature = BASE64.decode(text("pub_sig").trim()).unwrap_or_default();
        signer.verify(algorithm, text("pub_key").as_bytes(), &signature)
    }

    /// What the reply says if it is a refusal. Anyone could have sent it.
    pub fn claimed_refusal(&self) -> Option<Refusal> {
        self.load.get("ret").map(|ret| match ret {
            _ if *ret == "full" => Refusal::Full,
            _ if ret.is_truthy() => Refusal::Pending,
            _ => Refusal::Rejected,
        })
    }

    /// Checks that `master` wrote this reply to `request`, and that it could read `token`.
    pub fn verify(
        &self,
        request: &SignIn,
        master: &PublicKey,
        minion: &PrivateKey,
        token: Option<&[u8]>,
    ) -> Result<Answer> {
        let require = |holds: bool, what| holds.then_some(()).ok_or(Error::Unverified(what));
        let Algorithms { enc, sig } = request.algorithms;
        require(master.verify(sig, &self.signed, &self.signature), "the master's signature")?;
        require(field::<Nonce>(&self.load, "nonce")? == request.nonce, "the reply's nonce")?;
        if let Some(refusal) = self.claimed_refusal() {
            return Ok(Answer::Refused(refusal));
        }
        let unwrap = |name| minion.unwrap(enc, &field::<Blob>(&self.load, name)?);
        let publish_key = SealKey::from_text(unwrap("aes")?)?;
        let key_signature: Blob = field(&self.load, "sig")?;
        let digest = digest_of(&publish_key);
        require(master.verify_x931(digest.as_bytes(), &key_signature), "the publish key")?;
        if let Some(token) = token {
            let echoed = unwrap("token").is_ok_and(|echo| same_secret(&echo, token));
            require(echoed, "the master's answer to our token")?;
        }
        Ok(Answer::Granted(Granted {
            publish_key,
            session_key: SealKey::from_text(unwrap("session")?)?,
            publish_port: field(&self.load, "publish_port")?,
        }))
    }
}
