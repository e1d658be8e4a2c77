//! Answers `_auth`. The request proves nothing about its sender, so it changes no session and marks
//! nobody present: what it gives away, only the holder of the private key can read.

use std::net::IpAddr;
use std::sync::Arc;

use api::Result;
use proto::MinionId;
use proto::crypto::PublicKey;
use proto::message::{Grant, Refusal, SignIn};
use store::{KeyDir, KeyState};
use value::map;

use super::autosign;
use crate::master::Master;
use crate::native::{self, Entrant, Way};
use crate::pool::Pool;
use crate::roster::{self, Changes};

/// PEM may start with any text, which would be filed and fired with the key.
const LONGEST_KEY: usize = 8 << 10;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Verdict {
    /// The key is in this state now.
    Filed(KeyState),
    Full,
}

struct Applicant {
    id: MinionId,
    key: PublicKey,
    request: SignIn,
    from: IpAddr,
}

/// The reply frame, after the peer if the connection is to go on in native mode.
type Answer = (Option<Entrant>, Vec<u8>);

pub async fn sign_in(master: &Arc<Master>, request: SignIn, from: IpAddr) -> Result<Answer> {
    let _turn = master.access.sign_ins.enter(from).await?;
    let pem = Some(&request.public_key).filter(|pem| pem.len() <= LONGEST_KEY);
    let key = pem.and_then(|pem| PublicKey::from_pem(pem).ok());
    let (Some(id), Some(key)) = (KeyDir::id_of(&request.id), key) else {
        tracing::info!("Refused a sign-in from {from}: its id or its key is not valid");
        let refuse = move |it: &Master| Ok(request.refuse(&it.identity.key, Refusal::Rejected)?);
        return Ok((None, master.work(Pool::SignIn, refuse).await?));
    };
    let applicant = Arc::new(Applicant { id, key, request, from });
    let verdict = judge(master, &applicant).await?;
    master.work(Pool::SignIn, move |master| conclude(master, &applicant, verdict)).await
}

fn conclude(master: &Master, applicant: &Applicant, verdict: Verdict) -> Result<Answer> {
    let Applicant { id, key, request, .. } = applicant;
    let is_accepted = verdict == Verdict::Filed(KeyState::Accepted);
    let member = master.roster.get(id).filter(|member| is_accepted && member.key == *key);
    let answer = match member.map(|it| native::choose_way(master, it, request)).transpose()? {
        Some(Way::Native(entrant, reply)) => (Some(entrant), reply),
        Some(Way::Barred(reason)) => {
            native::report_denial(master, id, &reason);
            return Ok((None, request.bar(&master.identity.key, &reason)?));
        }
        // Its key has gone since it was judged.
        None if is_accepted => {
            return conclude(master, applicant, Verdict::Filed(KeyState::Pending));
        }
        Some(Way::Salt)
            if !master.presence.reserve(&master.roster, id, master.config.keys.max_minions) =>
        {
            return conclude(master, applicant, Verdict::Full);
        }
        Some(Way::Salt) | None => (None, answer(master, applicant, verdict)?),
    };
    announce(master, applicant, verdict);
    Ok(answer)
}

async fn judge(master: &Arc<Master>, applicant: &Arc<Applicant>) -> Result<Verdict> {
    roster::catch_up(master, Changes::default()).await?;
    let most = master.config.keys.max_minions;
    if most > 0 && master.presence.count_beside(&master.roster, &applicant.id) >= most {
        return Ok(Verdict::Full);
    }
    if master.roster.get(&applicant.id).is_some_and(|member| member.key == applicant.key) {
        return Ok(Verdict::Filed(KeyState::Accepted));
    }
    let filing = applicant.clone();
    let state = master.work(Pool::SignIn, move |master| file_key(master, &filing)).await?;
    if state == KeyState::Accepted {
        roster::catch_up(master, Changes::of(applicant.id.clone())).await?;
    }
    Ok(Verdict::Filed(state))
}

fn file_key(master: &Master, applicant: &Applicant) -> Result<KeyState> {
    let Applicant { id, key, .. } = applicant;
    let _alone = master.keys.lock()?;
    let same = |pem: &str| PublicKey::from_pem(pem).is_ok_and(|stored| stored == *key);
    let known = master.keys.find(id)?.map(|(state, pem)| (state, same(&pem)));
    let state = decide(master, applicant, known)?;
    let unchanged = match state {
        KeyState::Denied => master.keys.read(state, id)?.is_some_and(|pem| same(&pem)),
        KeyState::Accepted => known == Some((state, true)),
        _ => known.is_some_and(|(was, _)| was == state),
    };
    let limit = master.config.keys.max_unaccepted_keys;
    let needs_room = known.is_none() && state != KeyState::Accepted;
    if needs_room && !master.roster.admit_unaccepted(id, applicant.from, limit) {
        tracing::warn!(
            "The key of {id} was not filed: max_unaccepted_keys ({limit}), or its address's share of that, is reached"
        );
    } else if !unchanged {
        master.keys.put(state, id, &format!("{}\n", key.pem()))?;
    }
    Ok(state)
}

/// `known` is the state of the id's stored key, and whether it is the one on offer.
fn decide(
    master: &Master,
    applicant: &Applicant,
    known: Option<(KeyState, bool)>,
) -> Result<KeyState> {
    let (config, id) = (&master.config, &applicant.id);
    Ok(match known {
        _ if config.keys.open_mode => KeyState::Accepted,
        Some((KeyState::Rejected, _)) => KeyState::Rejected,
        Some((KeyState::Accepted, true)) => KeyState::Accepted,
        Some((KeyState::Accepted, false)) => KeyState::Denied,
        _ if autosign::rejects(config, id)? => KeyState::Rejected,
        Some((_, false)) => KeyState::Denied,
        _ if autosign::accepts(config, id, &applicant.request.autosign_grains) => {
            KeyState::Accepted
        }
        _ => KeyState::Pending,
    })
}

fn announce(master: &Master, applicant: &Applicant, verdict: Verdict) {
    let Applicant { id, request, .. } = applicant;
    let (result, act) = match verdict {
        Verdict::Filed(KeyState::Accepted) => (true, "accept"),
        Verdict::Filed(KeyState::Pending) => (true, "pend"),
        Verdict::Filed(KeyState::Rejected) => (false, "reject"),
        Verdict::Filed(KeyState::Denied) => (false, "denied"),
        Verdict::Full => (false, "full"),
    };
    master.metrics.note_sign_in(act);
    match verdict {
        Verdict::Filed(KeyState::Denied) => {
            tracing::error!("A sign-in as {id} was denied: its key is not the one on file");
        }
        Verdict::Full => tracing::warn!("{id} was turned away: max_minions is reached"),
        Verdict::Filed(_) => tracing::info!("Sign-in from {id}: {act}"),
    }
    let settings = &master.config.keys;
    if settings.auth_events {
        let mut event =
            map! { "result" => result, "act" => act, "id" => id, "pub" => &request.public_key };
        let shown = settings.auth_events_autosign_grains.iter().any(|listed| listed == act);
        if shown && !request.autosign_grains.is_empty() {
            event.insert("autosign_grains", &request.autosign_grains);
        }
        master.fire("salt/auth", event);
    }
}

fn answer(master: &Master, applicant: &Applicant, verdict: Verdict) -> Result<Vec<u8>> {
    let refusal = match verdict {
        Verdict::Filed(KeyState::Accepted) => return grant(master, applicant),
        Verdict::Filed(KeyState::Pending) => Refusal::Pending,
        Verdict::Filed(_) => Refusal::Rejected,
        Verdict::Full => Refusal::Full,
    };
    Ok(applicant.request.refuse(&master.identity.key, refusal)?)
}

fn grant(master: &Master, applicant: &Applicant) -> Result<Vec<u8>> {
    let Applicant { id, key, request, .. } = applicant;
    // In this order: a minion leaves the roster before the key changes, so one that is deleted
    // while it waits here gets the old key or none.
    let publish_key = master.broadcast.hand_out();
    let Some(member) = master.roster.get(id).filter(|member| member.key == *key) else {
        return Ok(request.refuse(&master.identity.key, Refusal::Pending)?);
    };
    let grant = Grant {
        minion_key: key,
        publish_key: &publish_key,
        session_key: &member.open_session(master.config.keys.publish_session),
        publish_port: master.config.master.publish_port,
        key_signature: master.identity.signature(request.algorithms.sig),
        speaks_native: master.config.native.native,
    };
    Ok(request.accept(&master.identity.key, &grant)?)
}
