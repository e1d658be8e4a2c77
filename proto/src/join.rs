//! Join tokens: how a new minion and its master come to trust each other without an operator.
//!
//! A token is an Ed25519 private key with the digest of the master's public key. The master keeps
//! only the public half, so neither its files nor the wire show the token, and one holder cannot
//! pose as the master to another. The exchange comes before the sign-in, on one connection:
//!
//! 1. The minion sends [`greeting`], and gets a [`Challenge`].
//! 2. If the token names that master, it sends a [`Claim`], and gets a [`Ruling`].

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64;
use ed25519_dalek::{Signature, Signer, SigningKey, VerifyingKey};
use sha2::{Digest, Sha256};
use value::{Value, list, map};

use crate::crypto::{Nonce, PublicKey, random_bytes};
use crate::message::fields::{field, unpack_map};
use crate::message::{Blob, pack, wrap_clear};
use crate::{Error, MinionId, Result};

pub const COMMAND: &str = "_sylvite_join";

/// Starts a token, and gives the version of its format.
const PREFIX: &str = "sylvite1";
const SIGNED_LABEL: &str = "sylvite join 1";
/// Room for the largest key that Salt can make.
const LARGEST_CLAIM: usize = 16 << 10;

/// The secret. It has no `Debug` or `Display`, so that no log line can take it by accident.
pub struct JoinToken {
    secret: SigningKey,
    master: [u8; 32],
}

/// What the master keeps of a token.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Verifier(VerifyingKey);

/// Good for one claim on one connection, so a recorded claim is of no use.
pub struct Challenge {
    pub master_key: PublicKey,
    nonce: Nonce,
}

/// A token holder's word that this key belongs to this id.
pub struct Claim {
    pub token_id: String,
    pub minion: MinionId,
    pub key: PublicKey,
    signature: Signature,
}

/// It is not signed. It only explains: the sign-in that follows shows whether the key is accepted.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ruling {
    Accepted,
    Unknown,
    Expired,
    Spent,
    OtherId,
    Taken,
    Rejected,
    Failed,
}

pub fn greeting() -> Vec<u8> {
    wrap_clear(map! { "cmd" => COMMAND })
}

fn digest_of(key: &PublicKey) -> [u8; 32] {
    Sha256::digest(key.pem()).into()
}

impl JoinToken {
    pub fn generate(master: &PublicKey) -> Self {
        Self { secret: SigningKey::from_bytes(&random_bytes()), master: digest_of(master) }
    }

    pub fn parse(text: &str) -> Result<Self> {
        let read = || {
            let (id, body) =
                text.trim().strip_prefix(PREFIX)?.strip_prefix('.')?.split_once('.')?;
            let bytes = BASE64.decode(body).ok()?;
            let (seed, master) = bytes.split_first_chunk()?;
            let token =
                Self { secret: SigningKey::from_bytes(seed), master: master.try_into().ok()? };
            (token.verifier().id() == id).then_some(token)
        };
        let advice = "it is not a whole token as 'salt-key --create-token' prints it";
        read().ok_or_else(|| Error::Key(advice.into()))
    }

    /// For the operator who made it, once.
    pub fn reveal(&self) -> String {
        let body = BASE64.encode([self.secret.to_bytes(), self.master].concat());
        format!("{PREFIX}.{}.{body}", self.verifier().id())
    }

    pub fn verifier(&self) -> Verifier {
        Verifier(self.secret.verifying_key())
    }

    pub fn names(&self, master: &PublicKey) -> bool {
        self.master == digest_of(master)
    }

    pub fn claim(&self, challenge: &Challenge, minion: &MinionId, key: &PublicKey) -> Claim {
        let signature = self.secret.sign(&challenge.statement(minion, key));
        let token_id = self.verifier().id();
        Claim { token_id, minion: minion.clone(), key: key.clone(), signature }
    }
}

impl Verifier {
    /// The token's public name, which is also its second part.
    pub fn id(&self) -> String {
        hex::encode(&Sha256::digest(self.0.as_bytes())[..8])
    }

    pub fn is_id(text: &str) -> bool {
        text.len() == 16 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
    }

    pub fn text(&self) -> String {
        BASE64.encode(self.0.as_bytes())
    }

    pub fn parse(text: &str) -> Result<Self> {
        let bytes = BASE64.decode(text).ok().and_then(|bytes| <[u8; 32]>::try_from(bytes).ok());
        let key = bytes.and_then(|bytes| VerifyingKey::from_bytes(&bytes).ok());
        key.map(Self).ok_or_else(|| Error::Key("not the public half of a join token".into()))
    }

    #[must_use]
    pub fn confirms(&self, claim: &Claim, challenge: &Challenge) -> bool {
        let statement = challenge.statement(&claim.minion, &claim.key);
        self.0.verify_strict(&statement, &claim.signature).is_ok()
    }
}

impl Challenge {
    pub fn new(master_key: &PublicKey) -> Self {
        Self { master_key: master_key.clone(), nonce: Nonce::random() }
    }

    pub fn to_frame(&self) -> Vec<u8> {
        pack(&map! { "pub_key" => self.master_key.pem(), "challenge" => self.nonce }.into())
    }

    /// `None` for any other reply, such as that of Salt's master, which has no such command.
    pub fn parse(frame: &[u8]) -> Option<Self> {
        let reply = unpack_map(frame).ok()?;
        let master_key = PublicKey::from_pem(reply.get_str("pub_key")?).ok()?;
        Some(Self { master_key, nonce: field(&reply, "challenge").ok()? })
    }

    fn statement(&self, minion: &MinionId, key: &PublicKey) -> Vec<u8> {
        pack(&list![SIGNED_LABEL, self.master_key.pem(), self.nonce, minion, key.pem()])
    }
}

impl Claim {
    pub fn to_frame(&self) -> Vec<u8> {
        let claim = map! {
            "token_id" => &self.token_id,
            "id" => &self.minion,
            "pub" => self.key.pem(),
            "sig" => Value::bytes(self.signature.to_bytes().to_vec()),
        };
        pack(&claim.into())
    }

    pub fn parse(frame: &[u8]) -> Result<Self> {
        if frame.len() > LARGEST_CLAIM {
            return Err(Error::malformed(format!("a claim is over {LARGEST_CLAIM} bytes")));
        }
        let claim = unpack_map(frame)?;
        let token_id = Some(field::<String>(&claim, "token_id")?).filter(|id| Verifier::is_id(id));
        Ok(Self {
            token_id: token_id.ok_or_else(|| Error::malformed("field 'token_id'"))?,
            minion: field(&claim, "id")?,
            key: PublicKey::from_pem(&field::<String>(&claim, "pub")?)?,
            signature: Signature::from_slice(&field::<Blob>(&claim, "sig")?)
                .map_err(|_| Error::malformed("field 'sig'"))?,
        })
    }
}

impl Ruling {
    /// Each with its word on the wire, and what it means.
    const ALL: [(Self, &str, &str); 8] = [
        (Self::Accepted, "accepted", "the key is accepted"),
        (Self::Unknown, "unknown", "the master has no such token; it may have been revoked"),
        (Self::Expired, "expired", "the token has expired"),
        (Self::Spent, "spent", "the token has no uses left"),
        (Self::OtherId, "other id", "the token is not for this minion id"),
        (Self::Taken, "taken", "another key is accepted under this minion id"),
        (Self::Rejected, "rejected", "this minion id is rejected"),
        (Self::Failed, "failed", "the master could not check it, and its log says why"),
    ];

    pub fn meaning(self) -> &'static str {
        Self::ALL[self as usize].2
    }

    pub fn to_value(self) -> Value {
        map! { "ruling" => Self::ALL[self as usize].1 }.into()
    }

    pub fn parse(frame: &[u8]) -> Result<Self> {
        let word: String = field(&unpack_map(frame)?, "ruling")?;
        Ok(Self::ALL.iter().find(|it| it.1 == word).map_or(Self::Failed, |it| it.0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::crypto::test_keys::{MASTER, MINION};

    #[test]
    fn a_token_reads_back_whole_or_not_at_all() {
        let text = JoinToken::generate(MASTER.public()).reveal();
        let token = JoinToken::parse(&format!("{text}\n")).unwrap();
        assert_eq!(token.reveal(), text);
        assert!(token.names(MASTER.public()) && !token.names(MINION.public()));
        assert_eq!(Verifier::parse(&token.verifier().text()).unwrap(), token.verifier());
        assert!((0..text.len()).all(|length| JoinToken::parse(&text[..length]).is_err()));
    }

    #[test]
    fn a_claim_holds_for_one_token_challenge_id_and_key() {
        let (token, challenge) =
            (JoinToken::generate(MASTER.public()), Challenge::new(MASTER.public()));
        let heard = Challenge::parse(&challenge.to_frame()).unwrap();
        let frame =
            token.claim(&heard, &MinionId::new("ci-1").unwrap(), MINION.public()).to_frame();
        let (claim, verifier) = (|| Claim::parse(&frame).unwrap(), token.verifier());
        assert!(verifier.confirms(&claim(), &challenge));
        assert!(!verifier.confirms(&claim(), &Challenge::new(MASTER.public())));
        assert!(!JoinToken::generate(MASTER.public()).verifier().confirms(&claim(), &challenge));
        let renamed = Claim { minion: MinionId::new("ci-2").unwrap(), ..claim() };
        let rekeyed = Claim { key: MASTER.public().clone(), ..claim() };
        assert!(
            !verifier.confirms(&renamed, &challenge) && !verifier.confirms(&rekeyed, &challenge)
        );
    }

    #[test]
    fn each_ruling_survives_the_wire() {
        for (ruling, _, meaning) in Ruling::ALL {
            assert_eq!(Ruling::parse(&pack(&ruling.to_value())).unwrap(), ruling);
            assert_eq!(ruling.meaning(), meaning);
        }
    }
}
