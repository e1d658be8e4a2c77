//! Shows a master the join token before signing in, and pins the master's key by it.
//!
//! Once a key is pinned, a token that does not help is no reason to stop: the sign-in decides.

use std::time::Duration;

use proto::join::{Challenge, JoinToken, Ruling, greeting};
use proto::keyfile;
use proto::zmtp::{Client, Endpoint, Limits, Requester};

use crate::identity::Identity;
use crate::masters;
use crate::sign_in::Denial;

const PAUSE_BETWEEN_TRIES: Duration = Duration::from_secs(1);

pub async fn present(
    identity: &Identity,
    endpoint: &Endpoint,
    limits: &Limits,
    patience: Duration,
) -> Result<(), Denial> {
    let Some(token) = ready_token(identity)? else { return Ok(()) };
    let mut requester = Requester::connect(endpoint, limits).await?;
    let reply = requester.request(&greeting(), patience).await?;
    let Some(claim) = claim(identity, token, &reply)? else { return Ok(()) };
    report(token, endpoint, &requester.request(&claim, patience).await?)
}

pub fn present_blocking(
    identity: &Identity,
    endpoint: &Endpoint,
    tries: u32,
) -> Result<(), Denial> {
    let Some(token) = ready_token(identity)? else { return Ok(()) };
    let mut client = Client::new(endpoint.clone(), masters::limits(&identity.config));
    let patience = identity.config.link.auth_timeout;
    let mut try_once = || {
        let reply = client.request(&greeting(), patience)?;
        let Some(claim) = claim(identity, token, &reply)? else { return Ok(()) };
        report(token, endpoint, &client.request(&claim, patience)?)
    };
    for _ in 1..tries {
        match try_once() {
            Err(Denial::Failed(error)) => tracing::info!("Joining {endpoint} again: {error}"),
            settled => return settled,
        }
        std::thread::sleep(PAUSE_BETWEEN_TRIES);
    }
    try_once()
}

/// Making the minion's key takes seconds, which must not pass while a challenge waits.
fn ready_token(identity: &Identity) -> proto::Result<Option<&JoinToken>> {
    identity.join_token.as_deref().map(|token| identity.key().map(|_| token)).transpose()
}

/// The frame to send, unless this is not the token's master.
fn claim(identity: &Identity, token: &JoinToken, reply: &[u8]) -> Result<Option<Vec<u8>>, Denial> {
    let is_first_meeting = keyfile::read_public(&identity.master_key_file())?.is_none();
    let obstacle = match Challenge::parse(reply) {
        Some(challenge) if token.names(&challenge.master_key) => {
            if is_first_meeting {
                keyfile::write_public(&identity.master_key_file(), &challenge.master_key)?;
            }
            let claim = token.claim(&challenge, &identity.id, identity.key()?.public());
            return Ok(Some(claim.to_frame()));
        }
        Some(_) => {
            "Its key is not the one that the join token names, so this may be another host posing \
             as the master."
        }
        None => "It does not take join tokens, so the token cannot show that it is the master.",
    };
    if is_first_meeting {
        return Err(Denial::Untrusted(obstacle.into()));
    }
    tracing::info!("The join token was not shown to the master. {obstacle}");
    Ok(None)
}

fn report(token: &JoinToken, endpoint: &Endpoint, reply: &[u8]) -> Result<(), Denial> {
    let ruling = Ruling::parse(reply)?;
    if ruling != Ruling::Accepted {
        let (id, why) = (token.verifier().id(), ruling.meaning());
        tracing::error!("The master at {endpoint} refused the join token {id}: {why}");
    }
    Ok(())
}
