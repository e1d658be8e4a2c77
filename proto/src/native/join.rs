//! The steps by which a client gets in.

use std::time::Duration;

use super::{Connection, Intent, Keys, Kind, Message, Offering, Ticket};
use crate::crypto::{Algorithms, Nonce, PrivateKey, PublicKey};
use crate::message::{SignIn, SignInReply};
use crate::zmtp::{Endpoint, Limits, Requester, within};
use crate::{Error, MinionId, Result};

impl Connection {
    /// Goes on from a sign-in whose offer the master has taken, and waits to be welcomed.
    pub async fn enter(
        requester: Requester,
        keys: Keys,
        limits: &Limits,
        patience: Duration,
    ) -> Result<(Self, Ticket)> {
        let mut connection = Self::new(requester.into_stream()?, keys, limits);
        connection.send(Message::bare(Kind::Hello))?;
        let ticket = within(patience, connection.next()).await??.read_welcome()?;
        Ok((connection, ticket))
    }
}

/// All of a sign-in, for a client that knows its master's key and speaks nothing but native mode.
/// `keys` are its own and the master's.
pub async fn join(
    endpoint: &Endpoint,
    id: &MinionId,
    (own, master): (&PrivateKey, &PublicKey),
    intent: Intent,
    patience: Duration,
) -> Result<(Connection, Ticket)> {
    let limits = Limits { handshake: patience, ..Limits::default() };
    let mut requester = Requester::connect(endpoint, &limits).await?;
    let mut request = SignIn {
        id: id.to_string(),
        nonce: Nonce::random(),
        algorithms: Algorithms::default(),
        public_key: own.public().pem().into(),
        token: None,
        autosign_grains: Default::default(),
        offer: None,
    };
    let offering = Offering::add_to(&mut request, own, intent)?;
    let reply = SignInReply::parse(&requester.request(&request.to_frame(), patience).await?)?;
    if !reply.takes_offer() {
        let why = reply.obstacle().unwrap_or("The master did not take the offer of native mode.");
        return Err(Error::Dismissed(why.into()));
    }
    Connection::enter(requester, offering.finish(&reply, master)?, &limits, patience).await
}
