//! Accepts the key of a minion that proves that it holds a join token.

use std::sync::Arc;
use std::time::Duration;

use api::{Context, Result};
use proto::crypto::PublicKey;
use proto::join::{Challenge, Claim, Ruling};
use proto::zmtp::Responder;
use store::{KeyDir, KeyState};
use tokio::time::timeout;
use value::map;

use super::{JoinTokens, TokenRecord, autosign};
use crate::master::Master;
use crate::pool::Pool;
use crate::roster::{self, Changes};

/// How long a challenge is good for.
const PATIENCE: Duration = Duration::from_secs(30);

/// Answers the greeting, and rules on the claim that follows it.
pub async fn join(master: &Arc<Master>, link: &mut Responder) -> Ruling {
    hear(master, link).await.unwrap_or_else(|error| {
        tracing::warn!("A join from {} came to nothing: {error}", link.peer());
        Ruling::Failed
    })
}

async fn hear(master: &Arc<Master>, link: &mut Responder) -> Result<Ruling> {
    let challenge = Challenge::new(master.identity.key.public());
    link.reply(&challenge.to_frame()).await?;
    let frame = timeout(PATIENCE, link.next_request()).await.context(|| "no claim came")??;
    let (claim, from) = (Claim::parse(&{ frame })?, link.peer().ip());
    let (id, token_id) = (claim.minion.clone(), claim.token_id.clone());
    let _turn = master.access.sign_ins.enter(from).await?;
    let ruling = master.work(Pool::SignIn, move |it| rule(it, &challenge, &claim)).await?;
    match ruling {
        Ruling::Accepted => roster::catch_up(master, Changes::of(id)).await?,
        refusal => tracing::warn!(
            "{id} at {from} may not join with the token {token_id}: {}",
            refusal.meaning()
        ),
    }
    Ok(ruling)
}

fn rule(master: &Master, challenge: &Challenge, claim: &Claim) -> Result<Ruling> {
    let (id, tokens) = (&claim.minion, JoinTokens::new(&master.config));
    let _alone = master.keys.lock()?;
    let on_file = master.keys.find(id)?;
    // A minion shows its token before every sign-in, long after the token has run out.
    if let Some((KeyState::Accepted, pem)) = &on_file
        && PublicKey::from_pem(pem).is_ok_and(|key| key == claim.key)
    {
        return Ok(Ruling::Accepted);
    }
    let record = tokens.find(&claim.token_id)?;
    let Some(mut record) = record.filter(|it| it.verifier.confirms(claim, challenge)) else {
        return Ok(Ruling::Unknown);
    };
    Ok(match on_file {
        _ if record.has_expired() => Ruling::Expired,
        _ if record.is_spent() => Ruling::Spent,
        _ if !record.covers(id) || KeyDir::id_of(id).is_none() => Ruling::OtherId,
        Some((KeyState::Accepted, _)) => Ruling::Taken,
        Some((KeyState::Rejected, _)) => Ruling::Rejected,
        _ if autosign::rejects(&master.config, id)? => Ruling::Rejected,
        // Anyone can have left a pending key under this id, so that one gives way.
        _ => {
            // Counted first: a crash between the two may waste a use, but cannot give one away.
            if !take_use(master, &mut record)? {
                return Ok(Ruling::Spent);
            }
            tokens.save(&record)?;
            admit(master, claim)?;
            Ruling::Accepted
        }
    })
}

/// Another master's count may not have got here yet, so each use is claimed by its number.
fn take_use(master: &Master, record: &mut TokenRecord) -> Result<bool> {
    while !record.is_spent() {
        record.used = record.used.saturating_add(1);
        let what = format!("join {} {}", record.verifier.id(), record.used);
        if master.wins(&what, jiff::Timestamp::now(), record.terms.expires)? {
            return Ok(true);
        }
    }
    Ok(false)
}

fn admit(master: &Master, claim: &Claim) -> Result<()> {
    let (id, pem) = (&claim.minion, format!("{}\n", claim.key.pem()));
    master.keys.put(KeyState::Accepted, id, &pem)?;
    tracing::info!("{id} has joined with the token {}", claim.token_id);
    let event = map! {
        "result" => true,
        "act" => "accepted",
        "id" => id,
        "pub" => pem,
        "token_id" => &claim.token_id,
    };
    master.fire("salt/key", event);
    Ok(())
}
