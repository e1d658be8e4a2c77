//! Who this minion is, and what it holds once a master has accepted it.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use api::{Context, Grains, Result, bail};
use config::Config;
use proto::crypto::{Algorithms, PrivateKey, PublicKey, SealKey};
use proto::join::JoinToken;
use proto::message::{Blob, Outgoing, Request, Session};
use proto::native::{Role, Ticket};
use proto::zmtp::Endpoint;
use proto::{MinionId, keyfile};
use value::{Map, Value, map};

#[derive(Clone)]
pub struct Identity {
    pub config: Arc<Config>,
    pub id: MinionId,
    pub algorithms: Algorithms,
    /// What its daemon signs in as.
    pub role: Role,
    /// A sign-in on trial stores no master's key.
    pub is_on_trial: bool,
    pub join_token: Option<Arc<JoinToken>>,
    grains: Arc<dyn Grains>,
    /// Read when first needed, which in most jobs is never.
    key: OnceLock<PrivateKey>,
    proof: OnceLock<Blob>,
}

/// What a process needs to talk to one master. The daemon hands it to each job.
#[derive(Clone)]
pub struct Credentials {
    pub endpoint: Endpoint,
    pub pass: Pass,
}

#[derive(Clone)]
pub enum Pass {
    Salt(Box<SaltPass>),
    Native(Ticket),
}

#[derive(Clone)]
pub struct SaltPass {
    pub session: Session,
    pub master_key: PublicKey,
}

impl Identity {
    pub fn new(config: &Arc<Config>, grains: Arc<dyn Grains>) -> Result<Self> {
        if let Some(contradiction) = config.native.contradiction() {
            bail!("{contradiction}");
        }
        let link = &config.link;
        let algorithms = Algorithms {
            enc: link.encryption_algorithm.to().context(|| "setting 'encryption_algorithm'")?,
            sig: link.signing_algorithm.to().context(|| "setting 'signing_algorithm'")?,
        };
        let join_token = link.join_token.as_deref().map(JoinToken::parse).transpose();
        let id = MinionId::new(&config.common.id)?;
        Ok(Self {
            config: config.clone(),
            id,
            algorithms,
            role: Role::Minion,
            is_on_trial: false,
            join_token: join_token.context(|| "The join token is of no use")?.map(Arc::new),
            grains,
            key: OnceLock::new(),
            proof: OnceLock::new(),
        })
    }

    /// For sign-ins that write nothing.
    pub fn on_trial(self, key: PrivateKey) -> Self {
        Self { is_on_trial: true, key: key.into(), ..self }
    }

    /// The minion's own key, which is made if there is none.
    pub fn key(&self) -> proto::Result<&PrivateKey> {
        if let Some(key) = self.key.get() {
            return Ok(key);
        }
        let common = &self.config.common;
        let key = keyfile::load_or_create(&common.pki_dir, "minion", common.keysize)?;
        Ok(self.key.get_or_init(|| key))
    }

    pub fn proof(&self) -> proto::Result<Blob> {
        if let Some(proof) = self.proof.get() {
            return Ok(proof.clone());
        }
        let proof = Session::proof(self.key()?)?;
        Ok(self.proof.get_or_init(|| proof).clone())
    }

    pub fn master_key_file(&self) -> PathBuf {
        let name =
            if self.role == Role::Syndic { "syndic_master.pub" } else { "minion_master.pub" };
        self.config.common.pki_dir.join(name)
    }

    pub fn grains(&self) -> Map {
        self.grains.all()
    }

    pub fn autosign_grains(&self) -> Map {
        self.config.link.autosign_grains.iter().map(|name| (name, self.grains.get(name))).collect()
    }

    pub fn seal(&self, session: &Session, request: &Request) -> proto::Result<Outgoing> {
        // Masters check the signature of returns alone, and it costs milliseconds.
        let signs = self.config.link.minion_sign_messages && matches!(request, Request::Return(_));
        session.seal(request, signs.then(|| self.key()).transpose()?)
    }
}

impl Credentials {
    pub fn to_map(&self) -> Map {
        let mut map = map! { "host" => &self.endpoint.host, "port" => self.endpoint.port };
        map.extend(match &self.pass {
            Pass::Salt(pass) => map! {
                "session" => pass.session.key.text(),
                "tok" => pass.session.tok.clone(),
                "master_key" => pass.master_key.pem(),
            },
            Pass::Native(ticket) => ticket.to_map(),
        });
        map
    }

    pub fn from_map(map: &Map, identity: &Identity) -> Result<Self> {
        let field = |name| map.get(name).cloned().unwrap_or(Value::Null);
        let endpoint = Endpoint::new(field("host").to::<String>()?, field("port").to()?);
        if !map.contains_key("session") {
            return Ok(Self { endpoint, pass: Pass::Native(Ticket::from_map(map)?) });
        }
        let session = Session {
            id: identity.id.clone(),
            key: SealKey::from_text(field("session").to::<String>()?)?,
            algorithms: identity.algorithms,
            tok: field("tok").to()?,
        };
        let master_key = PublicKey::from_pem(&field("master_key").to::<String>()?)?;
        Ok(Self { endpoint, pass: Pass::Salt(SaltPass { session, master_key }.into()) })
    }
}
