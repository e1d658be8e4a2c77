//! One attempt to sign in, with every check on the master. Its caller carries the frames.

use std::fmt::{self, Display, Formatter};

use proto::crypto::{Nonce, PublicKey, SealKey};
use proto::keyfile;
use proto::message::{Answer, Blob, Granted, Refusal, Session, SignIn, SignInReply};
use proto::native::{Intent, Keys, Offering};
use proto::zmtp::Endpoint;

use crate::identity::{Credentials, Identity, Pass, SaltPass};

/// How much is shown of a reason that the master gives.
const LONGEST_REASON: usize = 1000;

pub struct Attempt<'a> {
    identity: &'a Identity,
    request: SignIn,
    /// The master key that was stored when the attempt began.
    pinned: Option<PublicKey>,
    /// The secret that only the holder of the pinned key can send back.
    token: String,
    offering: Option<Offering>,
}

pub enum Admitted {
    Salt(Box<Admission>),
    /// The connection that carried the sign-in goes on with these.
    Native(Keys),
}

/// A session on Salt's wire.
#[derive(Clone)]
pub struct Admission {
    pub endpoint: Endpoint,
    pub pass: SaltPass,
    pub publish_key: SealKey,
    pub publish_port: u16,
}

impl Admission {
    pub fn credentials(&self) -> Credentials {
        Credentials { endpoint: self.endpoint.clone(), pass: Pass::Salt(self.pass.clone().into()) }
    }
}

#[derive(Debug)]
pub enum Denial {
    Pending,
    /// Unless it is verified, anyone on the network could have said so.
    Rejected {
        verified: bool,
    },
    Full,
    /// The master has our key, and says why it keeps us out all the same.
    Barred(String),
    /// The master failed one of our checks.
    Untrusted(String),
    Failed(proto::Error),
}

impl From<proto::Error> for Denial {
    fn from(error: proto::Error) -> Self {
        match error {
            proto::Error::Dismissed(reason) => Self::barred(&reason),
            other => Self::Failed(other),
        }
    }
}

impl Denial {
    /// Until we know the master's key anyone could have written the reason, and it goes to the log.
    fn barred(reason: &str) -> Self {
        Self::Barred(reason.chars().filter(|it| !it.is_control()).take(LONGEST_REASON).collect())
    }
}

/// Monitoring matches on the opening words, which are Salt's.
impl Display for Denial {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Pending => f.write_str(
                "The Salt Master has cached the public key for this node. Accept it there with salt-key.",
            ),
            Self::Rejected { .. } => f.write_str(
                "The Salt Master has rejected this minion's public key! If that is a mistake, \
                 delete this minion's key there with salt-key and start the minion again.",
            ),
            Self::Full => f.write_str("The master has reached its max_minions."),
            Self::Barred(why) | Self::Untrusted(why) => f.write_str(why),
            Self::Failed(error) => error.fmt(f),
        }
    }
}

impl<'a> Attempt<'a> {
    pub fn new(identity: &'a Identity, intent: Intent) -> proto::Result<Self> {
        let public_key = identity.key()?.public().pem().into();
        let pinned = keyfile::read_public(&identity.master_key_file())?;
        let token = SealKey::generate().text();
        let wrap = |master: &PublicKey| master.wrap(identity.algorithms.enc, token.as_bytes());
        let mut request = SignIn {
            id: identity.id.to_string(),
            nonce: Nonce::random(),
            algorithms: identity.algorithms,
            public_key,
            token: pinned.as_ref().map(wrap).transpose()?.map(|wrapped| Blob(wrapped.into())),
            autosign_grains: identity.autosign_grains(),
            offer: None,
        };
        let offer = || Offering::add_to(&mut request, identity.key()?, intent);
        let offering = identity.config.native.native.then(offer).transpose()?;
        Ok(Self { identity, request, pinned, token, offering })
    }

    pub fn frame(&self) -> Vec<u8> {
        self.request.to_frame()
    }

    /// A new master key is stored only after every check has passed.
    pub fn finish(mut self, endpoint: &Endpoint, reply: &[u8]) -> Result<Admitted, Denial> {
        let reply = SignInReply::parse(reply)?;
        let Some(master_key) = reply.master_key()? else { return Err(self.refusal(&reply)) };
        let is_pinned = self.pinned.as_ref() == Some(&master_key);
        self.check_fingerprint(&master_key)?;
        self.check_provenance(&reply, is_pinned)?;
        let admitted = match self.offering.take_if(|_| reply.takes_offer()) {
            Some(offering) => Admitted::Native(offering.finish(&reply, &master_key)?),
            None => Admitted::Salt(self.on_salts_wire(endpoint, &reply, &master_key)?.into()),
        };
        if !is_pinned && !self.identity.is_on_trial {
            keyfile::write_public(&self.identity.master_key_file(), &master_key)?;
        }
        Ok(admitted)
    }

    fn on_salts_wire(
        &self,
        endpoint: &Endpoint,
        reply: &SignInReply,
        master_key: &PublicKey,
    ) -> Result<Admission, Denial> {
        let token = (self.pinned.as_ref() == Some(master_key)).then_some(self.token.as_bytes());
        let Answer::Granted(granted) =
            reply.verify(&self.request, master_key, self.identity.key()?, token)?
        else {
            return Err(self.refusal(reply));
        };
        self.check_downgrade(reply)?;
        let Granted { publish_key, session_key, publish_port } = granted;
        let session = Session {
            id: self.identity.id.clone(),
            key: session_key,
            algorithms: self.identity.algorithms,
            tok: self.identity.proof()?,
        };
        let pass = SaltPass { session, master_key: master_key.clone() };
        Ok(Admission { endpoint: endpoint.clone(), pass, publish_key, publish_port })
    }

    fn check_downgrade(&self, reply: &SignInReply) -> Result<(), Denial> {
        let why = if self.offering.is_some() && reply.speaks_native() {
            "The master has native mode, but did not get this minion's offer of it. Something \
             between the two is changing their traffic."
        } else if self.identity.config.native.require_native {
            "The master does not have native mode, and this minion has require_native."
        } else {
            return Ok(());
        };
        Err(Denial::Untrusted(why.into()))
    }

    fn refusal(&self, reply: &SignInReply) -> Denial {
        let verified = self.pinned.as_ref().zip(self.identity.key().ok());
        let verified = verified
            .is_some_and(|(master, own)| reply.verify(&self.request, master, own, None).is_ok());
        // Masters that share a signing key need not share their own.
        let may_differ = self.identity.config.link.verify_master_pubkey_sign;
        match reply.claimed_refusal() {
            _ if self.pinned.is_some() && !verified && !may_differ => self.key_changed(),
            Some(Refusal::Pending) => reply.obstacle().map_or(Denial::Pending, Denial::barred),
            Some(Refusal::Rejected) => Denial::Rejected { verified },
            Some(Refusal::Full) => Denial::Full,
            None => {
                Denial::Untrusted("The master's answer holds neither keys nor a refusal.".into())
            }
        }
    }

    fn key_changed(&self) -> Denial {
        Denial::Untrusted(format!(
            "The master key has changed, so this may be another host posing as the master. \
             If the change is genuine, remove {}.",
            self.identity.master_key_file().display()
        ))
    }

    fn check_fingerprint(&self, master_key: &PublicKey) -> Result<(), Denial> {
        let config = &self.identity.config;
        let expected = config.link.master_finger.trim();
        if expected.is_empty() {
            return Ok(());
        }
        let hash_type = config.common.hash_type.parse();
        let hash_type =
            hash_type.map_err(|error| Denial::Untrusted(format!("hash_type: {error}")))?;
        let found = keyfile::fingerprint(master_key.pem(), hash_type);
        found.eq_ignore_ascii_case(expected).then_some(()).ok_or_else(|| {
            Denial::Untrusted(format!(
                "The master's key has the fingerprint {found}, but master_finger is {expected}."
            ))
        })
    }

    /// A key is trusted if it is the stored one, the first ever seen, or signed by the signing key.
    fn check_provenance(&self, reply: &SignInReply, is_pinned: bool) -> Result<(), Denial> {
        let config = &self.identity.config;
        let link = &config.link;
        if !(link.verify_master_pubkey_sign || link.always_verify_signature) {
            return if is_pinned || self.pinned.is_none() {
                Ok(())
            } else {
                Err(self.key_changed())
            };
        }
        if !reply.has_key_signature() {
            let why = "The master did not send its public-key signature, which this minion requires. \
                       Set master_sign_pubkey on the master.";
            return Err(Denial::Untrusted(why.into()));
        }
        if is_pinned && !link.always_verify_signature {
            return Ok(());
        }
        let file = config.common.pki_dir.join(format!("{}.pub", link.master_sign_key_name));
        let fault = match keyfile::read_public(&file)? {
            Some(signer) if reply.key_is_signed_by(&signer, self.identity.algorithms.sig) => {
                return Ok(());
            }
            Some(_) => "did not sign it",
            None => "does not exist; copy it from the master",
        };
        Err(Denial::Untrusted(format!(
            "The master's key cannot be verified: {} {fault}.",
            file.display()
        )))
    }
}
