//! A simulated minion's two connections on Salt's wire.

use std::time::Duration;

use proto::crypto::{Algorithms, Nonce, SealKey};
use proto::message::{
    Answer, Blob, Granted, Job, Publication, Request, Session, SignIn, SignInReply,
};
use proto::zmtp::{Endpoint, Limits, Requester, Subscriber};
use proto::{Error, Result};
use value::{Map, Value};

use super::minion::{Link, Minion};

pub struct SaltLink {
    requester: Requester,
    subscriber: Subscriber,
    session: Session,
    publish_key: SealKey,
}

impl Link for SaltLink {
    async fn open(minion: &Minion, is_first: bool, patience: Duration) -> Result<Self> {
        let (master, limits) = (&minion.crowd.master, Limits::default());
        let mut requester = Requester::connect(master, &limits).await?;
        let Granted { publish_key, session_key, publish_port } =
            sign_in(&mut requester, minion, is_first, patience).await?;
        let publisher = Endpoint::new(&master.host, publish_port);
        let subscriber = Subscriber::connect(&publisher, &[b""], &limits).await?;
        let (id, tok) = (minion.id.clone(), Session::proof(&minion.key)?);
        let session = Session { id, key: session_key, algorithms: Algorithms::default(), tok };
        Ok(Self { requester, subscriber, session, publish_key })
    }

    async fn ask(&mut self, minion: &Minion, request: &Request) -> Result<Value> {
        let (crowd, sent) = (&minion.crowd, self.session.seal(request, None)?);
        let patience = crowd.settings.link.request_channel_timeout;
        let reply = self.requester.request(&sent.frame, patience).await?;
        match request {
            Request::Pillar { .. } => {
                sent.open_pillar(&reply, &minion.key, &crowd.master_key).map(Value::from)
            }
            _ => sent.open_reply(&reply),
        }
    }

    async fn next_job(&mut self, minion: &Minion) -> Result<Job> {
        let (crowd, frame) = (&minion.crowd, self.subscriber.receive().await?);
        let publication = Publication::parse(&frame)?;
        if **crowd.verified.lock() != *frame {
            if publication.is_signed_by(&crowd.master_key) != Some(true) {
                return Err(Error::Unverified("a job's signature"));
            }
            *crowd.verified.lock() = frame.into();
        }
        Ok(publication.open(&self.publish_key)?.0)
    }
}

/// A minion that has met its master tests it with a token, which costs both sides more RSA.
async fn sign_in(
    requester: &mut Requester,
    minion: &Minion,
    is_first: bool,
    patience: Duration,
) -> Result<Granted> {
    let (master_key, algorithms) = (&minion.crowd.master_key, Algorithms::default());
    let token = (!is_first).then(|| SealKey::generate().text().into_bytes());
    let wrapped = token.as_ref().map(|token| master_key.wrap(algorithms.enc, token)).transpose()?;
    let request = SignIn {
        id: minion.id.to_string(),
        nonce: Nonce::random(),
        algorithms,
        public_key: minion.key.public().pem().into(),
        token: wrapped.map(|wrapped| Blob(wrapped.into())),
        autosign_grains: Map::new(),
        offer: None,
    };
    let reply = SignInReply::parse(&requester.request(&request.to_frame(), patience).await?)?;
    match reply.verify(&request, master_key, &minion.key, token.as_deref())? {
        Answer::Granted(granted) => Ok(granted),
        Answer::Refused(refusal) => Err(Error::Dismissed(format!("the key is {refusal:?}"))),
    }
}
