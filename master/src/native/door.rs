//! Decides which wire an accepted minion gets, and answers the handshakes of native mode.

use std::sync::Arc;

use api::{Context, Result};
use proto::MinionId;
use proto::message::SignIn;
use proto::native::{Intent, Keys, Offer, Resumption, Role};
use value::map;

use super::marks;
use crate::master::Master;
use crate::roster::{self, Changes, Member};

/// A peer that has been sent the master's half of a handshake, and has proved nothing yet.
pub struct Entrant {
    pub(super) member: Arc<Member>,
    pub(super) keys: Keys,
    pub(super) intent: Intent,
    pub(super) by_ticket: bool,
}

pub enum Way {
    /// With the reply frame.
    Native(Entrant, Vec<u8>),
    Salt,
    /// With the reason, and what to do about it.
    Barred(String),
}

/// For a sign-in with the accepted key of `member`. It blocks.
pub fn choose_way(master: &Master, member: Arc<Member>, request: &SignIn) -> Result<Way> {
    let config = &master.config;
    if let Some(offer) = request.offer.as_ref().filter(|_| config.native.native) {
        return take_offer(master, member, request, offer);
    }
    let id = &member.id;
    Ok(if config.native.require_native {
        Way::Barred(format!("{id} did not offer native mode, and the master has require_native."))
    } else if marks::load(config, &member) {
        Way::Barred(format!(
            "{id} has used native mode, and now asks for Salt's wire. To allow that, remove {} on \
             the master.",
            marks::path(config, id).display()
        ))
    } else {
        Way::Salt
    })
}

fn take_offer(
    master: &Master,
    member: Arc<Member>,
    request: &SignIn,
    offer: &Offer,
) -> Result<Way> {
    let id = &member.id;
    let intent = match offer.verify(request, &member.key) {
        Ok(intent) => intent,
        Err(error) => return Ok(Way::Barred(format!("{id} offered native mode, but {error}."))),
    };
    if let (Role::Syndic, Err(lack)) = (intent.role, master.check_syndic(id)) {
        return Ok(Way::Barred(format!("{id} is a syndic, but {lack}.")));
    }
    let identity = &master.identity;
    let (keys, reply) = offer.accept(&identity.key, identity.signature(request.algorithms.sig))?;
    master.broadcast.expect_rotation();
    Ok(Way::Native(Entrant { member, keys, intent, by_ticket: false }, reply))
}

/// Tells the operator why a minion with an accepted key is kept out.
pub fn report_denial(master: &Master, id: &MinionId, reason: &str) {
    tracing::error!("A sign-in was denied: {reason}");
    if master.config.keys.auth_events {
        let event = map! { "result" => false, "act" => "denied", "id" => id, "reason" => reason };
        master.fire("salt/auth", event);
    }
}

/// Returns the reply frame too. An error means that the ticket is not, or no longer, good.
pub async fn resume(master: &Arc<Master>, request: &Resumption) -> Result<(Entrant, Vec<u8>)> {
    roster::catch_up(master, Changes::default()).await?;
    let member = master.roster.get(&request.id).context(|| "it has no accepted key")?;
    let ticket = member.lines.ticket(request.number).context(|| "its ticket has lapsed")?;
    let (keys, reply) = request.accept(&ticket)?;
    Ok((Entrant { member, keys, intent: Intent::CALL, by_ticket: true }, reply))
}
